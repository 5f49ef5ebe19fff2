import json
import os
import shutil
import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark import EarmarkWarning, Index, InputError, Timeline
from earmark.archive import Archive, Filter, catalogue, passages, updating
from earmark.formats import read_index, write_index


def spoken(text, start=0.0):
    return [(start + n / 2, start + n / 2 + 0.4, word) for n, word in enumerate(text.split())]


def index(text, duration=60, **tiers):
    tiers = {"words": spoken(text) if isinstance(text, str) else text, **tiers}
    return Index(duration, {name: Timeline(rows) for name, rows in tiers.items()})


@pytest.fixture
def folder(tmp_path):
    show = index(
        spoken("The climate is changing, said Émile. Climate change? Oui, l'économie")
        + spoken("change of climate", 40),
        speakers=[(0, 3.5, "Anna Lee"), (3.5, 6, "speaker-1"), (40, 50, "Anna Lee")],
        classes=[(0, 2, "speech"), (2, 6, "speech+music"), (6, 40, "music"), (40, 50, "speech")],
        sex=[(0, 3.5, "female"), (3.5, 6, "male"), (40, 50, "female")],
    )
    write_index(show, tmp_path / "out/show.json")
    other = index("climates and climate", speakers=[(0, 2, "speaker-1")])
    write_index(other, tmp_path / "out/2024/other.json")
    return tmp_path / "out"


def find(folder, text=None, prefix=False, **names):
    with Archive(folder) as archive:
        hits = archive.find(text, Filter(**{k: (v,) for k, v in names.items()}), prefix=prefix)
        return [(hit.file.stem, hit.start, hit.end) for hit in hits]


def test_a_hit_has_its_time_speaker_and_context(folder):
    with Archive(folder) as archive:
        [hit] = archive.find("CLIMATE change")
    assert (hit.file, hit.start, hit.end) == (folder / "show.json", 3.0, 3.9)
    assert (hit.scene.speakers, hit.scene.classes) == (("Anna Lee",), ("speech+music",))
    assert hit.before == "The climate is changing, said Émile."
    assert (hit.text, hit.after) == ("Climate change?", "Oui, l'économie")


@pytest.mark.parametrize("text", ["emile", "ÉMILE", "E\u0301mile", "said, émile!"])
def test_case_accents_and_punctuation_do_not_matter(folder, text):
    assert [end for *_, end in find(folder, text)] == [2.9]


def test_whole_words_unless_a_prefix_is_asked_for(folder):
    assert find(folder, "clim") == []
    assert len(find(folder, "climate")) == 4
    assert len(find(folder, "clim", prefix=True)) == 5
    assert find(folder, "climate is chang", prefix=True) == [("show", 0.5, 1.9)]
    assert find(folder, "clim is chang", prefix=True) == []
    assert find(folder, "economie") == find(folder, "l\u2019Economie") == [("show", 4.5, 4.9)]


def test_a_phrase_does_not_cross_a_song(folder):
    assert find(folder, "économie change") == []


def test_filters_with_text(folder):
    assert [t for _, t, _ in find(folder, "climate", speakers="anna_lee")] == [0.5, 3, 41]
    assert [t for _, t, _ in find(folder, "climate", classes="Music")] == [3]
    assert [t for _, t, _ in find(folder, "climate", sex="female", without="music")] == [0.5, 41]
    assert find(folder, "climate", speakers="Anna") == []


def test_filters_without_text_give_whole_spans(folder):
    assert find(folder, speakers="Anna Lee") == [("show", 0, 3.5), ("show", 40, 50)]
    assert find(folder, classes="music") == [("show", 2, 6), ("show", 6, 40)]
    assert find(folder, classes="music", without="speech") == [("show", 6, 40)]
    assert find(folder, speakers="Anna Lee", classes="speech+music") == [("show", 2, 3.5)]


@pytest.mark.parametrize(
    "text", ['a" OR "b', "a NOT b", "NEAR(a b)", "tags: a*", "'; DROP TABLE files; --", "^a + b"]
)
def test_text_and_names_are_never_syntax(tmp_path, text):
    write_index(index(f"x {text}", speakers=[(0, 60, text)]), tmp_path / "yes.json")
    write_index(index("a y b", speakers=[(0, 60, "a")]), tmp_path / "no.json")
    assert {name for name, *_ in find(tmp_path, text)} == {"yes"}
    assert find(tmp_path, speakers=text) == [("yes", 0, 60)]


def test_other_scripts(tmp_path):
    write_index(index("Москва 气候变化很快 किताब कातिब Straße"), tmp_path / "a.json")
    starts = [[t for _, t, _ in find(tmp_path, x)] for x in ("москва", "变化", "किताब", "strasse")]
    assert starts == [[0], [0.5], [1], [2]]


