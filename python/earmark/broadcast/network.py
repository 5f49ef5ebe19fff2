"""A small time-delay network, which scores the states of an HMM where mixtures fall short.

    h = inputs @ first;    h += relu([h(t - d), h(t), h(t + d)] @ layer)  for d = 1, 2, 4, ...

Beyond the ends `h` is zero. Every matrix has its bias as a last row.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from earmark.broadcast.features import Floats
from earmark.errors import InputError
from earmark.storage import Record

_BATCH_FRAMES = 2048
_CROP_FRAMES = (20, 160)
_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.1
_INPUT_NOISE = 0.15
_SMOOTHING = 0.01


@dataclass(frozen=True, eq=False)
class Network:
    """`weights` holds the first matrix, one for each layer, and the last."""

    weights: tuple[Floats, ...]

    def __post_init__(self) -> None:
        first, *layers, last = self.weights
        width = first.shape[1]
        if any(w.shape != (3 * width + 1, width) for w in layers) or len(last) != width + 1:
            raise InputError("the network's layers do not fit each other")

    @property
    def n_states(self) -> int:
        return int(self.weights[-1].shape[1])

    def log_likelihood(self, frames: Floats) -> Floats:
        """Each state's log posterior, (n_frames, n_states), which stands in for its likelihood."""
        return log_softmax(_forward(self.weights, frames[:, None])[:, 0])

    def to_record(self) -> Record:
        return {"weights": list(self.weights)}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(tuple(record["weights"]))


def log_softmax(scores: Floats) -> Floats:
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True)))


def fit_network(
    frames: Floats,
    states: NDArray[np.intp],
    *,
    width: int,
    n_layers: int,
    n_steps: int,
    rng: np.random.Generator,
) -> Network:
    """Minimise cross-entropy by Adam, on random excerpts. A state of -1 is unknown."""
    centre, scale = frames.mean(axis=0, dtype=float), frames.std(axis=0, dtype=float) + 1e-3
    frames = (frames - centre.astype(np.float32)) / scale.astype(np.float32)
    shapes = [(frames.shape[1], width), *[(3 * width, width)] * n_layers, (width, states.max() + 1)]
    weights = [rng.normal(0, 0.5 / n**0.5, (n + 1, m)).astype(np.float32) for n, m in shapes]
    means, squares = ([np.zeros_like(w) for w in weights] for _ in range(2))
    noise = _INPUT_NOISE * rng.standard_normal((8 * _BATCH_FRAMES, frames.shape[1]), np.float32)
    known = np.flatnonzero(states >= 0)
    for step in range(1, n_steps + 1):
        length = int(rng.integers(*_CROP_FRAMES))
        middles = rng.choice(known, _BATCH_FRAMES // length)
        rows = np.clip(np.arange(length)[:, None] - length // 2 + middles, 0, len(frames) - 1)
        batch = frames[rows]
        batch += noise[rng.integers(len(noise) - rows.size) :][: rows.size].reshape(batch.shape)
        batch += noise[rng.integers(len(noise), size=len(middles))]
        rate = _LEARNING_RATE * min(step / 50, 1 - step / (n_steps + 1))
        slopes = gradients(weights, batch, states[rows])
        for weight, slope, mean, square in zip(weights, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += max(0.01, 1 / step) * (slope**2 - square)
            weight -= rate * (mean / (np.sqrt(square) + 1e-8) + _WEIGHT_DECAY * weight)
    weights[0][:-1] /= scale[:, None]
    weights[0][-1] -= centre @ weights[0][:-1]
    return Network(tuple(weights))


def gradients(weights: Sequence[Floats], batch: Floats, states: NDArray[np.intp]) -> list[Floats]:
    """Of the mean cross-entropy, for a batch of shape (n_frames, n_excerpts, n_features)."""
    trail: list[Floats] = []
    posteriors = np.exp(log_softmax(_forward(weights, batch, trail)))
    n_states = posteriors.shape[-1]
    targets = np.eye(n_states, dtype=batch.dtype)[states] * (1 - _SMOOTHING) + _SMOOTHING / n_states
    error = (posteriors - targets) * (states >= 0)[..., None] / states.size

    def slope(inputs: Floats, error: Floats) -> Floats:
        flat = error.reshape(-1, error.shape[-1])
        return np.vstack([inputs.reshape(len(flat), -1).T @ flat, flat.sum(axis=0)])

    slopes = [slope(trail.pop(), error)]
    error = _times(error, weights[-1][:-1].T)
    for depth, layer in reversed(list(enumerate(weights[1:-1]))):
        inner, delay = error * (trail.pop() > 0), 2**depth
        slopes.append(slope(trail.pop(), inner))
        before, now, after = np.split(_times(inner, layer[:-1].T), 3, axis=-1)
        error += now
        error[:-delay] += before[delay:]
        error[delay:] += after[:-delay]
    return [slope(batch, error), *reversed(slopes)]


def _forward(weights: Sequence[Floats], batch: Floats, trail: list[Floats] | None = None) -> Floats:
    hidden = _affine(batch, weights[0])
    for depth, layer in enumerate(weights[1:-1]):
        context, delay = np.zeros((*hidden.shape[:2], len(layer) - 1), hidden.dtype), 2**depth
        before, now, after = np.split(context, 3, axis=-1)
        before[delay:], now[:], after[:-delay] = hidden[:-delay], hidden, hidden[delay:]
        change = np.maximum(_affine(context, layer), 0)
        hidden += change
        if trail is not None:
            trail += [context, change]
    if trail is not None:
        trail.append(hidden)
    return _affine(hidden, weights[-1])


def _affine(inputs: Floats, weight: Floats) -> Floats:
    outputs = _times(inputs, weight[:-1])
    outputs += weight[-1]
    return outputs


def _times(inputs: Floats, matrix: Floats) -> Floats:
    """One large product, where `@` would make many small ones."""
    return (inputs.reshape(-1, len(matrix)) @ matrix).reshape(*inputs.shape[:2], matrix.shape[1])
