"""Who speaks when: diarization error, purity, and the tracking of named speakers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.evaluation.cells import COLLAR, Cells
from earmark.evaluation.counts import Additive, Counts, error_rate, share
from earmark.timeline import Timeline


@dataclass(frozen=True)
class DiarizationScore(Additive):
    """Seconds of speaker time. Two people talking for one second make two seconds."""

    missed: float
    false_alarm: float
    confused: float
    reference: float

    @property
    def error_rate(self) -> float:
        return error_rate(self.missed + self.false_alarm + self.confused, self.reference)


@dataclass(frozen=True)
class SegmentationScore(Additive):
    """The outcome of `score_segmentation`. All fields but `n_segments` are in seconds."""

    pure: float
    covered: float
    reference: float
    found: float
    duration: float
    n_segments: int

    @property
    def purity(self) -> float:
        """The share of each found piece that its main speaker fills."""
        return share(self.pure, self.found)

    @property
    def coverage(self) -> float:
        """The share of each reference piece that lies in its main found piece."""
        return share(self.covered, self.reference)

    @property
    def mean_length(self) -> float:
        return self.duration / max(self.n_segments, 1)


def score_diarization(
    reference: Timeline, found: Timeline, *, collar: float = COLLAR, within: Timeline | None = None
) -> DiarizationScore:
    """Score speaker turns under the best one-to-one renaming of the found speakers.

    Overlapping talk is scored. `collar` seconds on each side of a reference boundary are not,
    nor is time outside the spans `within`.

    Examples
    --------
    >>> reference = Timeline([(0, 6, "Anna"), (6, 10, "Ben")])
    >>> found = Timeline([(0, 5, "speaker-1"), (5, 10, "speaker-2")])
    >>> score_diarization(reference, found, collar=0).error_rate
    0.1
    """
    cells = Cells(reference, found, collar, within)
    truth, guess = (cells.by_label(side, side.labels) for side in (reference, found))
    talking, claimed = truth.sum(axis=0), guess.sum(axis=0)
    matched = float(cells.seconds @ np.minimum(talking, claimed))
    return DiarizationScore(
        missed=float(cells.seconds @ np.maximum(talking - claimed, 0)),
        false_alarm=float(cells.seconds @ np.maximum(claimed - talking, 0)),
        confused=max(0.0, matched - sum(best_assignment(cells.shared(truth, guess)).values())),
        reference=float(cells.seconds @ talking),
    )


def best_assignment(shared: Any) -> dict[tuple[int, int], float]:
    """The one-to-one pairs of a row and a column that share the most, and what each shares."""
    from scipy import sparse

    if not shared.nnz:
        return {}
    # Every row must be assigned, so each gets a column of its own that is worth nothing. The
    # solver takes zeros for missing edges, hence the 1 added throughout.
    worth = shared.copy()
    worth.data += 1
    worth = sparse.hstack([worth, sparse.eye_array(shared.shape[0])], format="csr")
    worth.indices, worth.indptr = worth.indices.astype(np.int32), worth.indptr.astype(np.int32)
    rows, columns = sparse.csgraph.min_weight_full_bipartite_matching(worth, maximize=True)
    found = zip(rows.tolist(), columns.tolist(), (worth[rows, columns] - 1).tolist(), strict=True)
    return {(row, column): time for row, column, time in found if column < shared.shape[1]}


def score_segmentation(
    reference: Timeline, found: Timeline, *, clusters: bool = False, within: Timeline | None = None
) -> SegmentationScore:
    """Score how cleanly the found segments part the reference's speakers, with no collar.

    A piece is one segment, or with `clusters` all the segments of one label.

    Examples
    --------
    >>> reference = Timeline([(0, 6, "Anna"), (6, 10, "Ben")])
    >>> score = score_segmentation(reference, Timeline([(0, 2, ""), (2, 10, "")]))
    >>> score.purity, score.mean_length
    (0.6, 5.0)
    """
    cells = Cells(reference, found, 0, within)
    truth, guess = (
        cells.by_label(side, side.labels)
        if clusters
        else cells.activity(side, range(len(side)), len(side))
        for side in (reference, found)
    )
    by_speaker = cells.shared(cells.by_label(reference, reference.labels), guess)
    pure = covered = 0.0
    if by_speaker.nnz:
        pure = float(by_speaker.max(axis=0).sum())
        covered = float(cells.shared(truth, guess).max(axis=1).sum())
    duration = float(sum(segment.duration for segment in found))
    present, claimed = (float((side @ cells.seconds).sum()) for side in (truth, guess))
    return SegmentationScore(pure, covered, present, claimed, duration, len(found))


def score_tracking(
    reference: Timeline,
    found: Timeline,
    speakers: Iterable[str],
    *,
    collar: float = COLLAR,
    within: Timeline | None = None,
) -> Counts:
    """Score the time given to the enrolled `speakers` by name. Other labels are strangers.

    Examples
    --------
    >>> reference = Timeline([(0, 6, "Anna"), (6, 10, "Ben")])
    >>> score_tracking(reference, Timeline([(0, 10, "Anna")]), ["Anna"], collar=0).f1
    0.75
    """
    cells = Cells(reference, found, collar, within)
    names = sorted(set(speakers))
    truth, guess = (cells.by_label(side, names) for side in (reference, found))
    return Counts(
        *(float((x @ cells.seconds).sum()) for x in (truth.multiply(guess), truth, guess))
    )
