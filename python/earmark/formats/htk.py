"""HTK's label files and master label files, whose times count 100 ns."""

import re
from pathlib import PureWindowsPath

from earmark.errors import InputError
from earmark.formats import tables
from earmark.formats.draft import PLAIN_TIER, UNLABELLED, Draft, number, one_line
from earmark.timeline import Index

MLF_MARK = "#!MLF!#"

_RATE = 10_000_000
_FIELD = re.compile(r'"((?:\\.|[^"\\])*)"(?!\S)|(\S+)')
_TIMED = re.compile(r"^[ \t]*\d+[ \t]+(\d+)[ \t]+\S", re.MULTILINE)


def parse_lab(text: str, draft: Draft) -> None:
    # Music research gives the same suffix to tables in seconds. No label ends within 1 ms.
    if draft.rate or not any(len(end.lstrip("0")) > 4 for end in _TIMED.findall(text)):
        tables.parse(text, draft)
    else:
        _parse(text, draft, recording="")


def parse_mlf(text: str, draft: Draft) -> None:
    _parse(text, draft, recording=None)


def _parse(text: str, draft: Draft, recording: str | None) -> None:
    other_alternative = False
    for line in draft.lines(text):
        if line.startswith("#"):
            continue
        fields = [_unescape(quoted or bare) for quoted, bare in _FIELD.findall(line)]
        if recording is None:
            if len(fields) > 1:
                raise InputError("expected a quoted file name alone; redirections are not followed")
            recording, other_alternative = PureWindowsPath(line.strip('"')).stem, False
            draft.segments[recording].setdefault(PLAIN_TIER, [])
        elif line == ".":
            recording = None
        elif line == "///":
            other_alternative = True
        elif not other_alternative:
            start, end = (*map(number, fields[:2]), None)[:2]
            if start is None or end is None or len(fields) < 3:
                raise InputError("expected start, end and name, with times in units of 100 ns")
            score = number(fields[3]) if len(fields) > 3 else None
            details: dict[str, object] = {} if score is None else {"score": score}
            if further := [field for field in fields[3:] if number(field) is None]:
                details["auxiliary"] = " ".join(further)
            draft.add(start / _RATE, end / _RATE, fields[2], details, recording=recording)


def _unescape(field: str) -> str:
    """HTK writes each byte beyond ASCII as a backslash and three octal digits."""
    raw = re.sub(
        rb"\\([0-3][0-7][0-7])|\\(.)", lambda m: m[2] or bytes([int(m[1], 8)]), field.encode()
    )
    return raw.decode(errors="backslashreplace")


def _quote(name: str) -> str:
    if re.fullmatch(r"[^\s\d\"'\\][^\s\"\\]*", name):
        return name
    return '"' + re.sub(r'(["\\])', r"\\\1", one_line(name) or UNLABELLED) + '"'


def render_lab(index: Index, recording: str) -> str:
    return "".join(
        f"{round(s.start * _RATE)} {round(s.end * _RATE)} {_quote(s.label)}\n"
        for timeline in index.tiers.values()
        for s in timeline
    )


def render_mlf(index: Index, recording: str) -> str:
    name = re.sub(r'["\n]', "_", recording)
    return f'{MLF_MARK}\n"*/{name}.lab"\n{render_lab(index, recording)}.\n'
