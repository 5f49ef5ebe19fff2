"""What a researcher in a hurry would write with numba and BLAS: fast, and with no safeguards."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array = NDArray[np.floating]
ROWS = 2048


def _expanded(weights: Array, means: Array, variances: Array) -> tuple[Array, Array]:
    """The matrix and offsets that turn `[x, x²]` into each diagonal Gaussian's weighted score."""
    means, variances = (array.reshape(weights.size, -1) for array in (means, variances))
    offsets = (
        np.log(weights.ravel()) - (means**2 / variances + np.log(2 * np.pi * variances)).sum(1) / 2
    )
    return np.hstack([means / variances, -0.5 / variances]), offsets


def _log_sum(scores: Array) -> Array:
    """Over the components of `scores[state, component, frame]`, which become their shares."""
    peak = scores.max(axis=1)
    scores -= peak[:, None]
    np.exp(scores, out=scores)
    return np.log(scores.sum(axis=1)) + peak


def diagonal(weights: Array, means: Array, variances: Array, frames: Array) -> Array:
    matrix, offsets = (array.astype(frames.dtype) for array in _expanded(weights, means, variances))
    out = np.empty((len(frames), len(weights)), frames.dtype)
    for first in range(0, len(frames), ROWS):
        block = frames[first : first + ROWS]
        scores = matrix @ np.hstack([block, block * block]).T
        scores += offsets[:, None]
        out[first : first + ROWS] = _log_sum(scores.reshape(*weights.shape, -1)).T
    return out


def full(weights: Array, means: Array, covariances: Array, frames: Array) -> Array:
    n_components, n_features = means.shape
    whitening = np.linalg.inv(np.linalg.cholesky(covariances))
    offsets = np.log(weights) + np.log(whitening.diagonal(0, 1, 2) / np.sqrt(2 * np.pi)).sum(1)
    shifts = (whitening @ means[..., None]).reshape(-1, 1).astype(frames.dtype)
    matrix, out = (
        whitening.reshape(-1, n_features).astype(frames.dtype),
        np.empty_like(frames[:, :1]),
    )
    for first in range(0, len(frames), 512):
        z = matrix @ frames[first : first + 512].T
        z -= shifts
        z = z.reshape(n_components, n_features, -1)
        scores = offsets.astype(frames.dtype)[:, None] - 0.5 * np.einsum("jdt,jdt->jt", z, z)
        out[first : first + 512] = _log_sum(scores[None]).T
    return out


@njit(fastmath=True, cache=True)
def viterbi(log_start: Array, log_transitions: Array, scores: Array) -> NDArray[np.int32]:
    n_frames, n_states = scores.shape
    back = np.zeros((n_frames, n_states), np.int32)
    row, best = log_start + scores[0], np.empty_like(log_start)
    for t in range(1, n_frames):
        best[:] = -1e30
        sources = back[t]
        for i in range(n_states):
            own, arcs = row[i], log_transitions[i]
            for j in range(n_states):
                better = own + arcs[j] > best[j]
                sources[j] = i if better else sources[j]
                best[j] = max(best[j], own + arcs[j])
        for j in range(n_states):
            row[j] = best[j] + scores[t, j] - best[0]
    return _backtrack(back, row.argmax())


@njit(fastmath=True, cache=True)
def sparse_viterbi(
    log_start: Array,
    firsts: NDArray[np.int32],
    sources: NDArray[np.int32],
    log_weights: Array,
    scores: Array,
) -> NDArray[np.int32]:
    n_frames, n_states = scores.shape
    back = np.empty((n_frames, n_states), np.int32)
    row, best = log_start + scores[0], np.empty_like(log_start)
    for t in range(1, n_frames):
        for j in range(n_states):
            value, source = -1e30, 0
            for arc in range(firsts[j], firsts[j + 1]):
                if row[sources[arc]] + log_weights[arc] > value:
                    value, source = row[sources[arc]] + log_weights[arc], sources[arc]
            best[j], back[t, j] = value + scores[t, j], source
        row[:] = best - best.max()
    return _backtrack(back, row.argmax())


