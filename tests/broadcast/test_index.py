"""The whole index, with the bundled models."""

import json
import pickle
from itertools import pairwise

import numpy as np
import pytest
import soundfile
import soxr

import earmark
from earmark import EarmarkWarning, Indexer, InputError, Timeline
from earmark.broadcast import channels, chapters, indexer
from earmark.broadcast.clustering import PIECE_S
from earmark.evaluation import score_classes, score_diarization

RATE = 16000
TIERS = ["classes", "band", "breaths", "sex", "speakers"]
WOMAN, MAN, OTHER_WOMAN = 19, 163, 1088


def index(samples, rate=RATE, **options):
    return earmark.index(samples, source_rate=rate, **options).tiers


def labels(timeline):
    return [segment.label for segment in timeline]


def assert_same(found, expected, seconds=0.02):
    for tier in ("classes", "band", "sex", "speakers"):
        assert labels(found[tier]) == labels(expected[tier])
        ends = ([(s.start, s.end) for s in side[tier]] for side in (found, expected))
        np.testing.assert_allclose(*ends, rtol=0, atol=seconds)


@pytest.fixture(scope="module")
def dialogue(speech):
    return np.concatenate([speech(WOMAN, 14), speech(MAN, 12), speech(WOMAN, 10, skip=20)])


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize("n_samples", [0, 1, 160, 1601, 2 * RATE])
def test_short_input_gives_a_valid_index(n_samples, paper):
    noise = np.random.default_rng(0).normal(0, 0.01, n_samples)
    found = earmark.index(noise, source_rate=RATE, paper=paper)
    assert list(found.tiers) == TIERS
    assert found.duration == found.tiers["classes"].end == n_samples / RATE


@pytest.mark.parametrize("level", [0, 1e-4, 0.1])
def test_zeros_and_plain_noise_are_silence(level):
    tiers = index(np.random.default_rng(0).normal(0, level, 10 * RATE))
    assert tiers["classes"] == Timeline([(0, 10, "silence")])
    assert not any(tiers[name] for name in TIERS[1:])


def test_an_array_needs_its_rate():
    with pytest.raises(InputError, match="sample rate"):
        earmark.index(np.zeros(100))


def test_times_keep_long_pauses(speech):
    tiers = index(np.r_[speech(MAN, 10), np.zeros(60 * RATE), speech(MAN, 10, skip=20)])
    assert labels(tiers["classes"]) == ["speech", "silence", "speech"]
    assert labels(tiers["speakers"]) == ["speaker-1", "speaker-1"]
    assert [tiers["speakers"][0].end, tiers["speakers"][1].start] == pytest.approx(
        [10, 70], abs=0.5
    )


def test_turns_are_numbered_by_first_appearance(dialogue):
    tiers = index(dialogue)
    assert labels(tiers["speakers"]) == ["speaker-1", "speaker-2", "speaker-1"]
    assert labels(tiers["sex"]) == ["female", "male", "female"]
    assert [turn.end for turn in tiers["speakers"]] == pytest.approx([14, 26, 36], abs=0.6)
    assert tiers["breaths"].labels == ("speaker-1", "speaker-2")
    assert index(dialogue) == tiers


@pytest.mark.parametrize("seconds", [3, 60])
@pytest.mark.parametrize("reader", [WOMAN, MAN, OTHER_WOMAN])
def test_a_monologue_has_one_speaker(speech, reader, seconds):
    tiers = index(speech(reader, seconds, skip=2))
    assert tiers["speakers"].labels == ("speaker-1",)
    assert sum(turn.duration for turn in tiers["speakers"]) > 0.9 * seconds


def test_music_has_no_speakers(show):
    tiers = index(show(333, 435))
    assert tiers["classes"].labels == ("music",)
    assert not tiers["speakers"]


def test_talk_over_music_is_speech(speech, show):
    tiers = index(channels.mixed(speech(MAN, 15), show(365, 380), 12))
    assert tiers["classes"].labels == ("speech+music",)
    assert tiers["speakers"].labels == ("speaker-1",)


