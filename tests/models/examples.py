"""Random models and data, from a seed that Hypothesis draws."""

import numpy as np
from hypothesis import strategies as st

from earmark import Chain, Hmm, Mixtures

rngs = st.integers(0, 2**32).map(np.random.default_rng)
dtypes = st.sampled_from([np.float32, np.float64])
# On both sides of every vector width.
state_counts = st.sampled_from([1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 33])
shapes = st.sampled_from(["dense", "line", "ring", "scattered", "hubs"])
TOLERANCE = {np.float32: 2e-4, np.float64: 1e-10}


def shares(rng, mask):
    weights = (rng.random(mask.shape) + 0.05) * mask
    return weights / weights.sum(axis=-1, keepdims=True)


def random_chain(rng, n_states, shape="dense", *, exits=False):
    loops = np.eye(n_states, dtype=bool)
    line = loops | np.eye(n_states, k=1, dtype=bool)
    mask = {
        "dense": np.ones_like(loops),
        "line": line | np.eye(n_states, k=2, dtype=bool),
        "ring": loops | np.roll(loops, 1, axis=1),
        "scattered": rng.permutation(loops) | (rng.random(loops.shape) < 0.15),
        "hubs": line | np.outer(np.arange(n_states) % 3 == 2, np.arange(n_states) % 3 == 0),
    }[shape]
    start = shares(rng, (np.arange(n_states) == 0) | (shape != "line"))
    if not exits:
        return Chain(start, shares(rng, mask))
    rows = shares(rng, np.c_[mask, (rng.random(n_states) < 0.5) | (np.arange(n_states) == 0)])
    return Chain(start, rows[:, :-1], exit=rows[:, -1])


def random_mixtures(rng, n_states, n_components, n_features, *, full=False, separation=1.0):
    shape = (n_states, n_components, n_features)
    present = (rng.random(shape[:2]) < 0.8) | (np.arange(n_components) == n_components - 1)
    variances = rng.uniform(0.5, 2, shape)
    if full:
        factors = rng.normal(size=(*shape, 2))
        variances = variances[..., None] * np.eye(n_features) + factors @ factors.swapaxes(2, 3)
    return Mixtures(shares(rng, present), separation * rng.normal(size=shape), variances)


def random_hmm(
    rng, n_states=3, n_components=2, n_features=2, shape="dense", *, exits=False, **options
):
    chain = random_chain(rng, n_states, shape, exits=exits)
    return Hmm.on(chain, random_mixtures(rng, n_states, n_components, n_features, **options))


def chain_lists(chain):
    exit = np.ones(chain.n_states) if chain.exit is None else chain.exit
    return chain.start.tolist(), chain.transitions.tolist(), exit.tolist()


def cut(rng, frames):
    """The frames in random pieces, some of them empty."""
    return np.split(frames, np.sort(rng.integers(0, len(frames) + 1, rng.integers(0, 12))))
