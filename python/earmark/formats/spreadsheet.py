"""Writing tables, with cells that a spreadsheet keeps as text."""

import csv
import io
import json
import re
from typing import Any

from earmark.formats.draft import PLAIN_TIER, decimal, one_line
from earmark.formats.index import plain
from earmark.timeline import Index

# A formula, or what would become a number, date or time and so lose its spelling.
_LIVE = re.compile(
    r"'*(?:\s*[-=+@]|[\t\r]|(?!(?:0|[1-9]\d{0,10})\Z)\.?\d[-+\d\s.,:/%eE]*\Z|(?i:true|false)\Z)"
)


def to_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run or rewrite.

    Examples
    --------
    >>> [to_cell(text) for text in ("=1+1", "007", "3/4", "12", "kick")]
    ["'=1+1", "'007", "'3/4", '12', 'kick']
    """
    return f"'{text}" if _LIVE.match(text) else text


def from_cell(cell: str) -> str:
    """Undo `to_cell`."""
    return cell[1:] if cell.startswith("'") and _LIVE.match(cell, 1) else cell


def render_audacity(index: Index, recording: str) -> str:
    lines = []
    for timeline in index.tiers.values():
        for s in timeline:
            lines.append(f"{s.start:.6f}\t{s.end:.6f}\t{one_line(s.label)}\n")
            band = [s.details.get(edge, "") for edge in ("low_hz", "high_hz")]
            if all(isinstance(edge, int | float) for edge in band):
                lines.append("\\\t{:.6f}\t{:.6f}\n".format(*band))
    return "".join(lines)


def render_table(index: Index, recording: str, *, delimiter: str) -> str:
    fixed = ["start", "end", "label"] + ["tier"] * (list(index.tiers) not in ([], [PLAIN_TIER]))
    names = dict.fromkeys(k for tier in index.tiers.values() for s in tier for k in s.details)
    extra = [name for name in names if name not in fixed]
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter)
    writer.writerow(fixed + [to_cell(name) for name in extra])
    for tier, timeline in index.tiers.items():
        for s in timeline:
            row = [decimal(s.start), decimal(s.end), to_cell(s.label), to_cell(tier)]
            writer.writerow(row[: len(fixed)] + [_cell(s.details.get(name)) for name in extra])
    text = out.getvalue()
    # Without the mark, Excel reads UTF-8 as the system's own encoding.
    return text if text.isascii() else f"\N{BYTE ORDER MARK}{text}"


def _cell(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return to_cell(value) if isinstance(value, str) else value
