import io
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from numpy.testing import assert_allclose, assert_array_equal

from earmark.audio import (
    AudioInfo,
    audio_files,
    audio_info,
    read_audio,
    read_blocks,
    to_mono,
    write_audio,
)
from earmark.audio.reading import watcher
from earmark.errors import EarmarkWarning, InputError

RATE = 16_000


def chord(rate, seconds=5):
    """The same sound at any rate: tones under 3.4 kHz that swell and fade."""
    t = np.arange(round(rate * seconds)) / rate
    tones = sum(np.sin(2 * np.pi * hz * t) for hz in (220, 1234, 3300))
    return (0.3 * tones * np.sin(np.pi * t / seconds) ** 2).astype(np.float32)


X = chord(RATE)


def read(samples):
    return read_audio(samples, rate=RATE, source_rate=RATE)


@pytest.mark.parametrize("rate", [8000, 16_000, 22_050, 44_100, 48_000])
def test_one_sound_stored_at_any_rate_reads_the_same(tmp_path, rate):
    write_audio(chord(rate), path := tmp_path / "a.flac", rate=rate)
    assert audio_info(path) == AudioInfo(rate, 1, 5.0)
    whole = read_audio(path, rate=RATE)
    assert whole.dtype == np.float32
    assert_allclose(whole, X, rtol=0, atol=1e-3)
    excerpt = read_audio(path, rate=RATE, start=1.2345, end=4.5)
    assert_allclose(excerpt, whole[19_752:72_000], rtol=0, atol=1e-5)
    assert not len(read_audio(path, rate=RATE, start=9))


@pytest.mark.parametrize("block", [441, 4096, 1 << 20])
def test_resampling_does_not_depend_on_the_block_size(monkeypatch, block):
    monkeypatch.setattr("earmark.audio.blocks.BLOCK", block)
    x = chord(44_100)
    assert_array_equal(read_audio(x, rate=RATE, source_rate=44_100), soxr.resample(x, 44_100, RATE))


@pytest.mark.parametrize("n_samples", [0, 1, 441])
def test_very_short_files(tmp_path, n_samples):
    write_audio(np.zeros((n_samples, 2)), path := tmp_path / "a.wav", rate=44_100)
    assert len(read_audio(path, rate=RATE)) == round(n_samples * RATE / 44_100)


def test_memory_does_not_grow_with_the_file(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.zeros((6_000_000, 2), np.int16), 48_000)
    tracemalloc.start()
    total = sum(map(len, read_blocks(path, rate=RATE)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 2_000_000
    assert peak < 4e6


@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (0, 1), (0, 1, 1, 0, 0, 0)])
def test_silent_channels_do_not_lower_the_level(gains):
    assert_allclose(read(np.outer(X, gains)), X, rtol=0, atol=1e-7)


@pytest.mark.parametrize("offset", [0, 0.2])
def test_opposed_channels_do_not_cancel(offset):
    with pytest.warns(EarmarkWarning, match="cancel") as caught:
        assert_allclose(read(np.c_[X, -X] + offset), X, rtol=0, atol=1e-6)
    assert len(caught) == 1


def test_polarity_that_changes_midway_is_followed():
    x = np.tile(X, 6)
    stereo = np.c_[x, np.where(np.arange(len(x)) // (2 * len(X)) == 1, -x, x)]
    with pytest.warns(EarmarkWarning, match="cancel"):
        mono = read(stereo)
    kept = (mono.reshape(-1, 4000) ** 2).sum(1) / (x.reshape(-1, 4000) ** 2).sum(1)
    assert kept.min() > 0.4


def test_unrelated_channels_are_averaged():
    stereo = np.random.default_rng(0).normal(0, 0.1, (200_000, 2))
    stereo[100_000:, 1] = 0
    assert_allclose(read(stereo), stereo.mean(axis=1), rtol=0, atol=1e-7)


@pytest.mark.parametrize("size", [1, 2, 64, 441])
def test_live_blocks_of_any_size_mix_alike(size):
    stereo = np.random.default_rng(0).normal(0, 0.1, (2000, 2))
    blocks = [to_mono(stereo[at : at + size]) for at in range(0, 2000, size)]
    assert_array_equal(np.concatenate(blocks), to_mono(stereo))


def test_integers_and_swapped_axes():
    full = np.tile(np.array([[32767, 32767], [-32768, -32768]], np.int16), (50, 1))
    for samples in (full, full.T, full.astype(np.int32) << 16, full.astype(">i2")):
        assert_array_equal(to_mono(samples), full[:, 0] / 32768)
    assert to_mono(np.array([0, 128], np.uint8)).tolist() == [-1, 0]
    assert to_mono([[0.5, 0.25]]).tolist() == [0.375]


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (X, {"source_rate": None}, "sample rate"),
        (X, {"source_rate": 44.1}, "must be from 100"),
        (X, {"start": 2, "end": 1}, "cannot run"),
        (np.r_[X, np.nan], {}, "sample 80000 is NaN"),
        (np.zeros((2, 2, 2)), {}, "shape"),
        (np.zeros((500, 500)), {}, "shape"),
        ([1, 2, 3], {}, "int64"),
    ],
)
def test_bad_arrays_are_refused(samples, options, message):
    with pytest.raises(InputError, match=message):
        read_audio(samples, rate=RATE, **{"source_rate": RATE} | options)


def test_standard_input(tmp_path, monkeypatch):
    write_audio(X, path := tmp_path / "a.flac", rate=RATE)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert audio_info("-").duration == 5
    assert_allclose(read_audio("-", rate=RATE), X, rtol=0, atol=1e-6)


def test_folders_are_walked_once_without_hidden_files(tmp_path):
    for name in ("b.WAV", "a/c.m4a", "a/._c.wav", ".cache/d.wav", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    found = audio_files([tmp_path, tmp_path / "b.WAV"])
    assert found == [tmp_path / "a/c.m4a", tmp_path / "b.WAV"]
    with pytest.raises(FileNotFoundError):
        audio_files(tmp_path / "absent")


def test_loud_samples_do_not_wrap_and_a_failed_write_loses_nothing(tmp_path):
    for name, expected in (("a.wav", 1.5), ("a.flac", 1)):
        write_audio([1.5, -1.5], tmp_path / name, rate=RATE)
        assert_allclose(read_audio(tmp_path / name, rate=RATE), [expected, -expected], rtol=1e-6)
    (path := tmp_path / "a.opus").write_text("before")
    with pytest.raises(InputError, match=r"a\.opus"):
        write_audio(X, path, rate=44_100)
    assert path.read_text() == "before"
    assert len(list(tmp_path.iterdir())) == 3


def test_a_watcher_hears_how_far_reading_has_come(tmp_path):
    write_audio(np.zeros(4 << 16), tmp_path / "a.wav", rate=16000)
    shares = []
    token = watcher.set(shares.append)
    read_audio(tmp_path / "a.wav", rate=16000)
    watcher.reset(token)
    assert shares == pytest.approx([0.25, 0.5, 0.75, 1])
