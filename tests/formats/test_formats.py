import json
import re
from contextlib import suppress

import numpy as np
import pysubs2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid
from pyannote.database.util import load_rttm

from earmark import Segment, Timeline
from earmark.errors import EarmarkWarning, InputError
from earmark.formats import (
    FORMATS,
    LabelFile,
    labels_beside,
    read_index,
    read_timeline,
    render_index,
    unify_labels,
    write_index,
    write_timeline,
)
from earmark.timeline import Index

SUFFIXES = [format.suffix for format in FORMATS.values()]
SIMPLE = Timeline([(0.5, 1.25, "été"), (1.25, 2, "NA"), (3661.001, 3662, "<b>&'\"\\")])
SHOW = Index(
    10.0,
    {
        "classes": Timeline([(0, 10, "speech")]),
        "speakers": Timeline([(0, 2, "Anna"), (2, 10, "Ben")]),
        "words": Timeline([(1, 1.5, "good"), (1.5, 2, "day"), (2, 3, "hello"), (5, 6, "again")]),
    },
)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("timeline", [SIMPLE, Timeline()])
def test_round_trip(tmp_path, suffix, timeline):
    write_timeline(timeline, path := tmp_path / f"late news{suffix}")
    if suffix == ".uem" and timeline:
        timeline = Timeline([(0.5, 2, "scored"), (3661.001, 3662, "scored")])
    assert read_timeline(path) == timeline


@pytest.mark.parametrize("suffix", [".TextGrid", ".csv", ".tsv", ".json", ".vtt", ".srt"])
def test_labels_that_look_like_syntax_survive(tmp_path, suffix):
    labels = ['say "é"\nagain', "item [2]: ! x", "00:00:01,000 --> 00:00:02,000", "5", "{\\an8}"]
    timeline = Timeline((n, n + 1.5, label) for n, label in enumerate(labels))
    write_timeline(timeline, path := tmp_path / f"a{suffix}")
    assert read_timeline(path) == timeline


@pytest.mark.parametrize("suffix", [".TextGrid", ".csv", ".tsv", ".json"])
def test_every_tier_is_kept(tmp_path, suffix):
    write_index(SHOW, path := tmp_path / f"a{suffix}")
    assert read_index(path) == SHOW
    assert read_timeline(path, tier="Speakers") == SHOW.tiers["speakers"]
    with pytest.raises(InputError, match=r"several tiers \(classes, speakers, words\)"):
        read_timeline(path)


@pytest.mark.parametrize("suffix", [".vtt", ".stm", ".trs"])
def test_words_become_phrases_with_their_speakers(tmp_path, suffix):
    write_index(SHOW, path := tmp_path / f"a{suffix}")
    said = [(s.start, s.end, s.label, s.details["speaker"]) for s in read_timeline(path)]
    assert said == [(1, 2, "good day", "Anna"), (2, 3, "hello", "Ben"), (5, 6, "again", "Ben")]


@pytest.mark.parametrize("name", ["textgrid", "json", "vtt", "srt", "rttm", "transcriber", "mlf"])
def test_content_outweighs_the_name(tmp_path, name):
    write_timeline(SIMPLE, path := tmp_path / "a.txt", format=name)
    assert read_timeline(path) == SIMPLE


def test_other_programs_read_what_is_written(tmp_path):
    timeline = Timeline([(0.5, 1.25, 'a "é"'), (1, 2, "b c"), (3, 3, "point")])
    for suffix in (".TextGrid", ".srt", ".vtt"):
        write_timeline(timeline, tmp_path / f"a{suffix}")
    grid = textgrid.openTextgrid(str(tmp_path / "a.TextGrid"), includeEmptyIntervals=False)
    entries = [tuple(entry) for tier in grid.tiers for entry in tier.entries]
    assert entries == [(0.5, 1.25, 'a "é"'), (1, 2, "b c"), (3, "point")]
    for suffix in (".srt", ".vtt"):
        cues = [(cue.start, cue.end, cue.text) for cue in pysubs2.load(tmp_path / f"a{suffix}")]
        assert cues == [(500, 1250, 'a "é"'), (1000, 2000, "b c"), (3000, 3001, "point")]
    write_timeline(timeline, path := tmp_path / "late news.rttm")
    assert {len(line.split()) for line in path.read_text().splitlines()} == {10}
    assert load_rttm(path)["late_news"].label_duration("b_c") == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("form", ["short_textgrid", "long_textgrid"])
