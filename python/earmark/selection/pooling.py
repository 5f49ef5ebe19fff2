"""Empirical Bayes: what the Gaussians of all the classes have in common becomes their prior."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from earmark.models import Hmm, Sequences
from earmark.models.arrays import Doubles
from earmark.training import Prior

# A Gaussian with fewer frames says nothing of its own variance.
FEWEST_FRAMES = 3


def pooled_prior(
    models: Mapping[str, Hmm], classes: Mapping[str, Sequences], prior: Prior
) -> Prior:
    """Pull means and variances together, as far as sampling noise explains their differences.

    Where the Gaussians really differ, the pull is a fraction of a frame. Full covariances, and
    fewer than three Gaussians, keep `prior`.
    """
    banks = [model.emissions for model in models.values()]
    if banks[0].full:
        return prior
    each = [
        model.accumulate(classes[label].frames, classes[label].lengths)
        for label, model in models.items()
    ]
    counts = np.concatenate([statistics.counts.ravel() for statistics in each])
    used = counts >= FEWEST_FRAMES
    means, variances = (
        np.concatenate([getattr(bank, name).reshape(-1, bank.n_features) for bank in banks])[used]
        for name in ("means", "variances")
    )
    varies = (variances > prior.floor).any(axis=0)
    if used.sum() < 3 or not varies.any():
        return prior
    counts = counts[used]
    centre, log_variance = (np.average(values, 0, counts) for values in (means, np.log(variances)))
    # The harmonic mean, as a wide centre would swamp the narrow Gaussians.
    variance = 1 / np.average(1 / variances, 0, counts)
    # From n frames, a standardised mean varies by 1 / n, and the log of a variance by 2 / n.
    mean_count = _worth(((means - centre) ** 2 / variances)[:, varies], counts, counts.mean())
    variance_count = _worth(
        ((np.log(variances) - log_variance) ** 2 / 2)[:, varies], counts, counts.sum()
    )
    return replace(
        prior,
        means=centre,
        mean_count=mean_count,
        scatter=variance_count * variance,
        variance_count=variance_count,
    )


def _worth(squares: Doubles, counts: Doubles, most: float) -> float:
    """The frames whose sampling noise equals the true spread, by the method of moments."""
    excess = counts @ squares.mean(axis=1) - (len(counts) - 1)
    return float(1 / max(excess / (counts.sum() - counts @ counts / counts.sum()), 1 / most))
