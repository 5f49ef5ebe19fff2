"""k-means that the units of a feature do not change.

Dividing each feature by its deviation would hide the very features that separate clusters, whose
deviation is large because they do. So several trials run side by side on a sample: some in units
of `spread`, and some in units of `grain`. The clusters that are likeliest as Gaussians win.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from earmark.errors import InputError
from earmark.models import Mixtures, Sequences
from earmark.models.arrays import Doubles, Floats, Seed, as_count, as_frames
from earmark.training.prior import grain, spread

LLOYD_STEPS = 10
MAX_TRIALS = 8
# The distances that one step of all the trials may take, unless two trials need more.
BUDGET = 2**18
# Trials whose costs, in nats a frame, are this close have tied, and rounding must not part them.
TIE = 1e-4


def cluster(
    frames: ArrayLike,
    n_clusters: int,
    *,
    n_steps: int = LLOYD_STEPS,
    n_trials: int = MAX_TRIALS,
    rng: Seed = 0,
) -> NDArray[np.intp]:
    """Each frame's cluster, by greedy k-means++ and up to `n_steps` of k-means.

    Large problems get fewer than `n_trials`. Clusters are left empty if there are too few distinct
    frames.
    """
    frames, n_clusters = as_frames(frames), as_count("n_clusters", n_clusters, lowest=1)
    spreads, rng = spread(frames), np.random.default_rng(rng)
    if n_clusters == 1 or not (varied := spreads > 0).any():
        return np.zeros(len(frames), np.intp)
    size = min(len(frames), max(1000 + 20 * n_clusters, len(frames) // 32))
    sample = frames[rng.choice(len(frames), size, replace=False)].astype(float)
    origin, deviations = np.median(sample[:31], axis=0), np.sqrt(spreads[varied])
    sample = ((sample - origin)[:, varied] / deviations).clip(-1e6, 1e6)
    fine = np.minimum(spreads[varied] / grain(frames, spreads)[varied], 1e6)
    n_trials = min(n_trials, max(2, BUDGET // (size * n_clusters)))
    metrics = np.where(np.arange(n_trials)[:, None] % 2, fine, 1.0)

    centres, costs = _k_means(sample, metrics, _seeds(sample, metrics, n_clusters, rng), n_steps)
    best = np.argmax(costs <= costs.min() + TIE)
    means, widths = np.tile(origin, (n_clusters, 1)), 1 + origin**2
    means[:, varied] += centres[best] * deviations
    widths[varied] = spreads[varied] / metrics[best]
    # A repeated centre would take frames from its twin by rounding alone.
    distinct = np.sort(np.unique(means, axis=0, return_index=True)[1])
    return nearest(balls(means[distinct], widths), frames)


def balls(centres: Floats, variances: Doubles) -> Mixtures:
    """A state for each centre, all with the same variances."""
    means = centres[:, None]
    return Mixtures(np.ones((len(centres), 1)), means, np.broadcast_to(variances, means.shape))


def nearest(bank: Mixtures, frames: Floats, log_priors: Floats | None = None) -> NDArray[np.intp]:
    """The likeliest state of each frame, taken alone."""
    step = max(256, 2**17 // bank.n_states)
    states = np.empty(len(frames), np.intp)
    for first in range(0, len(frames), step):
        try:
            scores = bank.log_likelihood(frames[first : first + step])
        except InputError:
            Sequences(frames).check_finite()  # Names the row among all the frames.
            raise
        if log_priors is not None:
            scores += log_priors
        scores.argmax(axis=1, out=states[first : first + step])
    return states


def _distances(columns: Doubles, metrics: Doubles, centres: Doubles) -> Doubles:
    """Squared distances, (trial, centre, frame), less each frame's own squared length."""
    pulls = centres * metrics[:, None]
    rows = np.concatenate([-2 * pulls, (pulls * centres).sum(axis=2, keepdims=True)], axis=2)
    return (rows.reshape(-1, len(columns)) @ columns).reshape(*centres.shape[:2], -1)


def _with_ones(sample: Doubles) -> Doubles:
    return np.vstack([sample.T, np.ones(len(sample))])


def _seeds(sample: Doubles, metrics: Doubles, n_clusters: int, rng: np.random.Generator) -> Doubles:
    """Draw far-flung frames a few at a time, and keep each time the one that helps most."""
    columns, norms, trials = _with_ones(sample), metrics @ (sample**2).T, np.arange(len(metrics))
    chosen = [trials % len(sample)]
    least = _distances(columns, metrics, sample[chosen[0], None])[:, 0]
    for draws in rng.random((n_clusters - 1, len(metrics), 3 + int(np.log(n_clusters)))):
        gaps = least + norms
        reach = np.where(gaps > 1e-12 * norms, gaps, 0).cumsum(axis=1)
        drawn = np.array(
            [sums.searchsorted(sums[-1] * at) for sums, at in zip(reach, draws, strict=True)]
        )
        closer = _distances(columns, metrics, sample[drawn])
        np.minimum(closer, least[:, None], out=closer)
        totals = closer.sum(axis=2)
        best = (totals <= totals.min(axis=1, keepdims=True) + 1e-6 * reach[:, -1:]).argmax(axis=1)
        chosen.append(drawn[trials, best])
        least = closer[trials, best]
    return sample[np.transpose(chosen)]


def _k_means(
    sample: Doubles, metrics: Doubles, centres: Doubles, n_steps: int
) -> tuple[Doubles, Doubles]:
    """Each trial's centres, and the cost of its clusters as Gaussians, in nats a frame."""
    columns = _with_ones(sample)
    for steps_left in range(n_steps, -1, -1):
        members = _distances(columns, metrics, centres)
        # Frames on a grid often lie just between two centres. The first takes them.
        members += 1e-9 * np.arange(centres.shape[1])[:, None]
        np.equal(members, members.min(axis=1, keepdims=True), out=members, casting="unsafe")
        sums = (members.reshape(-1, len(sample)) @ columns.T).reshape(*centres.shape[:2], -1)
        counts = sums[..., -1:]
        means = np.where(counts > 0, sums[..., :-1] / np.maximum(counts, 1), centres)
        if not steps_left or np.abs(means - centres).max() < 1e-3:
            break
        centres = means
    scatter = np.maximum(members @ sample**2 - counts * means**2, 0)
    pooled = scatter.sum(axis=1, keepdims=True) / len(sample) + 1e-6
    sizes = np.log((scatter + 4 * pooled) / (counts + 4)).sum(axis=2, keepdims=True)
    costs = counts * (0.5 * sizes - np.log(np.maximum(counts, 1)))
    return centres, costs.sum(axis=(1, 2)) / len(sample)
