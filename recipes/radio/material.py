"""The recordings that the bundled models learn from, decoded once into a working folder."""

import csv
import pickle
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earmark.audio import read_audio

RATE = 16000
UTTERANCES_A_READER = 12
PROMPTS_A_VOICE = 60


@dataclass(frozen=True)
class Clip:
    """`source` is the speaker, piece or sound. A fifth of the sources can be held out."""

    collection: str
    source: str
    sex: str | None
    samples: np.ndarray

    @property
    def fold(self) -> int:
        return zlib.crc32(self.source.encode()) % 5


def load(corpus: Path, debian: Path, work: Path) -> dict[str, list[Clip]]:
    """Each collection's clips. `debian` is where the Debian packages were unpacked."""
    cache = work / "material.pickle"
    if not cache.exists():
        rows = [
            (collection, source, sex, read_audio(path, rate=RATE, **excerpt).astype(np.float16))
            for collection, source, sex, path, excerpt in _listing(corpus, debian)
        ]
        cache.write_bytes(pickle.dumps(rows))
    clips = defaultdict(list)
    for row in pickle.loads(cache.read_bytes()):
        clips[row[0]].append(Clip(*row))
    return clips


def _listing(corpus: Path, debian: Path) -> Iterator[tuple[str, str, str | None, Path, dict]]:
    def manifest(folder: str) -> Iterator[tuple[Path, dict[str, str]]]:
        with (corpus / folder / "manifest.tsv").open() as file:
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                yield corpus / folder / row["path"], row

    for path, row in manifest("speech/cohort"):
        yield "cohort", row["speaker"], row["sex"], path, {}
    for path, row in manifest("speech/voices"):
        yield "voices", path.stem, row["sex"], path, {}
    for path, row in manifest("speech/an4-train"):
        yield "an4", row["speaker"], {"f": "female", "m": "male"}[row["speaker"][0]], path, {}
    readers = defaultdict(list)
    for path, row in manifest("speech/read-train"):
        readers[row["speaker"], row["sex"]].append(path)
    for (speaker, sex), paths in readers.items():
        for path in paths[:: max(1, len(paths) // UTTERANCES_A_READER)][:UTTERANCES_A_READER]:
            yield "read", speaker, sex, path, {}
    for path, row in manifest("music"):
        yield "songs" if row["singing"] else "pieces", path.stem, None, path, {}
    for path in sorted((corpus / "noise").glob("*.opus")):
        yield "noise", path.stem, None, path, {}
    for path in sorted((debian / "usr/share/games/wesnoth/1.16/data/core/music").glob("*.ogg")):
        if path.stat().st_size > 900_000:
            yield "pieces", path.stem, None, path, {"start": 5, "end": 50}
    for folder in sorted((debian / "usr/share/asterisk/sounds").glob("*_[fm]_*")):
        _, _, sex, name = folder.name.split("_")
        prompts = [p for p in sorted(folder.glob("vm-*.wav")) if p.stat().st_size > 30_000]
        for path in prompts[:PROMPTS_A_VOICE]:
            yield "prompts", name, {"f": "female", "m": "male"}[sex], path, {}
