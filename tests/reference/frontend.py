"""The front end in plain Python, one frame and one number at a time."""

import cmath
import math
from itertools import accumulate, pairwise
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


def masked(power, range_db):
    mask = fmean(power) * 10 ** (-range_db / 10)
    return [value + mask for value in power]


def flux(now, earlier):
    changes = [a - b for a, b in zip(now, earlier, strict=True)]
    return [math.log1p(20 * fmean(max(sign * c, 0) for c in changes)) for sign in (1, -1)]


def shape(levels, exponent, positions):
    logs = [exponent * level for level in levels]
    weights = [math.exp(log) for log in logs]
    centroid, log_mean = fmean(positions, weights), math.log(fmean(weights))
    spread = math.sqrt(fmean([(position - centroid) ** 2 for position in positions], weights))
    return [math.log(sum(weights)), centroid, spread, fmean(logs) - log_mean, max(logs) - log_mean]


def glide(now, earlier, reach, unit):
    def match(shift):
        return sum(
            now[i] * earlier[i + shift] for i in range(len(now)) if 0 <= i + shift < len(now)
        )

    best = max(range(-reach, reach + 1), key=match)
    if match(best) <= 1e-4:
        return [0.0, 1e-4]
    bend = max(2 * match(best) - match(best - 1) - match(best + 1), 1e-6)
    offset = min(max((match(best + 1) - match(best - 1)) / (2 * bend), -0.5), 0.5)
    return [math.log1p(abs(best + offset) / unit), match(best)]


def pitch(levels, templates, pitches):
    roots = [math.exp(level / 4) for level in levels]
    fit, best = max(
        (dot(roots, template), p) for template, p in zip(templates, pitches, strict=True)
    )
    return [best, fit / math.sqrt(dot(roots, roots))]


def waveform(frame, window, length, floor):
    mean = fmean(frame, window)
    samples = [x - mean for x in frame[-length:]]
    level = math.log(fmean(x * x for x in samples) + floor)
    crest = math.log(max(x * x for x in samples) + floor) - level
    return [level, crest, sum(a * b < -floor for a, b in pairwise(samples)) / length]


def followed(column, up, down):
    """A follower that closes the share `up` of a gap above it, and `down` of one below."""
    return list(accumulate(column, lambda z, x: z + (up if x > z else down) * (x - z)))


def modulation(column, lag):
    bends = [
        min(abs(x - 2 * column[max(t - lag, 0)] + column[max(t - 2 * lag, 0)]), 1) + 0.005
        for t, x in enumerate(column)
    ]
    share = 1 / (2 * lag + 4)
    return [math.log(depth) for depth in followed([0.005, *bends], share, share)[1:]]


def network(frame, layers):
    """Each layer has a row for each input, then the bias."""
    for number, layer in enumerate(layers):
        inputs = [max(x, 0) if number else x for x in frame] + [1]
        frame = [dot(inputs, column) for column in zip(*layer, strict=True)]
    return frame


def resampled(samples, taps, step, period):
    def output(n):
        whole, phase = divmod(n * step, period)
        row = taps[phase * len(taps) // period]
        first = whole - len(row) // 2 + 1
        return sum(t * samples[min(max(first + i, 0), len(samples) - 1)] for i, t in enumerate(row))

    return [output(n) for n in range(math.ceil(len(samples) * period / step))]
