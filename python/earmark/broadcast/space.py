"""A space in which stretches of one voice point the same way, whatever the channel.

A stretch's moments under a small mixture are projected on the directions that tell speakers apart
and ignore what rooms, lines and music do (principal components, then linear discriminants). The
projection is linear, so stretches join by adding rows, and voices compare by cosine.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from earmark.broadcast.features import ENVELOPE, Floats, audible, timbre
from earmark.broadcast.moments import moments, unit
from earmark.broadcast.tape import Heard
from earmark.errors import InputError
from earmark.models import Mixtures
from earmark.models.value import Value
from earmark.storage import Record
from earmark.timeline import Segment
from earmark.training import fit_mixtures

FRAMES_A_SECOND = 50
_FRAMES_A_GAUSSIAN = 2000
_SHRINKAGE = 0.3
_ROWS_AT_ONCE = 256


class Take(NamedTuple):
    """The `voiced_frames` of a few seconds of one speaker, through one channel."""

    speaker: int
    by_telephone: bool
    frames: Floats


class Space(Value):
    """The default speaker model.

    Attributes
    ----------
    projection : (n_components * n_features, n_dimensions)
    centres : (2, n_dimensions)
        The average voice in the studio and on the telephone.
    cohort : (n_impostors, n_dimensions)
    """

    kind = "speaker space"
    frontends = (ENVELOPE,)
    mixture: Mixtures
    projection: Floats
    centres: Floats
    cohort: Floats

    def __init__(
        self, mixture: Mixtures, projection: Floats, centres: Floats, cohort: Floats
    ) -> None:
        width = centres.shape[1]
        if projection.shape != (mixture.means.size, width) or cohort.shape[1] != width:
            raise InputError("the parts of the speaker space do not fit each other")
        self._set(mixture=mixture, projection=projection.astype(np.float32))
        self._set(centres=centres.astype(np.float32), cohort=cohort.astype(np.float32))

    @classmethod
    def fit(
        cls,
        takes: Sequence[Take],
        impostors: Sequence[int],
        n_components: int = 128,
        n_dimensions: int = 150,
    ) -> Self:
        """Learn from speakers numbered from zero. The `impostors` among them form the cohort."""
        stride = sum(len(take.frames) for take in takes) // (n_components * _FRAMES_A_GAUSSIAN) + 1
        sample = [take.frames[n % stride :: stride] for n, take in enumerate(takes)]
        mixture = fit_mixtures(np.vstack(sample, dtype=np.float32), n_components, n_steps=15).model
        speakers, bands = np.array([take[:2] for take in takes], np.intp).T
        seconds = np.array([[len(take.frames) / FRAMES_A_SECOND] for take in takes], np.float32)

        vectors = _supervectors(mixture, [take.frames for take in takes])
        vectors /= seconds
        centres = _means(vectors, bands, seconds, 2)
        for vector, band in zip(vectors, bands, strict=True):
            vector -= centres[band]
        means = _means(vectors, speakers, seconds, speakers.max() + 1)
        axes = _principal_axes(means, 2 * n_dimensions)
        between = means @ axes
        within = (vectors @ axes - between[speakers]) * np.sqrt(seconds)
        projection = axes @ _discriminants(between, within)[:, :n_dimensions]
        cohort = unit(means[list(impostors)] @ projection)
        return cls(mixture, projection.astype(np.float16), centres @ projection, cohort)

    def statistics(self, heard: Heard, segments: Sequence[Segment]) -> Floats:
        """A row for each segment, whose label is its band: seconds of voice, then a vector.

        Rows add.
        """
        stretches = voiced_frames(heard, segments)
        rows = np.empty((len(segments), 1 + self.projection.shape[1]), np.float32)
        rows[:, 0] = [len(frames) / FRAMES_A_SECOND for frames in stretches]
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            some = slice(first, first + _ROWS_AT_ONCE)
            rows[some, 1:] = _supervectors(self.mixture, stretches[some]) @ self.projection
        bands = [int(segment.label.casefold() == "telephone") for segment in segments]
        rows[:, 1:] -= rows[:, :1] * self.centres[bands]
        return rows

    def models(self, statistics: Floats) -> Floats:
        """The voices with these statistics and then the cohort, as unit vectors."""
        return np.vstack([unit(statistics[:, 1:]), self.cohort])

    def to_record(self) -> Record:
        return {
            "mixture": self.mixture.to_record(),
            "projection": self.projection.astype(np.float16),
            "centres": self.centres,
            "cohort": self.cohort,
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        mixture = Mixtures.from_record(record["mixture"])
        return cls(mixture, record["projection"], record["centres"], record["cohort"])


def voiced_frames(heard: Heard, segments: Sequence[Segment]) -> list[Floats]:
    """Each segment's frames of timbre, without the pauses."""
    frames, kept = timbre(heard), audible(heard)
    spans = (frames.span(segment.start, segment.end) for segment in segments)
    return [frames.values[span][kept[span]] for span in spans]


def _supervectors(mixture: Mixtures, stretches: Sequence[Floats]) -> Floats:
    sums = moments(mixture, stretches)[:, mixture.n_components :]
    scale = FRAMES_A_SECOND * np.sqrt(mixture.weights[0]).repeat(mixture.n_features)
    sums /= scale.astype(np.float32)
    return sums


def _means(vectors: Floats, groups: np.ndarray, weights: Floats, n_groups: int) -> Floats:
    sums = np.zeros((n_groups, vectors.shape[1]), np.float32)
    for vector, group, weight in zip(vectors, groups, weights, strict=True):
        sums[group] += weight * vector
    totals = np.bincount(groups, weights[:, 0], n_groups).astype(np.float32)
    return np.asarray(sums / np.maximum(totals, 1e-9)[:, None])


def _principal_axes(rows: Floats, count: int) -> Floats:
    """By subspace iteration, which costs far less than a full decomposition."""
    axes = np.random.default_rng(0).standard_normal((rows.shape[1], min(count, len(rows) - 1)))
    for _ in range(3):
        axes = rows.T @ np.linalg.qr(rows @ axes.astype(np.float32))[0]
    return np.asarray(np.linalg.qr(axes)[0], np.float32)


def _discriminants(between: Floats, within: Floats) -> Floats:
    """Directions with one unit of variance within speakers, by falling variance between them."""
    from scipy.linalg import eigh

    scatter = within.T.astype(float) @ within / len(within)
    scatter += _SHRINKAGE * np.trace(scatter) / len(scatter) * np.eye(len(scatter))
    return np.asarray(eigh(between.T.astype(float) @ between, scatter)[1][:, ::-1], np.float32)
