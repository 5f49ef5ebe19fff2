"""Transitions as a list of arcs, which is how every model holds them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from earmark.models.arrays import Doubles, as_parameter, as_whole_numbers


@dataclass(frozen=True, eq=False)
class Arcs:
    """Distinct arcs of positive probability, ordered by source and then destination.

    Make them with `between` or `of`.

    Examples
    --------
    >>> Arcs.between(2, [0, 0, 1], [0, 1, 1], [0.75, 0.25, 1.0]).dense()
    array([[0.75, 0.25],
           [0.  , 1.  ]])
    """

    n_states: int
    sources: NDArray[np.uint32]
    destinations: NDArray[np.uint32]
    probabilities: Doubles

    def __post_init__(self) -> None:
        for array in (self.sources, self.destinations, self.probabilities):
            array.flags.writeable = False

    @classmethod
    def between(
        cls, n_states: int, sources: ArrayLike, destinations: ArrayLike, probabilities: ArrayLike
    ) -> Self:
        """Arcs in any order. Those between the same states add up, and zeros are dropped."""
        rows = as_whole_numbers("sources", sources, below=n_states)
        columns = as_whole_numbers("destinations", destinations, below=n_states, size=len(rows))
        weights = as_parameter("probabilities", probabilities, len(rows), lowest=0)
        cells, cell_of = np.unique((rows * n_states + columns)[weights > 0], return_inverse=True)
        totals = np.bincount(cell_of, weights[weights > 0]).astype(np.float64)
        return cls._in_cells(n_states, cells, totals)

    @classmethod
    def of(cls, transitions: Any, n_states: int) -> "Arcs":
        """The arcs of a matrix `[source, destination]`, be it numpy's or scipy's sparse one."""
        if isinstance(transitions, Arcs) and transitions.n_states == n_states:
            return transitions
        if isinstance(transitions, Arcs):
            ends = transitions.sources, transitions.destinations
            return cls.between(n_states, *ends, transitions.probabilities)
        if hasattr(transitions, "tocoo"):
            sparse = transitions.tocoo()
            return cls.between(n_states, sparse.row, sparse.col, sparse.data)
        matrix = as_parameter("transitions", transitions, n_states, n_states, lowest=0).ravel()
        cells = (matrix > 0).nonzero()[0]
        return cls._in_cells(n_states, cells, matrix[cells])

    @classmethod
    def _in_cells(cls, n_states: int, cells: NDArray[np.intp], probabilities: Doubles) -> Self:
        sources = cells // n_states
        destinations = cells - sources * n_states
        return cls(
            n_states, sources.astype(np.uint32), destinations.astype(np.uint32), probabilities
        )

    def __len__(self) -> int:
        return len(self.sources)

    def dense(self, values: Doubles | None = None) -> Doubles:
        """The matrix `[source, destination]` of the probabilities, or of other `values` by arc."""
        matrix = np.zeros((self.n_states, self.n_states))
        matrix[self.sources, self.destinations] = self.probabilities if values is None else values
        return matrix

    def totals(self, values: Doubles | None = None) -> Doubles:
        """For each source, the sum of the probabilities, or of other `values` by arc."""
        values = self.probabilities if values is None else values
        return np.bincount(self.sources, values, self.n_states).astype(np.float64, copy=False)