@given(
    said=st.lists(st.sampled_from("ab"), max_size=30),
    phrase=st.lists(st.sampled_from("ab"), min_size=1, max_size=7),
    cuts=st.sets(st.integers(1, 59), max_size=12),
)
def test_phrases_are_found_across_any_cuts(tmp_path, monkeypatch, said, phrase, cuts):
    monkeypatch.setattr(passages, "_MOST_WORDS", 4)
    edges = [0, *sorted(cut / 4 for cut in cuts), 60]
    turns = [(edges[n], edges[n + 1], f"voice {n % 2}") for n in range(len(edges) - 1)]
    write_index(index(" ".join(said), speakers=turns), tmp_path / "a.json")
    expected = [n / 2 for n in range(len(said)) if said[n : n + len(phrase)] == phrase]
    assert [start for _, start, _ in find(tmp_path / "a.json", " ".join(phrase))] == expected


def test_totals(folder):
    with Archive(folder) as archive:
        whole = {(t.tier, t.label): t.seconds for t in archive.totals()}
        over_music = archive.totals(Filter(classes=("music",)))
        by_file = {path.stem: totals for path, totals in archive.totals_by_file()}
    assert whole["speakers", "Anna Lee"] == whole["sex", "female"] == 13.5
    assert (whole["speakers", "(not enrolled)"], whole["classes", "music"]) == (4.5, 34)
    assert ("sex", "female", 1.5, 0.375) in over_music
    assert by_file["other"] == [("speakers", "speaker-1", 2, 1)]


def test_only_changes_are_read_again(folder):
    find(folder, "climate")
    write_index(index("weather"), folder / "show.json")
    write_index(index("climate"), folder / "1999.json")
    (folder / "2024/other.json").unlink()
    read = []
    Archive(folder, track=lambda names: read.extend(names) or names).close()
    assert read == [b"1999.json", b"show.json"]
    assert find(folder, "climate") == [("1999", 0, 0.4)]
    database = sqlite3.connect(folder / updating.STATE / catalogue.NAME)
    assert database.execute("SELECT count(*) FROM said('emile')").fetchall() == [(0,)]
    database.close()


def test_a_damaged_catalogue_is_rebuilt(folder):
    expected = find(folder, "climate")
    (folder / updating.STATE / catalogue.NAME).write_bytes(b"rubbish" * 1000)
    assert find(folder, "climate") == expected


@pytest.mark.parametrize("searched_before", [False, True])
def test_a_read_only_archive_is_searched_and_left_alone(
    folder, tmp_path, monkeypatch, searched_before
):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    if searched_before:
        find(folder, "climate")
    write_index(index("climate"), folder / "new.json")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    connect = sqlite3.connect

    def read_only(path, **options):  # Permissions would not hold back root.
        if folder in getattr(path, "parents", ()):
            return connect(f"{path.as_uri()}?mode=ro", uri=True, **options)
        return connect(path, **options)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    read = []
    for _ in range(2):
        with Archive(folder, track=lambda names: read.extend(names) or names) as archive:
            assert len(list(archive.find("climate"))) == 5
    assert len(read) == (1 if searched_before else 3)
    assert before == {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_bad_file_is_named_at_every_search(folder):
    (folder / "cut.json").write_text('{"tiers": {')
    for _ in range(2):
        with pytest.warns(EarmarkWarning, match=r"cut\.json, line 1: not valid JSON"):
            assert len(find(folder, "climate")) == 4


def test_odd_indexes(tmp_path):
    name = os.fsdecode(b"caf\xe9.json")
    words = [{"start": 0, "end": 0, "label": "hello \ud800 \0 there"}]
    (tmp_path / name).write_text(json.dumps({"tiers": {"words": words, "speakers": words}}))
    write_index(Index(0, {}), tmp_path / "empty.json")
    assert find(tmp_path, "hello there") == [(name[:-5], 0, 0)]


def test_mistakes_are_named(folder, tmp_path):
    with pytest.raises(InputError, match="no letters or digits"):
        find(folder, "*")
    (tmp_path / "none").mkdir()
    with pytest.raises(InputError, match="holds no indexes"):
        find(tmp_path / "none", "a")
    assert not list((tmp_path / "none").iterdir())


def test_an_index_and_its_audio_move_together(tmp_path):
    write_index(Index(1, {}, tmp_path / "a/audio/x.wav"), tmp_path / "a/out/x.json")
    assert json.loads((tmp_path / "a/out/x.json").read_text())["audio"] == "../audio/x.wav"
    shutil.move(tmp_path / "a", tmp_path / "b")
    assert read_index(tmp_path / "b/out/x.json").audio == tmp_path.resolve() / "b/audio/x.wav"
