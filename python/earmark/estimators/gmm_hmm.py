"""A hidden Markov model with a Gaussian mixture in each state."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from earmark.estimators.hmm import BaseHMM
from earmark.estimators.layout import Layout, broadcast
from earmark.estimators.monitor import ConvergenceMonitor
from earmark.estimators.scale import Scale
from earmark.models.arrays import Doubles, as_count
from earmark.training import Prior


class GMMHMM(BaseHMM):
    """A hidden Markov model with Gaussian mixture emissions, in place of `hmmlearn.hmm.GMMHMM`.

    The arguments that are not listed here are those of `GaussianHMM`.

    Parameters
    ----------
    n_mix
        The number of Gaussians in each state.
    covariance_type
        "diag", "full", "spherical", or "tied" for one full matrix in each state.
    weights_prior
        Dirichlet concentrations for `weights_`, whose letter in `params` is "w".
    covars_prior, covars_weight
        For matrices, the scale and the degrees of freedom of an inverse Wishart prior. Otherwise,
        the shape and the scale of an inverse gamma prior.
    """

    _letters = "stmcw"
    _watched = (
        *("n_components", "n_mix", "covariance_type", "implementation", "min_duration"),
        *("startprob_", "transmat_", "weights_", "means_", "covars_"),
    )
    n_mix: int
    weights_prior: ArrayLike
    covars_prior: ArrayLike | None
    covars_weight: ArrayLike | None

    def __init__(
        self,
        n_components: int = 1,
        n_mix: int = 1,
        min_covar: float | None = None,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        weights_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0.0,
        means_weight: ArrayLike = 0.0,
        covars_prior: ArrayLike | None = None,
        covars_weight: ArrayLike | None = None,
        algorithm: str = "viterbi",
        covariance_type: str = "diag",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "stmcw",
        init_params: str = "stmcw",
        implementation: str = "log",
        *,
        min_duration: int | ArrayLike = 1,
    ) -> None:
        self._keep(locals())
        self.monitor_ = ConvergenceMonitor(tol, n_iter, verbose)

    def _layout(self) -> Layout:
        n_states = as_count("n_components", self.n_components, lowest=1)
        sizes = n_states, as_count("n_mix", self.n_mix, lowest=1)
        return Layout(self.covariance_type, sizes, sizes)

    def _weights(self, layout: Layout) -> Doubles:
        return layout.weights("weights_", self.weights_)

    def _variances(self, layout: Layout, n_features: int) -> Doubles:
        return layout.variances("covars_", self.covars_, n_features)

    def _emission_prior(self, layout: Layout, scale: Scale) -> Prior:
        n_features = len(scale.units)
        scatter, count = self._variance_prior(layout, n_features)
        return Prior(
            floor=scale.floor * (not layout.diagonals(scatter).min() > 0),
            scatter=scatter,
            variance_count=count,
            means=broadcast("means_prior", self.means_prior, (*layout.axes, n_features)),
            mean_count=broadcast("means_weight", self.means_weight, layout.axes),
            component_count=broadcast("weights_prior", self.weights_prior, layout.axes) - 1,
        )

    def _variance_prior(self, layout: Layout, n_features: int) -> tuple[Doubles, Doubles]:
        """hmmlearn's priors, as the scatter and the imaginary frames of each Gaussian."""

        def given(name: str, default: float, shape: tuple[int, ...]) -> Doubles:
            value = getattr(self, name)
            return broadcast(name, default if value is None else value, shape)

        shape = layout.shape(n_features)
        if layout.full:
            offset = n_features + 1 + (self.n_mix if layout.share else 1)
            scatter = given("covars_prior", 0, shape)
            count = given("covars_weight", -offset, shape[:-2]) + offset
            if not layout.share:
                return scatter, count
            n_sharing = np.count_nonzero(self._weights(layout), axis=1)[:, None]
            return scatter[:, None] / n_sharing[..., None, None], count[:, None] / n_sharing
        scatter = 2 * given("covars_weight", 0, shape)
        if not layout.spherical:
            return scatter, 2 * given("covars_prior", -1.5, shape) + 3
        count = 2 * given("covars_prior", -self.n_mix / 2 - 1, shape) + 2
        return scatter[..., None] / n_features, 1 + count / n_features
