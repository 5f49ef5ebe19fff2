"""How long each class, sex, band and speaker is heard."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from earmark.archive.passages import STRANGER, Filter, Scene

STRANGERS = "(not enrolled)"


class Total(NamedTuple):
    """A label's time, and its share of all the time of its tier's labels."""

    tier: str
    label: str
    seconds: float
    share: float


def add_up(
    scenes: Mapping[Scene, float], where: Filter, *, pool_strangers: bool = False
) -> list[Total]:
    """Total each tier, the longest first.

    Across files, `speaker-1` is many people: `pool_strangers` counts all such under one name.
    """
    kept = [(scene, seconds) for scene, seconds in scenes.items() if seconds and where.keeps(scene)]
    totals = []
    for tier in ("classes", "band", "sex", "speakers"):
        times: dict[str, float] = defaultdict(float)
        for scene, seconds in kept:
            for label in getattr(scene, tier):
                pooled = pool_strangers and tier == "speakers" and STRANGER.fullmatch(label)
                times[STRANGERS if pooled else label] += seconds
        whole, ranked = sum(times.values()), sorted(times.items(), key=lambda x: (-x[1], x[0]))
        totals += [Total(tier, label, round(time, 3), time / whole) for label, time in ranked]
    return totals
