import io
import json
import sys
from pathlib import Path

import numpy as np
import pytest

from earmark.audio import write_audio
from earmark.formats import read_index


@pytest.fixture(autouse=True)
def recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tone = 0.2 * np.sin(np.arange(48_000) / 5)
    write_audio(tone, "in/a.wav", rate=16_000)
    write_audio(tone[:32_000], "in/2024/b.flac", rate=16_000)


def test_a_folder_is_indexed_around_a_bad_file_and_resumed(cli):
    Path("in/empty.mp3").touch()
    run = cli("index", "in", "-o", "out")
    assert run.status == 1
    assert run.err.splitlines()[-2:] == [
        "2 written, 1 failed",
        "earmark: in/empty.mp3: there is no audio in it: it is empty",
    ]
    assert [read_index(f"out/{name}.json").duration for name in ("a", "2024/b")] == [3, 2]
    assert json.loads(Path("out/a.json").read_text())["audio"] == "../in/a.wav"
    Path("in/empty.mp3").unlink()
    run = cli("index", "in", "-o", "out", "--jobs", 1, "--t-norm")
    assert (run.status, run.err) == (0, "2 up to date\n")
    assert cli("index", "in/a.wav", "-o", "out", "--no-clustering").err == "wrote out/a.json\n"


@pytest.mark.parametrize("suffix", ["txt", "csv", "TextGrid", "lab", "trs"])
def test_other_formats(cli, suffix):
    for name in ("json", suffix):
        assert cli("index", "in/a.wav", "-o", "out", "--format", name).status == 0
    classes = read_index("out/a.json").tiers["classes"]
    assert classes in read_index(f"out/a.{suffix}").tiers.values()


def test_a_format_without_its_tier_is_refused_before_any_work(cli):
    run = cli("index", "in", "-o", "out", "--format", "srt")
    assert (run.status, "--words" in run.err, Path("out").exists()) == (1, True, False)


def test_standard_input(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("in/a.wav").read_bytes())))
    assert cli("index", "-", "in/a.wav", "-o", "out").status == 0
    assert read_index("out/stdin.json") == read_index("out/a.json")
    assert json.loads(cli("index", "-").out)["duration"] == 3
