"""Many sequences, end to end in one matrix."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from earmark.errors import InputError
from earmark.models.arrays import (
    Floats,
    Integers,
    as_frames,
    as_lengths,
    as_numbers,
    as_whole_numbers,
)


class Sequences:
    """`frames` cut into sequences of the given `lengths`; without them, one sequence.

    `states` says what is known of each frame's state, for training from labels: (n_frames,) with
    -1 where nothing is, or a mask (n_frames, n_states) of the states allowed.
    """

    def __init__(
        self, frames: ArrayLike, lengths: ArrayLike | None = None, states: ArrayLike | None = None
    ) -> None:
        self.frames = as_frames(frames)
        n_frames = len(self.frames)
        lengths = [n_frames] * min(n_frames, 1) if lengths is None else lengths
        self.lengths = as_lengths(lengths, n_frames).astype(np.intp)
        self.edges: NDArray[np.intp] = np.concatenate([[0], np.cumsum(self.lengths)])
        self.states = None if states is None else as_numbers("states", states)
        if self.states is not None and self.states.shape[:1] != (n_frames,):
            raise InputError(
                f"states has shape {self.states.shape}, but there are {n_frames} frames"
            )

    @classmethod
    def of(cls, data: "Sequences | NDArray[Any] | Iterable[ArrayLike]") -> "Sequences":
        """Take an array, or a list of numbers, as one sequence, and other lists as one an item."""
        if isinstance(data, Sequences):
            return data
        if hasattr(data, "__array__") and np.ndim(data) <= 2:  # type: ignore[arg-type]
            return cls(np.asanyarray(data))
        items = list(data)
        if not items:
            raise InputError("there are no sequences")
        if isinstance(items[0], Real):
            return cls(items)  # type: ignore[arg-type]
        width = as_frames(items[0], name="sequence 0").shape[1]
        matrices = [as_frames(item, width, f"sequence {n}") for n, item in enumerate(items)]
        return cls(np.concatenate(matrices), [len(matrix) for matrix in matrices])

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[Floats]:
        return (self.frames[first:end] for first, end in pairwise(self.edges))

    def take(self, chosen: slice | Sequence[int] | NDArray[Any]) -> Self:
        """Some of the sequences. A slice of consecutive ones shares the frames."""
        numbers = np.arange(len(self))[chosen]
        lengths = self.lengths[numbers]
        rows: slice | NDArray[np.intp]
        if len(numbers) and (np.diff(numbers) == 1).all():
            rows = slice(self.edges[numbers[0]], self.edges[numbers[-1] + 1])
        else:
            rows = np.repeat(self.edges[numbers + 1] - np.cumsum(lengths), lengths) + np.arange(
                lengths.sum()
            )
        return type(self)(
            self.frames[rows], lengths, None if self.states is None else self.states[rows]
        )

    def split(self, n_parts: int) -> list[Self]:
        """At most `n_parts` runs of whole sequences, with about as many frames in each."""
        cuts = np.unique(np.searchsorted(self.edges, np.linspace(0, len(self.frames), n_parts + 1)))
        return [self.take(slice(first, end)) for first, end in pairwise(cuts)]

    def known_states(self, n_states: int) -> Integers:
        """Each frame's state, or -1 where the labels do not settle it."""
        if self.states is None:
            return np.full(len(self.frames), -1)
        if self.states.shape[1:] == (n_states,):
            allowed = self.states.astype(bool)
            return np.where(allowed.sum(axis=1) == 1, allowed.argmax(axis=1), -1)
        return as_whole_numbers("states", self.states, lowest=-1, below=n_states)

    def check_finite(self) -> None:
        if not np.isfinite(self.frames).all():
            row, column = np.argwhere(~np.isfinite(self.frames))[0]
            value = self.frames[row, column]
            raise InputError(
                f"row {row} holds {'NaN' if np.isnan(value) else value}; remove or fill it"
            )
