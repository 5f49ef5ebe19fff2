import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark import Segment, Timeline
from earmark.evaluation import WordScore, score_words, split_words

sentences = st.lists(st.sampled_from(["a", "bee", "sea", "d'ye"]), min_size=1, max_size=30)


def edit_distance(said, heard):
    row = list(range(len(heard) + 1))
    for word in said:
        above, row = row, [row[0] + 1]
        for at, other in enumerate(heard):
            row.append(min(row[-1] + 1, above[at + 1] + 1, above[at] + (word != other)))
    return row[-1]


@given(sentences, sentences)
def test_agrees_with_jiwer_and_the_recurrence(said, heard):
    score = score_words(" ".join(said), " ".join(heard))
    other = jiwer.process_words(" ".join(said), " ".join(heard))
    assert score == WordScore(other.substitutions, other.deletions, other.insertions, len(said))
    assert score.errors == edit_distance(said, heard)


def test_spelling_conventions_do_not_count():
    assert split_words("L\u2019E\u0301te\u0301 <sil> «là»") == ["l'été", "là"]
    assert split_words("नमस्ते दुनिया।") == ["नमस्ते", "दुनिया"]


@pytest.mark.parametrize(
    ("heard", "errors"),
    [("uh it is okay", 0), ("it's o k", 0), ("it is", 0), ("um it is fine", 2), ("", 1)],
)
@pytest.mark.parametrize("padding", [0, 50])
def test_choices_in_the_reference(heard, errors, padding):
    words = " ".join(f"w{n}" for n in range(padding))
    said = "(uh) { it is / it's } { okay / o k / @ }"
    score = score_words(f"{words} {said} {words} {said}", f"{words} {heard} {words} {heard}")
    assert score.errors == 2 * errors


def test_ignored_and_outside_spans_are_not_scored():
    reference = Timeline([(0, 2, "a b"), Segment(2, 4, "", {"ignored": True}), (4, 6, "c")])
    found = Timeline([(0, 1, "a"), (1, 2, "b"), (2, 3, "x"), (4, 5, "y")])
    assert score_words(reference, found) == WordScore(1, 0, 0, 3)
    assert score_words(reference, found, within=Timeline([(0, 4, "")])) == WordScore(0, 0, 0, 2)


def test_empty_texts():
    pairs = [("", ""), ("", "a"), ("a", ""), ("{ @ / a }", "a")]
    assert [score_words(*pair).error_rate for pair in pairs] == [0, 1, 1, 0]


def test_hours_of_words():
    said = [f"w{n % 5003}" for n in range(30_000)]
    heard = [word for n, word in enumerate(said) if n % 10]
    assert score_words(" ".join(said), " ".join(heard)) == WordScore(0, 3000, 0, 30_000)
