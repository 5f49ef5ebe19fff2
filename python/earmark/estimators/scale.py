"""The data's own units, in which the default regularisers are measured."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from earmark.estimators.layout import Layout
from earmark.models.arrays import Doubles, Floats
from earmark.training.prior import grain, spread

FLOOR = 1e-6


@dataclass(frozen=True, eq=False)
class Scale:
    """What a variance of one means for each feature.

    Attributes
    ----------
    units
        About the variance within a state. For a constant, its square or, if that is less, one.
    varied
        Whether each feature varies.
    """

    units: Doubles
    varied: Doubles

    @classmethod
    def of(cls, frames: Floats, layout: Layout) -> Self:
        grains = grain(frames, spread(frames))
        if layout.spherical and grains.any():
            grains = np.full_like(grains, grains.mean())
        constants = np.maximum(np.square(frames[0], dtype=float), 1)
        return cls(np.where(grains > 0, grains, constants), (grains > 0).astype(float))

    @property
    def floor(self) -> Doubles:
        return FLOOR * self.units

    @property
    def scatter(self) -> Doubles:
        """One imaginary frame. Constants get none, so they rest on the floor and decide nothing."""
        return self.units * self.varied
