"""Starting values for the parameters of a hidden Markov model that the user has not set."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

import numpy as np

from earmark.estimators.layout import Layout
from earmark.estimators.scale import Scale
from earmark.models import Hmm, Mixtures, Sequences
from earmark.models.arrays import Doubles, Floats, Integers
from earmark.training import Update, cluster, gaussians
from earmark.training.clusters import draw_rows, nearest
from earmark.training.guesses import (
    WINDOW,
    by_labels,
    by_windows,
    count_moves,
    even_shares,
    in_line_order,
)

# Starts are made and compared on so many windows of consecutive frames.
N_WINDOWS = 250


@dataclass(frozen=True, eq=False)
class Starter:
    """Makes starts from `data`. `ridge` is added to each variance."""

    data: Sequences
    layout: Layout
    scale: Scale
    ridge: Doubles
    rng: np.random.Generator

    def overall_variances(self) -> Doubles:
        """The covariance of all the frames for every Gaussian, as hmmlearn starts."""
        frames, layout = self.data.frames, self.layout
        centred = frames - frames[0].astype(float)
        centred -= centred.mean(axis=0)
        if layout.kind == "diag":
            shared = np.square(centred).sum(axis=0) / max(len(frames) - 1, 1) + self.ridge
        else:
            shared = centred.T @ centred / max(len(frames) - 1, 1) + np.diag(self.ridge)
        shared = shared.mean() if layout.spherical else shared
        n_features = frames.shape[1]
        return layout.expand(np.broadcast_to(shared, layout.shape(n_features)), n_features)

    def transitions(self, emissions: Mixtures) -> Doubles:
        """From how the likeliest states of consecutive frames follow one another."""
        return self._moves(nearest(emissions, self._excerpts()))

    def model(self, transitions: Doubles | None) -> Hmm:
        """The likeliest of a few starts, for a chain whose `transitions` may be known."""
        n_states = self.layout.bank[0]
        if (known := self.data.known_states(n_states)).max() >= 0:
            guess = by_labels(self.data.frames, known, n_states, self.scale.pair, self.rng)
            return self._model(*guess, transitions)
        frames = self._excerpts()
        in_line = transitions is not None and not np.tril(transitions, -1).any()
        guesses = self._in_line() if in_line else self._guesses(frames)
        models = [self._model(*guess, transitions) for guess in guesses]
        if len(models) == 1:
            return models[0]
        data = self.data if in_line else Sequences(frames)
        scores = np.array([model.score(data.frames, data.lengths) for model in models])
        return models[np.argmax(scores >= scores.max() - 1e-4 * len(data.frames))]

    def _excerpts(self) -> Floats:
        frames = self.data.frames
        n_windows = max(N_WINDOWS + 10 * prod(self.layout.bank), len(frames) // (16 * WINDOW))
        if 2 * n_windows * WINDOW >= len(frames):
            return frames
        rows = draw_rows(frames, n_windows, self.scale.spreads, self.rng)
        firsts = np.minimum(np.unique(rows // WINDOW) * WINDOW, len(frames) - WINDOW)
        return np.asarray(frames[(firsts[:, None] + np.arange(WINDOW)).ravel()])

    def _guesses(self, frames: Floats) -> Iterator[tuple[Floats, Integers]]:
        """States as clusters of frames and, for those that overlap but last, of whole windows."""
        n_states = self.layout.bank[0]
        yield frames, self.scale.cluster(frames, n_states, self.rng)
        if guess := by_windows(frames, n_states, self.scale.pair, self.rng):
            yield guess

    def _in_line(self) -> Iterator[tuple[Floats, Integers]]:
        """States as even shares of each sequence, and as clusters in their order in time."""
        data, n_states = self.data, self.layout.bank[0]
        yield data.frames, even_shares(data, n_states)
        clusters = self.scale.cluster(data.frames, n_states, self.rng)
        yield data.frames, in_line_order(data, clusters, n_states)

    def _model(self, frames: Floats, states: Integers, transitions: Doubles | None) -> Hmm:
        layout, scale = self.layout, self.scale
        n_states, n_mix = layout.bank
        owners, within = states * n_mix, (scale.scatter, scale.units)
        for state in np.unique(states) if n_mix > 1 else ():
            own = states == state
            owners[own] += cluster(frames[own], n_mix, n_steps=4, scales=within, rng=self.rng)
        apart = gaussians(
            frames,
            owners,
            n_states * n_mix,
            Update(scale.starting_prior()),
            full=layout.full,
            spreads=scale.spreads,
        )
        ridge = np.diag(self.ridge) if layout.full else self.ridge
        apart = Mixtures(apart.weights, apart.means, apart.variances + ridge)
        emissions = layout.constrained(np.bincount(owners, minlength=n_states * n_mix) + 1.0, apart)
        moves = self._moves(states) if transitions is None else transitions
        return Hmm(np.full(n_states, 1 / n_states), moves, emissions)

    def _moves(self, states: Integers) -> Doubles:
        n_states = self.layout.bank[0]
        counts = count_moves(states, n_states) + 1 / n_states
        return np.asarray(0.95 * counts / counts.sum(axis=1, keepdims=True) + 0.05 / n_states)
