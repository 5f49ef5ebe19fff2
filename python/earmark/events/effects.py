"""Random changes to a sound, and random sounds that nobody taught."""

from functools import cache

import numpy as np

from earmark.events.takes import BACKGROUND, LEAD, RATE, Take, faded
from earmark.frontend.stages import Floats

_KNOTS_HZ = np.r_[0, np.geomspace(60, RATE / 2, 9)]


@cache
def _quick_lengths() -> np.ndarray:
    """Even numbers with only small factors, for which an FFT is quick."""
    lengths = np.array([2])
    for prime in (2, 3, 5, 7, 11):
        lengths = np.outer(lengths, prime ** np.arange(int(np.log(2**26) / np.log(prime)))).ravel()
        lengths = lengths[lengths <= 2**26]
    return np.sort(lengths)


def _quick_length(at_least: float) -> int:
    return int(_quick_lengths()[np.searchsorted(_quick_lengths(), at_least)])


def gain(decibels: float) -> np.float32:
    return np.float32(10 ** (decibels / 20))


def reshaped(
    samples: Floats, speed: float, colour_db: float, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Play at about `speed` through a random smooth filter. Also gives the exact speed."""
    if speed == 1 and not colour_db:
        return samples, 1.0
    length = _quick_length(len(samples) + 256)
    new_length = _quick_length(length / speed)
    spectrum = np.fft.rfft(samples, length)
    gains = 10 ** (rng.normal(0, colour_db, len(_KNOTS_HZ)) / 20) * new_length / length
    spectrum *= np.interp(np.arange(len(spectrum)), _KNOTS_HZ * length / RATE, gains).astype(
        np.float32
    )
    stretched = np.asarray(np.fft.irfft(spectrum, new_length), np.float32)
    return stretched[: len(samples) * new_length // length], length / new_length


def reverberated(
    samples: Floats, decay_s: float, wet_db: float, rng: np.random.Generator
) -> Floats:
    """In a room whose echo falls 60 dB in `decay_s`, and is `wet_db` above the direct sound."""
    times = np.arange(round(0.7 * decay_s * RATE), dtype=np.float32) / RATE
    response = rng.standard_normal(len(times), np.float32) * 10 ** (-3 * times / decay_s)
    response[: RATE // 200] = 0
    response *= gain(wet_db) / np.linalg.norm(response)
    response[0] = 1
    length = _quick_length(len(samples) + len(response))
    spectrum = np.fft.rfft(samples, length) * np.fft.rfft(response, length)
    return np.asarray(np.fft.irfft(spectrum, length)[: len(samples)], np.float32)


def muffled(samples: Floats, high_hz: float) -> Floats:
    """As a lower sampling rate or a codec leaves them."""
    length = _quick_length(len(samples))
    spectrum = np.fft.rfft(samples, length)
    spectrum *= np.clip(10 * (1 - np.linspace(0, RATE / 2 / high_hz, len(spectrum))), 0, 1)
    return np.asarray(np.fft.irfft(spectrum, length)[: len(samples)], np.float32)


def noise(length: int, rng: np.random.Generator) -> Floats:
    """Of unit power, and any colour from white to brown."""
    spectrum = np.fft.rfft(rng.standard_normal(_quick_length(length), np.float32))
    spectrum *= np.linspace(50, RATE / 2, len(spectrum), dtype=np.float32) ** -rng.random()
    samples = np.fft.irfft(spectrum)[:length]
    return np.asarray(samples / samples.std(), np.float32)


def stranger(peak: float, rng: np.random.Generator) -> Take:
    """A hiss, knock, hum or cry, of random colour and contour."""
    length = round(RATE * np.exp(rng.uniform(np.log(0.05), np.log(1.5))))
    times = np.arange(length, dtype=np.float32) / RATE

    def contour(depth: float) -> Floats:
        points = rng.normal(0, depth, 2 + int(times[-1] * rng.uniform(1, 30)))
        return np.exp(
            np.interp(times, np.linspace(0, times[-1], len(points)), points), dtype=np.float32
        )

    sound = noise(length, rng)
    if rng.random() < 0.5:
        pitch = np.exp(rng.uniform(np.log(80), np.log(1500))) * contour(rng.uniform(0.03, 0.3))
        sound = sound * gain(-rng.uniform(5, 35)) + (np.cumsum(pitch / RATE) % 1 * 2 - 1)
    attack_s = np.exp(rng.uniform(np.log(0.001), np.log(0.1)))
    envelope = np.minimum(times / attack_s, 1) * np.exp(-rng.uniform(0, 5) * times / times[-1])
    sound = np.pad(faded(sound * envelope * contour(rng.random()), 0, 640), (LEAD, 0))
    sound = reshaped(sound, 1, 12, rng)[0]
    sound *= peak * gain(rng.normal(-6, 6)) / np.abs(sound).max()
    return Take(BACKGROUND, sound.astype(np.float16), length)
