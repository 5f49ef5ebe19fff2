"""Filter banks, as weights over the bins of a power spectrum."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from earmark.errors import InputError
from earmark.frontend.frames import Clock

Weights = NDArray[np.float64]


@dataclass(frozen=True)
class Spectrum:
    """The bins that descriptors see. Together they sum to the frame's mean square."""

    clock: Clock
    fft_size: int

    @property
    def bin_hz(self) -> float:
        return self.clock.rate / self.fft_size

    @property
    def frequencies(self) -> Weights:
        return np.arange(self.fft_size // 2 + 1, dtype=np.float64) * self.bin_hz

    def limits(self, low_hz: float, high_hz: float | None) -> tuple[float, float]:
        """Check a range of frequencies. None is half the sampling rate."""
        nyquist = self.clock.rate / 2
        high_hz = nyquist if high_hz is None else high_hz
        if not 0 <= low_hz <= high_hz - self.bin_hz <= nyquist - self.bin_hz:
            raise InputError(
                f"{low_hz:g} to {high_hz:g} Hz must lie within 0 to {nyquist:g} Hz "
                f"and span a bin of {self.bin_hz:g} Hz"
            )
        return low_hz, high_hz

    def band(self, low_hz: float, high_hz: float | None) -> Weights:
        """One filter for a whole range."""
        low_hz, high_hz = self.limits(low_hz, high_hz)
        hz = self.frequencies[None]
        return ((low_hz <= hz) & (hz <= high_hz)).astype(np.float64)

    def bins(self, low_hz: float, high_hz: float | None) -> Weights:
        """One filter for each bin in a range."""
        hz = self.frequencies
        return np.asarray(np.equal.outer(hz[self.band(low_hz, high_hz)[0] > 0], hz), np.float64)


@dataclass(frozen=True)
class Filters:
    """`count` triangular filters of height one, each reaching its neighbours' peaks.

    They are evenly spaced in `"mel"` (2595 log10(1 + f / 700)), `"linear"` or `"log"` frequency.
    A slope is never narrower than a bin, so no filter is empty. `"sphinx"` is mel with edges
    rounded to bins and triangles of unit area.
    """

    count: int = 24
    scale: Literal["mel", "linear", "log", "sphinx"] = "mel"
    low_hz: float = 0.0
    high_hz: float | None = None

    def __post_init__(self) -> None:
        if self.scale not in ("mel", "linear", "log", "sphinx"):
            raise InputError(f"scale must be mel, linear, log or sphinx, not {self.scale!r}")
        if not 1 <= self.count <= 4096:
            raise InputError(f"a filter bank has 1 to 4096 filters, not {self.count}")
        if self.scale == "log" and self.low_hz <= 0:
            raise InputError("filters on a log scale need low_hz above 0")

    def edges(self, spectrum: Spectrum) -> Weights:
        """The lower limit, each filter's peak, and the upper limit, in hertz."""
        low, high = spectrum.limits(self.low_hz, self.high_hz)
        if self.scale == "linear":
            return np.linspace(low, high, self.count + 2)
        knee = 0 if self.scale == "log" else 700
        edges = np.geomspace(low + knee, high + knee, self.count + 2) - knee
        if self.scale == "sphinx":
            edges = np.floor(edges / spectrum.bin_hz + 0.5) * spectrum.bin_hz
        return edges

    def weights(self, spectrum: Spectrum) -> Weights:
        """Shape (count, n_bins)."""
        edges = self.edges(spectrum)[:, None]
        slopes = np.maximum(np.diff(edges, axis=0), spectrum.bin_hz)
        offsets = spectrum.frequencies - edges[1:-1]
        triangles = np.maximum(1 - np.maximum(-offsets / slopes[:-1], offsets / slopes[1:]), 0)
        heights = 2 / (slopes[:-1] + slopes[1:]) if self.scale == "sphinx" else 1
        return np.asarray(triangles * heights)
