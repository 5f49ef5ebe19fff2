"""Time reading audio and labels, and scoring, in process CPU time: python benches/files.py"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from earmark import Timeline, evaluation
from earmark.audio import read_blocks
from earmark.formats import read_timeline, write_timeline

AUDIO = [
    ("wav", 16_000, 1, 600),
    ("wav", 44_100, 2, 120),
    ("flac", 44_100, 2, 60),
    ("mp3", 44_100, 2, 30),
]


def best(job: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def stream(path: Path) -> None:
    for _ in read_blocks(path, rate=16_000):
        pass


def audio(folder: Path) -> None:
    print("audio: times real time, to 16 kHz mono | soundfile.read alone")
    for suffix, rate, channels, seconds in AUDIO:
        noise = np.random.default_rng(0).normal(0, 0.1, (rate * seconds, channels))
        soundfile.write(path := folder / f"a.{suffix}", noise, rate)
        ours = seconds / best(partial(stream, path))
        theirs = seconds / best(partial(soundfile.read, path, dtype="float32"))
        print(f"  {suffix}, {rate} Hz, {channels} channels: {ours:.0f} | {theirs:.0f}")


def labels(folder: Path, n: int) -> None:
    print(f"{n} segments, 500 labels: seconds")
    reference = Timeline((0.8 * i, 0.8 * i + 0.5, f"w{i % 500}") for i in range(n))
    found = Timeline(
        (0.8 * i + 0.01, 0.8 * i + 0.5, f"w{i % 500 + (i % 5 == 0)}") for i in range(n)
    )
    for suffix in ("json", "csv", "TextGrid"):
        write_timeline(reference, path := folder / f"a.{suffix}")
        print(f"  read {suffix}: {best(partial(read_timeline, path), 1):.2f}")
    for name in ("events", "classes", "diarization", "words"):
        job = partial(getattr(evaluation, f"score_{name}"), reference, found)
        print(f"  score {name}: {best(job, 2):.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        audio(Path(scratch))
        for size in (10_000, 100_000):
            labels(Path(scratch), size)
