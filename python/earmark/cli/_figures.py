"""The figures that `earmark score` gives for each kind of tier, pooled over recordings."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import reduce
from operator import add
from typing import Any, TypeVar

import numpy as np

from earmark import evaluation as ev
from earmark.cli._pairing import INDEX_TIERS, Pair
from earmark.formats import label_key
from earmark.timeline import Timeline

Figures = dict[str, Any]
Score = TypeVar("Score")

_CLASSES = {"speech", "music", "speech+music", "studio", "telephone", "female", "male"}
_STRANGER = re.compile(r"speaker-\d+")


@dataclass(frozen=True)
class Settings:
    tolerance: float
    collar: float
    enrolled: frozenset[str]  # as `label_key` spells them


def likely_metric(tier: str, pairs: list[Pair]) -> str:
    if tier in ("speakers", "words"):
        return tier
    labels = {label.lower() for pair in pairs for label in pair.reference.labels}
    known = labels & _CLASSES and labels <= _CLASSES | {"silence", "noise", "noenergy"}
    return "classes" if known or tier in INDEX_TIERS else "events"


def _pooled(scores: Iterable[Score]) -> Score:
    """Add neighbours in rounds, since adding one by one would copy the lists inside each time."""
    level = list(scores)
    while len(level) > 1:
        level = [reduce(add, level[at : at + 2]) for at in range(0, len(level), 2)]
    return level[0]


def _rates(counts: ev.Counts) -> Figures:
    return {"f1": counts.f1, "precision": counts.precision, "recall": counts.recall}


def _events_within(pair: Pair) -> tuple[Timeline, Timeline]:
    spans = pair.whole.within
    if spans is None:
        return pair.reference, pair.found
    return pair.reference.inside(spans), pair.found.inside(spans)


def events(pairs: list[Pair], settings: Settings) -> Figures:
    score = _pooled(
        ev.score_events(*_events_within(p), tolerance=settings.tolerance) for p in pairs
    )
    figures = {
        "tolerance_s": settings.tolerance,
        "onset": _rates(score.onset),
        "onset_and_offset": _rates(score.offset),
        "onset_with_any_label": _rates(score.unlabelled),
    }
    if score.delays:
        low, median, high = np.percentile(score.delays, [5, 50, 95]).tolist()
        figures["delay"] = {"median_s": median, "p5_s": low, "p95_s": high}
    mistakes = sorted(score.confusion.items(), key=lambda item: -item[1])
    return figures | {
        "labels": [
            {"label": label, **_rates(counts), **asdict(counts)}
            for label, counts in sorted(score.by_label.items())
        ],
        "mistakes": [{"reference": a, "found": b, "count": n} for (a, b), n in mistakes if a != b],
    }


def classes(pairs: list[Pair], settings: Settings) -> Figures:
    score = _pooled(
        ev.score_classes(p.reference, p.found, collar=settings.collar, within=p.whole.within)
        for p in pairs
    )
    labels = [
        {
            "label": label,
            "miss_rate": detection.miss_rate,
            "false_alarm_rate": detection.false_alarm_rate,
            "reference_s": detection.present,
        }
        for label, detection in score.by_label.items()
    ]
    return {"collar_s": settings.collar, "accuracy": score.accuracy, "labels": labels}


def speakers(pairs: list[Pair], settings: Settings) -> Figures:
    score = _pooled(
        ev.score_diarization(p.reference, p.found, collar=settings.collar, within=p.whole.within)
        for p in pairs
    )
    segments, clusters = (
        _pooled(
            ev.score_segmentation(p.reference, p.found, clusters=whole, within=p.whole.within)
            for p in pairs
        )
        for whole in (False, True)
    )
    figures = {
        "collar_s": settings.collar,
        "diarization_error": score.error_rate,
        "time": {f"{name}_s": value for name, value in asdict(score).items()},
        "segments": {"purity": segments.purity, "mean_length_s": segments.mean_length},
        "clusters": {"purity": clusters.purity, "coverage": clusters.coverage},
    }
    if settings.enrolled:
        figures["tracking"] = _rates(_pooled(_tracking(pair, settings) for pair in pairs))
    return figures


def _tracking(pair: Pair, settings: Settings) -> ev.Counts:
    names = (
        x for x in pair.reference.labels + pair.found.labels if label_key(x) in settings.enrolled
    )
    return ev.score_tracking(
        pair.reference, pair.found, names, collar=settings.collar, within=pair.whole.within
    )


def words(pairs: list[Pair], settings: Settings) -> Figures:
    score = _pooled(ev.score_words(p.reference, p.found, within=p.whole.within) for p in pairs)
    return {"word_error_rate": score.error_rate, "words": asdict(score)}


METRICS = {job.__name__: job for job in (events, classes, speakers, words)}


def det_curves(metric: str, pairs: list[Pair], settings: Settings) -> dict[str, ev.DetCurve]:
    """The curve of all scored claims, and for speakers one for each sex in the reference."""
    groups: dict[str, list[ev.Trials]] = {"all": [ev.Trials((), ())]}
    for pair in pairs:
        if metric == "events":
            found = ev.score_event_trials(*_events_within(pair), tolerance=settings.tolerance)
            groups["all"].append(found)
        elif metric == "classes":
            groups["all"].append(_trials(pair))
        elif metric == "speakers":
            named = Timeline(s for s in pair.found if not _STRANGER.fullmatch(s.label))
            groups["all"].append(_trials(replace(pair, found=named)))
            sexes = pair.whole.tiers.get("sex", Timeline())
            for sex in sexes.labels:
                claims = named.inside(sexes.only(sex))
                groups.setdefault(sex, []).append(_trials(replace(pair, found=claims)))
    pooled = {name: _pooled(group) for name, group in groups.items()}
    return {
        name: ev.det_curve(trials.targets, trials.impostors)
        for name, trials in pooled.items()
        if trials.targets and trials.impostors
    }


def _trials(pair: Pair) -> ev.Trials:
    return ev.score_trials(pair.reference, pair.found, within=pair.whole.within)
