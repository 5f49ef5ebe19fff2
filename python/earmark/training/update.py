"""The second half of a Baum-Welch step: the most probable parameters, given statistics."""

from collections.abc import Set
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar, get_args

import numpy as np

from earmark.errors import InputError
from earmark.models import Chain, Hmm, Mixtures, Statistics
from earmark.models.arrays import Doubles
from earmark.training.prior import Prior

Model = TypeVar("Model", Hmm, Mixtures)
Parameter = Literal["start", "arcs", "weights", "means", "variances"]
Sharing = Literal["state", "all"] | None
PARAMETERS: frozenset[Parameter] = frozenset(get_args(Parameter))

# No probability falls below this, so that training never changes which arcs and components exist.
LEAST = 1e-300
# A Gaussian with fewer frames than this stays as it is.
STARVED = 1e-10
# No covariance gets narrower than this in any direction, relative to its own diagonal.
THINNEST = 1e-12


@dataclass(frozen=True, eq=False)
class Update:
    """Call it with a model and its statistics for the next model.

    It never lowers the *objective*, which is the log-likelihood plus `log_prior`.

    Attributes
    ----------
    learn
        The parameters that change. "arcs" includes the exit.
    share
        Gives one variance to the components of each "state", or to "all".
    spherical
        Gives one variance to all the features.
    """

    prior: Prior = field(default_factory=Prior)
    learn: Set[Parameter] = PARAMETERS
    share: Sharing = None
    spherical: bool = False

    def __post_init__(self) -> None:
        if unknown := set(self.learn) - PARAMETERS:
            raise InputError(f"cannot learn {sorted(unknown)}; choose from {sorted(PARAMETERS)}")
        if self.share not in (None, "state", "all"):
            raise InputError(f"share must be 'state', 'all' or None, not {self.share!r}")

    def __call__(self, model: Model, statistics: Statistics) -> Model:
        if isinstance(model, Mixtures):
            return self._mixtures(model, statistics)
        start, arcs, exit, prior = model.start, model.arcs, model.exit, self.prior
        if "start" in self.learn:
            counts = _counts(start, statistics.starts + prior.start_count)
            start = _shares(start, counts, counts.sum())
        if "arcs" in self.learn:
            counts = _counts(arcs.probabilities, statistics.arcs + prior.arc_count)
            totals = arcs.totals(counts)
            if exit is not None:
                ends = _counts(exit, statistics.ends + prior.exit_count)
                totals += ends
                exit = _shares(exit, ends, totals)
            arcs = replace(
                arcs, probabilities=_shares(arcs.probabilities, counts, totals[arcs.sources])
            )
        emissions = self._mixtures(model.emissions, statistics)
        return Hmm.trusted(start=start, arcs=arcs, exit=exit, emissions=emissions, ties=model.ties)

    def _mixtures(self, old: Mixtures, statistics: Statistics) -> Mixtures:
        weights, means, variances, prior = old.weights, old.means, old.variances, self.prior
        if statistics.second.shape != variances.shape:
            raise InputError("these statistics are of a model with another structure")
        if np.shape(prior.floor) not in ((), (1,), (old.n_features,)):
            raise InputError(
                f"the prior has {np.size(prior.floor)} features, but the model has {old.n_features}"
            )
        if "weights" in self.learn:
            counts = _counts(weights, statistics.counts + prior.component_count)
            weights = _shares(weights, counts, counts.sum(axis=1, keepdims=True))
        pull = _by_feature(prior.mean_count)
        if "means" in self.learn:
            total = statistics.counts[..., None] + pull
            shift = (statistics.first + pull * (prior.means - statistics.origins)) / np.maximum(
                total, STARVED
            )
            means = np.where(total > STARVED, statistics.origins + shift, means)
        if "variances" in self.learn:
            if not np.isfinite(statistics.second).all():
                raise InputError("a frame is too far from the rest to square; remove it")
            scatter = statistics.about(means).second + self._scatter(old)
            if pull.any():
                scatter += statistics.product(pull * (means - prior.means), means - prior.means)
            counts = statistics.counts[..., None] + _by_feature(prior.variance_count)
            variances = self._variances(old, scatter, counts)
        if not np.isfinite(weights.sum() + means.sum() + variances.sum()):
            return Mixtures(weights, means, variances)  # Names what overflowed.
        return Mixtures.trusted(weights=weights, means=means, variances=variances)

    def _scatter(self, mixtures: Mixtures) -> Doubles:
        scatter = np.asarray(self.prior.scatter)
        return (
            scatter * np.eye(mixtures.n_features) if mixtures.full and scatter.ndim < 2 else scatter
        )

    def _variances(self, old: Mixtures, scatter: Doubles, counts: Doubles) -> Doubles:
        present = (old.weights > 0).reshape(old.weights.shape + (1,) * (scatter.ndim - 2))
        counts = counts[..., None] if old.full else counts
        if self.share:
            axes = (1,) if self.share == "state" else (0, 1)
            scatter, counts = (
                np.sum(sums * present, axes, keepdims=True) for sums in (scatter, counts)
            )
        variances, floor = scatter / np.maximum(counts, STARVED), self.prior.floor
        if self.spherical:
            level = (
                np.trace(variances, axis1=2, axis2=3) if old.full else variances.sum(axis=2)
            ) / old.n_features
            variances = np.multiply.outer(
                level, np.eye(old.n_features) if old.full else np.ones(old.n_features)
            )
            floor = float(np.mean(floor))
        # Even without a floor, a variance is at least what rounding leaves of the old one.
        floor = np.maximum(floor, 1e-30 * old.diagonals.max(axis=(0, 1)) + LEAST)
        variances = _floored(variances, floor) if old.full else np.maximum(variances, floor)
        return np.where(present & (counts > STARVED), variances, old.variances)

    def log_prior(self, model: Hmm | Mixtures) -> float:
        """The log density of the prior at `model`, up to a constant."""
        mixtures, prior = model if isinstance(model, Mixtures) else model.emissions, self.prior
        total = _log_dirichlet(mixtures.weights, prior.component_count)
        if isinstance(model, Chain):
            total += _log_dirichlet(model.start, prior.start_count)
            total += _log_dirichlet(model.arcs.probabilities, prior.arc_count)
            total += 0 if model.exit is None else _log_dirichlet(model.exit, prior.exit_count)
        if not any(
            np.any(term) for term in (prior.scatter, prior.variance_count, prior.mean_count)
        ):
            return total
        present = mixtures.weights > 0
        variances = mixtures.variances[present]
        scatter = np.broadcast_to(self._scatter(mixtures), mixtures.variances.shape)[present]
        offsets = (_by_feature(prior.mean_count) ** 0.5 * (mixtures.means - prior.means))[present]
        if mixtures.full:
            scatter = scatter + offsets[:, :, None] * offsets[:, None]
            scales = np.sqrt(mixtures.diagonals[present])
            scales = scales[:, :, None] * scales[:, None]
            misfit = (np.linalg.inv(variances / scales) * (scatter / scales)).sum()
            log_sizes = np.linalg.slogdet(variances).logabsdet[:, None]
        else:
            misfit, log_sizes = (
                ((scatter + offsets**2) / variances).sum(),
                np.log(variances),
            )
        counts = (_by_feature(prior.variance_count) * np.ones((*present.shape, 1)))[present]
        return total - 0.5 * float(misfit + (counts * log_sizes).sum())


