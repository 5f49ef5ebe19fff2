"""Transcribed recordings on disk: a manifest, or audio with its words in a file beside it."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from earmark.atomic import StrPath
from earmark.audio import AUDIO_SUFFIXES, audio_files
from earmark.errors import InputError
from earmark.formats import LabelFile, labels_beside
from earmark.formats.tiers import phrases
from earmark.timeline import Timeline
from earmark.words.files import reading

MANIFEST = "manifest.tsv"
_COLUMNS = {
    "path": ("path", "file", "audio", "filename"),
    "text": ("text", "sentence", "transcript", "transcription"),
    "sex": ("sex", "gender"),
}
_TIMED = re.compile(r"^\s*\d[\d.,:]*[ \t;]+\d+[.,:]\d[\d.,:]*\s|^\d[\d.,]*\t\d[\d.,]*\t", re.M)
_SEXES = {"f": "female", "female": "female", "m": "male", "male": "male"}


class Transcribed(NamedTuple):
    path: Path
    text: str
    sex: str | None = None
    span: tuple[float, float] | None = None  # in seconds, if the text is of only a part


def read_transcribed(source: StrPath) -> list[Transcribed]:
    """List a manifest's rows, or a folder's recordings with the `.txt` of the same name.

    A recording may have a label file instead, whose segments are then listed one by one.

    A manifest is a table with the columns `path`, relative to itself, `text` and perhaps `sex`.
    A folder that holds a `manifest.tsv` stands for it.
    """
    source = Path(source)
    if (source / MANIFEST).is_file():
        source /= MANIFEST
    is_audio = source.is_dir() or source.suffix.lower() in AUDIO_SUFFIXES
    found = list(_beside(source) if is_audio else _rows(source))
    if not found:
        raise InputError(f"{source}: has no recordings")
    return found


def _beside(folder: Path) -> Iterator[Transcribed]:
    for path in audio_files(folder):
        labels = labels_beside(path) or path.with_suffix(".txt")
        if labels.suffix.lower() == ".txt":
            with reading(labels) as file:
                if not _TIMED.search(text := file.read()):
                    yield Transcribed(path, text)
                    continue
        file_of_labels = LabelFile(labels)
        _, index = file_of_labels.choose_recording()
        _, words = file_of_labels.choose_tier(index, likely=("words",))
        for said in phrases(words, index.tiers.get("speakers", Timeline())):
            if said.duration and not said.details.get("ignored"):
                yield Transcribed(path, said.label, span=(max(said.start, 0), max(said.end, 0)))


def _rows(manifest: Path) -> Iterator[Transcribed]:
    with reading(manifest) as file:
        lines = file.read().split("\n")
        first, delimiter, header, columns = _header(lines)
        for number, line in enumerate(lines[first:], first + 1):
            cells = _cells(line, delimiter)
            if not any(cells) or cells == header:
                continue
            if any(cells[len(header) :]) or len(cells) <= max(columns["path"], columns["text"]):
                raise InputError(f"line {number} has {len(cells)} cells, not {len(header)}")
            row = {name: "".join(cells[at : at + 1]) for name, at in columns.items()}
            path = manifest.parent / row["path"].replace("\\", "/")
            if not path.is_file():
                raise InputError(f"line {number}: there is no recording {row['path']!r}")
            yield Transcribed(
                path, row["text"], _SEXES.get(row.get("sex", "").lower().split("_")[0])
            )


def _header(lines: list[str]) -> tuple[int, str, list[str], dict[str, int]]:
    """The header's line number, the delimiter, the header's cells and each known column's place."""
    for number, line in enumerate(lines[:20], 1):
        for delimiter in "\t,;|":
            cells = _cells(line, delimiter)
            places = {cell.lower(): at for at, cell in enumerate(cells)}
            columns = {
                c: places[n] for c, names in _COLUMNS.items() for n in names[::-1] if n in places
            }
            if {"path", "text"} <= set(columns):
                return number, delimiter, cells, columns
    raise InputError("a manifest needs a header row with the columns path and text")


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:  # Quotation marks that belong to the text.
        cells = line.split(delimiter)
    return [cell.strip() for cell in cells]
