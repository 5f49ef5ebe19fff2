"""WAV files whose header undercounts: piped, never closed, or grown past 4 GB."""

import re
import struct
from typing import BinaryIO

from earmark.audio.repair.plan import Part, Plan

_STRAY = 1024  # fewer bytes than this after the samples are padding or a tag
_LARGEST = 0xFFFF_FFFF
_CHUNK = re.compile(rb"[A-Za-z_][ -~]{3}")


def plan(file: BinaryIO, size: int) -> Plan:
    at, layout = 12, b""
    while (chunk := _chunk(file, at)) and chunk[0] != b"data":
        if chunk[0] == b"fmt " and chunk[1] < 1024:
            layout = struct.pack("<4sI", *chunk) + file.read(chunk[1] + chunk[1] % 2)
        at += 8 + chunk[1] + chunk[1] % 2
    if not chunk or not layout:
        return Plan()
    first, declared = at + 8, chunk[1]
    end = first + declared
    if size - end <= (_STRAY if declared else 0):
        return Plan()
    for at in (end, end + declared % 2):
        if chunk := _chunk(file, at):
            if chunk[0] == b"RIFF":
                return Plan(faults=["another WAV file is joined to its end, and is not read"])
            if at + 8 + chunk[1] <= size + 1 or chunk[0] == b"LIST":
                return Plan()
        file.seek(at)
        if file.read(3) == b"ID3":
            return Plan()

    actual = size - first
    total = 4 + len(layout) + 8 + actual
    if total < _LARGEST:
        header = struct.pack("<4sI4s", b"RIFF", total, b"WAVE") + layout
    else:
        sizes = struct.pack("<4sIQQQI", b"ds64", 28, total + 36, actual, 0, 0)
        header = struct.pack("<4sI4s", b"RF64", _LARGEST, b"WAVE") + sizes + layout
    header += struct.pack("<4sI", b"data", actual if total < _LARGEST else _LARGEST)
    stale = ["the header states too short a length; reading to the end of the file"]
    return Plan([Part([header, range(first, size)])], stale if 0 < declared < _LARGEST else [])


def _chunk(file: BinaryIO, at: int) -> tuple[bytes, int] | None:
    file.seek(at)
    head = file.read(8)
    return struct.unpack("<4sI", head) if len(head) == 8 and _CHUNK.match(head) else None
