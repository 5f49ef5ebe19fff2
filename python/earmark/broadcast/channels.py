"""Simulated channels: what microphones, rooms, lines and music beds do to a voice."""

from functools import cache

import numpy as np
import soxr
from numpy.typing import NDArray

from earmark.broadcast.features import Floats
from earmark.broadcast.tape import RATE

_TAPS = 512
_HZ = np.linspace(0, RATE / 2, _TAPS // 2 + 1)


def level(samples: Floats) -> float:
    """The root mean square, never quite zero."""
    return float(np.sqrt(samples @ samples / max(len(samples), 1))) + 1e-12


def mixed(samples: Floats, other: Floats, below_db: float) -> Floats:
    """Add `other`, repeated as needed, so many decibels below `samples`."""
    other = np.resize(other, len(samples))
    return samples + other * float(level(samples) / level(other) * 10 ** (-below_db / 20))


def at_speed(samples: Floats, speed: float) -> Floats:
    """Played faster or slower, which also moves pitch and formants."""
    if speed == 1:
        return samples
    return np.asarray(soxr.resample(samples, round(RATE * speed), RATE, "MQ"))


def excerpt(samples: Floats, n_samples: int, rng: np.random.Generator) -> Floats:
    """A random stretch, repeated if the sound is too short."""
    start = rng.integers(max(len(samples) - n_samples, 0) + 1)
    return np.resize(samples[start : start + n_samples], n_samples).astype(np.float32, copy=False)


def coloured(samples: Floats, spread_db: float, rng: np.random.Generator) -> Floats:
    """Through a random smooth equaliser, as of another microphone."""
    knots = rng.normal(0, spread_db, 9) + np.linspace(-1, 1, 9) * rng.normal(0, spread_db)
    place = np.log1p(_HZ / 200) / np.log1p(_HZ[-1] / 200)
    return _filtered(samples, 10 ** (np.interp(place, np.linspace(0, 1, 9), knots) / 20))


def band_limited(samples: Floats, low_hz: float, high_hz: float, order: int = 16) -> Floats:
    """Through Butterworth slopes: `order` above, and a third of it below."""
    above = 1 + (_HZ / high_hz) ** (2 * order)
    below = 1 + (low_hz / np.maximum(_HZ, 1)) ** (2 * order / 3)
    return _filtered(samples, (above * below) ** -0.5)


def telephone(samples: Floats, rng: np.random.Generator | None = None) -> Floats:
    """Through a line at 8 kHz with µ-law coding: a standard one or, with `rng`, any."""
    line = (300.0, 3400.0, 12)
    if rng is not None:
        line = (rng.uniform(100, 400), rng.uniform(3000, 3900), int(rng.integers(6, 24)))
    narrow = soxr.resample(band_limited(samples, *line), 2, 1, "MQ")
    peak = float(np.abs(narrow).max(initial=1e-12))
    codes = np.round(np.log1p(np.abs(narrow) * (255 / peak)) * (127 / 8 / np.log(2)).item())
    decoded = np.copysign(np.expm1(codes * (8 * np.log(2) / 127).item()) * (peak / 255), narrow)
    return np.resize(soxr.resample(decoded, 1, 2, "MQ"), len(samples))


def reverberant(
    samples: Floats, decay_s: float, direct_db: float, rng: np.random.Generator
) -> Floats:
    """In a room whose tail falls by 60 dB in `decay_s`, `direct_db` below the direct sound."""
    n_taps = round(decay_s * RATE)
    tail = rng.standard_normal(n_taps) * 1e-3 ** np.linspace(0, 1, n_taps)
    response = tail / np.linalg.norm(tail) * 10 ** (-direct_db / 20)
    response[0] = 1
    return _convolved(samples, response)[: len(samples)]


def hiss(n_samples: int, rng: np.random.Generator) -> Floats:
    """Steady noise, anywhere from white to brown."""
    return excerpt(_noises()[rng.integers(len(_noises()))], n_samples, rng)


def elsewhere(samples: Floats, rng: np.random.Generator, *, by_telephone: bool) -> Floats:
    """The same voice on another day: some microphone, room and noise."""
    if rng.random() < 0.3:
        samples = reverberant(samples, rng.uniform(0.15, 0.7), rng.uniform(3, 18), rng)
    samples = coloured(samples, rng.uniform(0.5, 3.5), rng)
    if rng.random() < 0.5:
        samples = mixed(samples, hiss(len(samples), rng), rng.uniform(15, 45))
    if by_telephone:
        samples = mixed(telephone(samples, rng), hiss(len(samples), rng), rng.uniform(30, 70))
    elif rng.random() < 0.15:
        samples = band_limited(samples, rng.uniform(20, 150), rng.uniform(5000, 7800))
    return samples


@cache
def _noises() -> list[Floats]:
    white = np.random.default_rng(0).standard_normal(40 * RATE, np.float32)
    return [_filtered(white, (1 + _HZ / 60) ** -slope) for slope in (0, 0.25, 0.5, 0.75, 1)]


def _filtered(samples: Floats, gains: NDArray[np.float64]) -> Floats:
    response = np.fft.fftshift(np.fft.irfft(gains)) * np.hanning(_TAPS + 1)[:-1]
    return _convolved(samples, response)[_TAPS // 2 :][: len(samples)]


def _convolved(samples: Floats, response: NDArray[np.float64]) -> Floats:
    from scipy import fft

    size = fft.next_fast_len(len(samples) + len(response), real=True)
    spectrum = fft.rfft(samples, size) * fft.rfft(response.astype(np.float32), size)
    return np.asarray(fft.irfft(spectrum, size))
