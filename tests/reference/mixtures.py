"""Gaussian mixtures in plain Python, on nested lists."""

import math


def log(value):
    return math.log(value) if value > 0 else -math.inf


def log_sum(logs):
    peak = max(logs)
    if peak == -math.inf:
        return peak
    return peak + math.log(math.fsum(math.exp(value - peak) for value in logs))


def log_density(frame, mean, variance):
    """Condition on one feature at a time: each has a one-dimensional Gaussian, given the last."""
    n = len(mean)
    full = isinstance(variance[0], list)
    spread = [
        [variance[i][j] if full else variance[i] * (i == j) for j in range(n)] for i in range(n)
    ]
    deviation = [x - m for x, m in zip(frame, mean, strict=True)]
    total = 0.0
    for d in range(n):
        total -= 0.5 * (math.log(math.tau * spread[d][d]) + deviation[d] ** 2 / spread[d][d])
        for i in range(d + 1, n if full else 0):
            slope = spread[i][d] / spread[d][d]
            deviation[i] -= slope * deviation[d]
            for j in range(d + 1, n):
                spread[i][j] -= slope * spread[d][j]
    return total


def component_scores(frame, weights, means, variances):
    components = zip(weights, means, variances, strict=True)
    return [log(weight) + log_density(frame, mean, var) for weight, mean, var in components]


def log_likelihood(weights, means, variances, frames):
    """`[frame][state]`."""
    states = list(zip(weights, means, variances, strict=True))
    return [[log_sum(component_scores(frame, *state)) for state in states] for frame in frames]


def moments(weights, means, variances, frames, occupancy):
    """One state's counts, and sums of deviations and of their outer products, by component."""
    n = len(means[0])
    counts = [0.0 for _ in weights]
    first = [[0.0] * n for _ in weights]
    second = [[[0.0] * n for _ in range(n)] for _ in weights]
    for frame, weight in zip(frames, occupancy, strict=True):
        scores = component_scores(frame, weights, means, variances)
        for c, score in enumerate(scores):
            share = weight * math.exp(score - log_sum(scores))
            deviation = [x - m for x, m in zip(frame, means[c], strict=True)]
            counts[c] += share
            for i in range(n):
                first[c][i] += share * deviation[i]
                for j in range(n):
                    second[c][i][j] += share * deviation[i] * deviation[j]
    return counts, first, second
