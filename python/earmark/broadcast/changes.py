"""Speaker changes by the Bayesian information criterion (section 4.1 of the broadcast paper).

Cutting n frames into n1 and n2, each under one full-covariance Gaussian in d dimensions, gains

    (n log|S| - n1 log|S1| - n2 log|S2|) / 2 - penalty * (d + d (d + 1) / 2) / 2 * log(n)

and a positive gain is a change. A coarse pass proposes, a fine pass places, and a third validates.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from earmark.frontend import Frames
from earmark.timeline import Segment, Timeline

PENALTY = 0.85
# Windows and steps, in ticks of a tenth of a second.
_TICK_S = 0.1
_COARSE_WINDOW, _COARSE_STEP, _FINE_WINDOW = 30, 6, 40
_LONGEST_WINDOW = 150
_SHORTEST_SIDE = 10
_RIDGE = 1e-4


def split_at_changes(frames: Frames, speech: Timeline, penalty: float = PENALTY) -> Timeline:
    """Cut each segment of `speech` where the speaker changes."""
    turns = []
    tick = frames.clock.count(_TICK_S)
    for segment in speech:
        part = frames.between(segment.start, segment.end)
        cuts = []
        if len(part) >= 2 * _SHORTEST_SIDE * tick:
            criterion = _Criterion(part.values, tick, penalty)
            cuts = [part.seconds(cut * tick) for cut in _validated(criterion, _found(criterion))]
        edges = pairwise([segment.start, *cuts, segment.end])
        turns += [Segment(start, end, segment.label) for start, end in edges]
    return Timeline(turns)


class _Criterion:
    """Gains between any ticks, from running sums of the frames' moments."""

    def __init__(self, values: NDArray[np.float32], tick: int, penalty: float) -> None:
        self.n_ticks, width = len(values) // tick, values.shape[1]
        padded = np.c_[values - values.mean(axis=0), np.ones(len(values))]
        ticks = padded[: self.n_ticks * tick].reshape(self.n_ticks, tick, width + 1)
        self._sums = np.zeros((self.n_ticks + 1, width + 1, width + 1))
        np.cumsum(ticks.swapaxes(1, 2) @ ticks, axis=0, out=self._sums[1:])
        self._price = penalty * (width + width * (width + 1) / 2) / 2
        self._ridge = np.diag([_RIDGE] * width + [0])
        self._tick = tick

    def gains(self, start: int, cuts: ArrayLike, end: int) -> NDArray[np.float64]:
        saved = self._cost(start, end) - self._cost(start, cuts) - self._cost(cuts, end)
        return np.asarray(saved - self._price * np.log((end - start) * self._tick))

    def best(self, start: int, end: int, step: int) -> int | None:
        cuts = np.arange(start + _SHORTEST_SIDE, end - _SHORTEST_SIDE + 1, step)
        gains = self.gains(start, cuts, end)
        return int(cuts[gains.argmax()]) if gains.max(initial=0) > 0 else None

    def _cost(self, start: ArrayLike, end: ArrayLike) -> NDArray[np.float64]:
        # Moments bordered by the mean and a one have the determinant of the covariance.
        sums = self._sums[np.asarray(end)] - self._sums[np.asarray(start)]
        sizes = np.linalg.slogdet(sums / sums[..., -1:, -1:] + self._ridge).logabsdet
        return np.asarray(sums[..., -1, -1] * sizes / 2)


def _found(criterion: _Criterion) -> list[int]:
    """Grow a window until it holds a change, place that finely, and start again from there."""
    cuts, last, end = [], 0, _COARSE_WINDOW
    while end < criterion.n_ticks + _COARSE_STEP:
        start = max(last, end - _LONGEST_WINDOW)
        rough = criterion.best(start, min(end, criterion.n_ticks), _COARSE_STEP)
        if rough is None:
            end += _COARSE_STEP
            continue
        reach = _FINE_WINDOW // 2
        for _ in range(2):  # The change may lie at the very edge of the first fine window.
            around = max(last, rough - reach), min(rough + reach, criterion.n_ticks)
            rough = criterion.best(*around, 1) or rough
        last = rough
        cuts.append(last)
        end = last + _COARSE_WINDOW
    return cuts


def _validated(criterion: _Criterion, cuts: list[int]) -> list[int]:
    kept = [0]
    for cut, following in pairwise([*cuts, criterion.n_ticks]):
        if criterion.gains(kept[-1], cut, following) > 0:
            kept.append(cut)
    return kept[1:]
