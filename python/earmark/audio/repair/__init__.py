"""Faults that would make libsndfile read a file short or shift its times, without a word."""

from functools import lru_cache
from pathlib import Path

from earmark.audio.repair import mpeg, ogg, wav
from earmark.audio.repair.plan import CUT_SHORT, DAMAGED, Part, Plan

__all__ = ["CUT_SHORT", "DAMAGED", "Part", "Plan", "inspect"]


def inspect(path: Path) -> Plan:
    """Walk a file's structure, without decoding it, and plan how to read it."""
    status = path.stat()
    return _inspect(path, status.st_size, (status.st_ino, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=8)
def _inspect(path: Path, size: int, version: object) -> Plan:
    with path.open("rb", buffering=1 << 16) as file:
        head = file.read(12)
        file.seek(0)
        if head.startswith(b"RIFF"):
            return wav.plan(file, size) if head.endswith(b"WAVE") else Plan()
        if head.startswith(b"OggS"):
            return ogg.plan(file, size)
        named = path.suffix.lower() in (".mp2", ".mp3", ".mpga") and b"ftyp" not in head
        return mpeg.plan(file, size) if named or head.startswith((b"ID3", b"\xff")) else Plan()
