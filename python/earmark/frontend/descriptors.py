"""What a front end can measure. Each descriptor gives named columns; logarithms are natural."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, asdict, dataclass, field

import numpy as np

from earmark._core import features
from earmark.errors import InputError
from earmark.frontend.filters import Filters, Spectrum
from earmark.storage import Record

#: Added to every energy, so that digital silence stays finite: 100 dB below full scale.
FLOOR = 1e-10
LONGEST_LAG_S = 10.0


@dataclass(frozen=True)
class Descriptor(ABC):
    """Columns are named after `name`; change it to use one kind twice."""

    _: KW_ONLY
    name: str
    floor: float = FLOOR

    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]: ...

    @abstractmethod
    def kernel(self, spectrum: Spectrum) -> features.Descriptor: ...

    def to_record(self) -> Record:
        return {"kind": type(self).__name__, **asdict(self)}

    @staticmethod
    def from_record(record: Record) -> "Descriptor":
        fields = {key: tuple(v) if isinstance(v, list) else v for key, v in record.items()}
        if "filters" in fields:
            fields["filters"] = Filters(**record["filters"])
        kinds = {kind.__name__: kind for kind in Descriptor.__subclasses__()}
        return kinds[str(fields.pop("kind"))](**fields)  # type: ignore[arg-type]


def _lag_columns(name: str, lags_s: tuple[float, ...]) -> tuple[str, ...]:
    return tuple(f"{name}_{1000 * lag:g}ms" for lag in lags_s)


def _lags(lags_s: tuple[float, ...], spectrum: Spectrum) -> list[int]:
    if not all(0 < lag <= LONGEST_LAG_S for lag in lags_s):
        raise InputError(f"lags must be above 0 and at most {LONGEST_LAG_S:g} s, not {lags_s}")
    return [spectrum.clock.count(lag) for lag in lags_s]


@dataclass(frozen=True)
class Energy(Descriptor):
    """The log mean square between two frequencies, after any pre-emphasis."""

    low_hz: float = 0.0
    high_hz: float | None = None
    name: str = field(default="energy", kw_only=True)

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name,)

    def kernel(self, spectrum: Spectrum) -> features.Descriptor:
        band = spectrum.bins(self.low_hz, self.high_hz).sum(axis=0, keepdims=True)
        return features.Descriptor.bands(band, self.floor)


@dataclass(frozen=True)
class Bands(Descriptor):
    """The log energy in each filter: `band0`, `band1`, ..."""

    filters: Filters = field(default_factory=Filters)
    name: str = field(default="band", kw_only=True)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(f"{self.name}{i}" for i in range(self.filters.count))

    def kernel(self, spectrum: Spectrum) -> features.Descriptor:
        return features.Descriptor.bands(self.filters.weights(spectrum), self.floor)


@dataclass(frozen=True)
class Cepstra(Descriptor):
    """`count` terms of the orthonormal DCT-II of log filter energies, from `first`: `c0`, ...

    A `lifter` L multiplies term k by 1 + L/2 sin(pi k / L). `remove_noise` is CMU Sphinx's, and
    assumes its scale of samples.
    """

    count: int = 13
    filters: Filters = field(default_factory=Filters)
    _: KW_ONLY
    first: int = 0
    lifter: int = 0
    remove_noise: bool = False
    name: str = "c"

    def __post_init__(self) -> None:
        if not 0 <= self.first < self.first + self.count <= self.filters.count:
            raise InputError(
                f"{self.filters.count} filters cannot give {self.count} cepstra from c{self.first}"
            )

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(f"{self.name}{self.first + k}" for k in range(self.count))

    def kernel(self, spectrum: Spectrum) -> features.Descriptor:
        n, k = self.filters.count, self.first + np.arange(self.count)[:, None]
        cosines = np.cos(np.pi * k * (np.arange(n) + 0.5) / n) * np.sqrt(np.where(k, 2, 1) / n)
        if self.lifter:
            cosines *= 1 + self.lifter / 2 * np.sin(np.pi * k / self.lifter)
        return features.Descriptor.bands(
            self.filters.weights(spectrum), self.floor, self.remove_noise, cosines
        )


@dataclass(frozen=True)
class Correlation(Descriptor):
    """How far the fine spectrum resembles itself each lag earlier, from -1 to 1.

    The fine spectrum is the log power of each bin less its mean over `smoothing_hz`: partials
    without their envelope. Held notes stay near 1; speech and glissandi fall away; noise is 0.
    """

    lags_s: tuple[float, ...] = (0.03, 0.06, 0.12, 0.25, 0.5)
    low_hz: float = 60.0
    high_hz: float | None = 4000.0
    smoothing_hz: float = 400.0
    name: str = field(default="correlation", kw_only=True)

    @property
    def columns(self) -> tuple[str, ...]:
        return _lag_columns(self.name, self.lags_s)

    def kernel(self, spectrum: Spectrum) -> features.Descriptor:
        radius = max(1, round(self.smoothing_hz / 2 / spectrum.bin_hz))
        bins = spectrum.bins(self.low_hz, self.high_hz)
        return features.Descriptor.correlation(
            bins, self.floor, radius, _lags(self.lags_s, spectrum)
        )
