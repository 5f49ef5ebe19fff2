"""The shapes that a chain can take."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from earmark.errors import InputError
from earmark.models.arcs import Arcs
from earmark.models.arrays import as_count, as_whole_numbers
from earmark.models.chain import Chain
from earmark.models.hmm import Hmm

Topology = Literal["left-right", "skips", "cyclic", "connected"]
TOPOLOGIES: tuple[Topology, ...] = get_args(Topology)


def topology(shape: Topology, n_states: int, *, stay: float = 0.5, exits: bool = True) -> Chain:
    """An untrained chain, in which each state follows itself with probability `stay`.

    - "left-right": through every state in order.
    - "skips": the same, but any one state at a time may be passed over, the last included.
    - "cyclic": round a ring, starting and ending anywhere, as a trill does.
    - "connected": from any state to any other, starting and ending anywhere.

    Without `exits`, a path may stop anywhere, and never leaves the last state of a line.

    Examples
    --------
    >>> topology("left-right", 2).transitions
    array([[0.5, 0.5],
           [0. , 0.5]])
    """
    if shape not in TOPOLOGIES:
        raise InputError(f"the topology must be one of {', '.join(TOPOLOGIES)}, not {shape!r}")
    n = as_count("n_states", n_states, lowest=1)
    moves = np.eye(n, n + 1, 1)  # The last column is the exit.
    start = np.eye(1, n)[0]
    if shape == "skips":
        moves += np.eye(n, n + 1, 2)
    elif shape != "left-right":
        start = np.full(n, 1 / n)
        moves[:, :n] = np.roll(np.eye(n), 1, axis=1) if shape == "cyclic" else 1 - np.eye(n)
        moves[:, n] = 1 / n
    moves[:, n] *= exits
    totals = moves.sum(axis=1, keepdims=True)
    moves *= (1 - stay) / np.where(totals, totals, 1)
    transitions = moves[:, :n] + np.diag(np.where(totals[:, 0], stay, 1))
    return Chain(start, transitions, exit=moves[:, n] if exits else None)


def with_min_durations(model: Hmm, durations: int | ArrayLike) -> Hmm:
    """A model in which each visit to a state lasts at least so many frames.

    Each state becomes a line of states that share its mixture, of which only the last may repeat,
    so `ties[path]` turns a path into the mixtures that it visits. Without an exit, the last visit
    may be cut short.
    """
    each = np.full(model.n_states, durations) if np.ndim(durations) == 0 else durations
    lengths = as_whole_numbers("durations", each, lowest=1, below=10**6, size=model.n_states)
    lasts = np.cumsum(lengths) - 1
    firsts, n_states = lasts + 1 - lengths, int(lasts[-1]) + 1
    inner = np.setdiff1d(np.arange(n_states), lasts)
    sources, destinations = model.arcs.sources, model.arcs.destinations
    arcs = Arcs.between(
        n_states,
        np.r_[inner, lasts[sources]],
        np.r_[inner + 1, np.where(sources == destinations, lasts[sources], firsts[destinations])],
        np.r_[np.ones(len(inner)), model.arcs.probabilities],
    )
    start = np.bincount(firsts, model.start, n_states)
    exit = None if model.exit is None else np.bincount(lasts, model.exit, n_states)
    return Hmm(start, arcs, model.emissions, exit=exit, ties=np.repeat(model.ties, lengths))
