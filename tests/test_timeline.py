import math

import pytest

from earmark import Segment, Timeline
from earmark.errors import InputError

TIMELINE = Timeline([(2, 3, "NA"), Segment(0, 1, "b", {"confidence": 0.5}), (2, 3, "c")])


def test_segments_are_ordered_by_time_and_then_as_given():
    assert TIMELINE.labels == ("b", "NA", "c")
    assert TIMELINE.only("c") == TIMELINE[2:]
    assert TIMELINE.end == 3


@pytest.mark.parametrize("times", [(2, 1), (math.nan, 1), (0, math.inf)])
def test_impossible_times_are_refused(times):
    with pytest.raises(InputError, match="cannot run"):
        Segment(*times, "a")


def test_pandas_round_trip():
    table = TIMELINE.to_pandas()
    assert list(table.columns) == ["start", "end", "label", "confidence"]
    back = Timeline.from_pandas(table)
    assert back == TIMELINE
    assert [s.details for s in back] == [{"confidence": 0.5}, {}, {}]
    assert Timeline.from_pandas(Timeline().to_pandas()) == Timeline()
    with pytest.raises(InputError, match="no column named end"):
        Timeline.from_pandas(table.drop(columns="end"))


def test_pyannote_round_trip_keeps_segments_with_equal_times():
    annotation = TIMELINE.to_pyannote("show")
    assert (annotation.uri, annotation.label_duration("c")) == ("show", 1)
    assert Timeline.from_pyannote(annotation) == TIMELINE
