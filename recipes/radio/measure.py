"""Measure the radio models, for docs/measurements/radio.md.

    python recipes/radio/measure.py CORPUS WORK shows paper det meetings conditions sex

`sex` and `monologues` need the working folder of build.py.
"""

import argparse
import pickle
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

import material
import numpy as np
import soxr
from build import LABELS
from material import RATE

import earmark
from earmark import Indexer, Timeline
from earmark import evaluation as ev
from earmark.audio import read_audio, write_audio
from earmark.broadcast import channels, tracking_trials, training
from earmark.evaluation.counts import Additive
from earmark.formats import read_timeline
from earmark.report.det import write_det

Score = TypeVar("Score", bound=Additive)

SHOWS = ("show-1", "show-2", "show-3")


class Measurements:
    def __init__(self, corpus: Path, work: Path, models: Path | None) -> None:
        self.corpus, self.work, self.models = corpus, work, models
        self.voices = cache(self._enrol)

    def shows(self) -> None:
        self._report("default", self._indexer(), apart=True)

    def paper(self) -> None:
        self._report("paper", self._indexer(paper=True))
        self._report("paper, distance", self._indexer(paper=True, scoring="distance"))
        self._report("paper, clustered", self._indexer(paper=True, clustering=True))
        self._report("default, BIC", self._indexer(changes="bic"))
        self._report("default, single turns", self._indexer(clustering=False))

    def det(self) -> None:
        for scoring in ("cosine", "likelihood", "distance"):
            curves = {}
            for t_norm in (True, False):
                indexer = self._indexer(paper=scoring != "cosine", scoring=scoring, t_norm=t_norm)
                found = [tracking_trials(indexer, self._wav(s), self._truth(s)) for s in SHOWS]
                groups = {sex: sum(show[sex] for show in found) for sex in LABELS["sex"]}
                for name, trials in ({"all": sum(groups.values())} | groups).items():
                    title = f"{name}, {'T-norm' if t_norm else 'raw'}"
                    curves[title] = ev.det_curve(trials.targets, trials.impostors)
            print(scoring, {k: f"{curve.equal_error_rate:.1%}" for k, curve in curves.items()})
            write_det(curves, self.work / f"det-{scoring}.png")

    def meetings(self) -> None:
        total = sum(
            ev.score_diarization(
                read_timeline(path.with_suffix(".rttm")),
                earmark.index(path, models=self.models).tiers["speakers"],
            )
            for path in (self.corpus / "meetings").glob("*.flac")
        )
        print(f"meetings: {total.error_rate:.1%}", total)

    def monologues(self) -> None:
        """A minute of each reader whom the speaker models never heard."""
        readers = defaultdict(list)
        for clip in material.load(self.corpus, Path(), self.work)["read"]:
            readers[clip.source].append(clip.samples)
        minutes = (np.concatenate(own, dtype=np.float32)[: 60 * RATE] for own in readers.values())
        found = (earmark.index(one, source_rate=RATE, models=self.models) for one in minutes)
        print("speakers in a monologue:", Counter(len(x.tiers["speakers"].labels) for x in found))

    def conditions(self) -> None:
        rng, indexer = np.random.default_rng(0), self._indexer()
        white = rng.standard_normal(60 * RATE, np.float32)
        changes = {
            "white noise at 10 dB": lambda x: channels.mixed(x, white, 10),
            "white noise at 0 dB": lambda x: channels.mixed(x, white, 0),
            "a hall of 0.8 s": lambda x: channels.reverberant(x, 0.8, 0, rng),
            "40 dB lower, in 16 bits": lambda x: np.round(x * 327.68) / 32768,
            "8 kHz": lambda x: soxr.resample(soxr.resample(x, 2, 1), 1, 2),
        }
        for name, change in changes.items():
            samples = (change(read_audio(self._wav(show), rate=RATE)) for show in SHOWS)
            found = [indexer(one, source_rate=RATE) for one in samples]
            print(f"{name:24}", self._figures(SHOWS, found), flush=True)

    def sex(self) -> None:
        """Five folds by speaker, each with a network that had no label from that fold."""
        frames, states = pickle.loads((self.work / "network-frames.pickle").read_bytes())
        clips, right = material.load(self.corpus, Path(), self.work)["voices"], []
        for fold in range(5):
            known = np.where(states["fold"] == fold, -1, states["sex"])
            model = training.fit_classifier(frames, known, LABELS["sex"], "sex")
            model.save(self.work / "fold" / "sex.earmark")
            for clip in (clip for clip in clips if clip.fold == fold):
                samples = clip.samples.astype(np.float32)
                found = earmark.index(samples, source_rate=RATE, models=self.work / "fold")
                longest = max(found.tiers["sex"], key=lambda s: s.duration, default=None)
                right.append(longest is not None and longest.label == clip.sex)
        print(f"sex: {np.mean(right):.1%} of {len(right)} voices")

    def _report(self, name: str, indexer: Indexer, *, apart: bool = False) -> None:
        found = [indexer(self._wav(show)) for show in SHOWS]
        for part in [slice(3), slice(1), slice(1, 3)][: 3 if apart else 1]:
            print(f"{name} {SHOWS[part]}:", self._figures(SHOWS[part], found[part]), flush=True)

    def _figures(self, shows: tuple[str, ...], found: list[earmark.Index]) -> str:
        def total(score: Callable[..., Score], tier: str, *arguments: list[str]) -> Score:
            pairs = zip(shows, found, strict=True)
            return sum(score(self._truth(s, tier), f.tiers[tier], *arguments) for s, f in pairs)

        classes = total(ev.score_classes, "classes").by_label
        names = [path.name for path in (self.corpus / "radio" / "enrol").iterdir()]
        tracking = total(ev.score_tracking, "speakers", names)
        turns = total(ev.score_segmentation, "speakers")
        figures = {
            "speech missed": classes["speech"].miss_rate,
            "false": classes["speech"].false_alarm_rate,
            "music missed": classes["music"].miss_rate,
            "false ": classes["music"].false_alarm_rate,
            "band": total(ev.score_classes, "band").accuracy,
            "sex": total(ev.score_classes, "sex").accuracy,
            "DER": total(ev.score_diarization, "speakers").error_rate,
            "F": tracking.f1,
            "precision": tracking.precision,
            "purity": turns.purity,
        }
        rates = ", ".join(f"{name.strip()} {100 * value:.1f}" for name, value in figures.items())
        return f"{rates}, turns {turns.mean_length:.1f} s"

    def _indexer(self, *, paper: bool = False, **options: object) -> Indexer:
        return Indexer(speakers=self.voices(paper), models=self.models, paper=paper, **options)

    def _enrol(self, paper: bool) -> earmark.Voices:
        return earmark.enrol(self.corpus / "radio" / "enrol", models=self.models, paper=paper)

    def _truth(self, show: str, tier: str = "speakers") -> Timeline:
        suffix = "rttm" if tier == "speakers" else f"{tier}.txt"
        return read_timeline(self.corpus / "radio" / f"{show}.{suffix}")

    def _wav(self, show: str) -> Path:
        if not (path := self.work / "wav" / f"{show}.wav").exists():
            samples = read_audio(self.corpus / "radio" / f"{show}.opus", rate=RATE)
            write_audio(samples, path, rate=RATE)
        return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument(
        "tables", nargs="+", choices=[name for name in vars(Measurements) if name[0] != "_"]
    )
    parser.add_argument("--models", type=Path)
    arguments = parser.parse_args()
    measurements = Measurements(arguments.corpus, arguments.work, arguments.models)
    for table in arguments.tables:
        getattr(measurements, table)()


if __name__ == "__main__":
    main()
