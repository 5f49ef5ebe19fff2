import numpy as np
import pytest
from pyannote.metrics import binary_classification

from earmark import Segment, Timeline
from earmark.errors import InputError
from earmark.evaluation import Trials, det_curve, score_trials


def test_agrees_with_pyannote():
    rng = np.random.default_rng(0)
    targets, impostors = rng.normal(2, 1, 2000).round(3), rng.normal(0, 1, 5000).round(3)
    false_alarms, misses, thresholds, equal = binary_classification.det_curve(
        np.arange(7000) < 2000, np.r_[targets, impostors]
    )
    curve = det_curve(targets, impostors)
    at = np.searchsorted(curve.thresholds, thresholds)
    assert curve.miss_rates[at] == pytest.approx(misses)
    assert curve.false_alarm_rates[at] == pytest.approx(false_alarms)
    assert curve.equal_error_rate == pytest.approx(equal, abs=1e-3)


@pytest.mark.parametrize(("targets", "rate"), [([1], 0), ([0], 0.5), ([-np.inf], 1)])
def test_equal_error_rate_at_the_extremes(targets, rate):
    assert det_curve(targets, [0]).equal_error_rate == rate


@pytest.mark.parametrize("targets", [[], [np.nan, 1]])
def test_unusable_scores_are_refused(targets):
    with pytest.raises(InputError, match="targets"):
        det_curve(targets, [0])


def test_segments_with_scores_are_claims():
    reference = Timeline([(0, 6, "Anna"), (6, 10, "Ben")])
    claims = [(0, 7, "Anna", 3.0), (0, 7, "Ben", -1.0), (7, 10, "Cleo", 0.5)]
    found = Timeline([(0, 1, "x"), *(Segment(*c[:3], {"score": c[3]}) for c in claims)])
    assert score_trials(reference, found) == Trials((3.0,), (-1.0, 0.5))
