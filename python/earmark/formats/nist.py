"""NIST's formats: RTTM for speakers, STM for transcripts, CTM for words, UEM for scored spans."""

import re
from collections.abc import Iterator
from typing import Any

from earmark.errors import InputError
from earmark.formats.draft import UNLABELLED, Draft, after, decimal, number, seconds, time_of
from earmark.timeline import Index, Segment

_ABSENT = "<NA>"
_IGNORE = "IGNORE_TIME_SEGMENT_IN_SCORING"
_RTTM_TIERS = {"SPEAKER": "speakers", "LEXEME": "words"}
_RTTM_OTHERS = (
    "SPKR-INFO SEGMENT NOSCORE NO_RT_METADATA NON-LEX NON-SPEECH FILLER EDIT IP SU CB A/P"
)
_STM_GAPS = ("inter_segment_gap", "excluded_region")


def _records(text: str, draft: Draft, layout: str) -> Iterator[list[str]]:
    """Yield each line's fields. Lines without a number may stand above the first, as a title."""
    begun, title = False, None
    for line in draft.lines(text):
        if line.startswith((";", "#")):
            continue
        fields = line.split()
        begun = begun or sum(time_of(field) is not None for field in fields) > 1
        if not begun and fields[0].upper() not in (*_RTTM_TIERS, "SPKR-INFO"):
            title = title or draft.line
        elif len(fields) < len(layout.split(", ")):
            raise InputError(f"expected {layout}, but found {len(fields)} fields")
        else:
            begun = True
            yield fields
    if title and not begun:
        draft.line = title
        raise InputError(f"expected {layout}, separated by spaces")


def _confidence(fields: list[str]) -> dict[str, Any]:
    value = number(fields[0]) if fields else None
    return {} if value is None else {"confidence": value}


def parse_rttm(text: str, draft: Draft) -> None:
    layout = "type, file, channel, start, duration, word, subtype, speaker"
    for kind, *fields in _records(text, draft, layout):
        if (tier := _RTTM_TIERS.get(kind.upper())) is None:
            if kind.upper() in _RTTM_OTHERS.split():
                continue
            raise InputError(f"{kind[:40]!r} is not a type of RTTM line, such as SPEAKER")
        # Some programs leave spaces in the names of files and speakers.
        absent = [field.upper() == _ABSENT for field in fields]
        spill = max(0, absent.index(True) - 4) if tier == "speakers" and any(absent[:-3]) else 0
        recording = " ".join(fields[: 1 + spill])
        start, duration, word, _, *rest = fields[2 + spill :]
        named = max(1, len(rest) - 2)
        speaker, details = " ".join(rest[:named]), _confidence(rest[named:])
        if tier == "words" and speaker != _ABSENT:
            details["speaker"] = speaker
        at = seconds(start, "start")
        end = after(at, seconds(duration, "duration"))
        label = speaker if tier == "speakers" else word
        draft.add(at, end, label, details, tier=tier, recording=recording)


def parse_stm(text: str, draft: Draft) -> None:
    for fields in _records(text, draft, "file, channel, speaker, start, end"):
        recording, _, speaker, first, last, *words = fields
        start, end = seconds(first, "start"), seconds(last, "end")
        if words and re.fullmatch(r"<(?:[^<>]*,[^<>]*|[oO]?|[fF]\d|NA)>", words[0]):
            del words[0]
        said = " ".join(words)
        if said.upper() == _IGNORE:
            draft.add(start, end, "", {"ignored": True}, tier="words", recording=recording)
        elif speaker.lower() not in _STM_GAPS:
            draft.add(start, end, said, {"speaker": speaker}, tier="words", recording=recording)
            draft.add(start, end, speaker, tier="speakers", recording=recording)


def parse_ctm(text: str, draft: Draft) -> None:
    other_alternative = False
    for fields in _records(text, draft, "file, channel, start, duration, word"):
        recording, _, start, duration, word, *rest = fields
        if word.upper() in ("<ALT_BEGIN>", "<ALT>", "<ALT_END>"):
            other_alternative = word.upper() == "<ALT>"
        elif not other_alternative and (word, start) != ("@", "*"):
            at = seconds(start, "start")
            end = after(at, seconds(duration, "duration"))
            draft.add(at, end, word, _confidence(rest), tier="words", recording=recording)


def parse_uem(text: str, draft: Draft) -> None:
    for *name, _, start, end in _records(text, draft, "file, channel, start, end"):
        times = seconds(start, "start"), seconds(end, "end")
        draft.add(*times, "scored", recording=" ".join(name))


def _token(text: str) -> str:
    return "_".join(text.split()) or UNLABELLED


def _name(recording: str) -> str:
    """A file's name as a field that cannot be taken for a comment."""
    return re.sub(r"^[;#]", "_", _token(recording))


def _segments(index: Index) -> Iterator[Segment]:
    return (segment for timeline in index.tiers.values() for segment in timeline)


def _span(segment: Segment) -> str:
    return f"{decimal(segment.start)} {decimal(round(segment.end, 6) - round(segment.start, 6))}"


def _certainty(segment: Segment, otherwise: str) -> str:
    return f"{segment.confidence:.4g}" if hasattr(segment.confidence, "real") else otherwise


def render_rttm(index: Index, recording: str) -> str:
    return "".join(
        f"SPEAKER {_name(recording)} 1 {_span(s)} <NA> <NA> {_token(s.label)} "
        f"{_certainty(s, _ABSENT)} <NA>\n"
        for s in _segments(index)
    )


def render_stm(index: Index, recording: str) -> str:
    return "".join(
        f"{_name(recording)} 1 {_token(str(s.details.get('speaker', 'unknown')))} "
        f"{decimal(s.start)} {decimal(s.end)} <o> "
        f"{_IGNORE if s.details.get('ignored') else ' '.join(s.label.split())}\n"
        for s in _segments(index)
    )


def render_ctm(index: Index, recording: str) -> str:
    lines = (
        f"{_name(recording)} 1 {_span(s)} {_token(s.label)} {_certainty(s, '')}"
        for s in _segments(index)
    )
    return "".join(f"{line.rstrip()}\n" for line in lines)


def render_uem(index: Index, recording: str) -> str:
    """The time that any segment covers, since NIST's scorer refuses overlapping or empty spans."""
    spans: list[list[float]] = []
    for segment in _segments(index):
        if spans and segment.start <= spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], segment.end)
        elif segment.duration:
            spans.append([segment.start, segment.end])
    return "".join(f"{_name(recording)} 1 {decimal(a)} {decimal(b)}\n" for a, b in spans)
