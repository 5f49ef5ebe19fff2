"""What training believes before it sees the frames, on the frames' own scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from earmark.errors import InputError
from earmark.models import Sequences
from earmark.models.arrays import Doubles, Floats

SAMPLE_SIZE = 2000
TRIMMED = 0.01
# A tenth of the differences between two standard normal values are smaller than this.
SMALL_STEP = 0.1777
# However far apart the states are, the default prior takes the spread for so many grains at most.
MOST_GRAINS = 100


def _scattered(n_rows: int) -> NDArray[np.int64]:
    """Rows at steps of the golden ratio, which lock on to no period in the frames."""
    if n_rows <= SAMPLE_SIZE:
        return np.arange(n_rows)
    return (np.arange(SAMPLE_SIZE) * 0.6180339887498949 % 1 * n_rows).astype(np.int64)


def spread(frames: ArrayLike) -> Doubles:
    """Each feature's variance, with the outer hundredths pulled in; zero if it is constant."""
    data = Sequences(frames)
    if not len(data):
        raise InputError("there are no frames to train on")
    data.check_finite()
    sample = np.sort(data.frames[_scattered(len(data.frames))].T.astype(float, order="C"))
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


def grain(frames: Floats, spreads: Doubles) -> Doubles:
    """Each feature's variance within a state, roughly, before any state is known.

    It is judged from the smallest tenth of the steps between frames, so unlike `spreads`, which
    bound it, it does not grow as the states move apart.
    """
    rows = _scattered(len(frames) - 1)
    if not len(rows):
        return spreads
    steps = np.abs(np.subtract(frames[rows + 1].T, frames[rows].T, dtype=float, order="C"))
    steps.sort()
    n_still = np.count_nonzero(steps <= 1e-8 * np.sqrt(spreads)[:, None], axis=1)
    small = steps[
        np.arange(len(steps)), np.minimum(n_still + (len(rows) - n_still) // 10, len(rows) - 1)
    ]
    finest = 1e3 * float(np.finfo(frames.dtype).eps) * spreads
    return np.asarray(
        np.where(n_still < len(rows), (small / SMALL_STEP) ** 2, spreads).clip(finest, spreads)
    )


@dataclass(frozen=True, eq=False)
class Prior:
    """Conjugate priors as imaginary frames, and a floor. `Prior()` is maximum likelihood.

    Each array broadcasts against the parameter that it belongs to. `mean_count` and
    `variance_count` go by Gaussian or, for diagonal ones, may have a third axis for the features.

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
        floor: float | None = None,
        variance: float | None = None,
        variance_count: float = 1.0,
        count: float = 0.1,
    ) -> Self:
        """A weak prior that makes training work from one example, in any units.

        `floor` and `variance` are shares of each feature's `spread`. Each Gaussian starts with
        `variance_count` frames of that variance, and each arc and component with `count`.
        By default they are 1e-6 and 0.1 of the spread or, if that is less, of 100 times the
        `grain`, so that states which are far apart stay narrow.
        A constant feature gets one variance in every Gaussian, so that it decides nothing.
        """
        given = floor, variance, variance_count, count
        if not all(amount is None or 0 <= amount < np.inf for amount in given):
            raise InputError(f"a prior's settings must be finite and not negative, not {given}")
        frames = Sequences(frames).frames
        spreads = spread(frames)
        units = np.minimum(spreads, MOST_GRAINS * grain(frames, spreads))
        floors = 1e-6 * units if floor is None else floor * spreads
        variances = 0.1 * units if variance is None else variance * spreads
        constant = np.maximum(np.square(frames[0], dtype=float), 1.0)
        return cls(
            floor=np.where(spreads > 0, floors, constant),
            scatter=variance_count * variances,
            variance_count=variance_count,
            start_count=count,
            arc_count=count,
            exit_count=count,
            component_count=count,
        )
