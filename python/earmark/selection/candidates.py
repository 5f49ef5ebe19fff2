"""One class's candidates: a trained model for each structure of a grid."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from earmark.errors import InputError
from earmark.models import TOPOLOGIES, Hmm, Mixtures, Sequences, Topology
from earmark.models.arrays import Seed, as_count
from earmark.selection.growth import with_another_state
from earmark.training import Prior, Training, Update, baum_welch, gaussians, split, start_hmms
from earmark.training.gathering import InMemory

# Each start gets a few steps, and only the best goes on.
TRIAL_STEPS = 2
N_STEPS = 25
TOLERANCE = 1e-3


class Structure(NamedTuple):
    """A place in the grid. With `n_components` of None, each state has its own number."""

    topology: Topology
    n_states: int
    n_components: int | None


@dataclass(frozen=True)
class Grid:
    """The structures to try.

    Attributes
    ----------
    uneven
        Whether to try a different number of Gaussians in each state as well.
    full
        Whether covariances are full.
    """

    max_states: int = 6
    max_components: int = 3
    topologies: Sequence[Topology] = TOPOLOGIES
    uneven: bool = True
    full: bool = False

    def __post_init__(self) -> None:
        as_count("max_states", self.max_states, lowest=1)
        as_count("max_components", self.max_components, lowest=1)
        if not self.topologies or not set(self.topologies) <= set(TOPOLOGIES):
            raise InputError(f"topologies must list some of {TOPOLOGIES}, not {self.topologies!r}")

    def state_counts(self, shape: Topology, shortest: int) -> range:
        """The numbers of states worth trying, if the shortest example has so many frames."""
        most = {"left-right": shortest, "skips": 2 * shortest}.get(shape, self.max_states)
        first = shape == min(self.topologies, key=TOPOLOGIES.index)
        fewest = 3 if shape == "connected" and "cyclic" in self.topologies else 2
        # With fewer states, a topology is the same as an earlier one.
        return range(1 if first else fewest, min(most, self.max_states) + 1)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model, with its log-likelihood on the `n_frames` that trained it."""

    structure: Structure
    model: Hmm
    log_likelihood: float
    n_frames: int

    def bic(self, alpha: float = 1.0) -> float:
        """`log_likelihood - alpha * n_parameters / 2 * ln n_frames`. Higher is better."""
        return self.log_likelihood - alpha * self.model.n_parameters / 2 * math.log(
            max(self.n_frames, 2)
        )

    def __str__(self) -> str:
        shape, n_states, n_components = self.structure
        sizes = str(n_components or "/".join(map(str, self.model.emissions.sizes)))
        states = f"{n_states} state{'s' * (n_states > 1)}"
        return f"{shape}, {states} of {sizes} Gaussian{'s' * (sizes != '1')}"


def best_by_bic(candidates: Iterable[Candidate], alpha: float = 1.0) -> Candidate:
    """The candidate with the highest BIC; of equals, the first."""
    return max(candidates, key=lambda candidate: candidate.bic(alpha))


def search(
    examples: InMemory,
    grid: Grid | None = None,
    prior: Prior | None = None,
    *,
    shortest: int | None = None,
    rng: Seed = 0,
) -> list[Candidate]:
    """Train every structure of `grid` that the examples of one class are long enough for.

    Each model has an exit, and is the best of several starts: from nothing, from the model with a
    state fewer, and from the one with a Gaussian fewer. `shortest` leaves out models that could
    not emit an example of so few frames.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> takes = [np.repeat([0, 8, 3], 10) + rng.normal(size=30) for _ in range(5)]
    >>> print(best_by_bic(search(takes, Grid(4, 2))))
    left-right, 3 states of 1 Gaussian
    """
    data, grid = Sequences.of(examples), grid or Grid()
    trainer = _Trainer(
        data, grid, Update(prior or Prior.of(data.frames)), np.random.default_rng(rng)
    )
    return [
        Candidate(structure, training.model, training.log_likelihood, len(data.frames))
        for shape in TOPOLOGIES
        if shape in grid.topologies
        for structure, training in trainer.train_all(
            shape, min(data.lengths.min(), shortest or len(data.frames))
        )
    ]


@dataclass
class _Trainer:
    data: Sequences
    grid: Grid
    update: Update
    rng: np.random.Generator

    def train_all(
        self, shape: Topology, shortest: int
    ) -> Iterator[tuple[Structure, Training[Hmm]]]:
        data, grid = self.data, self.grid
        shorter: list[Training[Hmm]] = []
        for n_states in grid.state_counts(shape, shortest):
            if n_states > len(data.frames):
                return
            row: list[Training[Hmm]] = []
            for size in range(1, min(grid.max_components, len(data.frames) // n_states) + 1):
                if row:
                    starts = [self._with_sizes(row[-1].model, size)]
                else:
                    fresh = start_hmms(
                        data, n_states, shape, self.update, full=grid.full, rng=self.rng
                    )
                    # Growing from a smaller model does better than most further fresh starts.
                    starts = list(islice(fresh, 2 if shape == "skips" else 1))
                if shorter:
                    starts += with_another_state(shorter[size - 1].model, shape, data, self.update)
                row.append(self._best_of(starts))
                yield Structure(shape, n_states, size), row[-1]
            if grid.uneven and n_states > 1 and len(row) > 1:
                yield Structure(shape, n_states, None), self._uneven(row)
            shorter = row

    def _train(self, model: Hmm, n_steps: int) -> Training[Hmm]:
        return baum_welch(
            model, self.data, self.update, n_steps=n_steps, tolerance=TOLERANCE, warn=False
        )

    def _best_of(self, starts: list[Hmm]) -> Training[Hmm]:
        if len(starts) == 1:
            return self._train(starts[0], N_STEPS)
        best = max(
            (self._train(start, TRIAL_STEPS) for start in starts),
            key=lambda trial: trial.history[-1],
        )
        return best if best.converged else self._train(best.model, N_STEPS)

    def _with_sizes(self, model: Hmm, size: int) -> Hmm:
        states = model.decode(self.data.frames, self.data.lengths).states
        return model.with_emissions(split(model.emissions, size, self.data.frames, states))

    def _uneven(self, row: list[Training[Hmm]]) -> Training[Hmm]:
        """Align by the row's best model, and give each state the size that its own BIC likes."""
        frames, penalty = self.data.frames, math.log(len(self.data.frames)) / 2
        guide = max(row, key=lambda even: even.log_likelihood - penalty * even.model.n_parameters)
        states = guide.model.decode(frames, self.data.lengths).states
        n_states = guide.model.n_states
        bank = gaussians(frames, states, n_states, self.update, full=self.grid.full)
        banks, scores = [], []
        for size in range(1, len(row) + 1):
            if size > 1:
                bank = split(bank, size, frames, states)
                bank = baum_welch(
                    bank,
                    Sequences(frames, states=states),
                    self.update,
                    n_steps=N_STEPS,
                    tolerance=TOLERANCE,
                    warn=False,
                ).model
            own = bank.log_likelihood(frames)[np.arange(len(frames)), states]
            banks.append(bank)
            scores.append(
                np.bincount(states, own, n_states) - penalty * bank.n_parameters / n_states
            )
        best = np.argmax(scores, axis=0)
        if (best == best[0]).all():
            return row[int(best[0])]
        emissions = Mixtures.concatenate(
            [banks[choice][state] for state, choice in enumerate(best)]
        )
        return self._train(guide.model.with_emissions(emissions), N_STEPS)
