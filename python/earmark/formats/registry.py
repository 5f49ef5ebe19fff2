"""The label formats, and how each is told from a file's content and name."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from earmark.errors import InputError
from earmark.formats import htk, index, nist, spreadsheet, subtitles, tables, textgrid, transcriber
from earmark.formats.draft import PLAIN_TIER, Draft
from earmark.timeline import Index


@dataclass(frozen=True)
class Format:
    """A way to store labels.

    `tiers` are those that the format is meant for, the likeliest first; a format without any
    holds every tier. `phrases` says that it holds words a phrase at a time.
    """

    suffix: str
    parse: Callable[[Any, Draft], None]
    render: Callable[[Index, str], str]
    tiers: tuple[str, ...] = (PLAIN_TIER,)
    signature: str | None = None
    phrases: bool = False


def _table(suffix: str, delimiter: str) -> Format:
    return Format(suffix, tables.parse, partial(spreadsheet.render_table, delimiter=delimiter), ())


def _subtitles(suffix: str, signature: str) -> Format:
    parse, render = (partial(f, vtt=suffix == ".vtt") for f in (subtitles.parse, subtitles.render))
    return Format(suffix, parse, render, ("words",), signature, phrases=True)  # type: ignore[arg-type]


_RTTM = r"(?mi)^[ \t]*(?:SPEAKER|SPKR-INFO|LEXEME)[ \t].*<NA>"

# In the order in which a label file is looked for beside a recording.
FORMATS = {
    "audacity": Format(".txt", tables.parse, spreadsheet.render_audacity),
    "csv": _table(".csv", ","),
    "tsv": _table(".tsv", "\t"),
    "textgrid": Format(".TextGrid", textgrid.parse, textgrid.render, (), r'\A.{0,20}"ooTextFile'),
    "htk": Format(".lab", htk.parse_lab, htk.render_lab),
    "mlf": Format(".mlf", htk.parse_mlf, htk.render_mlf, signature=rf"\A{htk.MLF_MARK}"),
    "transcriber": Format(
        ".trs",
        transcriber.parse,
        transcriber.render,
        ("words", PLAIN_TIER),
        r"\A<(?:\?xml|!DOCTYPE|Trans\b)",
        phrases=True,
    ),
    "rttm": Format(".rttm", nist.parse_rttm, nist.render_rttm, ("speakers",), _RTTM),
    "stm": Format(".stm", nist.parse_stm, nist.render_stm, ("words",), phrases=True),
    "ctm": Format(".ctm", nist.parse_ctm, nist.render_ctm, ("words",)),
    "vtt": _subtitles(".vtt", r"\AWEBVTT"),
    "srt": _subtitles(".srt", f"(?m){subtitles.TIMING.pattern}"),
    "json": Format(".json", index.parse, index.render, (), r'\A\{\s*"'),
    "uem": Format(".uem", nist.parse_uem, nist.render_uem),
}
_BY_SUFFIX = {format.suffix.lower(): format for format in FORMATS.values()}
LABEL_SUFFIXES = frozenset(_BY_SUFFIX)


def format_named(name: str) -> Format:
    """The format with this name or suffix."""
    key = name.lower()
    if format := FORMATS.get(key) or _BY_SUFFIX.get(f".{key.removeprefix('.')}"):
        return format
    suffixes = ", ".join(format.suffix for format in FORMATS.values())
    raise InputError(f"no label format goes by {name!r}; the suffixes are {suffixes}")


def format_of(head: str, suffix: str) -> Format:
    """The format of a file that begins with `head`. What it holds outweighs what it is called."""
    by_name = _BY_SUFFIX.get(suffix, FORMATS["audacity"])
    head = head.lstrip()
    signed = [f for f in FORMATS.values() if f.signature and re.search(f.signature, head)]
    # A mark at the very start is proof. One further down may be part of a label.
    proven = [f for f in signed if r"\A" in (f.signature or "")]
    return next(iter(proven or (signed if by_name is FORMATS["audacity"] else ())), by_name)
