"""The metrics that measure time: classes, diarization, purity and tracking."""

import numpy as np
import pytest
from pyannote.core import Segment as Span
from pyannote.core import Timeline as Spans
from pyannote.metrics import detection, diarization, identification

from earmark import Segment, Timeline
from earmark.evaluation import (
    Counts,
    score_classes,
    score_diarization,
    score_segmentation,
    score_tracking,
)

WITHIN = Timeline([(3, 40, ""), (50, 90, "")])
UEM = Spans([Span(3, 40), Span(50, 90)])


def turns(rng, names):
    """Turns that overlap those of others, but never a speaker's own."""
    return Timeline(
        (start, end, name)
        for name in names
        for start, end in np.sort(rng.uniform(0, 100, 12)).reshape(-1, 2)
    )


@pytest.fixture(params=range(6))
def pair(request):
    rng = np.random.default_rng(request.param)
    return turns(rng, "abc"), turns(rng, "abcde"[: 2 + request.param % 4])


@pytest.mark.parametrize("collar", [0, 0.25])
def test_diarization_agrees_with_pyannote(pair, collar):
    metric = diarization.DiarizationErrorRate(collar=2 * collar)
    expected = metric(*(side.to_pyannote() for side in pair), uem=UEM, detailed=True)
    score = score_diarization(*pair, collar=collar, within=WITHIN)
    assert [score.missed, score.false_alarm, score.confused, score.error_rate] == pytest.approx(
        [expected[x] for x in ("missed detection", "false alarm", "confusion", metric.name)]
    )


def test_detection_agrees_with_pyannote(pair):
    ours = score_classes(*pair, collar=0, within=WITHIN).by_label["a"]
    sides = (side.only("a").to_pyannote() for side in pair)
    expected = detection.DetectionCostFunction()(*sides, uem=UEM, detailed=True)
    assert [ours.miss_rate, ours.false_alarm_rate] == pytest.approx(
        [
            expected["miss"] / expected["positive class total"],
            expected["false alarm"] / expected["negative class total"],
        ]
    )


def test_purity_agrees_with_pyannote(pair):
    reference, found = (side.to_pyannote() for side in pair)
    score = score_segmentation(*pair, clusters=True)
    assert score.purity == pytest.approx(diarization.DiarizationPurity()(reference, found))
    assert score.coverage == pytest.approx(diarization.DiarizationCoverage()(reference, found))
    apart = found.relabel_tracks()
    score = score_segmentation(*pair)
    assert score.purity == pytest.approx(diarization.DiarizationPurity()(reference, apart))


def test_tracking_agrees_with_pyannote(pair):
    sides = [side.only("a", "b").to_pyannote() for side in pair]
    score = score_tracking(*pair, ["a", "b"], collar=0, within=WITHIN)
    assert score.recall == pytest.approx(identification.IdentificationRecall()(*sides, uem=UEM))
    assert score.precision == pytest.approx(
        identification.IdentificationPrecision()(*sides, uem=UEM)
    )


def test_numbering_and_repeated_segments_do_not_matter():
    reference = Timeline([(0, 4, "A"), (4, 8, "B"), (8, 12, "A")])
    found = Timeline([(0, 4, "2"), (1, 3, "2"), (2, 4, "2"), (4, 8, "1"), (8, 12, "2")])
    assert score_diarization(reference, found, collar=0).error_rate == 0


def test_a_class_absent_from_one_recording_still_counts_its_time():
    talk, song = Timeline([(0, 30, "speech")]), Timeline([(0, 10, "music")])
    both = Timeline([(0, 10, "speech+music")])
    total = score_classes(song, both, collar=0) + score_classes(song, song, collar=0)
    total += score_classes(talk, talk, collar=0)
    assert total.by_label["speech"].false_alarm_rate == 0.5
    assert total.accuracy == 0.8


def test_ignored_spans_are_not_scored():
    reference = Timeline([(0, 5, "A"), Segment(5, 10, "", {"ignored": True})])
    assert score_diarization(reference, Timeline([(0, 10, "x")]), collar=0).error_rate == 0


def test_empty_timelines():
    none, one = Timeline(), Timeline([(0, 5, "a")])
    rates = [
        score_diarization(a, b).error_rate for a, b in [(none, none), (none, one), (one, none)]
    ]
    assert rates == [0, 1, 1]
    assert score_classes(none, none).by_label == {}
    assert score_classes(one, none).by_label["a"].miss_rate == 1
    assert score_segmentation(one, none).mean_length == 0
    assert score_tracking(none, none, []) == Counts()


def test_a_day_of_turns_with_thousands_of_speakers():
    reference = Timeline((t, t + 4, f"r{t % 9000}") for t in range(0, 86400, 4))
    found = Timeline((t + 1, t + 4, f"f{t % 9000}") for t in range(0, 86400, 4))
    assert score_diarization(reference, found, collar=0).error_rate == pytest.approx(0.25)
    assert score_segmentation(reference, found).purity == pytest.approx(1)
