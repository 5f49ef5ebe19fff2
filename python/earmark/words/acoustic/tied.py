"""Senones that share codebooks of Gaussians, as in CMU Sphinx's models."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark._core import speech
from earmark.models import Mixtures

Floats = NDArray[np.float32]


class Stream(NamedTuple):
    """The mixtures of a run of features."""

    weights: Floats  # (n_senones, n_gaussians)
    means: Floats  # (n_codebooks, n_gaussians, n_features)
    variances: Floats


@dataclass(frozen=True, eq=False)
class TiedMixtures:
    """A senone's score is the sum over streams of ln Σ weight · density, in its own codebook.

    Gaussians more than `reach` nats below the best of their codebook are left out, and no senone
    scores more than `floor` nats below the best Gaussian of a stream. Infinities make it exact.
    """

    streams: Sequence[Stream]
    codebook_of: NDArray[np.uint32]
    reach: float = 2.5
    floor: float = 14.0

    @classmethod
    def of(cls, mixtures: "Mixtures | TiedMixtures") -> "TiedMixtures":
        """Plain mixtures have one stream, and a codebook for each senone."""
        if isinstance(mixtures, TiedMixtures):
            return mixtures
        arrays = mixtures.weights, mixtures.means, mixtures.diagonals
        stream = Stream(*(np.ascontiguousarray(array, np.float32) for array in arrays))
        return cls([stream], np.arange(mixtures.n_states, dtype=np.uint32))

    @property
    def n_states(self) -> int:
        return len(self.codebook_of)

    def log_likelihood(self, frames: Floats) -> Floats:
        """Score frames of shape (n_frames, n_features), giving (n_frames, n_senones)."""
        return self._kernel.log_likelihood(np.ascontiguousarray(frames, np.float32))

    def __reduce__(self) -> tuple[object, tuple[object, ...]]:
        return TiedMixtures, (self.streams, self.codebook_of, self.reach, self.floor)

    @cached_property
    def _kernel(self) -> speech.TiedMixtures:
        return speech.TiedMixtures(self.streams, self.codebook_of, self.reach, self.floor)
