from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]
_Weights = NDArray[np.float64]

class Descriptor:
    @staticmethod
    def bands(
        filters: _Weights,
        floor: float,
        remove_noise: bool = False,
        transform: _Weights | None = None,
    ) -> Descriptor: ...
    @staticmethod
    def correlation(
        filters: _Weights, floor: float, radius: int, lags: Sequence[int]
    ) -> Descriptor: ...

class Analyser:
    def __init__(
        self,
        window: _Floats,
        hop: int,
        fft_size: int,
        lead: int,
        pre_emphasis: float,
        sphinx: bool,
        descriptors: Sequence[Descriptor],
    ) -> None: ...
    def push(self, samples: _Floats) -> _Floats: ...
    def finish(self) -> _Floats: ...

class Deltas:
    def __init__(self, n_features: int, filters: Sequence[Sequence[float]]) -> None: ...
    def push(self, frames: _Floats) -> _Floats: ...
    def finish(self) -> _Floats: ...

class Normaliser:
    def __init__(
        self, n_features: int, before: int, after: int, variance_floor: float | None
    ) -> None: ...
    def push(self, frames: _Floats) -> _Floats: ...
    def finish(self) -> _Floats: ...
