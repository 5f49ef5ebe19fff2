"""The index: a recording's duration and its tiers, as JSON."""

import json
from typing import Any

from earmark.errors import InputError
from earmark.timeline import Index, Segment, Timeline

VERSION = 1


def parse(text: str) -> Index:
    record = json.loads(text)
    if record["version"] != VERSION:
        raise InputError("unknown version")
    tiers = {
        name: Timeline(Segment(r.pop("start"), r.pop("end"), r.pop("label"), r) for r in rows)
        for name, rows in record["tiers"].items()
    }
    return Index(record["duration"], tiers)


def render(index: Index) -> str:
    tiers = {name: [_row(segment) for segment in tier] for name, tier in index.tiers.items()}
    record = {"version": VERSION, "duration": index.duration, "tiers": tiers}
    return json.dumps(record, ensure_ascii=False, default=lambda value: value.tolist()) + "\n"


def _row(segment: Segment) -> dict[str, Any]:
    start, end = round(float(segment.start), 6), round(float(segment.end), 6)
    return {"start": start, "end": end, "label": segment.label, **segment.details}
