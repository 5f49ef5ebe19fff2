"""Everything that decoding needs: front ends, a projection, and a loop of class models."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from earmark._core import features
from earmark.events.order import Order
from earmark.events.takes import CLOCK
from earmark.frontend import Frontend
from earmark.frontend.stages import Floats
from earmark.models import Hmm, Loop, Mixtures, Stream
from earmark.storage import Record
from earmark.timeline import Segment

#: Paths that have not agreed after this many frames are made to, which bounds memory.
LONGEST_DOUBT = 2000
_LEGATO = 0.008  # the chance that a sound leads straight into another
_SURE_AFTER = 3  # frames; more of them make a sound's class no surer


class Step(NamedTuple):
    """A sound that the order allows: its class, its label, and any place in the cue list."""

    number: int
    label: str
    position: int | None


@dataclass(frozen=True, eq=False)
class Recogniser:
    """`sounds` has a model of each class, and `rests` one of what lies between it and the next.

    Both emit *points*: the front ends' frames, side by side, passed through `layers`.
    """

    labels: tuple[str, ...]
    frontends: tuple[Frontend, ...]
    layers: tuple[Floats, ...]
    sounds: tuple[Hmm, ...]
    rests: tuple[Hmm, ...]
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

    def stream(self) -> Stream:
        """A decoder of points, which gives the labels of `loop`."""
        return self.loop.hmm.stream(LONGEST_DOUBT, labels=self.loop.labels)

    def network(self) -> features.Network:
        return features.Network(len(self.layers[0]) - 1, self.layers)

    def evidence(self, points: Floats) -> NDArray[np.floating]:
        """Shape (n_frames, n_classes + 1): the log likelihood of each class, then of no sound."""
        emissions, firsts = self._rivals
        return np.maximum.reduceat(emissions.log_likelihood(points), firsts, axis=1)

    @cached_property
    def _rivals(self) -> tuple[Mixtures, NDArray[np.intp]]:
        banks = [sound.emissions for sound in self.sounds] + [self.rests[0].emissions[-1]]
        return Mixtures.concatenate(banks), np.cumsum([0] + [bank.n_states for bank in banks[:-1]])

    def decode(self, blocks: Iterable[Floats]) -> Iterator[Segment]:
        """The sounds in a stream of points, by the exact best path and in constant memory."""
        step, first, n_decided = None, 0, 0
        total: NDArray[np.floating] = np.zeros(len(self.labels) + 1)
        for labels, evidence in self._decided(blocks):
            starts = np.flatnonzero(labels % 2)
            pieces = np.split(evidence, starts)
            total += pieces[0].sum(axis=0, dtype=float)
            for start, piece in zip(starts.tolist(), pieces[1:], strict=True):
                if step:
                    yield segment(
                        step,
                        first,
                        n_decided + start,
                        confidence(total, n_decided + start - first, step),
                    )
                step, first = self.steps[labels[start] // 2], n_decided + start
                total = piece.sum(axis=0, dtype=float)
            n_decided += len(labels)
        if step:
            yield segment(step, first, n_decided, confidence(total, n_decided - first, step))

    def _decided(
        self, blocks: Iterable[Floats]
    ) -> Iterator[tuple[NDArray[np.int64], NDArray[np.floating]]]:
        stream, waiting = self.stream(), np.zeros((0, len(self.labels) + 1), np.float32)
        for points in blocks:
            labels = stream.push(points)
            evidence, waiting = np.split(np.vstack([waiting, self.evidence(points)]), [len(labels)])
            yield labels, evidence
        yield stream.finish(), waiting

    def to_record(self) -> Record:
        return {
            "labels": self.labels,
            "frontends": [frontend.to_record() for frontend in self.frontends],
            "layers": self.layers,
            "sounds": [model.to_record() for model in self.sounds],
            "rests": [model.to_record() for model in self.rests],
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
            Order.from_record(record["order"]),
        )


class Points:
    """A stream from samples at the models' rate to the points that they emit."""

    def __init__(self, recogniser: Recogniser) -> None:
        self._streams = [frontend.stream() for frontend in recogniser.frontends]
        self._network = recogniser.network()

    def push(self, samples: Floats) -> Floats:
        return self._network.push(np.concatenate([s.push(samples) for s in self._streams], axis=1))

    def finish(self) -> Floats:
        return self._network.push(np.concatenate([s.finish() for s in self._streams], axis=1))


def confidence(total: NDArray[np.floating], n_frames: int, step: Step) -> float:
    """The probability of `step`'s class, from the total evidence of its frames."""
    odds = np.exp((total - total.max()) * (min(n_frames, _SURE_AFTER) / n_frames))
    return float(odds[step.number] / odds.sum())


def segment(step: Step, first: int, end: int, confidence: float) -> Segment:
    details: dict[str, Any] = {"confidence": confidence}
    if step.position is not None:
        details["position"] = step.position
    return Segment(CLOCK.seconds(first), CLOCK.seconds(end), step.label, details)
