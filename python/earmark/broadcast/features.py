"""What the radio models listen to. None of it depends on the recording's level.

A saved model names its features, so a change to any of them needs a new name in `FEATURES`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from earmark.broadcast.tape import Heard
from earmark.errors import InputError
from earmark.frontend import (
    Bands,
    Cepstra,
    Correlation,
    Deltas,
    Energy,
    Filters,
    Frames,
    Frontend,
    Normalisation,
)

Floats = NDArray[np.float32]

_FLOOR = 1e-13
_LAGS_S = (0.04, 0.08, 0.16, 0.3, 0.5, 1.5)
_N_BANDS = 48
_N_CEPSTRA, _N_SLOPES = 22, 17
_PARTIALS_HZ = 15.625 * np.arange(3, 101)

#: Mel bands, then the energy where speech is strong, a hundred times a second.
ENVELOPE = Frontend(
    [Bands(Filters(_N_BANDS, "mel", 50, 7600), floor=_FLOOR), Energy(200, 3400, floor=_FLOOR)],
    taper="hann",
    window_s=0.03,
)
#: How steady the partials are, then the low partials themselves, fifty times a second.
PARTIALS = Frontend(
    [
        Correlation(_LAGS_S, 60, 1200, name="low", floor=_FLOOR),
        Correlation(_LAGS_S, 1200, 3300, name="high", floor=_FLOOR),
        Bands(Filters(96, "linear", *_PARTIALS_HZ[[0, -1]].tolist()), floor=_FLOOR),
    ],
    taper="hann",
    window_s=0.064,
    hop_s=0.02,
)

#: The broadcast paper's front ends: for classes, band and sex; for changes; and for tracking.
PAPER_SOUND = Frontend(
    [Cepstra(14, first=1), Energy()], deltas=Deltas.regression(2), normalisation=Normalisation(4.0)
)
PAPER_CHANGES = Frontend([Bands(Filters(24))])
PAPER_VOICE = Frontend(
    [Cepstra(16, Filters(24, "linear"), first=1), Energy()],
    deltas=Deltas.regression(1),
    omit=["energy"],
    normalisation=Normalisation(3.0),
)

TIMBRE_CLOCK = PARTIALS.clock

_BLOCK = 10  # frames of `ENVELOPE` in one of texture
_PEAK_REACH = 20  # blocks on each side, among which the loudest sets the level
_DEPTH = 15.0  # nats (65 dB) below that level, under which nothing is heard
_N_PITCHES, _PITCHES_A_BIN = 72, 6


@dataclass(frozen=True)
class Features:
    """A named way to compute frames from those of some front ends."""

    name: str
    frontends: tuple[Frontend, ...]
    compute: Callable[[Heard], Frames]

    @staticmethod
    def named(name: str) -> "Features":
        if name not in FEATURES:
            raise InputError(f"features must be one of {', '.join(FEATURES)}, not {name!r}")
        return FEATURES[name]


def texture(heard: Heard) -> Frames:
    """Ten frames a second: the spectrum, how it moves, how steady its partials are, and pitch."""
    envelope = heard[ENVELOPE]
    n_blocks = -(-len(envelope) // _BLOCK)
    clock = replace(envelope.clock, hop_samples=envelope.clock.hop_samples * _BLOCK)
    if not n_blocks:
        return Frames(np.empty((0, 0), np.float32), clock, end_s=envelope.end_s)
    levels = _blocks(envelope.values, n_blocks, _BLOCK)
    levels -= _nearby_peak(levels[..., -1].max(axis=0), _PEAK_REACH)[:, None]
    np.maximum(levels, -_DEPTH, out=levels)
    coarse = levels @ _pooling()

    partials = _blocks(heard[PARTIALS].values, n_blocks, _BLOCK // 2)
    steadiness = partials[..., : 2 * len(_LAGS_S)]
    pitch, strength = _pitch(partials[..., 2 * len(_LAGS_S) :])
    weight = strength * np.exp(levels[::2, :, -1] / 4)
    n_bins = _N_PITCHES // _PITCHES_A_BIN
    bins = pitch // _PITCHES_A_BIN + n_bins * np.arange(n_blocks)
    histogram = np.bincount(bins.ravel(), weight.ravel(), n_blocks * n_bins)
    glide = np.minimum(np.abs(np.diff(pitch, axis=0)), 3) * strength[1:]
    columns = [
        levels.mean(axis=0),
        coarse.min(axis=0),
        coarse.max(axis=0),
        np.abs(np.diff(coarse, axis=0)).mean(axis=0),
        steadiness.mean(axis=0),
        _held_notes(partials[..., 2 * len(_LAGS_S) :].mean(axis=0)),
        histogram.reshape(n_blocks, n_bins),
        np.c_[strength.mean(axis=0), glide.mean(axis=0), (pitch * weight).mean(axis=0)],
    ]
    return Frames(np.hstack(columns, dtype=np.float32), clock, end_s=envelope.end_s)


def timbre(heard: Heard) -> Frames:
    """Cepstra and their slopes, fifty times a second. The channel is left in: it is a clue."""
    envelope = heard[ENVELOPE]
    levels = envelope.values - envelope.values[:, -1:]
    cepstra = np.maximum(levels[:, :-1], 2 - _DEPTH) @ _cosines()
    moving = np.c_[envelope.values[:, -1], cepstra[:, :_N_SLOPES]]
    slopes = Deltas.regression(1).apply(moving)[::2, moving.shape[1] :]
    clock = replace(envelope.clock, hop_samples=TIMBRE_CLOCK.hop_samples)
    return Frames(np.hstack([cepstra[::2], slopes]), clock, end_s=envelope.end_s)


def audible(heard: Heard) -> NDArray[np.bool]:
    """Which frames of `timbre` stand out from the pauses around them."""
    energy = heard[ENVELOPE].values[:, -1]
    if not len(energy):
        return np.zeros(0, bool)
    blocks = _blocks(energy, -(-len(energy) // _BLOCK), _BLOCK)
    peak = _nearby_peak(blocks.max(axis=0), _PEAK_REACH // 2)
    floor = -_nearby_peak(-blocks.mean(axis=0), _PEAK_REACH)
    least = np.maximum(peak - 9, floor + 0.2 * (peak - floor))
    return np.asarray(energy > least.repeat(_BLOCK)[: len(energy)])[::2]


def _nearby_peak(values: Floats, reach: int) -> Floats:
    return np.asarray(sliding_window_view(np.pad(values, reach, "edge"), 2 * reach + 1).max(axis=1))


def _blocks(values: Floats, n_blocks: int, size: int) -> Floats:
    """Shape (size, n_blocks, n_features). The last frame fills up the last block."""
    rows = np.arange(n_blocks * size).reshape(n_blocks, size).T
    return values.take(rows, axis=0, mode="clip")


def _held_notes(log_power: Floats) -> Floats:
    """How sharp and how lasting the partials are in each block, and in the floor under the blocks.

    Speech pauses and glides, so what stays for half a second is the sound behind it.
    """
    n_blocks = len(log_power)
    padded = np.pad(log_power, ((2, 2), (0, 0)), "edge")
    floor = reduce(np.minimum, (padded[shift : shift + n_blocks] for shift in range(5)))
    columns = []
    for spectra, lags in ((log_power, (2, 4)), (floor, (6, 20))):
        ripple = spectra @ _ripple()
        size = np.sqrt(np.einsum("ij,ij->i", ripple, ripple) + 0.1)
        ripple /= size[:, None]
        columns.append(np.log(size))
        for lag in lags:
            earlier = ripple.take(np.arange(n_blocks) - lag, axis=0, mode="clip")
            columns.append(np.einsum("ij,ij->i", ripple, earlier) * (np.arange(n_blocks) >= lag))
    return np.column_stack(columns)


def _pitch(log_power: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The comb that fits the spectrum best, in quarter tones from 60 Hz, and how well it fits."""
    loudness = log_power / 4
    np.exp(loudness, out=loudness)
    fits = loudness @ _combs()
    best = fits.argmax(axis=-1)
    fit = np.take_along_axis(fits, best[..., None], axis=-1)[..., 0]
    return best, fit / np.sqrt(np.einsum("...i,...i", loudness, loudness))


