"""Trains Gaussians to tell states apart, together with the space in which they do it.

A small network projects descriptors to a point u, and each state s is a Gaussian of unit variance
there. Both maximise the mutual information between frames and their states,

    sum over frames of  log p(s | u),   where  p(s | u) ~ prior(s) exp(-|u - mean(s)|^2 / 2),

by Adam on batches of frames. Each frame is first shifted by the way some other sound differed from
its class, so the classes share what they know about variation between takes.
"""

import numpy as np
from numpy.typing import NDArray

from earmark.frontend.stages import Floats
from earmark.models import Mixtures

_HIDDEN = 128
_DIMENSIONS = 32
_BATCH = 256
_RATE = 0.01
_DECAY = 0.1
_JITTER = 0.5  # in standard deviations of each descriptor
#: Neighbouring frames are far from independent, so variances are widened after training.
_FRAME_WEIGHT = 0.33
_BALANCE = 0.35  # States are drawn in proportion to this power of their frame counts.


def train(
    frames: Floats,
    states: NDArray[np.intp],
    sounds: NDArray[np.intp],
    n_steps: int,
    rng: np.random.Generator,
) -> tuple[tuple[Floats, ...], Mixtures]:
    """The network's layers, each with its bias as a last row, and a Gaussian for each state.

    `sounds` numbers the sound that each frame belongs to, with -1 for the background.
    """
    counts = np.bincount(states)
    priors = counts**_BALANCE / np.sum(counts**_BALANCE)
    chances = np.cumsum((priors / np.maximum(counts, 1))[states])
    chosen = np.searchsorted(
        chances, (np.arange(n_steps * _BATCH) + 0.5) * chances[-1] / (n_steps * _BATCH)
    )
    batches = rng.permutation(chosen).reshape(n_steps, _BATCH)

    sample = frames[:: 1 + len(frames) // 8000]
    centre, spread = sample.mean(axis=0), sample.std(axis=0) + 1e-3
    inputs = np.ones((len(frames), frames.shape[1] + 1), np.float32)
    inputs[:, :-1] = (frames - centre) / spread
    shifts = _shifts(inputs, states, sounds, 8 * _BATCH, rng)

    def start(n_rows: int, n_columns: int, size: float) -> Floats:
        return rng.standard_normal((n_rows, n_columns), np.float32) * np.float32(size)

    first = start(inputs.shape[1], _HIDDEN, inputs.shape[1] ** -0.5)
    second, means = (
        start(_HIDDEN, _DIMENSIONS, 0.3 * _HIDDEN**-0.5),
        start(len(counts), _DIMENSIONS, 0.1),
    )
    adam = _Adam([first, second, means], n_steps)
    log_priors, rows = np.log(priors + 1e-12).astype(np.float32), np.arange(_BATCH)
    for batch, at in zip(batches, rng.integers(len(shifts) - _BATCH, size=n_steps), strict=True):
        shifted = inputs[batch] + shifts[at : at + _BATCH]
        hidden = np.maximum(shifted @ first, 0)
        points = hidden @ second
        scores = means @ points.T + (log_priors - 0.5 * np.square(means).sum(axis=1))[:, None]
        errors = np.exp(np.maximum(scores - scores.max(axis=0), -30))
        errors /= errors.sum(axis=0)
        errors[states[batch], rows] -= 1
        pulls = errors.T @ means
        adam.step(
            shifted.T @ (pulls @ second.T * (hidden > 0)),
            hidden.T @ pulls,
            errors @ points - errors.sum(axis=1)[:, None] * means,
        )

    weights = first[:-1] / spread[:, None]
    layers = np.vstack([weights, first[-1] - centre @ weights]), np.pad(second, ((0, 1), (0, 0)))
    variances = np.full((len(means), 1, _DIMENSIONS), 1 / _FRAME_WEIGHT)
    return layers, Mixtures(np.ones((len(means), 1)), means[:, None], variances)


def _shifts(
    inputs: Floats,
    states: NDArray[np.intp],
    sounds: NDArray[np.intp],
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """Noise, plus the mean amount by which one sound's frames differ from their states'."""
    by_state = np.argsort(states, kind="stable")
    parts = np.split(by_state, np.cumsum(np.bincount(states))[:-1])
    means = np.array(
        [
            inputs[part[:: 1 + len(part) // 200]].mean(axis=0) if len(part) else inputs[0]
            for part in parts
        ]
    )
    runs = [
        run
        for run in np.split(np.arange(len(sounds)), np.flatnonzero(np.diff(sounds)) + 1)
        if sounds[run[0]] >= 0
    ]
    offsets = np.array([(inputs[run] - means[states[run]]).mean(axis=0) for run in runs])
    shifts = offsets[rng.integers(len(runs), size=count)] * rng.choice(
        np.array([-1, 1], np.float32), (count, 1)
    )
    shifts[:, :-1] += _JITTER * rng.standard_normal((count, inputs.shape[1] - 1), np.float32)
    return np.asarray(shifts)


class _Adam:
    """Adam (Kingma and Ba, 2015) with weight decay, at a rate that falls to zero."""

    def __init__(self, parameters: list[Floats], n_steps: int) -> None:
        self._parts = [(p, np.zeros_like(p), np.zeros_like(p)) for p in parameters]
        self._n_steps, self._step = n_steps, 0

    def step(self, *gradients: Floats) -> None:
        rate = _RATE * (1 - self._step / self._n_steps)
        self._step += 1
        for (parameter, mean, square), gradient in zip(self._parts, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            parameter *= 1 - rate * _DECAY
            parameter -= rate * (1 - 0.99**self._step) ** 0.5 * mean / (np.sqrt(square) + 1e-6)
