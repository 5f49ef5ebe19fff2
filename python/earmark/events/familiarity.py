"""Tells taught sounds from others.

Training keeps only what separates the classes, so a door slam can land on a drum stroke. This check
goes back to all the descriptors, and asks how far a sound lies from the class that it was given.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from earmark.frontend.stages import Floats
from earmark.storage import Record

_SHRINKAGE = 0.1
_MOST_FRAMES = 150  # of one state


@dataclass(frozen=True, eq=False)
class Familiarity:
    """A Gaussian for each state of each class. All have one covariance, up to a factor.

    Attributes
    ----------
    whitening : (n_features, n_features)
    means : (n_states, n_features)
        After whitening.
    spreads : (n_states,)
        The mean squared distance of each state's own frames.
    firsts : (n_classes,)
        Each class's first state.
    """

    whitening: Floats
    means: Floats
    spreads: Floats
    firsts: NDArray[np.intp]

    @classmethod
    def of(cls, frames: Floats, states: NDArray[np.intp], firsts: NDArray[np.intp]) -> Self:
        """`firsts` is as in `Layout`."""
        members = [np.flatnonzero(states == state) for state in range(firsts[0], firsts[-1])]
        groups = [
            frames[rows[:: 1 + len(rows) // _MOST_FRAMES] if len(rows) else [0]] for rows in members
        ]
        means = np.array([group.mean(axis=0) for group in groups])
        deviations = [group - mean for group, mean in zip(groups, means, strict=True)]
        covariance = np.cov(np.vstack(deviations).T, dtype=np.float32).astype(float)
        covariance += np.diag(_SHRINKAGE * covariance.diagonal() + 1e-6)
        whitening = np.linalg.cholesky(np.linalg.inv(covariance)).astype(np.float32)
        totals = np.array([np.square(part @ whitening).sum() for part in deviations])
        counts = np.array([len(part) for part in deviations])
        spreads = (totals + 5 * totals.sum() / counts.sum() + 1e-6) / (counts + 5)
        return cls(
            whitening, means @ whitening, spreads.astype(np.float32), firsts[:-1] - firsts[0]
        )

    def strangeness(self, frames: Floats) -> Floats:
        """Shape (n_frames, n_classes): the squared distance to each class, where 1 is usual."""
        white = frames @ self.whitening
        squares = np.square(white).sum(axis=1)[:, None] + np.square(self.means).sum(axis=1)
        distances = (squares - 2 * white @ self.means.T) / self.spreads
        return np.minimum.reduceat(distances, self.firsts, axis=1)

    def to_record(self) -> Record:
        return vars(self)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(**record)
