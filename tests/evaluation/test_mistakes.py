import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark import Timeline, evaluation
from earmark.evaluation import mistakes


def listed(timeline):
    return [(s.start, s.end, s.label, s.details["expected"], s.details["found"]) for s in timeline]


def test_events():
    reference = Timeline([(0, 1, "kick"), (2, 3, "hat"), (4, 5, "kick")])
    found = Timeline([(0.01, 1, "kick"), (2, 3, "snare"), (6, 7, "hat")])
    assert listed(mistakes.event_mistakes(reference, found)) == [
        (2, 3, "wrong", "hat", "snare"),
        (4, 5, "missed", "kick", ""),
        (6, 7, "extra", "", "hat"),
    ]


def test_words():
    reference = Timeline([(0, 9, "The cat sat (uh) on the mat")])
    found = Timeline((n, n + 1, x) for n, x in enumerate(["the", "hat", "sat", "on", "mat", "so"]))
    errors = listed(mistakes.word_mistakes(reference, found[:5]))
    assert errors == [(1, 2, "wrong", "cat", "hat"), (4, 4, "missed", "the", "")]
    assert listed(mistakes.word_mistakes(Timeline(), found[5:])) == [(5, 6, "extra", "", "so")]


def turns(names):
    labels = st.lists(st.sampled_from([*names, None]), max_size=12)
    return labels.map(lambda row: Timeline((n, n + 1, x) for n, x in enumerate(row) if x))


@given(turns("ABC"), turns("ABxy"))
def test_speakers_mistakes_last_as_long_as_the_score_says(reference, found):
    partners = mistakes.match_speakers(reference, found)
    errors = mistakes.time_mistakes(reference, found, partners=partners)
    score = evaluation.score_diarization(reference, found)
    times = [sum(s.duration for s in errors.only(x)) for x in ("missed", "extra", "wrong")]
    assert times == pytest.approx([score.missed, score.false_alarm, score.confused])
