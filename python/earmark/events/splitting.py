"""Finds the takes in a recording that has only silence between them."""

from itertools import pairwise

import numpy as np

from earmark.audio import Source
from earmark.frontend import Energy, Frames, Frontend
from earmark.timeline import Segment, Timeline

_LEVEL = Frontend([Energy(60)], rate=32000, window_s=0.016, hop_s=0.004, taper="hann")
_NATS_PER_DB = np.log(10) / 10
_SILENT_DB = -80  # a recording that never gets louder holds nothing
_ABOVE_ROOM_DB = 10
_RANGE_DB = 30  # how far a sound decays before it has ended
_STRAY_DB = 20  # breaths and clicks are this much weaker than the usual take
_SHORTEST_PAUSE_S = 0.06


def find_takes(source: Source, label: str, *, source_rate: int | None = None) -> Timeline:
    """Label each sound that stands clear of the room. A recording with no pause is one take."""
    frames, level = _levels(source, source_rate)
    if not len(level) or level.max() < _SILENT_DB:
        return Timeline()
    peak = level.max()
    room = np.percentile(level[level > -99], 10) if np.mean(level <= -99) < 0.1 else -100
    threshold = max(min(room + _ABOVE_ROOM_DB, peak - _ABOVE_ROOM_DB), peak - _RANGE_DB - 10)
    sounds: list[slice] = []
    for first, end in np.flatnonzero(np.diff(level > threshold, prepend=0, append=0)).reshape(
        -1, 2
    ):
        if sounds and first - sounds[-1].stop < frames.clock.count(_SHORTEST_PAUSE_S):
            first = sounds.pop().start
        sounds.append(slice(first, end))
    energies = np.array([np.sum(10 ** (level[sound] / 10)) for sound in sounds])
    usual = np.median(energies[energies > energies.max() * 10 ** (-_STRAY_DB / 10)])
    takes = []
    for sound, energy in zip(sounds, energies, strict=True):
        if energy > usual * 10 ** (-_STRAY_DB / 10):
            loud = sound.start + np.flatnonzero(level[sound] > level[sound].max() - _RANGE_DB)
            takes.append((frames.seconds(loud[0]), frames.seconds(loud[-1] + 1), label))
    return Timeline(takes)


def give_lengths(timeline: Timeline, source: Source, *, source_rate: int | None = None) -> Timeline:
    """Extend each instant, as a point label marks one, until its sound fades or the next begins."""
    frames, level = _levels(source, source_rate)
    room = np.percentile(level, 10) if len(level) else 0
    segments = []
    for segment, following in pairwise([*timeline, Segment(1e9, 1e9, "")]):
        span = frames.span(segment.start, following.start)
        if not segment.duration and len(part := level[span]):
            peak = part[: (len(part) + 1) // 2].argmax()
            faded = part[peak:] < max(part[peak] - _RANGE_DB, room + _ABOVE_ROOM_DB / 2)
            end = frames.seconds(span.start + peak + np.append(faded, True).argmax())
            segment = Segment(segment.start, max(end, segment.start), segment.label)
        segments.append(segment)
    return Timeline(segments)


def _levels(source: Source, source_rate: int | None) -> tuple[Frames, np.ndarray]:
    frames = _LEVEL.frames(source, source_rate=source_rate)
    return frames, frames["energy"] / _NATS_PER_DB
