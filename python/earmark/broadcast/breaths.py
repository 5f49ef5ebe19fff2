"""Breath groups: speech between pauses (section 3.1 of Gravier, Yvon and Ben, 2005)."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from earmark.broadcast.features import Floats
from earmark.frontend import Frames
from earmark.timeline import Segment, Timeline

PAUSE_S = 0.3
LONGEST_S = 15.0
_SHORTEST_S = 0.08  # A click is no breath group.
_MARGIN_S = 0.05  # Weak sounds at the edges of speech pass for pause.
_DIP_S = 0.09
_DEEPEST = 14.0  # nats (60 dB) below the speech; digital silence counts as no deeper
_SHALLOWEST = 1.5  # nats; Gaussians closer than this are both speech
_HISTOGRAM_BINS = 64
_EM_STEPS = 15


def breath_groups(energy: Frames, speech: Timeline) -> Timeline:
    """Cut each segment of `speech` at its pauses, given one column of log energy."""
    groups = []
    for segment in speech:
        part = energy.between(segment.start, segment.end)
        if not len(part):
            continue
        clock, levels = part.clock, part.values[:, 0]
        edges = np.diff(levels > _pause_level(levels), prepend=False, append=False)
        starts, ends = np.flatnonzero(edges).reshape(-1, 2).T
        pauses = np.flatnonzero(starts[1:] - ends[:-1] > clock.count(PAUSE_S))
        margin = clock.count(_MARGIN_S)
        for first, last in zip([0, *(pauses + 1)], [*pauses, -1], strict=True):
            if ends[last] - starts[first] >= clock.count(_SHORTEST_S):
                start = max(part.seconds(starts[first] - margin), segment.start)
                end = min(part.seconds(ends[last] + margin), segment.end)
                groups.append(Segment(start, end, segment.label))
    return cut_at_dips(energy, Timeline(groups), LONGEST_S)


def cut_at_dips(energy: Frames, segments: Timeline, longest_s: float) -> Timeline:
    """Cut what is longer than `longest_s` where it is quietest, leaving no part very short."""
    if not segments:
        return segments
    width, clock = energy.clock.count(_DIP_S), energy.clock
    smooth = np.convolve(energy.values[:, 0], np.ones(width, np.float32))[width // 2 :]
    longest, shortest = clock.count(longest_s) - 1, clock.count(longest_s / 4)
    parts = []
    for segment in segments:
        span, cuts = energy.span(segment.start, segment.end), []
        first = span.start
        while span.stop - first > longest:
            choices = smooth[first + shortest : min(first + longest, span.stop - shortest)]
            first += shortest + int(choices.argmin())
            cuts.append(clock.seconds(first))
        edges = pairwise([segment.start, *cuts, segment.end])
        parts += [Segment(start, end, segment.label) for start, end in edges]
    return Timeline(parts)


def _pause_level(levels: Floats) -> float:
    """The energy at which two Gaussians, fitted to a histogram, are equally likely."""
    top = float(levels.max())
    grid = np.linspace(top - _DEEPEST, top, _HISTOGRAM_BINS)
    step = grid[1] - grid[0]
    bins = np.maximum((levels - grid[0]) / step + 0.5, 0).astype(np.intp)
    counts = np.bincount(bins, minlength=len(grid))
    quiet = grid < counts @ grid / len(levels)
    shares: NDArray[np.float64] = np.array([quiet, ~quiet], float)
    for _ in range(_EM_STEPS):
        weights = shares * counts + 1e-9
        totals = weights.sum(axis=1, keepdims=True)
        means = weights @ grid[:, None] / totals
        squares = (grid - means) ** 2
        variances = (weights * squares).sum(axis=1, keepdims=True) / totals + 0.1
        densities = totals * np.exp(-squares / (2 * variances)) / np.sqrt(variances) + 1e-300
        shares = densities / densities.sum(axis=0)
    low, high = means[:, 0]
    if high - low < _SHALLOWEST:
        return -np.inf
    # Without true pauses the lower Gaussian takes weak speech, so it may claim half the way only.
    pause = (shares[0] > 0.5) & (grid < (low + high) / 2)
    return float(min(grid[pause].max(initial=low), top - step))
