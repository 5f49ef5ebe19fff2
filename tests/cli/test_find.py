import csv
import json
import shutil

import numpy as np
import pytest
import soundfile

from earmark import Index, Timeline
from earmark.formats import write_index

RAMP = np.linspace(-0.9, 0.9, 80_000)


@pytest.fixture(autouse=True)
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiers = {
        "classes": Timeline([(0, 6, "speech"), (6, 10, "music")]),
        "speakers": Timeline([(0, 4, "Anna"), (4, 6, "=Ben\x1b[2J")]),
        "words": Timeline([(2, 3, "the"), (3, 3.5, "climate"), (4, 5, "is"), (5, 6, "mild")]),
    }
    for year, sign in (("2023", 1), ("2024", -1)):
        audio = tmp_path / "audio" / year / "news.wav"
        audio.parent.mkdir(parents=True)
        soundfile.write(audio, sign * RAMP, 8000)
        write_index(Index(10, tiers, audio), f"out/{year}/news.json")


def test_text(cli):
    run = cli("find", "out", "the", "climate", "--speaker", "anna", "--limit", 1)
    assert (run.status, run.out) == (
        0,
        "out/2023/news.json  0:00:02.0  Anna  the climate is mild\n",
    )
    run = cli("find", "out/2024/news.json", "--class", "music")
    assert run.out == "out/2024/news.json  0:00:06.0-0:00:10.0  music\n"


def test_json(cli):
    first, second = json.loads(cli("find", "out", "climate", "--json").out)
    assert [first[key] for key in ("file", "start", "end", "speaker", "context")] == [
        "out/2023/news.json",
        3,
        3.5,
        "Anna",
        "the climate is mild",
    ]
    assert second["audio"].endswith("audio/2024/news.wav")
    assert json.loads(cli("find", "out", "rain", "--format", "json").out) == []


def test_names_stay_text(cli):
    rows = list(csv.DictReader(cli("find", "out", "mild", "--csv").out.splitlines()))
    assert [(row["speaker"][:5], row["start"]) for row in rows] == [("'=Ben", "5.0")] * 2
    assert "\x1b" not in cli("find", "out", "mild").out + cli("find", "out").out


def test_totals(cli):
    assert "Anna 0:00:08 66.7%" in " ".join(cli("find", "out").out.split())
    rows = cli("find", "out", "--by-file", "--csv").out.splitlines()
    assert rows[:2] == [
        "file,tier,label,seconds,share",
        "out/2023/news.json,classes,speech,6.0,0.6",
    ]


def test_nothing_found_says_why(cli):
    run = cli("find", "out", "--speaker", "Ana")
    assert (run.status, run.out) == (0, "")
    assert "try Anna" in run.err
    write_index(Index(1, {}), "bare/a.json")
    assert "--words" in cli("find", "bare", "climate").err


def test_clips_hold_the_hit_and_follow_moved_audio(cli):
    def clips(*options):
        run = cli("find", "out", "climate", "--clips", "clips", "--json", *options)
        return run, [hit["clip"] for hit in json.loads(run.out)]

    shutil.move("audio", "disk")
    run, names = clips()
    assert (run.status, names) == (1, [None, None])
    assert "--audio" in run.err
    for options in (["--audio", "disk"], []):
        run, names = clips(*options)
        assert run.status == 0
        for name, sign in zip(names, (1, -1), strict=True):
            np.testing.assert_allclose(soundfile.read(name)[0], sign * RAMP[8000:44000], atol=1e-4)
        shutil.copytree("disk", "audio", dirs_exist_ok=True)
