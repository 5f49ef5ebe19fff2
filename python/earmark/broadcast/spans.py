"""Small operations on segments that do not overlap."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from earmark.timeline import Segment, Timeline

_TOUCHING_S = 1e-6


def joined(segments: Iterable[Segment]) -> Timeline:
    """Join neighbours that touch and have one label. Confidences are averaged over time."""
    found: list[Segment] = []
    for segment in segments:
        last = found[-1] if found else None
        if last is None or last.label != segment.label or segment.start - last.end > _TOUCHING_S:
            found.append(segment)
            continue
        details = dict(last.details)
        if last.confidence is not None and segment.confidence is not None:
            total = last.confidence * last.duration + segment.confidence * segment.duration
            details["confidence"] = round(total / (last.duration + segment.duration), 3)
        found[-1] = Segment(last.start, segment.end, last.label, details)
    return Timeline(found)


def clipped(segments: Iterable[Segment], start: float, end: float) -> Iterator[Segment]:
    """What lies between two times."""
    for segment in segments:
        first, last = max(segment.start, start), min(segment.end, end)
        if last - first > _TOUCHING_S:
            yield Segment(first, last, segment.label, segment.details)


def crossed(segments: Iterable[Segment], others: Timeline) -> Iterator[tuple[Segment, Segment]]:
    """Each part of a segment that lies in one of `others`, with that other."""
    starts, ends = [other.start for other in others], [other.end for other in others]
    for segment in segments:
        for at in range(bisect_right(ends, segment.start), bisect_left(starts, segment.end)):
            for part in clipped([segment], starts[at], ends[at]):
                yield part, others[at]


def flattened(segments: Iterable[Segment]) -> Timeline:
    """Without overlaps: where speech and music both hold, the label is `speech+music`."""
    steps = sorted(step for s in segments for step in ((s.start, 1, s.label), (s.end, -1, s.label)))
    found, holding = [], Counter[str]()
    for (start, change, label), (end, _, _) in pairwise(steps):
        holding[label] += change
        if end > start and (labels := +holding):
            parts = {part.strip() for label in labels for part in label.split("+")}
            name = "+".join(sorted(parts, key=lambda part: (not is_speech(part), part)))
            found.append(Segment(start, end, name if len(labels) > 1 else min(labels)))
    return joined(found)


def is_speech(label: str) -> bool:
    """Whether a class is `speech`, alone or with something else, as `speech+music` is."""
    return "speech" in (part.strip() for part in label.casefold().split("+"))
