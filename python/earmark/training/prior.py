"""What training believes before it sees the frames, on the frames' own scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from earmark.errors import InputError
from earmark.models import Sequences
from earmark.models.arrays import Doubles

SAMPLE_SIZE = 2000
TRIMMED = 0.01


def spread(frames: ArrayLike) -> Doubles:
    """Each feature's variance, with the outer hundredths pulled in; zero if it is constant."""
    data = Sequences(frames)
    if not len(data):
        raise InputError("there are no frames to train on")
    data.check_finite()
    # Steps of the golden ratio spread over the frames without locking on to any period in them.
    n_frames = len(data.frames)
    rows = (np.arange(SAMPLE_SIZE) * 0.6180339887498949 % 1 * n_frames).astype(int)
    sample = np.sort(
        (data.frames if n_frames <= SAMPLE_SIZE else data.frames[rows]).T.astype(float)
    )
    cut = int(TRIMMED * sample.shape[1])
    sample = np.clip(sample, sample[:, [cut]], sample[:, [-1 - cut]])
    with np.errstate(over="ignore", invalid="ignore"):
        variances: Doubles = (sample - sample[:, :1]).var(axis=1)
        for feature in np.flatnonzero(variances == 0):
            variances[feature] = (data.frames[:, feature] - sample[feature, 0]).var()
        rounding = (2 * np.finfo(data.frames.dtype).eps * sample[:, 0]) ** 2
    if not (fine := np.maximum(variances, rounding) < 1e290).all():
        raise InputError(f"feature {fine.argmin()} is too large to square; scale it down")
    return np.where(variances > np.maximum(rounding, 1e-290), variances, 0)


@dataclass(frozen=True, eq=False)
class Prior:
    """Conjugate priors as imaginary frames, and a floor. `Prior()` is maximum likelihood.

    Each array broadcasts against the parameter that it belongs to.

    Attributes
    ----------
    floor : (n_features,)
        The least variance. A full covariance keeps above it in every direction.
    scatter, variance_count
        Added to each Gaussian's sum of squared deviations, and to the frames that divide it.
        For full covariances, `scatter` is (n_features,) for a diagonal, or else matrices.
    means, mean_count
        So many frames pull each mean towards `means`.
    start_count, arc_count, exit_count, component_count
        Added to the count of each start, arc, exit and component that exists.
    """

    floor: Doubles | float = 0.0
    scatter: Doubles | float = 0.0
    variance_count: Doubles | float = 0.0
    means: Doubles | float = 0.0
    mean_count: Doubles | float = 0.0
    start_count: Doubles | float = 0.0
    arc_count: Doubles | float = 0.0
    exit_count: Doubles | float = 0.0
    component_count: Doubles | float = 0.0

    @classmethod
    def of(
        cls,
        frames: ArrayLike,
        *,
        floor: float = 1e-6,
        variance: float = 0.1,
        variance_count: float = 1.0,
        count: float = 0.1,
    ) -> Self:
        """A weak prior that makes training work from one example, in any units.

        `floor` and `variance` are shares of each feature's `spread`. Each Gaussian starts with
        `variance_count` frames of that variance, and each arc and component with `count`.
        A constant feature gets one variance in every Gaussian, so that it decides nothing.
        """
        frames = Sequences(frames).frames
        variances = spread(frames)
        constant = np.maximum(np.square(frames[0], dtype=float), 1.0)
        return cls(
            floor=np.where(variances > 0, floor * variances, constant),
            scatter=variance_count * variance * variances,
            variance_count=variance_count,
            start_count=count,
            arc_count=count,
            exit_count=count,
            component_count=count,
        )