def test_textgrids_from_praatio(tmp_path, saved, encoding, form):
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("words", [(1, 2, 'un "été"\nchaud')], 0, 5))
    grid.addTier(textgrid.PointTier("hits", [(3, "x")], 0, 5))
    grid.save(str(path := tmp_path / "a.TextGrid"), form, includeBlankSpaces=True)
    text = "\ufeff" * (encoding == "utf-16-be") + path.read_text("utf-8")
    tiers = {"words": Timeline([(1, 2, 'un "été"\nchaud')]), "hits": Timeline([(3, 3, "x")])}
    assert read_index(saved("b.TextGrid", text.encode(encoding))) == Index(5, tiers)


GRID = '"ooTextFile" "TextGrid" -0 5 <exists> 2 ! 7 "x"\n"TextTier" "a" 0 5 1 1e-1 "p"\n'
TRS = """<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE Trans SYSTEM "trans-14.dtd">
<Trans><Speakers><Speaker id="s1" name="Zoé" type="female"/><Speaker id="s2" name="Al"/></Speakers>
<Episode><Section><Turn speaker="s1 s2" startTime="1" endTime="4" channel="telephone">
<Sync time="1"/><Who nb="1"/>un <Event desc="b"/> été<Who nb="2"/>oui<Sync time="2"/>
<Sync time="3"/><Who nb="1"/>fin</Turn></Section></Episode></Trans>"""

READ = {
    "a.rttm": (
        "; note\nSPKR-INFO f 1 <NA> <NA> <NA> unknown NA <NA>\n"
        "SPEAKER f 1 3 1 <NA> <NA> NA <NA>\nspeaker\tf 1 0,1 0,2 <NA> <NA> Anna Li 0.5 <NA>\n",
        [(0.1, 0.3, "Anna Li"), (3, 4, "NA")],
    ),
    "b.rttm": ("SPEAKER late news 1 3 1 <NA> <NA> x <NA> <NA>\n", [(3, 4, "x")]),
    "a.stm": (
        ";; note\nf 1 A 0 1 <o,f0,male> (uh) hi\nf 1 inter_segment_gap 1 2\nf 1 A 2 3 <unk> b\n"
        "f 1 A 3 4 ignore_time_segment_in_scoring\n",
        [(0, 1, "(uh) hi"), (2, 3, "<unk> b"), (3, 4, "")],
    ),
    "a.ctm": (
        "f 1 * * <ALT_BEGIN>\nf 1 1 1 um 0.9\nf 1 * * <ALT>\nf 1 1 1 uh\nf 1 * * <ALT_END>\n",
        [(1, 2, "um")],
    ),
    "a.lab": (
        "0 100000 \\303\\251 -1.5 word\n100000 300000 'b\n///\n0 300000 c\n",
        [(0, 0.01, "é"), (0.01, 0.03, "'b")],
    ),
    "a.mlf": ('#!MLF!#\n"*/a.rec"\n0 100000 a\n.\n', [(0, 0.01, "a")]),
    "a.vtt": (
        "WEBVTT - title\n\nNOTE no\n\nid\n00:01.000 --> 00:02.500 line:0\n"
        "<v Al><i>a</i> &amp;\nb\n\nNOTE no\n",
        [(1, 2.5, "a &\nb")],
    ),
    "a.srt": (
        "1\n00:00:01.5 --> 00:00:02,000 X1:4\n<i>a</i> < b\n2\n00:00:03,000 --> 00:00:04,000\n7\n",
        [(1.5, 2, "a < b"), (3, 4, "7")],
    ),
    "a.trs": (TRS.encode("latin-1"), [(1, 2, "un été"), (1, 2, "oui"), (3, 4, "fin")]),
}


@pytest.mark.parametrize("name", READ)
def test_each_format_s_oddities(saved, name):
    assert read_timeline(saved(name, READ[name][0])) == Timeline(READ[name][1])


def test_transcriber_gives_speakers_sex_and_band(saved):
    tiers = read_index(saved("a.trs", TRS.encode("latin-1"))).tiers
    labels = [tiers[name].labels for name in ("speakers", "sex", "band")]
    assert labels == [("Zoé", "Al"), ("female",), ("telephone",)]


