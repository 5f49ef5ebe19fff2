"""Seeded synthetic classes, as in the events report: left-right models of differing structure."""

import numpy as np

from earmark import Hmm, Mixtures, Sequences
from earmark.models import Topology, topology

N_FEATURES = 4
STAY = 0.8


def generator(
    rng: np.random.Generator,
    n_states: int,
    n_components: int,
    separation: float,
    shape: Topology = "left-right",
) -> Hmm:
    """Each Gaussian has unit variance, and a mean drawn with a deviation of `separation`."""
    means = separation * rng.normal(size=(n_states, n_components, N_FEATURES))
    weights = np.full(means.shape[:2], 1 / n_components)
    return Hmm.on(
        topology(shape, n_states, stay=STAY), Mixtures(weights, means, np.ones_like(means))
    )


def three_classes(rng: np.random.Generator, separation: float) -> dict[str, Hmm]:
    structures = {"a": (5, 1), "b": (3, 2), "c": (4, 1)}
    return {label: generator(rng, *sizes, separation) for label, sizes in structures.items()}


def draw(rng: np.random.Generator, model: Hmm, n: int) -> Sequences:
    walks = [model.walk(rng=rng) for _ in range(n)]
    return Sequences(model.emissions.sample(np.concatenate(walks), rng=rng), list(map(len, walks)))


def examples(rng: np.random.Generator, models: dict[str, Hmm], n: int) -> dict[str, Sequences]:
    return {label: draw(rng, model, n) for label, model in models.items()}