def test_a_caller_is_on_the_telephone(speech):
    tiers = index(np.r_[speech(MAN, 10), channels.telephone(speech(WOMAN, 10))])
    assert labels(tiers["band"]) == ["studio", "telephone"]
    assert labels(tiers["sex"]) == ["male", "female"]


def test_level_offset_and_channels_change_nothing(dialogue):
    expected = index(dialogue)
    full_scale = np.round(dialogue / np.abs(dialogue).max() * 32767).astype(np.int16)
    for samples in (dialogue / 100, dialogue + 0.2, np.c_[full_scale, full_scale]):
        assert_same(index(samples), expected, seconds=PIECE_S)  # Rounding may tip one piece.
    assert_same(index(np.c_[dialogue, 0 * dialogue]), expected)
    with pytest.warns(EarmarkWarning):
        assert_same(index(np.c_[dialogue, -dialogue]), expected)


def test_the_stored_rate_changes_nothing(dialogue, tmp_path):
    narrow = soxr.resample(channels.band_limited(dialogue, 50, 3400, 60), RATE, 8000)
    found = []
    for rate in (8000, 22050, 44100, 48000):
        soundfile.write(tmp_path / "a.wav", soxr.resample(narrow, 8000, rate), rate, "PCM_16")
        found.append(earmark.index(tmp_path / "a.wav").tiers)
        assert_same(found[-1], found[0])


def test_chapters_leave_no_seams(speech, show, monkeypatch):
    turns = [speech(WOMAN, 50), speech(MAN, 45), show(333, 373), speech(WOMAN, 30, skip=50)]
    samples = np.concatenate(turns)
    whole = index(samples)
    monkeypatch.setattr(chapters, "CHAPTER_S", 45)
    cut = index(samples)
    assert labels(cut["classes"]) == labels(whole["classes"])
    assert all(a.end == b.start for a, b in pairwise(cut["classes"]))
    assert all(a.end <= b.start for a, b in pairwise(cut["breaths"]))
    assert score_diarization(whole["speakers"], cut["speakers"], collar=0).error_rate < 0.03


def test_the_number_of_speakers_can_be_limited(dialogue):
    assert index(dialogue, max_speakers=1)["speakers"].labels == ("speaker-1",)


def test_turns_can_stay_apart(dialogue):
    assert len(index(dialogue, clustering=False)["speakers"].labels) == 3


def test_the_papers_method_runs_whole(dialogue):
    tiers = index(dialogue, paper=True)
    reference = Timeline([(0, 14, "female"), (14, 26, "male"), (26, 36, "female")])
    assert score_classes(reference, tiers["sex"]).accuracy > 0.85
    assert len(tiers["speakers"].labels) == len(tiers["speakers"]) >= 3
    assert len(index(dialogue, changes="bic", bic_penalty=2.5)["speakers"].labels) == 2


def test_words_come_from_breath_groups_with_their_speakers(dialogue, monkeypatch):
    class Echo:
        def transcribe(self, source, spans, *, source_rate):
            return spans

    monkeypatch.setattr(indexer, "_recogniser", lambda *_: Echo())
    tiers = index(dialogue, words="any")
    assert tiers["words"] == tiers["breaths"]
    assert tiers["words"][0].details == {"band": "studio", "sex": "female"}


def test_options_pickle():
    options = Indexer(speakers="v.earmark", only=["Anna"], threshold={"male": 4})
    assert pickle.loads(pickle.dumps(options)) == options


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"changes": "BIC?"}, "voice or bic"),
        ({"max_speakers": 0}, "1 or more"),
        ({"strictness": float("nan")}, "zero or more"),
        ({"only": "Anna"}, "--speakers"),
        ({"word_options": {"topic": "a.txt"}}, "--words"),
        ({"models": "nowhere"}, "not a folder of models"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        Indexer(**options).check()


def test_the_command_writes_an_index(cli, tmp_path):
    soundfile.write(tmp_path / "late news.wav", np.zeros(3 * RATE), RATE)
    assert cli("index", tmp_path / "late news.wav", "-o", tmp_path / "out").status == 0
    written = json.loads((tmp_path / "out" / "late news.json").read_text())
    assert (written["version"], written["duration"], list(written["tiers"])) == (1, 3, TIERS)
