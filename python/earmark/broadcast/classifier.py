"""An ergodic HMM with one state a label: for classes of sound, for band and for sex."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from earmark.broadcast.features import Features, Floats
from earmark.broadcast.network import Network, log_softmax
from earmark.broadcast.spans import clipped
from earmark.errors import InputError
from earmark.frontend import Frames
from earmark.models import Chain, Mixtures
from earmark.models.value import Value
from earmark.storage import Record
from earmark.timeline import Segment, Timeline


class Classifier(Value):
    """Labels stretches of audio.

    Parameters
    ----------
    features
        The name of what it listens to.
    scorer
        Scores each label at each frame.
    switch_cost
        What a change of label costs, in nats. More gives longer segments.
    """

    kind = "classifier"
    labels: tuple[str, ...]
    features: Features
    scorer: Mixtures | Network
    switch_cost: float

    def __init__(
        self, labels: Sequence[str], features: str, scorer: Mixtures | Network, switch_cost: float
    ) -> None:
        if len(labels) != scorer.n_states:
            raise InputError(f"there are {len(labels)} labels for {scorer.n_states} states")
        if not 0 <= switch_cost <= 700:
            raise InputError(f"the cost of a switch must be from 0 to 700, not {switch_cost}")
        self._set(labels=tuple(labels), features=Features.named(features))
        self._set(scorer=scorer, switch_cost=float(switch_cost))

    def scores(self, frames: Frames) -> Frames:
        """Each label's log probability at each frame of `features`."""
        values = np.empty((0, len(self.labels)), np.float32)
        if len(frames):
            values = log_softmax(np.asarray(self.scorer.log_likelihood(frames.values), np.float32))
        return Frames(values, frames.clock, self.labels, frames.end_s)

    def segment(self, scores: Frames) -> Timeline:
        """The best path through `scores`. A segment's confidence is its mean probability."""
        path = best_path(scores.values, self.switch_cost)
        found = scores.timeline(path, self.labels)
        chosen = np.exp(scores.values[np.arange(len(path)), path])
        runs = np.split(chosen, np.flatnonzero(np.diff(path)) + 1)
        return Timeline(
            Segment(s.start, s.end, s.label, {"confidence": round(float(run.mean()), 3)})
            for s, run in zip(found, runs, strict=False)
        )

    def segment_within(self, scores: Frames, spans: Timeline) -> Timeline:
        """Label all of each span, and nothing else."""
        found: list[Segment] = []
        for span in spans:
            reach = scores.clock.hop_s
            around = scores.between(span.start - reach / 2, span.end + reach / 2)
            found += clipped(self.segment(around), span.start, span.end)
        return Timeline(found)

    def to_record(self) -> Record:
        scorer = "network" if isinstance(self.scorer, Network) else "mixtures"
        return {
            "labels": self.labels,
            "features": self.features.name,
            scorer: self.scorer.to_record(),
            "switch_cost": self.switch_cost,
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        scorer = (
            Network.from_record(record["network"])
            if "network" in record
            else Mixtures.from_record(record["mixtures"])
        )
        return cls(record["labels"], record["features"], scorer, record["switch_cost"])

    def __repr__(self) -> str:
        return f"Classifier({', '.join(self.labels)}; on {self.features.name})"


def best_path(
    scores: Floats, switch_cost: float, lengths: Sequence[int] | None = None
) -> NDArray[np.int64]:
    """Viterbi decoding where any state may follow any other, for `switch_cost` nats."""
    n_frames, n_states = scores.shape
    if not n_frames:
        return np.zeros(0, np.int64)
    arcs = np.where(np.eye(n_states, dtype=bool), 1, np.exp(-switch_cost))
    chain = Chain(np.full(n_states, 1 / n_states), arcs / arcs[0].sum())
    return chain.decode(scores.astype(float), lengths).states
