"""Tiers, their references and their errors, as the records that the page's script draws."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from earmark import drawing, evaluation
from earmark.evaluation import mistakes
from earmark.formats.index import plain
from earmark.timeline import Timeline

Record = dict[str, Any]
Metric = Literal["events", "classes", "speakers", "words"]


@dataclass(frozen=True)
class Reference:
    """What a tier should have been, judged by `metric`, and only `within` some spans if given."""

    timeline: Timeline
    metric: Metric = "events"
    within: Timeline | None = None


@dataclass(frozen=True)
class _Judgement:
    mistakes: Timeline
    figures: dict[str, float]
    partners: Mapping[str, str]  # the reference's label for a found one, where they differ


def lanes(name: str, found: Timeline, reference: Reference | None) -> list[Record]:
    """A tier's lane and, with a reference, one for that and one for the errors."""
    is_text = name == "words" or (reference is not None and reference.metric == "words")
    if reference is None:
        return [_lane(name, "found", found, None if is_text else drawing.colours(found.labels))]
    truth, judged = reference.timeline, _judge(found, reference)
    meant = {label: judged.partners.get(label, label) for label in found.labels}
    shared = drawing.colours([*meant.values(), *truth.labels])
    own = {label: shared[meant[label]] for label in found.labels}
    errors = _lane(name, "errors", judged.mistakes, drawing.colours(judged.mistakes.labels))
    return [
        _lane(name, "found", found, None if is_text else own),
        _lane(name, "reference", truth, None if is_text else shared),
        errors | {"figures": judged.figures},
    ]


def _judge(found: Timeline, reference: Reference) -> _Judgement:
    truth, within = reference.timeline, reference.within
    match reference.metric:
        case "events":
            if within is not None:
                truth, found = truth.inside(within), found.inside(within)
            counts = evaluation.score_events(truth, found).onset
            figures = {"F1": counts.f1, "precision": counts.precision, "recall": counts.recall}
            return _Judgement(mistakes.event_mistakes(truth, found), figures, {})
        case "classes":
            figures = {"accuracy": evaluation.score_classes(truth, found, within=within).accuracy}
            return _Judgement(mistakes.time_mistakes(truth, found, within=within), figures, {})
        case "speakers":
            partners = mistakes.match_speakers(truth, found, within=within)
            errors = mistakes.time_mistakes(truth, found, partners=partners, within=within)
            rate = evaluation.score_diarization(truth, found, within=within).error_rate
            return _Judgement(errors, {"diarization error": rate}, partners)
        case "words":
            rate = evaluation.score_words(truth, found, within=within).error_rate
            errors = mistakes.word_mistakes(truth, found, within=within)
            return _Judgement(errors, {"word error": rate}, {})


def _lane(name: str, role: str, timeline: Timeline, colours: dict[str, str] | None) -> Record:
    """Columns, since those are smaller and quicker to read than a record for each segment."""
    numbers = {label: number for number, label in enumerate(timeline.labels)}
    keys = dict.fromkeys(key for segment in timeline for key in segment.details)
    return {
        "name": name,
        "role": role,
        "isText": colours is None,
        "labels": list(numbers),
        "colours": [(colours or {}).get(label, drawing.PLAIN) for label in numbers],
        "start": [round(float(segment.start), 4) for segment in timeline],
        "end": [round(float(segment.end), 4) for segment in timeline],
        "label": [numbers[segment.label] for segment in timeline],
        "row": drawing.rows(timeline),
        "details": [[key, [_brief(s.details.get(key)) for s in timeline]] for key in keys][:8],
    }


def _brief(value: object) -> object:
    value = plain(value)
    return round(value, 3) if isinstance(value, float) else value
