import mir_eval
import numpy as np
import pytest
from numpy.testing import assert_allclose

from earmark import Timeline
from earmark.errors import InputError
from earmark.evaluation import Counts, match_events, score_events

PITCH = {"a": 100.0, "b": 200.0, "c": 400.0}


def crowded(rng, n):
    """Events so dense that most have several possible partners, and none lies on a limit."""
    starts = rng.integers(0, 1000, n) * 0.003
    ends = starts + rng.choice([0.09, 0.12, 0.21, 0.612], n)
    return Timeline(zip(starts, ends, rng.choice(list(PITCH), n).tolist(), strict=True))


def notes(timeline):
    spans = np.array([(s.start, s.end) for s in timeline])
    return spans, np.array([PITCH[s.label] for s in timeline])


@pytest.mark.parametrize("seed", range(20))
def test_agrees_with_mir_eval(seed):
    rng = np.random.default_rng(seed)
    reference, found = crowded(rng, 60), crowded(rng, 75)
    score = score_events(reference, found)
    for counts, ratio in ((score.onset, None), (score.offset, 0.2)):
        expected = mir_eval.transcription.precision_recall_f1_overlap(
            *notes(reference), *notes(found), offset_ratio=ratio
        )
        assert_allclose([counts.precision, counts.recall, counts.f1], expected[:3], rtol=1e-12)
    onsets = (notes(side)[0][:, 0] for side in (reference, found))
    assert score.unlabelled.f1 == pytest.approx(mir_eval.onset.f_measure(*onsets)[0])
    assert sum(n for (a, _), n in score.confusion.items() if a) == 60
    assert sum(n for (_, b), n in score.confusion.items() if b) == 75


def test_confusion_and_delay_use_the_nearest_event_of_the_right_label():
    reference = Timeline([(1, 1, "a"), (2, 2, "a"), (3, 3, "b")])
    found = Timeline([(0.96, 1, "a"), (1, 1, "b"), (1.01, 1.1, "a"), (2, 2, "b")])
    score = score_events(reference, found)
    assert score.delays == pytest.approx([0.01])
    assert score.confusion == {
        ("a", "a"): 1,
        ("a", "b"): 1,
        ("b", None): 1,
        (None, "a"): 1,
        (None, "b"): 1,
    }
    assert match_events(reference, found)[-1] == (reference[2], None)


def test_scores_pool_over_recordings():
    a, b = Timeline([(0, 1, "a")]), Timeline([(0, 1, "b")])
    total = sum([score_events(a, a), score_events(a, b), score_events(b, b)])
    assert total.by_label == {"a": Counts(1, 2, 1), "b": Counts(1, 1, 2)}
    assert total.delays == (0, 0)


def test_empty_timelines():
    none, one = Timeline(), Timeline([(0, 1, "a")])
    assert score_events(none, none).onset.f1 == 1
    for counts in (score_events(none, one).onset, score_events(one, none).onset):
        assert (counts.precision, counts.recall, counts.f1) == (0, 0, 0)


def test_a_negative_tolerance_is_refused():
    with pytest.raises(InputError, match="tolerance"):
        score_events(Timeline(), Timeline(), tolerance=-1)
