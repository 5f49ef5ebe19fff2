"""Candidates trained without some of the examples, and their scores on those."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from earmark.models import Sequences
from earmark.models.arrays import Doubles
from earmark.selection.candidates import Candidate, Structure

# With this many examples in every class, a quarter of them is enough to choose by.
ENOUGH_TO_HOLD_OUT = 16
N_FOLDS = 4

Split = tuple[dict[str, Sequences], dict[str, Sequences]]


def splits(
    classes: Mapping[str, Sequences], rng: np.random.Generator, *, every: bool
) -> Iterator[Split]:
    """Pairs of training and held-out examples: one if there are plenty, unless `every` is needed.

    A class's only example is never held out.
    """
    plenty = min(map(len, classes.values())) >= ENOUGH_TO_HOLD_OUT
    folds = {
        label: rng.permutation(len(own)) % N_FOLDS if len(own) > 1 else np.full(1, -1)
        for label, own in classes.items()
    }
    for fold in range(1 if plenty and not every else N_FOLDS):
        held = {
            label: classes[label].take(own == fold) for label, own in folds.items() if fold in own
        }
        if held:
            yield {label: classes[label].take(own != fold) for label, own in folds.items()}, held


@dataclass(frozen=True, eq=False)
class Fold:
    """`scores[label][structure]` is that candidate's log-likelihood of each held-out example."""

    candidates: dict[str, dict[Structure, Candidate]]
    held: dict[str, Sequences]
    truth: NDArray[np.intp]
    scores: dict[str, dict[Structure, Doubles]]

    @classmethod
    def of(cls, candidates: Mapping[str, list[Candidate]], held: dict[str, Sequences]) -> "Fold":
        data = Sequences.of([frames for own in held.values() for frames in own])
        return cls(
            {label: {c.structure: c for c in own} for label, own in candidates.items()},
            held,
            np.repeat(
                [list(candidates).index(label) for label in held], list(map(len, held.values()))
            ),
            {
                label: {c.structure: c.model.scores(data.frames, data.lengths) for c in own}
                for label, own in candidates.items()
            },
        )

    def own_score(self, label: str, structure: Structure) -> float:
        """A candidate's log-likelihood of its class's held-out examples."""
        if structure not in self.scores[label]:
            return -np.inf
        return float(
            self.scores[label][structure][self.truth == list(self.scores).index(label)].sum()
        )

    def rightness(self, choice: Mapping[str, Structure]) -> Doubles:
        """The probability that the chosen models give to each held-out example's own class."""
        scores = np.array([own[choice[label]] for label, own in self.scores.items()])
        total = np.maximum(np.logaddexp.reduce(scores), np.finfo(float).min)
        return np.asarray(np.exp(scores[self.truth, np.arange(len(total))] - total))

    def confusion(self, choice: Mapping[str, Structure]) -> NDArray[np.intp]:
        """Counts `[true class, class found]`. A last column is for what no model can emit."""
        n = len(self.scores)
        scores = np.array([own[choice[label]] for label, own in self.scores.items()])
        found = np.where(scores.max(axis=0) > -np.inf, scores.argmax(axis=0), n)
        return np.bincount(self.truth * (n + 1) + found, minlength=n * (n + 1)).reshape(n, n + 1)