@cache
def _combs() -> Floats:
    hz = _PARTIALS_HZ[1:-1, None]
    harmonic = hz / (60 * 2 ** (np.arange(_N_PITCHES) / 24))
    combs = np.cos(2 * np.pi * harmonic) * (harmonic > 0.25) / np.sqrt(hz + 100)
    combs -= combs.mean(axis=0)
    return np.asarray(combs / np.linalg.norm(combs, axis=0), np.float32)


@cache
def _ripple() -> Floats:
    """Subtracts from each bin the mean of those around it."""
    near = np.abs(np.subtract.outer(_PARTIALS_HZ[1:-1], _PARTIALS_HZ[1:-1])) < 80
    return np.asarray(np.eye(len(near)) - near / near.sum(axis=0), np.float32)


@cache
def _pooling() -> Floats:
    """Averages each six bands, and keeps the energy."""
    members = np.equal.outer(np.arange(_N_BANDS + 1) // 6, np.arange(_N_BANDS // 6 + 1))
    return np.asarray(members / members.sum(axis=0), np.float32)


@cache
def _cosines() -> Floats:
    """A cosine transform on a scale between mel and linear, which suits high voices better."""
    hz = np.geomspace(50 + 700, 7600 + 700, 2 * _N_BANDS + 3)[1:-1] - 700
    place = np.log((hz + 1500) / (hz[0] + 1500)) / np.log((hz[-1] + 1500) / (hz[0] + 1500))
    cosines = np.cos(np.pi * np.outer(place[1::2], np.arange(1, _N_CEPSTRA + 1)))
    return np.asarray(cosines * np.diff(place[::2])[:, None] * np.sqrt(2 * _N_BANDS), np.float32)


FEATURES = {
    features.name: features
    for features in (
        Features("texture", (ENVELOPE, PARTIALS), texture),
        Features("paper-sound", (PAPER_SOUND,), lambda heard: heard[PAPER_SOUND]),
    )
}
