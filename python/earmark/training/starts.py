"""Sound starting points for training, which the units of a feature do not change."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from earmark.errors import InputError
from earmark.models import Hmm, Mixtures, Sequences, Topology, topology
from earmark.models.arrays import (
    Doubles,
    Floats,
    Integers,
    Seed,
    as_count,
    as_frames,
    as_whole_numbers,
)
from earmark.training import guesses
from earmark.training.clusters import balls, cluster
from earmark.training.prior import grain, spread
from earmark.training.update import Update

# How far the halves of a split Gaussian move apart, in standard deviations along its widest axis.
SPLIT_OFFSET = 0.6


def gaussians(
    frames: ArrayLike,
    states: ArrayLike,
    n_states: int,
    update: Update,
    *,
    full: bool = False,
    spreads: Doubles | None = None,
) -> Mixtures:
    """One Gaussian for the frames of each state. A state without any gets that of all.

    `spreads` is the `spread` of the frames, if it is known.
    """
    frames = as_frames(frames)
    variances = spread(frames) if spreads is None else spreads
    variances = np.where(variances > 0, variances, 1 + np.square(frames[0], dtype=float))
    origins = np.tile(frames.mean(axis=0, dtype=float), (n_states, 1))
    if np.ndim(states) == 1:  # A far outlier takes the mean of all out of every state's reach.
        states = as_whole_numbers("states", states, below=n_states, size=len(frames))
        rows = np.full(n_states, -1)
        rows[states] = np.arange(len(frames))
        origins[rows >= 0] = frames[rows[rows >= 0]]
    bank = balls(origins, variances)
    # Means come first, so that variances are summed about them and do not cancel.
    bank = Update(learn={"means"})(bank, bank.accumulate(frames, states))
    bank = bank.with_full_covariances() if full else bank
    return Update(update.prior, share=update.share, spherical=update.spherical)(
        bank, bank.accumulate(frames, states)
    )


def start_hmms(
    data: Sequences,
    n_states: int,
    shape: Topology,
    update: Update,
    *,
    n_components: int = 1,
    full: bool = False,
    exits: bool = True,
    rng: Seed = 0,
) -> Iterator[Hmm]:
    """Models with one Gaussian a state, the most promising first.

    Labels, if there are any, give the only one. `n_components` is how many Gaussians each state
    will come to have.
    """
    n_states = as_count("n_states", n_states, lowest=1)
    fewest = {"left-right": n_states, "skips": (n_states + 1) // 2}.get(shape, 0)
    if exits and len(data) and data.lengths.min() < fewest:
        raise InputError(
            f"sequence {data.lengths.argmin()} has {data.lengths.min()} frames, too few to "
            f"pass through {n_states} states; use fewer states, or exits=False"
        )
    spreads, rng = spread(data.frames), np.random.default_rng(rng)
    for frames, states in _guesses(data, n_states, n_components, shape, spreads, rng):
        states = (
            guesses.in_ring_order(states, n_states)
            if shape == "cyclic" and data.states is None
            else states
        )
        emissions = gaussians(frames, states, n_states, update, full=full, spreads=spreads)
        stay = float(np.clip(1 - (np.count_nonzero(np.diff(states)) + 1) / len(states), 0.3, 0.99))
        yield Hmm.on(topology(shape, n_states, stay=stay, exits=exits), emissions)


def _guesses(
    data: Sequences,
    n_states: int,
    n_components: int,
    shape: Topology,
    spreads: Doubles,
    rng: np.random.Generator,
) -> Iterator[tuple[Floats, Integers]]:
    frames, scales = data.frames, (spreads, grain(data.frames, spreads))
    if (known := data.known_states(n_states)).max() >= 0:
        yield guesses.by_labels(frames, known, n_states, scales, rng)
    elif n_states == 1:
        yield frames, np.zeros(len(frames), np.intp)
    elif shape in ("left-right", "skips"):
        yield frames, guesses.even_shares(data, n_states)
        clusters = cluster(frames, n_states, scales=scales, rng=rng)
        yield frames, guesses.in_line_order(data, clusters, n_states)
        yield frames, guesses.by_changes(data, n_states, scales)
    else:
        yield frames, cluster(frames, n_states, scales=scales, rng=rng)
        if windows := guesses.by_windows(frames, n_states, scales, rng):
            yield windows
        if n_states <= guesses.MOST_HALVED:
            yield frames, guesses.by_halving(frames, n_states, scales, rng)
        if n_states < (n_pieces := min(n_states * n_components, guesses.MOST_PIECES)):
            yield frames, guesses.by_company(frames, n_states, n_pieces, scales, rng)


def split(
    mixtures: Mixtures,
    sizes: int | ArrayLike,
    frames: ArrayLike | None = None,
    states: ArrayLike | None = None,
) -> Mixtures:
    """Split each state's heaviest Gaussians in two until it has `sizes` of them.

    Given frames and their states, as `Mixtures.accumulate` takes them, the halves of a diagonal
    Gaussian part along the direction in which its frames are most correlated. That finds clusters
    which no single feature shows.
    """
    each = np.full(mixtures.n_states, sizes) if np.ndim(sizes) == 0 else sizes
    wanted = as_whole_numbers("sizes", each, lowest=1, size=mixtures.n_states)
    while (missing := np.minimum(wanted - mixtures.sizes, mixtures.sizes)).max() > 0:
        offsets = _widest_axes(mixtures, frames, states) * SPLIT_OFFSET
        weights, means, variances = mixtures.padded(
            max(mixtures.n_components, (mixtures.sizes + missing).max())
        )
        for state in np.flatnonzero(missing > 0):
            heavy = np.argsort(-weights[state], kind="stable")[: missing[state]]
            free = np.flatnonzero(weights[state] == 0)[: missing[state]]
            offset = offsets[state, heavy]
            weights[state, free] = weights[state, heavy] = weights[state, heavy] / 2
            means[state, free] = means[state, heavy] + offset
            means[state, heavy] -= offset
            variances[state, heavy] -= (
                offset[:, :, None] * offset[:, None] if mixtures.full else offset**2
            )
            variances[state, free] = variances[state, heavy]
        mixtures = Mixtures(weights, means, variances)
    return mixtures


def _widest_axes(mixtures: Mixtures, frames: ArrayLike | None, states: ArrayLike | None) -> Doubles:
    """One standard deviation along each Gaussian's main axis, in units of its own deviations."""
    deviations = np.sqrt(np.where(mixtures.weights[..., None] > 0, mixtures.diagonals, 1))
    if frames is None and mixtures.full:
        covariances = mixtures.variances
    elif frames is None:
        return np.asarray(
            deviations * np.resize([1, -1], mixtures.n_features) / np.sqrt(mixtures.n_features)
        )
    else:
        seen = mixtures.with_full_covariances().accumulate(frames, states)
        covariances = seen.about(seen.means).second / np.maximum(seen.counts, 1)[..., None, None]
    correlations = covariances / deviations[..., None] / deviations[..., None, :]
    axes = np.broadcast_to(np.cos(np.arange(mixtures.n_features)), deviations.shape)[..., None]
    for _ in range(12):  # Power iteration: any direction near the main axis will do.
        axes = correlations @ axes
        lengths = np.linalg.norm(axes, axis=2, keepdims=True)
        axes = axes / np.maximum(lengths, 1e-300)
    steps = correlations @ axes / np.sqrt(np.maximum(lengths, 1e-300))
    return np.asarray(steps[..., 0].clip(-1, 1) * deviations)