def test_textgrid_tiers_of_one_name_stay_apart(saved):
    index = read_index(saved("a.TextGrid", GRID + '"IntervalTier" "a" 0 5 1 0 5 "q"'))
    assert index.tiers == {"a": Timeline([(0.1, 0.1, "p")]), "a (2)": Timeline([(0, 5, "q")])}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.rttm", "\nSPEAKER f 1 3 <NA> <NA> x <NA> <NA>", ", line 2: the duration"),
        ("a.rttm", "SPEAKR f 1 3 1 <NA> <NA> x <NA> <NA>", ", line 1: 'SPEAKR' is not a type"),
        ("a.ctm", "f 1 1 1 a\nf 1 2\n", ", line 2: expected file, channel"),
        ("a.stm", "nothing here", ", line 1: expected file, channel"),
        ("a.lab", "0 100000 a\nb\n", ", line 2: expected start, end and name"),
        ("a.TextGrid", GRID, ", line 2: the file ends where"),
        ("a.TextGrid", GRID.replace("> 2", "> 1") + '"TextTier"', ", line 3: there are more"),
        ("a.srt", "1\n00:00:01,000 -> 00:00:02,000\na\n", ", line 2: expected two times"),
        ("a.trs", "<Trans>\n<Turn>", ", line 2: the startTime is missing"),
        ("a.trs", "<html/>", ": this XML is not a Transcriber file"),
        ("a.json", '{"tiers":\n{]', ", line 2: not valid JSON"),
        ("a.json", '{"version": 2, "tiers": {}}', ": the index has version 2"),
        ("a.json", '{"tiers": {"a": [{"start": 1, "label": "x"}]}}', ": tier 'a', segment 1"),
        ("a.wav", b"RIFF\0\0\0\0WAVE", ": not a label file"),
    ],
)
def test_a_fault_is_named(saved, name, text, message):
    with pytest.raises(InputError, match=re.escape(name + message)):
        read_timeline(saved(name, text))


@pytest.mark.parametrize("name", FORMATS)
@given(data=st.data())
def test_damage_gives_a_result_or_a_clear_error(saved, name, data):
    text = render_index(Index(1, {"words": SIMPLE}), name)
    at = data.draw(st.integers(0, len(text)))
    junk = data.draw(st.text('"\n\t ,;.:<>-#e19²', max_size=4))
    path = saved(
        "a" + FORMATS[name].suffix, text[:at] + junk + text[at + data.draw(st.integers(0, 30)) :]
    )
    with suppress(InputError):
        assert LabelFile(path).recordings


def test_numpy_details_become_plain_json():
    details = {"confidence": np.float32(0.5), "score": -np.inf}
    index = Index(np.float32(2), {"a": Timeline([Segment(np.float32(1), 2, "x", details)])})
    row = {"start": 1, "end": 2, "label": "x", "confidence": 0.5, "score": None}
    assert json.loads(render_index(index, "json"))["tiers"] == {"a": [row]}


def test_labels_beside(saved, tmp_path):
    assert labels_beside(tmp_path / "take.1.wav") is None
    grid = saved("take.1.textgrid", "")
    assert labels_beside(tmp_path / "take.1.wav").samefile(grid)
    saved("take.1.wav.CSV", "")
    with pytest.warns(EarmarkWarning, match="(?i)not take.1.wav.CSV"):
        assert labels_beside(tmp_path / "take.1.wav").samefile(grid)


def test_labels_unify_across_timelines():
    takes = [
        Timeline((0, 1, x) for x in labels) for labels in (["Kick", "a"], ["kick"] * 2 + ["A"])
    ]
    with pytest.warns(EarmarkWarning, match="'Kick' as 'kick'"):
        assert [take.labels for take in unify_labels(takes)] == [("kick", "a"), ("kick", "A")]


def test_files_of_other_tools(corpus):
    paths = sorted((corpus / "labels").glob("*.*"))
    assert len(paths) > 20
    for path in paths:
        text = path.read_text("latin-1")
        if path.suffix == ".rttm":
            expected = Timeline.from_pyannote(load_rttm(path)[path.stem])
        elif path.suffix == ".csv":
            rows = (line.split(",") for line in text.split()[1:])
            expected = Timeline((float(a), float(b), label) for label, a, b in rows)
        else:
            marks = re.findall(r'<Sync time="(.*?)"/>\s*([^<\s]*)', text)
            ends = [time for time, _ in marks[1:]] + re.findall(r'<Turn .*endTime="(.*?)"', text)
            spans = zip(marks, ends, strict=True)
            expected = Timeline((float(a), float(b), label) for (a, label), b in spans if label)
        ours, theirs = (
            sorted((round(s.start, 6), round(s.end, 6), s.label) for s in timeline)
            for timeline in (read_timeline(path), expected)
        )
        assert ours == theirs, path.name
