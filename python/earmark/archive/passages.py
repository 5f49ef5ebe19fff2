"""An index as a row of passages: spans in which speaker, class, sex and band stay the same."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from earmark.archive.terms import name_key
from earmark.timeline import Index

STRANGER = re.compile(r"speaker-\d+")  # someone who was not enrolled, numbered within one file
_MOST_WORDS = 100

Labels = tuple[str, ...]


class Scene(NamedTuple):
    """The labels of each tier at one moment. There may be none, or several where they overlap."""

    speakers: Labels = ()
    classes: Labels = ()
    sex: Labels = ()
    band: Labels = ()

    @classmethod
    def of(cls, scenes: Iterable["Scene"]) -> "Scene":
        """All the labels of several scenes."""
        tiers = zip(*dict.fromkeys(scenes), strict=True)
        return cls(*(tuple(dict.fromkeys(x for labels in tier for x in labels)) for tier in tiers))


class Word(NamedTuple):
    start: float
    end: float
    text: str


class Passage(NamedTuple):
    start: float
    end: float
    scene: Scene
    words: list[Word]


@dataclass(frozen=True)
class Filter:
    """The scenes to keep. In each tier any of the names will do, in any case or accent.

    A class is also found as part of a label, as `music` is in `speech+music`. `without` names
    classes that must be absent.
    """

    speakers: Labels = ()
    classes: Labels = ()
    sex: Labels = ()
    band: Labels = ()
    without: Labels = ()

    @property
    def wanted(self) -> list[set[str]]:
        """Groups of tags. A scene needs one from each."""
        given = ((tier, getattr(self, tier)) for tier in Scene._fields)
        return [{tag(tier, name) for name in names} for tier, names in given if names]

    @property
    def unwanted(self) -> set[str]:
        return {tag("classes", name) for name in self.without}

    def keeps(self, scene: Scene) -> bool:
        own = tags(scene)
        return all(own & group for group in self.wanted) and not own & self.unwanted


def tag(tier: str, name: str) -> str:
    """A tier's label as one term of letters and digits, whatever characters it has."""
    return tier + name_key(name).encode(errors="replace").hex()


@lru_cache(maxsize=1 << 16)
def tags(scene: Scene) -> frozenset[str]:
    whole = [tag(tier, x) for tier, labels in scene._asdict().items() for x in labels]
    parts = [tag("classes", part) for label in scene.classes for part in label.split("+")]
    return frozenset(whole + parts)


def passages(index: Index) -> Iterator[Passage]:
    """Cover the recording without gaps. A word belongs to the passage that holds its middle."""
    edges, scenes = _scenes(index)

    def place(time: float) -> int:
        return bisect_right(edges, time, 1, len(scenes)) - 1

    said: dict[int, list[Word]] = defaultdict(list)
    for segment in index.tiers.get("words", ()):
        start, end = segment.start, segment.end
        at = place((start + end) / 2)
        if not scenes[at].speakers:  # Perhaps it only hangs over the edge of a turn.
            at = next((n for n in map(place, (start, end)) if scenes[n].speakers), at)
        said[at] += [Word(start, end, text) for text in segment.label.split()]

    for at, scene in enumerate(scenes):
        start, end, words = edges[at], edges[at + 1], said[at]
        for first in range(0, max(1, len(words)), _MOST_WORDS):
            last = first + _MOST_WORDS
            cut = min(max(start, words[last].start), end) if last < len(words) else end
            yield Passage(start, cut, scene, words[first:last])
            start = cut


def _scenes(index: Index) -> tuple[list[float], list[Scene]]:
    """The n + 1 times at which anything changes, and the n scenes between them."""
    # A detection's only tier holds classes too.
    tiers = {"classes": index.tiers.get("labels", ()), **index.tiers}
    changes: dict[float, list[tuple[int, str, int]]] = defaultdict(list)
    changes |= {0.0: [], index.duration: []}
    for number, tier in enumerate(Scene._fields):
        for segment in tiers.get(tier, ()):
            changes[segment.start].append((number, segment.label, 1))
            changes[segment.end].append((number, segment.label, -1))
    active: list[Counter[str]] = [Counter() for _ in Scene._fields]
    edges: list[float] = []
    scenes: list[Scene] = []
    *times, end = sorted(changes)
    for time in times or [end]:
        for number, label, step in changes[time]:
            active[number][label] += step
            if not active[number][label]:
                del active[number][label]
        scene = Scene(*(tuple(sorted(labels)) for labels in active))
        if scenes[-1:] != [scene]:
            edges.append(time)
            scenes.append(scene)
    return [*edges, end], scenes
