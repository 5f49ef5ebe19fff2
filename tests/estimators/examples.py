"""Data, and parameters to set by hand, for each estimator and covariance type."""

import numpy as np

from earmark.estimators import GMMHMM, GaussianHMM, GaussianMixture

KINDS = ["diag", "full", "tied", "spherical"]
LENGTHS = [1, 7, 92, 300]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def regimes(n_frames=400, separation=3.0, seed=0):
    """Frames of two features from three states that last, and those states."""
    rng = np.random.default_rng(seed)
    states = rng.permuted(np.resize([0, 1, 2], n_frames // 20)).repeat(20)
    means = separation * np.array([[0, 0], [1, 0.2], [0.3, 1]])
    return means[states] + rng.normal(size=(n_frames, 2)), states


def covariances(kind, axes, rng):
    axes = axes[:-1] if kind == "tied" else axes
    if kind in ("diag", "spherical"):
        return rng.uniform(1, 2, axes + (2,) * (kind == "diag"))
    factors = rng.normal(size=(*axes, 2, 2))
    return 0.3 * factors @ factors.mT + np.eye(2)


def by_hand(make, kind="diag", **options):
    """A model of three states, with two Gaussians in each if `make` is a GMMHMM."""
    rng, mixed = np.random.default_rng(1), make.__name__ == "GMMHMM"
    axes = (3, 2) if mixed else (3,)
    options = {"init_params": ""} | ({"n_mix": 2} if mixed else {}) | options
    model = make(3, covariance_type=kind, **options)
    model.startprob_ = np.array([0.5, 0.3, 0.2])
    model.transmat_ = 0.7 * np.eye(3) + 0.3 * rng.dirichlet(np.ones(3), 3)
    centres = np.array([[0, 0], [3, 0.6], [1, 3]])
    model.means_ = (centres[:, None] if mixed else centres) + 0.5 * rng.normal(size=(*axes, 2))
    model.covars_ = covariances(kind, axes, rng)
    if mixed:
        model.weights_ = rng.dirichlet([5, 5], 3)
    return model


def each_estimator(n_components, **options):
    options = {"random_state": 0} | options
    return [
        GaussianHMM(n_components, **options),
        GMMHMM(n_components, 2, **options),
        GaussianMixture(n_components, **options),
    ]


def agreement(found, truth):
    """The share of frames on which two labellings agree, once each state takes its best name."""
    return sum(np.bincount(found[truth == state]).max() for state in set(truth)) / len(truth)
