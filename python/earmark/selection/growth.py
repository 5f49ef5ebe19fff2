"""Further starts for the search, which mend the local optima of the usual one."""

import numpy as np
from numpy.typing import NDArray

from earmark.models import Hmm, Mixtures, Sequences, Topology, topology
from earmark.models.arrays import Doubles
from earmark.training import Update, gaussians, split


def with_another_state(model: Hmm, shape: Topology, data: Sequences, update: Update) -> list[Hmm]:
    """Divide the state that gains most by it: each visit in time, or else its frames by kind."""
    states = model.decode(data.frames, data.lengths).states
    begins = np.diff(states, prepend=-1) != 0
    begins[data.edges[:-1]] = True
    visits, firsts = np.cumsum(begins) - 1, np.flatnonzero(begins)
    progress = (np.arange(len(states)) - firsts[visits] + 0.5) / np.bincount(visits)[visits]
    chain = topology(
        shape, model.n_states + 1, stay=float(np.clip(1 - 1.2 * begins.mean(), 0.3, 0.99))
    )
    divisions = progress > 0.5, _by_kind(model, data, states, progress, update)
    return [
        Hmm.on(chain, _divided(model.emissions, data, states, later, update)) for later in divisions
    ]


def _by_kind(
    model: Hmm, data: Sequences, states: NDArray[np.int64], progress: Doubles, update: Update
) -> NDArray[np.bool]:
    """Sort each state's frames into two clusters, and mark the one that tends to come later."""
    frames, rows, n_states = data.frames, np.arange(len(states)), model.n_states
    pairs = split(gaussians(frames, states, n_states, update), 2, frames, states)
    for _ in range(3):
        pairs = update(pairs, pairs.accumulate(frames, states))
    scores = pairs.components().log_likelihood(frames)
    second = scores[rows, 2 * states + 1] > scores[rows, 2 * states]
    second_is_later = np.bincount(states, (progress - 0.5) * second, n_states) > 0
    return np.asarray(second == second_is_later[states])


def _divided(
    emissions: Mixtures,
    data: Sequences,
    states: NDArray[np.int64],
    later: NDArray[np.bool],
    update: Update,
) -> Mixtures:
    frames, rows, n_states = data.frames, np.arange(len(states)), emissions.n_states
    halves, doubled = 2 * states + later, emissions[np.repeat(np.arange(n_states), 2)]
    doubled = update(doubled, doubled.accumulate(frames, halves))
    gains = (
        doubled.log_likelihood(frames)[rows, halves]
        - emissions.log_likelihood(frames)[rows, states]
    )
    best = int(np.bincount(states, gains, n_states).argmax())
    order = np.r_[:best, n_states + 2 * best, n_states + 2 * best + 1, best + 1 : n_states]
    return Mixtures.concatenate([emissions, doubled])[order]
