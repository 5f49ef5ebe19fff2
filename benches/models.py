"""The model behind the workloads: K states, J Gaussians a state and D features."""

import numpy as np

from earmark import Hmm, Mixtures


def random_hmm(K: int, J: int, D: int, *, full: bool = False) -> Hmm:
    rng = np.random.default_rng(0)
    variances = rng.uniform(0.5, 2, (K, J, D))
    if full:
        factors = rng.normal(size=(K, J, D, 3)) / 2
        variances = variances[..., None] * np.eye(D) + factors @ factors.swapaxes(2, 3)
    means = rng.normal(size=(K, J, D)) * min(1, 4 / D**0.5)
    transitions = 0.5 * np.eye(K) + 0.5 * rng.dirichlet(np.full(K, 2), K)
    return Hmm(
        np.full(K, 1 / K), transitions, Mixtures(rng.dirichlet(np.full(J, 9), K), means, variances)
    )
