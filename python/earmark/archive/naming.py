"""A name of its own for each recording's output, which it keeps from one run to the next."""

import os
import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import NamedTuple

from earmark.archive.journal import Entry, digest
from earmark.errors import EarmarkWarning


class Recording(NamedTuple):
    """A recording's `path`; its path `within` the folder that was named; and `Entry.source`."""

    path: Path
    within: Path
    source: str


def name_outputs(
    recordings: list[Recording], folder: Path, suffix: str, entries: Mapping[str, Entry]
) -> dict[Recording, str]:
    """Name each output after its recording, in subfolders like those that it was found in.

    Recordings that differ only in suffix keep it: `a.mp3.json`. Namesakes from different folders
    get as many of those as it takes. Names differ by more than case, for the disks that ignore it.
    """
    entries = {name: entry for name, entry in entries.items() if name.endswith(suffix)}
    names = _earlier_names(recordings, folder, entries)
    held = {n: e for n, e in entries.items() if (folder / (n if e.written else e.source)).exists()}
    taken = {_key(name) for name in (*held, *names.values())}
    sources = {r.source for r in recordings} | {entry.source for entry in held.values()}
    stems = Counter(map(_stem, sources))
    waiting = {
        r: _choices(r, suffix, keep_suffix=stems[_stem(r.source)] > 1)
        for r in recordings
        if r not in names
    }
    renamed = []
    while waiting:
        wishes = {recording: next(choices) for recording, choices in waiting.items()}
        rivals = Counter(_key(name) for name, _ in wishes.values())
        for recording, (name, numbered) in wishes.items():
            if _key(name) not in taken and (rivals[_key(name)] == 1 or numbered):
                taken.add(_key(name))
                names[recording] = name
                del waiting[recording]
                renamed += [recording] * (name != recording.within.with_suffix(suffix).as_posix())
    if renamed:
        first, more = renamed[0], f", and likewise {len(renamed) - 1} more" * (len(renamed) > 1)
        message = f"{first.path} shares its name, so it goes to {folder / names[first]}{more}"
        warnings.warn(message, EarmarkWarning, stacklevel=2)
    return {recording: names[recording] for recording in recordings}


def _earlier_names(
    recordings: list[Recording], folder: Path, entries: Mapping[str, Entry]
) -> dict[Recording, str]:
    """The outputs that recordings already have, even if they have moved since."""
    earlier = {entry.source: name for name, entry in entries.items()}
    names = {r: earlier.pop(r.source) for r in recordings if r.source in earlier}
    lost = defaultdict(list)
    for source, name in earlier.items():
        if (audio := entries[name].audio) and not (folder / source).exists():
            lost[Path(source).name, audio.size].append((name, audio.digest))
    for recording in (r for r in recordings if lost and r not in names and r.path.is_file()):
        alike = lost[recording.path.name, recording.path.stat().st_size]
        own = digest(recording.path) if alike else None
        if match := next((pair for pair in alike if pair[1] == own), None):
            alike.remove(match)
            names[recording] = match[0]
    return names


def _choices(recording: Recording, suffix: str, *, keep_suffix: bool) -> Iterator[tuple[str, bool]]:
    """Ever longer names, and whether they have had to be numbered."""
    stem = (recording.within if keep_suffix else recording.within.with_suffix("")).as_posix()
    parts = Path(os.path.normpath(recording.path.absolute())).parts
    above = [part.lstrip(".") for part in parts[1 : -len(recording.within.parts)]]
    for depth in range(len(above) + 1):
        yield Path(*above[len(above) - depth :], stem + suffix).as_posix(), False
    yield from ((f"{stem}-{n}{suffix}", True) for n in count(1))


def _stem(source: str) -> str:
    return _key(source.removesuffix(Path(source).suffix))


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
