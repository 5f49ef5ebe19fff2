"""Labelled recordings to train on, as users keep them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from earmark.atomic import StrPath
from earmark.audio import Source, audio_files
from earmark.errors import InputError
from earmark.formats import LabelFile, labels_beside, unify_labels
from earmark.timeline import Timeline

_ALL_OF_IT_S = 1e9


class Example(NamedTuple):
    """A file, or an array sampled at `source_rate`, and its labels. Time without one is unused."""

    source: Source
    labels: Timeline
    source_rate: int | None = None


def read_examples(paths: StrPath | Iterable[StrPath], tier: str) -> list[Example]:
    """Recordings with labels beside them, or folders with a subfolder for each label.

    The labels of `show.mp3` are in `show.<tier>.txt` or `show.txt`, or the same in another format.
    """
    given = map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths)
    found = dict(example for path in given for example in _labelled(path, tier))
    if not found:
        raise InputError("there are no audio files to train on")
    return list(map(Example, found, unify_labels(found.values())))


def _labelled(path: Path, tier: str) -> Iterator[tuple[Path, Timeline]]:
    files = {audio: _label_file(audio, tier) for audio in audio_files(path)}
    by_folder = not any(files.values())
    for audio, labels in files.items():
        if labels:
            file = LabelFile(labels)
            named = audio.stem if len(file.recordings) > 1 else None
            yield audio, file.choose_tier(file.choose_recording(named)[1], tier)[1]
        elif by_folder and len(parts := audio.relative_to(path).parts) > 1:
            yield audio, Timeline([(0, _ALL_OF_IT_S, parts[0])])
        else:
            raise InputError(
                f"{audio}: has no labels; put {audio.stem}.{tier}.txt beside it, "
                "or sort all recordings into a subfolder for each label"
            )


def _label_file(audio: Path, tier: str) -> Path | None:
    return labels_beside(audio.with_name(f"{audio.stem}.{tier}{audio.suffix}")) or labels_beside(
        audio
    )
