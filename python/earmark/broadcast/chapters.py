"""Reads a recording a quarter of an hour at a time, and finds its classes, bands and breaths."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from earmark.audio import Source
from earmark.broadcast.breaths import breath_groups
from earmark.broadcast.bundle import Bundle
from earmark.broadcast.classifier import Classifier
from earmark.broadcast.features import ENVELOPE, Floats
from earmark.broadcast.moments import rows_in
from earmark.broadcast.spans import clipped, crossed, is_speech, joined
from earmark.broadcast.tape import Heard, Tape
from earmark.frontend import Frames, Frontend
from earmark.timeline import Segment, Timeline

CHAPTER_S = 900
_CONTEXT_S = 10  # heard on both sides of a chapter, so that its edges are judged like the rest
_LEEWAY_S = 30  # A chapter ends at the longest pause in its last seconds.


@dataclass(frozen=True)
class Chapter:
    """A stretch of a recording. `band` covers the speech, and `breaths` are labelled by band."""

    heard: Heard
    end: float
    classes: Timeline
    band: Timeline
    breaths: Timeline
    energy: Frames
    sex_scores: Frames

    def sex_votes(self, voice: Timeline) -> Floats:
        """Each sex's log probability, summed over the frames in which a voice is heard."""
        spoken = [part for part, _ in crossed(voice, self.breaths)] or voice
        return np.asarray(self.sex_scores.values[rows_in(self.sex_scores, spoken)].sum(axis=0))

    def covered(self, voice: Timeline) -> float:
        """The share of a voice's time whose class is speech and something else, such as music."""
        parts = (part for part, sound in crossed(voice, self.classes) if "+" in sound.label)
        return sum(part.duration for part in parts) / sum(part.duration for part in voice)


def read_chapters(
    source: Source,
    models: Bundle,
    frontends: Iterable[Frontend] = (),
    source_rate: float | None = None,
) -> Iterator[Chapter]:
    """Yield at least one chapter. Each has the frames of `frontends` too."""
    classifiers = (models.classes, models.band, models.sex)
    needed = [frontend for model in classifiers for frontend in model.features.frontends]
    tape = Tape(source, dict.fromkeys([ENVELOPE, *needed, *frontends]), source_rate)
    start = 0.0
    while True:
        heard = tape.read(max(int(start) - _CONTEXT_S, 0), int(start) + CHAPTER_S + _CONTEXT_S)
        whole = _survey(heard, models, tape.seconds)
        end = tape.seconds if tape.ended else _pause(whole.breaths, int(start) + CHAPTER_S)
        tiers = (whole.classes, whole.band, whole.breaths)
        classes, band, breaths = (Timeline(clipped(tier, start, end)) for tier in tiers)
        yield replace(whole, end=end, classes=classes, band=band, breaths=breaths)
        if tape.ended:
            return
        start = end


def _survey(heard: Heard, models: Bundle, end: float) -> Chapter:
    def scores(model: Classifier) -> Frames:
        return model.scores(heard.derived(model.features.compute))

    classes = models.classes.segment(scores(models.classes))
    speech = joined(Segment(s.start, s.end, "") for s in classes if is_speech(s.label))
    band = models.band.segment_within(scores(models.band), speech)
    energy = heard[ENVELOPE].select(["energy"])
    sex = scores(models.sex)
    return Chapter(heard, end, classes, band, breath_groups(energy, band), energy, sex)


def _pause(breaths: Timeline, latest: float) -> float:
    """The middle of the longest gap between breath groups shortly before `latest`."""
    earliest = latest - _LEEWAY_S
    times = [t for s in clipped(breaths, earliest, latest) for t in (s.start, s.end)]
    gaps = list(pairwise([earliest, *times, latest]))[::2]
    first, last = max(gaps, key=lambda gap: gap[1] - gap[0])
    return round((first + last) / 2, 2)
