"""The front end in plain Python, one frame and one number at a time."""

import cmath
import math
from statistics import fmean


def frames(samples, length, hop, lead, pre_emphasis=0.0):
    """One frame for each hop begun. The end samples are held beyond the ends."""

    def at(n):
        return samples[min(max(n, 0), len(samples) - 1)]

    return [
        [at(n) - pre_emphasis * at(n - 1) for n in range(start - lead, start - lead + length)]
        for start in range(0, len(samples), hop)
    ]


def hamming(length):
    return [0.54 - 0.46 * math.cos(math.tau * n / (length - 1)) for n in range(length)]


def transform(values):
    if len(values) == 1:
        return values
    even, odd = transform(values[::2]), transform(values[1::2])
    odd = [value * cmath.exp(-1j * math.tau * k / len(values)) for k, value in enumerate(odd)]
    return [a + sign * b for sign in (1, -1) for a, b in zip(even, odd, strict=True)]


def power_spectrum(frame, window):
    """Without the frame's mean, and scaled so that the bins sum to its mean square."""
    size = 2 ** math.ceil(math.log2(len(window)))
    mean = fmean(frame, window)
    tapered = [(x - mean) * w for x, w in zip(frame, window, strict=True)]
    bins = transform(tapered + [0.0] * (size - len(window)))[: size // 2 + 1]
    scale = 2 / (size * dot(window, window))
    return [scale * abs(value) ** 2 for value in bins]


def dot(left, right):
    return sum(a * b for a, b in zip(left, right, strict=True))


def triangles(count, scale, low_hz, high_hz, frequencies):
    warp, unwarp = {
        "linear": (float, float),
        "log": (math.log, math.exp),
        "mel": (lambda f: 2595 * math.log10(1 + f / 700), lambda m: 700 * (10 ** (m / 2595) - 1)),
    }[scale]
    step = (warp(high_hz) - warp(low_hz)) / (count + 1)
    edges = [unwarp(warp(low_hz) + i * step) for i in range(count + 2)]

    def weight(i, hz):
        slope = abs(edges[i + 1 if hz > edges[i] else i - 1] - edges[i])
        return max(0.0, 1 - abs(hz - edges[i]) / max(slope, frequencies[1]))

    return [[weight(i, hz) for hz in frequencies] for i in range(1, count + 1)]


def log_energies(power, filters, floor):
    return [math.log(dot(power, weights) + floor) for weights in filters]


def cepstra(levels, count):
    n = len(levels)
    return [
        math.sqrt((2 if k else 1) / n)
        * sum(level * math.cos(math.pi * k * (i + 0.5) / n) for i, level in enumerate(levels))
        for k in range(count)
    ]


def fine_spectrum(levels, radius):
    ripple = [
        level - fmean(levels[max(i - radius, 0) : i + radius + 1]) for i, level in enumerate(levels)
    ]
    norm = math.sqrt(dot(ripple, ripple) + 1e-4 * len(ripple))
    return [value / norm for value in ripple]


def lagged(measure, spectra, lags):
    """`measure(now, earlier)` for each frame and lag. The first frame stands for earlier ones."""
    return [
        [measure(now, spectra[max(t - lag, 0)]) for lag in lags] for t, now in enumerate(spectra)
    ]


def filtered(column, taps):
    def at(t):
        return column[min(max(t, 0), len(column) - 1)]

    reach = len(taps) // 2
    return [dot(taps, map(at, range(t - reach, t + reach + 1))) for t in range(len(column))]


def normalised(column, before, after, variance_floor=None):
    def standardise(t):
        window = column[max(t - before, 0) : t + after + 1]
        mean = fmean(window)
        if variance_floor is None:
            return column[t] - mean
        variance = fmean((value - mean) ** 2 for value in window)
        return (column[t] - mean) / math.sqrt(variance + variance_floor)

    return [standardise(t) for t in range(len(column))]
