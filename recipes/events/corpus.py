"""The event tasks of the corpus, their models, and F1 by family."""

import time
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import earmark
import numpy as np
from earmark.audio import audio_files, audio_info, read_audio
from earmark.evaluation import Counts, score_events
from earmark.formats import read_timeline

FAMILIES = ("beatbox", "birdsong", "notes", "strokes")
# The defaults were chosen with these performances in view, and with the first five finch songs.
DEVELOPMENT = {
    "beatbox-01",
    "beatbox-02",
    "beatbox-03",
    "beatbox-08",
    "mridangam-b",
    "flute",
    "viola",
}


@dataclass
class Recording:
    samples: np.ndarray
    rate: int
    truth: earmark.Timeline
    held_out: bool

    def detect(self, events, latency=None):
        return events.detect(self.samples, source_rate=self.rate, latency=latency)


@dataclass
class Task:
    folder: Path
    cache: Path

    @property
    def name(self):
        return self.folder.name

    @property
    def family(self):
        families = {"beatbox": "beatbox", "finch": "birdsong", "mridangam": "strokes"}
        return families.get(self.name.split("-")[0], "notes")

    @property
    def tolerance(self):
        return 0.2 if self.family == "notes" else 0.05

    @property
    def latency(self):
        """The latency at which a player of such sounds would listen."""
        return 0.5 if self.family == "notes" else 0.05

    @cached_property
    def recordings(self):
        recordings = []
        for number, path in enumerate(audio_files(self.folder / "test")):
            rate, truth = audio_info(path).rate, read_timeline(path.with_suffix(".txt"))
            seen = number < 5 if self.family == "birdsong" else self.name in DEVELOPMENT
            recordings.append(Recording(read_audio(path, rate=rate), rate, truth, not seen))
        return recordings

    @cached_property
    def events(self):
        return self.model("default", lambda: earmark.learn(self.folder / "train"))

    def model(self, name, learn):
        path = self.cache / f"{self.name}-{name}.earmark"
        if not path.exists():
            started = time.process_time()
            learn().save(path)
            path.with_suffix(".seconds").write_text(str(time.process_time() - started))
        return earmark.load(path)

    def seconds_to_learn(self, name="default"):
        return float((self.cache / f"{self.name}-{name}.seconds").read_text())


def f1_by_family(tasks, detect, keep=lambda recording: True):
    """`detect(task, recording)` gives a timeline. Events are pooled within each family."""
    counts = defaultdict(Counts)
    for task in tasks:
        for recording in filter(keep, task.recordings):
            found = detect(task, recording)
            counts[task.family] += score_events(
                recording.truth, found, tolerance=task.tolerance
            ).onset
    return [counts[family].f1 for family in FAMILIES]


def print_table(heading, rows, form="{:.3f}"):
    """A Markdown table of one figure for each family, and their mean."""
    print(f"\n| {heading} | {' | '.join(FAMILIES)} | mean |\n|---|---|---|---|---|---|")
    for name, figures in rows:
        print(
            f"| {name} | {' | '.join(map(form.format, [*figures, np.mean(figures)]))} |", flush=True
        )
