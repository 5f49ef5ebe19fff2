"""Makes voices from recordings of known people, or from the strangers in an archive."""

import operator
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from pathlib import Path

import numpy as np

from earmark.atomic import StrPath
from earmark.audio import Source, audio_files
from earmark.broadcast.bundle import Bundle
from earmark.broadcast.chapters import Chapter, read_chapters
from earmark.broadcast.clustering import SAME_STRANGER, link
from earmark.broadcast.features import Floats
from earmark.broadcast.indexer import Indexer
from earmark.broadcast.space import Space
from earmark.broadcast.tracking import model_of
from earmark.broadcast.voices import Voice, Voices
from earmark.errors import EarmarkWarning, InputError
from earmark.timeline import Timeline

LEAST_S = 2.0
ADVISED_S = 10.0
_NUMBERED = re.compile(r"speaker-\d+", re.IGNORECASE)
_STRANGER = re.compile(r"stranger-(\d+)", re.IGNORECASE)


def enrol(
    people: StrPath | Mapping[str, Source | list[Source]],
    *,
    voices: Voices | None = None,
    models: StrPath | None = None,
    paper: bool = False,
    source_rate: int | None = None,
) -> Voices:
    """Learn the voices of people from recordings in which only they speak.

    Parameters
    ----------
    people
        A folder with a subfolder for each person, or each name's recording or list of recordings.
        Music and silence in them are passed over.
    voices
        Those to add to. A name that they know gains the new speech.
    models, paper
        As for `Indexer`.
    source_rate
        Of recordings that are arrays.
    """
    bundle = Bundle(models)
    if voices is None:
        part = "background" if paper else "speakers"
        voices = Voices(part, bundle.fingerprint(part))
    elif paper and voices.part != "background":
        raise InputError("these voices were enrolled without --paper")
    model, found = model_of(voices, bundle), []
    for name, own in (people if isinstance(people, Mapping) else speaker_folders(people)).items():
        check_name(name)
        chapters = (
            chapter
            for source in (own if isinstance(own, list) else [own])
            for chapter in read_chapters(source, bundle, model.frontends, source_rate)
        )
        parts = [
            _voice(c, c.band, model.statistics(c.heard, [c.band])[0]) for c in chapters if c.band
        ]
        if (seconds := sum(part.seconds for part in parts)) < LEAST_S:
            raise InputError(
                f"{name}: found {seconds:.1f} s of speech; a voice needs {LEAST_S:g} s at least"
            )
        found.append((name, reduce(operator.add, parts)))
    # Enrolling a folder again, for its new people, does not count the old ones twice.
    known = {(name, voice.statistics.tobytes()) for name, voice in voices.items()}
    voices = voices.plus(x for x in found if (x[0], x[1].statistics.tobytes()) not in known)
    if thin := [name for name, _ in found if voices[name].seconds < ADVISED_S]:
        message = f"under {ADVISED_S:g} s of speech, so often missed: {', '.join(thin)}"
        warnings.warn(message, EarmarkWarning, stacklevel=2)
    return voices


def enrol_strangers(
    recordings: StrPath | Iterable[StrPath],
    *,
    voices: Voices | None = None,
    models: StrPath | None = None,
) -> Voices:
    """Add the people in files or folders whom `voices` does not know, as `stranger-1`, ...

    Indexing with the result gives each one name in every file. Those who speak for less than
    `ADVISED_S` in all are left out.
    """
    bundle = Bundle(models)
    voices = Voices("speakers", bundle.fingerprint("speakers")) if voices is None else voices
    if not isinstance(model_of(voices, bundle), Space):
        raise InputError("strangers cannot join voices that were enrolled with --paper")
    if not (paths := audio_files(recordings)):
        raise InputError("there are no audio files to find strangers in")
    indexer = Indexer(models=models, speakers=voices if len(voices) else None)
    found = [voice for path in paths for voice in _unknown(indexer, path)]
    if not found:
        return voices
    people: dict[int, Voice] = {}
    groups = link(np.array([voice.statistics for voice in found]), SAME_STRANGER)
    for group, voice in zip(groups, found, strict=True):
        people[group] = people[group] + voice if group in people else voice
    taken = (int(match[1]) for name in voices.names if (match := _STRANGER.fullmatch(name)))
    kept = (voice for voice in people.values() if voice.seconds >= ADVISED_S)
    return voices.plus((f"stranger-{n}", v) for n, v in enumerate(kept, max(taken, default=0) + 1))


def speaker_folders(folder: StrPath) -> dict[str, list[Source]]:
    """The recordings in each subfolder, by its name."""
    entries = [
        path for path in sorted(Path(folder).iterdir()) if not path.name.startswith((".", "__"))
    ]
    people: dict[str, list[Source]] = {}
    for path in filter(Path.is_dir, entries):
        if not (recordings := audio_files(path)):
            raise InputError(f"{path}: holds no audio files")
        people[path.name] = list(recordings)
    if not people:
        raise InputError(f"{folder}: needs a subfolder of recordings for each person")
    if loose := [path for path in audio_files(folder) if path.parent == Path(folder)]:
        raise InputError(f"{loose[0]}: move it into a subfolder named after its speaker")
    return people


def check_name(name: str) -> None:
    if not name.strip() or _NUMBERED.fullmatch(name.strip()):
        raise InputError(f"{name!r} cannot be a name: speaker-1, speaker-2, ... are for strangers")


def _unknown(indexer: Indexer, path: Path) -> Iterator[Voice]:
    tracker = indexer.tracker()
    for chapter, turns in indexer.listen(path, tracker):
        names = tracker.name(tracker.scores(chapter.heard, turns)) if tracker else None
        for at, voice in enumerate(turns.voices):
            if not (names and names[at]):
                yield _voice(chapter, voice, turns.speaker_rows[at])


def _voice(chapter: Chapter, speech: Timeline, statistics: Floats) -> Voice:
    votes = zip(chapter.sex_scores.columns, chapter.sex_votes(speech).tolist(), strict=True)
    return Voice(sum(segment.duration for segment in speech), statistics, dict(votes))
