"""The method of Bloit (2007): each class alone, by Baum-Welch, with its size chosen by BIC."""

from collections.abc import Sequence

import numpy as np

from earmark.events.takes import CLOCK
from earmark.frontend.stages import Floats
from earmark.models import Hmm
from earmark.selection import Grid, best_by_bic, search
from earmark.timeline import Timeline
from earmark.training import Prior, fit_mixtures

_GRID = Grid(max_states=6, max_components=2, topologies=("left-right",), uneven=False)
_MOST_FRAMES = 2000  # of one class
_BACKGROUND_GAUSSIANS = 8
_ENTRY = 1e-30  # Scores over a hundred correlated descriptors are far too sure; this offsets it.


def train(
    labels: Sequence[str],
    frames: Sequence[Floats],
    timelines: Sequence[Timeline],
    rng: np.random.Generator,
) -> tuple[tuple[Floats, ...], tuple[Hmm, ...], tuple[Hmm, ...]]:
    """One layer that standardises the frames, then each class's model, and its rest."""
    everything = np.vstack(frames)
    centre, spread = everything.mean(axis=0), everything.std(axis=0) + 1e-3
    examples: dict[str, list[Floats]] = {label: [] for label in labels}
    between = []
    for part, timeline in zip(frames, timelines, strict=True):
        points, outside = (part - centre) / spread, np.ones(len(part), bool)
        for sound in timeline.only(*labels):
            span = slice(first := CLOCK.frame(sound.start), first + CLOCK.count(sound.duration))
            examples[sound.label].append(points[span])
            outside[span] = False
        between.append(points[outside])
    prior = Prior.of((everything - centre) / spread, variance=0.5, variance_count=20)

    def model(own: list[Floats]) -> Hmm:
        step = 1 + sum(map(len, own)) // _MOST_FRAMES
        return best_by_bic(search(own[::step], _GRID, prior, rng=rng)).model

    quiet = np.vstack(between)
    quiet = quiet[:: 1 + len(quiet) // (2 * _MOST_FRAMES)]
    background = fit_mixtures(quiet, _BACKGROUND_GAUSSIANS, prior=prior, rng=rng).model
    rest = Hmm([1.0], [[1 - _ENTRY]], background, exit=[_ENTRY])
    layer = np.vstack([np.diag(1 / spread), -centre / spread])
    return (layer,), tuple(map(model, examples.values())), (rest,) * len(labels)
