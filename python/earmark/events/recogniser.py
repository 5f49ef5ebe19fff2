"""Everything that decoding needs: front ends, a projection, and a loop of class models."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from earmark._core import features
from earmark.events.familiarity import Familiarity
from earmark.events.order import Order
from earmark.events.takes import CLOCK
from earmark.frontend import Frontend
from earmark.frontend.stages import Floats
from earmark.models import Hmm, Loop, Mixtures
from earmark.storage import Record
from earmark.timeline import Segment

#: Paths that have not agreed after this many frames are made to, which bounds memory.
_LONGEST_DOUBT = 2000
_LEGATO = 0.008  # the chance that a sound leads straight into another
_SURE_AFTER = 3  # frames; more of them make a sound's class no surer
_EARLY = 0.5  # the extra tolerance for a single frame, which is noisier than many

Evidence = NDArray[np.float64]


class Step(NamedTuple):
    """A sound that the order allows: its class, its label, and any place in the cue list."""

    number: int
    label: str
    position: int | None


@dataclass(frozen=True, eq=False)
class Recogniser:
    """`sounds` has a model of each class, and `rests` one of what lies between it and the next.

    Both emit *points*: the front ends' frames, side by side, passed through `layers`. A sound whose
    strangeness is above `tolerance` is dropped.
    """

    labels: tuple[str, ...]
    frontends: tuple[Frontend, ...]
    layers: tuple[Floats, ...]
    sounds: tuple[Hmm, ...]
    rests: tuple[Hmm, ...]
    familiarity: Familiarity
    tolerance: float
    order: Order

    @cached_property
    def steps(self) -> list[Step | None]:
        """What each member of the loop stands for. Rests are None."""
        n = len(self.labels)
        sounds = [
            Step(number, self.labels[number], i - n if i >= n else None)
            for i, number in enumerate(self.order.classes.tolist())
        ]
        return [*sounds, *[None] * (len(sounds) + 1)]

    @cached_property
    def loop(self) -> Loop:
        """Each step of the order has a rest of its own, which remembers it through a pause."""
        classes, follows, n = self.order.classes, self.order.follows, len(self.order.classes)
        members = [self.sounds[i] for i in classes] + [self.rests[i] for i in [*classes, 0]]
        between = np.zeros((2 * n + 1, 2 * n + 1))
        between[:n, :n], between[n:, :n] = _LEGATO * follows[:-1], follows
        between[:n, n:-1] = (1 - _LEGATO) * np.eye(n)
        start = np.r_[_LEGATO * follows[-1], np.zeros(n), 1 - _LEGATO]
        return Loop.of(members, start=start, follows=between)

    def network(self) -> features.Network:
        return features.Network(len(self.layers[0]) - 1, self.layers)

    def evidence(self, frames: Floats) -> Evidence:
        """What each frame says about each class. A sound's rows add up, for `confidence`.

        The columns are each class's log likelihood, that of no sound, and each one's strangeness.
        """
        emissions, firsts = self._rivals
        scores = emissions.log_likelihood(self.network().push(frames))
        best = np.maximum.reduceat(scores, firsts, axis=1)
        return np.hstack([best, self.familiarity.strangeness(frames)], dtype=float)

    def confidence(self, total: Evidence, n_frames: int, step: Step) -> float | None:
        """The probability that a sound is of `step`'s class, or None if it is like none taught."""
        scores, strangeness = np.split(total / n_frames, [len(self.labels) + 1])
        if strangeness[step.number] > self.tolerance * (1 + _EARLY / n_frames**0.5):
            return None
        odds = np.exp((scores - scores.max()) * min(n_frames, _SURE_AFTER))
        return float(odds[step.number] / odds.sum())

    @cached_property
    def _rivals(self) -> tuple[Mixtures, NDArray[np.intp]]:
        banks = [sound.emissions for sound in self.sounds] + [self.rests[0].emissions[-1]]
        return Mixtures.concatenate(banks), np.cumsum([0] + [bank.n_states for bank in banks[:-1]])

    def decode(self, blocks: Iterable[Floats]) -> Iterator[Segment]:
        """The sounds in a stream of frames, by the exact best path and in constant memory."""
        for member, first, end, total in self._passes(blocks):
            step = self.steps[member]
            if step and (confidence := self.confidence(total, end - first, step)) is not None:
                times = CLOCK.seconds(first), CLOCK.seconds(end)
                yield Segment(*times, step.label, details(confidence, step.position))

    def _passes(self, blocks: Iterable[Floats]) -> Iterator[tuple[int, int, int, Evidence]]:
        """Each pass through a member of the loop: its first frame, its end and its evidence."""
        member, first, n_decided, total = -1, 0, 0, np.zeros(2 * len(self.labels) + 1)
        for labels, evidence in self._decided(blocks):
            starts = np.flatnonzero(labels % 2)
            head, *pieces = np.split(evidence, starts)
            total += head.sum(axis=0)
            for start, piece in zip(starts.tolist(), pieces, strict=True):
                yield member, first, n_decided + start, total
                member, first, total = labels[start] // 2, n_decided + start, piece.sum(axis=0)
            n_decided += len(labels)
        yield member, first, n_decided, total

    def _decided(self, blocks: Iterable[Floats]) -> Iterator[tuple[NDArray[np.int64], Evidence]]:
        stream, network = (
            self.loop.hmm.stream(_LONGEST_DOUBT, labels=self.loop.labels),
            self.network(),
        )
        waiting = np.zeros((0, 2 * len(self.labels) + 1))
        for frames in blocks:
            labels = stream.push(network.push(frames))
            evidence, waiting = np.split(np.vstack([waiting, self.evidence(frames)]), [len(labels)])
            yield labels, evidence
        yield stream.finish(), waiting

    def to_record(self) -> Record:
        return {
            "labels": self.labels,
            "frontends": [frontend.to_record() for frontend in self.frontends],
            "layers": self.layers,
            "sounds": [model.to_record() for model in self.sounds],
            "rests": [model.to_record() for model in self.rests],
            "familiarity": self.familiarity.to_record(),
            "tolerance": self.tolerance,
            "order": self.order.to_record(),
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(
            tuple(record["labels"]),
            tuple(map(Frontend.from_record, record["frontends"])),
            tuple(record["layers"]),
            tuple(map(Hmm.from_record, record["sounds"])),
            tuple(map(Hmm.from_record, record["rests"])),
            Familiarity.from_record(record["familiarity"]),
            record["tolerance"],
            Order.from_record(record["order"]),
        )


class Describer:
    """A stream from samples at the models' rate to the frames of several front ends."""

    def __init__(self, frontends: Iterable[Frontend]) -> None:
        self._streams = [frontend.stream() for frontend in frontends]

    def push(self, samples: Floats) -> Floats:
        return np.concatenate([stream.push(samples) for stream in self._streams], axis=1)

    def finish(self) -> Floats:
        return np.concatenate([stream.finish() for stream in self._streams], axis=1)


def details(confidence: float, position: int | None) -> dict[str, float]:
    return {"confidence": confidence} | ({} if position is None else {"position": position})
