"""A matrix and its clock: the only place where frames turn into seconds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from earmark.errors import InputError
from earmark.timeline import Timeline


@dataclass(frozen=True, slots=True)
class Clock:
    """Frame `t` stands for the `hop_samples` samples from `first_sample + t * hop_samples`."""

    rate: int
    hop_samples: int
    first_sample: int = 0

    @property
    def hop_s(self) -> float:
        return self.hop_samples / self.rate

    def seconds(self, frame: int) -> float:
        """When `frame` begins."""
        return (self.first_sample + int(frame) * self.hop_samples) / self.rate

    def frame(self, seconds: float) -> int:
        """The frame that begins nearest to `seconds`."""
        return round((seconds * self.rate - self.first_sample) / self.hop_samples)

    def count(self, seconds: float) -> int:
        """The nearest number of frames that lasts `seconds`, and at least one."""
        return max(1, round(seconds / self.hop_s))

    def share(self, time_constant_s: float) -> float:
        """How much of its gap an exponential average closes in one frame."""
        return -math.expm1(-self.hop_s / time_constant_s)


@dataclass(frozen=True, eq=False)
class Frames:
    """`values` of shape (n_frames, n_features), with their clock and column names.

    `end_s` is where the audio ends, which may be inside the last frame.

    Examples
    --------
    >>> frames = Frames(np.zeros((5, 1), np.float32), Clock(1000, 10), ("energy",), end_s=0.048)
    >>> [(s.start, s.end, s.label) for s in frames.timeline([0, 0, 1, 2, 2], ["a", None, "b"])]
    [(0.0, 0.02, 'a'), (0.03, 0.048, 'b')]
    """

    values: NDArray[np.float32]
    clock: Clock
    columns: tuple[str, ...] = ()
    end_s: float = float("inf")

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: None = None, copy: bool | None = None) -> NDArray[np.float32]:
        return np.array(self.values, dtype, copy=copy)

    def __getitem__(self, column: str) -> NDArray[np.float32]:
        """One column, by name."""
        return self.values[:, self._index(column)]

    def select(self, columns: Sequence[str]) -> "Frames":
        """The named columns, in that order."""
        values = self.values.take([self._index(column) for column in columns], axis=1)
        return replace(self, values=values, columns=tuple(columns))

    def seconds(self, frame: int) -> float:
        """When `frame` begins, or the end of the audio if that comes first."""
        return min(self.clock.seconds(frame), self.end_s)

    def span(self, start_s: float, end_s: float) -> slice:
        """The frames that lie mostly between two times."""
        first, last = (min(max(self.clock.frame(t), 0), len(self)) for t in (start_s, end_s))
        return slice(first, max(first, last))

    def between(self, start_s: float, end_s: float) -> "Frames":
        """The frames of `span`, still on the recording's clock."""
        span = self.span(start_s, end_s)
        first_sample = self.clock.first_sample + span.start * self.clock.hop_samples
        clock = replace(self.clock, first_sample=first_sample)
        return replace(self, values=self.values[span], clock=clock)

    def timeline(self, path: ArrayLike, labels: Sequence[str | None]) -> Timeline:
        """Turn each run of one label into a segment.

        `path` holds an index into `labels` for each frame. Indices that share a label share
        segments, and those labelled None give none.
        """
        path = np.asarray(path, np.intp)
        if path.shape != (len(self),):
            raise InputError(f"path has shape {path.shape}, but there are {len(self)} frames")
        merged = np.array([labels.index(label) for label in labels], np.intp)[path]
        edges = np.flatnonzero(np.diff(merged, prepend=-1, append=-1)).tolist()
        return Timeline(
            (self.seconds(first), self.seconds(end), label)
            for first, end in pairwise(edges)
            if (label := labels[merged[first]]) is not None
        )

    def path(self, timeline: Timeline, labels: Sequence[str]) -> NDArray[np.intp]:
        """Each frame's index in `labels`, or -1 outside their segments. Later segments win."""
        path = np.full(len(self), -1, np.intp)
        for segment in timeline.only(*labels):
            path[self.span(segment.start, segment.end)] = labels.index(segment.label)
        return path

    def _index(self, column: str) -> int:
        if column not in self.columns:
            raise InputError(f"no column is named {column!r}; there are {', '.join(self.columns)}")
        return self.columns.index(column)
