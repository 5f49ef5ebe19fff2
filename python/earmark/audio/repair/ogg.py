"""Ogg files that are chained, damaged or cut short. Each page says where in time it ends."""

import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from earmark.audio.repair.plan import CUT_SHORT, DAMAGED, Part, Plan

_HEADER = struct.Struct("<4sxBqIIIB")
_FIRST, _LAST = 2, 4
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class _Page(NamedTuple):
    span: range
    flags: int
    granule: int  # samples so far; 0 on header pages, -1 if no packet ends here
    serial: int
    number: int
    opening: bytes


def plan(file: BinaryIO, size: int) -> Plan:
    parts: list[Part] = []
    faults = {}
    last: _Page | None = None
    headers = run = range(0)
    rate, reached, resumed = 1, 0, None

    def close_run() -> None:
        if run and reached != resumed:
            seconds = None if resumed is None else (reached - resumed) / rate
            parts.append(Part([headers, run], seconds=seconds))

    for page in _pages(file, size):
        if page.flags & _FIRST:
            if page.opening.startswith(b"OpusHead"):
                next_rate = 48_000
            elif page.opening.startswith(b"\x01vorbis"):
                next_rate = int.from_bytes(page.opening[12:16], "little") or 1
            else:
                return Plan()
            close_run()
            headers, run, rate, reached, resumed = page.span, range(0), next_rate, 0, None
        elif last is None:
            return Plan()
        elif page.serial != last.serial:
            faults[DAMAGED] = True
            continue
        elif page.span.start != last.span.stop or page.number != last.number + 1:
            faults[DAMAGED] = True
            close_run()
            run, resumed = page.span, reached
        elif not run and page.granule <= 0:
            headers = range(headers.start, page.span.stop)
        else:
            run = range((run or page.span).start, page.span.stop)
        reached, last = max(reached, page.granule), page
    close_run()
    if last and not last.flags & _LAST:
        faults[CUT_SHORT] = True
    if len(parts) < 2 and DAMAGED not in faults:
        return Plan(faults=list(faults))
    return Plan(parts or [Part()], list(faults))


def _pages(file: BinaryIO, size: int) -> Iterator[_Page]:
    """Yield the pages whose checksum holds."""
    at = 0
    while at + _HEADER.size <= size:
        file.seek(at)
        header = file.read(_HEADER.size)
        mark, flags, granule, serial, number, checksum, n_sizes = _HEADER.unpack(header)
        if mark == b"OggS":
            sizes = file.read(n_sizes)
            body = file.read(sum(sizes))
            page = b"".join((header[:22], bytes(4), header[26:], sizes, body))
            if _checksum(page) == checksum:
                yield _Page(range(at, at + len(page)), flags, granule, serial, number, body[:16])
                at += len(page)
                continue
        file.seek(at + 1)
        ahead = file.read(1 << 13).find(b"OggS")
        at += 1 + (ahead if ahead >= 0 else (1 << 13) - 3)


def _checksum(page: bytes) -> int:
    """Ogg's CRC is zlib's with every bit order reversed, and no inversion."""
    mirrored = zlib.crc32(page.translate(_MIRRORED), 0xFFFF_FFFF) ^ 0xFFFF_FFFF
    return int.from_bytes(mirrored.to_bytes(4, "little").translate(_MIRRORED), "big")
