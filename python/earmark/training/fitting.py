"""Whole training schedules: from frames to a model, and from a model to an adapted one."""

from collections.abc import Set

import numpy as np
from numpy.typing import ArrayLike

from earmark.errors import InputError
from earmark.models import Hmm, Mixtures, Sequences, Topology
from earmark.models.arrays import Doubles, Seed, as_count, as_frames
from earmark.training.baum_welch import Training, baum_welch
from earmark.training.clusters import cluster
from earmark.training.gathering import Data, InMemory, gather, in_parts
from earmark.training.prior import Prior
from earmark.training.starts import gaussians, split, start_hmm
from earmark.training.update import Model, Parameter, Sharing, Update

STEPS_BETWEEN_SPLITS = 6


def fit_mixtures(
    frames: ArrayLike,
    n_components: int,
    *,
    full: bool = False,
    prior: Prior | None = None,
    n_steps: int = 50,
    tolerance: float = 1e-3,
    threads: int = 1,
    rng: Seed = 0,
) -> Training[Mixtures]:
    """Train one mixture, as a bank of one, from clusters of the frames."""
    frames = as_frames(frames)
    update, clusters = Update(prior or Prior.of(frames)), cluster(frames, n_components, rng=rng)
    apart, counts = (
        gaussians(frames, clusters, n_components, update, full=full),
        np.bincount(clusters, minlength=n_components) + 1,
    )
    start = Mixtures(
        [counts / counts.sum()], apart.means.swapaxes(0, 1), apart.variances.swapaxes(0, 1)
    )
    return baum_welch(start, frames, update, n_steps=n_steps, tolerance=tolerance, threads=threads)


def fit_hmm(
    data: InMemory,
    n_states: int,
    n_components: int = 1,
    *,
    topology: Topology = "connected",
    exits: bool = False,
    full: bool = False,
    prior: Prior | None = None,
    n_steps: int = 50,
    tolerance: float = 1e-4,
    threads: int = 1,
    rng: Seed = 0,
) -> Training[Hmm]:
    """Train a model from nothing: one Gaussian a state, then doubled until there are enough.

    With `exits`, the model also learns where sequences end, as a member of a `Loop` must.

    Examples
    --------
    >>> frames = np.r_[np.zeros(50), np.full(50, 9.0)] + np.random.default_rng(0).normal(size=100)
    >>> model = fit_hmm(frames, 2, topology="left-right").model
    >>> np.bincount(model.decode(frames).states)
    array([50, 50])
    """
    data, n_components = Sequences.of(data), as_count("n_components", n_components, lowest=1)
    update = Update(prior or Prior.of(data.frames))
    model = start_hmm(data, n_states, topology, update, full=full, exits=exits, rng=rng)
    while (size := model.emissions.n_components) < n_components:
        model = baum_welch(
            model, data, update, n_steps=STEPS_BETWEEN_SPLITS, threads=threads, warn=False
        ).model
        states = model.decode(data.frames, data.lengths, threads=threads).states
        model = model.with_emissions(
            split(model.emissions, min(2 * size, n_components), data.frames, states)
        )
    return baum_welch(model, data, update, n_steps=n_steps, tolerance=tolerance, threads=threads)


def adapt(
    model: Model,
    data: Data,
    *,
    relevance: float = 16.0,
    learn: Set[Parameter] = frozenset({"means"}),
    share: Sharing = None,
    spherical: bool = False,
    n_steps: int = 1,
) -> Model:
    """Move `model` towards new examples, by maximum a posteriori (Gauvain and Lee, 1994).

    `relevance` is how many frames the old parameters of each Gaussian, mixture and state are worth.
    `learn`, `share` and `spherical` are as for `Update`.
    """
    if not 0 < relevance < np.inf:
        raise InputError(f"relevance must be positive, not {relevance}")
    mixtures = model if isinstance(model, Mixtures) else model.emissions
    chain: dict[str, Doubles] = (
        {}
        if isinstance(model, Mixtures)
        else {
            "start_count": relevance * model.start,
            "arc_count": relevance * model.arcs.probabilities,
            "exit_count": relevance * (np.zeros(1) if model.exit is None else model.exit),
        }
    )
    prior = Prior(
        scatter=relevance * mixtures.variances,
        variance_count=relevance,
        means=mixtures.means,
        mean_count=relevance,
        component_count=relevance * mixtures.weights,
        **chain,
    )
    parts, update = in_parts(model, data), Update(prior, learn, share, spherical)
    for _ in range(as_count("n_steps", n_steps)):
        model = update(model, gather(model, parts))
    return model
