"""Timelines as a picture for a notebook, and the colours and rows that the page shares with it."""

import math
from collections.abc import Iterable, Mapping
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from earmark.timeline import Segment, Timeline

# All are light enough for dark text.
_PALETTE = "7fb5f0 f5ad62 7fd0a3 e995bd b9a3f0 e3d265 6fd0dd f2907f aecf6e cfa98a a3aee0 e0a8ec"
_FIXED = {
    "speech": "#7fb5f0",
    "music": "#f5ad62",
    "speech+music": "#b9a3f0",
    "silence": "#d3d7dd",
    "studio": "#b5c7d6",
    "telephone": "#e3d265",
    "female": "#7fd0a3",
    "male": "#cfa98a",
    "missed": "#f7b955",
    "extra": "#c79df2",
    "wrong": "#f47c7c",
}
PLAIN = "#c3d2e6"
MOST_ROWS = 4
_WIDTH, _ROW, _MOST_CAPTIONS = 800, 22, 24


def colours(labels: Iterable[str]) -> dict[str, str]:
    """A colour for each label. Those of an index always have the same one."""
    names, palette = list(dict.fromkeys(labels)), _PALETTE.split()
    if set(names) <= _FIXED.keys():
        return {name: _FIXED[name] for name in names}
    return {name: f"#{palette[n % len(palette)]}" for n, name in enumerate(names)}


def rows(timeline: "Timeline") -> list[int]:
    """A row for each segment, such that those that overlap are apart, while rows last."""
    ends, placed = [-math.inf] * MOST_ROWS, []
    for segment in timeline:
        free = (row for row, end in enumerate(ends) if end <= segment.start + 0.01)
        placed.append(row := next(free, MOST_ROWS - 1))
        ends[row] = max(ends[row], segment.end)
    return placed


def draw(tiers: Mapping[str, "Timeline"], duration: float) -> str:
    """An SVG with a lane for each tier. Its size does not grow with the number of segments."""
    duration = max([duration, *(tier.end for tier in tiers.values())]) or 1
    left, top, parts = 7 * min(16, max(map(len, tiers), default=0)) + 12, 0, []
    scale = _WIDTH / duration
    for name, timeline in tiers.items():
        paint, placed = {} if name == "words" else colours(timeline.labels), rows(timeline)
        parts.append(_text(0, top + 15, name[:16]))
        drawn = [-1.0] * MOST_ROWS
        for segment, row in zip(timeline, placed, strict=True):
            x, right = max(0, segment.start * scale), max(0, segment.end * scale)
            if right >= drawn[row] + 0.5 or drawn[row] < 0:
                width, colour = max(1, right - x - 0.5), paint.get(segment.label, PLAIN)
                parts.append(_box(segment, left + x, top + row * _ROW, width, colour))
                drawn[row] = x + width
        top += _ROW * (max(placed, default=0) + 1) + 4
        x = left
        for label, colour in list(paint.items())[:_MOST_CAPTIONS]:
            if x + (width := 7 * len(label[:30]) + 24) > left + _WIDTH:
                x, top = left, top + 16
            parts.append(f'<circle cx="{x + 4}" cy="{top + 4}" r="4" fill="{colour}"/>')
            parts.append(_text(x + 12, top + 8, label[:30]))
            x += width
        top += 18 * bool(paint)
    step = 10 ** math.floor(math.log10(duration / 4))
    step *= next(n for n in (1, 2, 5, 10) if duration / (step * n) <= 10)
    for n in range(int(duration / step) + 1):
        at = left + n * step * scale
        parts.append(f'<path d="M{at:.1f} {top}v14" stroke="currentColor" opacity=".4"/>')
        parts.append(_text(at + 3, top + 12, f"{n * step:g} s"))
    width = left + _WIDTH + 60
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {top + 18}" role="img" '
        f'style="width:100%;max-width:{width}px;font:11px sans-serif">{"".join(parts)}</svg>'
    )


def _box(segment: "Segment", x: float, y: float, width: float, colour: str) -> str:
    tip = escape(f"{segment.label[:200]}: {segment.start:.2f} to {segment.end:.2f} s")
    box = f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{_ROW - 2}" rx="2" '
    box += f'fill="{colour}"><title>{tip}</title></rect>'
    fits = 7 * len(segment.label) + 6 < width
    return box + (_text(x + 4, y + 14, segment.label, "#15202b") if fits else "")


def _text(x: float, y: float, text: str, fill: str = "currentColor") -> str:
    return f'<text x="{x:.1f}" y="{y}" fill="{fill}" pointer-events="none">{escape(text)}</text>'
