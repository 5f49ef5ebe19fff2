"""How well a timeline matches a reference.

Every function takes the reference first. Scores hold counts or seconds, so that `sum(scores)`
pools several recordings. A rate with nothing to divide by is 0 if nothing went wrong, else 1.
"""

from earmark.evaluation.classes import ClassScore, Detection, score_classes
from earmark.evaluation.counts import Counts
from earmark.evaluation.events import EventScore, match_events, score_events
from earmark.evaluation.speakers import (
    DiarizationScore,
    SegmentationScore,
    score_diarization,
    score_segmentation,
    score_tracking,
)
from earmark.evaluation.trials import DetCurve, Trials, det_curve, score_event_trials, score_trials
from earmark.evaluation.words import WordScore, score_words, split_words

__all__ = [
    "ClassScore",
    "Counts",
    "DetCurve",
    "Detection",
    "DiarizationScore",
    "EventScore",
    "SegmentationScore",
    "Trials",
    "WordScore",
    "det_curve",
    "match_events",
    "score_classes",
    "score_diarization",
    "score_event_trials",
    "score_events",
    "score_segmentation",
    "score_tracking",
    "score_trials",
    "score_words",
    "split_words",
]