def _by_feature(counts: Doubles | float) -> Doubles:
    """Counts with an axis for the features, if they have none."""
    counts = np.asarray(counts)
    return counts if counts.ndim == 3 else counts[..., None]


def _counts(old: Doubles, counts: Doubles) -> Doubles:
    return np.maximum(counts, 0) * (old > 0)


def _shares(old: Doubles, counts: Doubles, totals: Doubles | float) -> Doubles:
    """Counts over their totals. Zeros stay zero, and what has no counts at all stays as it is."""
    shares = np.maximum(counts / np.maximum(totals, LEAST), LEAST)
    return np.where((old > 0) & (totals > LEAST), shares, old)


def _log_dirichlet(probabilities: Doubles, counts: Doubles | float) -> float:
    return float((counts * np.log(np.where(probabilities > 0, probabilities, 1))).sum())


def _floored(covariances: Doubles, floor: Doubles) -> Doubles:
    """The likeliest covariances that are at least `floor` in every direction."""
    covariances = (covariances + covariances.swapaxes(2, 3)) / 2
    scales = np.sqrt(np.maximum(floor, THINNEST * covariances.diagonal(axis1=2, axis2=3)))
    scales = scales[..., None] * scales[..., None, :]
    try:
        np.linalg.cholesky(covariances / scales - np.eye(len(floor)))
    except np.linalg.LinAlgError:
        sizes, axes = np.linalg.eigh(covariances / scales)
        return np.asarray(
            covariances
            + (axes * np.maximum(1 - sizes, 0)[..., None, :]) @ axes.swapaxes(2, 3) * scales
        )
    return covariances