@njit(cache=True)
def _backtrack(back: NDArray[np.int32], last: int) -> NDArray[np.int32]:
    path = np.full(len(back), last, np.int32)
    for t in range(len(back) - 1, 0, -1):
        path[t - 1] = back[t, path[t]]
    return path


@njit(fastmath=True, cache=True)
def sweep(start: Array, transitions: Array, likelihoods: Array, priors: Array) -> float:
    """The scaled forward pass. It keeps each frame's prior, as far as there is room."""
    n_states, total = len(start), 0.0
    prior, weights = start.copy(), start.copy()
    for t in range(len(likelihoods)):
        kept, scale = priors[min(t, len(priors) - 1)], start.dtype.type(0)
        for j in range(n_states):
            kept[j], weights[j] = prior[j], prior[j] * likelihoods[t, j]
            scale += weights[j]
            prior[j] = 0
        for i in range(n_states):
            own, arcs = weights[i] / scale, transitions[i]
            for j in range(n_states):
                prior[j] += own * arcs[j]
        total += np.log(scale)
    return total


def forward(start: Array, transitions: Array, scores: Array) -> float:
    return sweep(start, transitions, np.exp(scores), np.empty_like(scores[:1]))


@njit(fastmath=True, cache=True)
def smooth(
    start: Array, transitions: Array, likelihoods: Array, counts: Array | None = None
) -> Array:
    alpha, beta, turned = (
        np.empty_like(likelihoods),
        np.empty_like(likelihoods),
        transitions.T.copy(),
    )
    sweep(start, transitions, likelihoods, alpha)
    sweep(np.ones_like(start), turned, likelihoods[::-1], beta[::-1])
    for t in range(len(alpha)):
        total = start.dtype.type(0)
        for j in range(len(start)):
            alpha[t, j] *= likelihoods[t, j] * beta[t, j]
            total += alpha[t, j]
        for j in range(len(start)):
            alpha[t, j] /= total
    if counts is not None:
        arriving = beta[1:] * likelihoods[1:]
        arriving /= arriving.sum(axis=1).reshape(-1, 1)
        counts += (alpha[:-1] / beta[:-1]).T.copy() @ arriving * transitions
    return alpha


def baum_welch(
    start: Array,
    transitions: Array,
    weights: Array,
    means: Array,
    variances: Array,
    frames: Array,
    length: int,
    n_steps: int,
) -> Array:
    """The means, trained on sequences of one length or, with one state, as a mixture."""
    dtype, powers = frames.dtype, np.hstack([frames, frames * frames])
    rows = length * max(1, ROWS // length) if len(start) > 1 else ROWS
    for _ in range(n_steps):
        matrix, offsets = (array.astype(dtype) for array in _expanded(weights, means, variances))
        chain = start.astype(dtype), transitions.astype(dtype)
        starts, arcs = np.zeros(len(start)), np.zeros(transitions.shape, dtype)
        counts, sums = np.zeros(weights.size), np.zeros(matrix.shape)
        for first in range(0, len(frames), rows):
            block = powers[first : first + rows]
            shares = matrix @ block.T
            shares += offsets[:, None]
            shares = shares.reshape(*weights.shape, -1)
            scores = _log_sum(shares)
            gains = 1 / shares.sum(axis=1)
            if len(start) > 1:
                likelihoods = (
                    np.exp(scores - scores.max(axis=0)).T.copy().reshape(-1, length, len(start))
                )
                posteriors = np.array([smooth(*chain, own, arcs) for own in likelihoods])
                starts += posteriors[:, 0].sum(axis=0)
                gains *= posteriors.reshape(-1, len(start)).T
            shares *= gains[:, None]
            shares = shares.reshape(weights.size, -1)
            counts += shares.sum(axis=1)
            sums += shares @ block
        if len(start) > 1:
            start, transitions = starts / starts.sum(), arcs / arcs.sum(axis=1, keepdims=True)
        means, squares = (
            half.reshape(means.shape) for half in np.hsplit(sums / counts[:, None], 2)
        )
        variances, weights = squares - means**2, counts.reshape(weights.shape)
        weights = weights / weights.sum(axis=1, keepdims=True)
    return means
