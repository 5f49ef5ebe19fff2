"""Transcriber's XML, in which text follows the mark of the time at which it starts."""

import re
from html import escape
from xml.parsers import expat

from earmark.errors import InputError
from earmark.formats.draft import PLAIN_TIER, Draft, decimal, seconds
from earmark.timeline import Index

_SLACK_S = 0.011  # overlaps this short come from rounding
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


class _Reader:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.speakers: dict[str, dict[str, str]] = {}
        self.in_turn = False
        self.names: list[str] = []  # of the turn's speakers
        self.who = 0
        self.start = self.end = 0.0
        self.said: dict[int, list[str]] = {}

    def open(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "Speaker":
            self.speakers[attributes.get("id", "")] = attributes
        elif tag == "Turn":
            self.open_turn(attributes)
        elif tag == "Sync":
            self.flush(seconds(attributes.get("time", "").strip(), "time"))
        elif tag == "Who":
            self.who = int(seconds(attributes.get("nb", "1"), "speaker's number")) - 1

    def open_turn(self, attributes: dict[str, str]) -> None:
        self.start, self.end = (
            seconds(attributes.get(name, "").strip(), name) for name in ("startTime", "endTime")
        )
        people = [self.speakers.get(x, {"name": x}) for x in attributes.get("speaker", "").split()]
        self.names = [person.get("name", "") for person in people]
        self.in_turn, self.who = True, 0
        self.draft.duration = max(self.draft.duration, self.end)
        for name, person in zip(self.names, people, strict=True):
            self.draft.add(self.start, self.end, name, tier="speakers")
            if person.get("type") in ("female", "male"):
                self.draft.add(self.start, self.end, person["type"], tier="sex")
        if attributes.get("channel") in ("studio", "telephone"):
            self.draft.add(self.start, self.end, attributes["channel"], tier="band")

    def text(self, text: str) -> None:
        if self.in_turn:
            self.said.setdefault(self.who, []).append(text)

    def close(self, tag: str) -> None:
        if tag == "Turn":
            self.flush(self.end)
            self.in_turn = False

    def flush(self, time: float) -> None:
        for who, pieces in self.said.items():
            if label := " ".join("".join(pieces).split()):
                details = {"speaker": self.names[who]} if 0 <= who < len(self.names) else None
                tier = "words" if self.speakers else PLAIN_TIER
                self.draft.add(self.start, time, label, details, tier=tier)
        self.start, self.said = time, {}


def parse(data: bytes, draft: Draft) -> None:
    """Read bytes, since XML states its own encoding. The DTD that it names is never fetched."""
    reader, parser, tags = _Reader(draft), expat.ParserCreate(), set()

    def open_element(tag: str, attributes: dict[str, str]) -> None:
        draft.line = parser.CurrentLineNumber
        tags.add(tag)
        reader.open(tag, attributes)

    parser.StartElementHandler = open_element
    parser.EndElementHandler = reader.close
    parser.CharacterDataHandler = reader.text
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        draft.line = error.lineno
        raise InputError(f"not valid XML: {expat.ErrorString(error.code)}") from None
    except InputError:
        raise
    except (LookupError, ValueError) as error:
        raise InputError(f"cannot read this XML: {error}") from None
    if "Trans" not in tags:
        draft.line = None
        raise InputError("this XML is not a Transcriber file")


def render(index: Index, recording: str) -> str:
    ids: dict[str, str] = {}
    turns, at = [], 0.0

    def turn(start: float, end: float, text: str = "", speaker: str = "") -> None:
        code = speaker and ids.setdefault(speaker, f"spk{len(ids) + 1}")
        who = code and f' speaker="{code}"'
        turns.append(
            f'<Turn{who} startTime="{decimal(start)}" endTime="{decimal(end)}">\n'
            f'<Sync time="{decimal(start)}"/>\n{_escape(text)}\n</Turn>'
        )

    for timeline in index.tiers.values():
        for segment in timeline:
            if segment.start < at - _SLACK_S:
                raise InputError(
                    f"Transcriber cannot hold segments that overlap, as at {segment.start:g} s: "
                    "write a TextGrid or CSV instead"
                )
            if at < segment.start:
                turn(at, segment.start)
            start, at = max(at, segment.start), max(at, segment.end)
            turn(start, at, segment.label, str(segment.details.get("speaker", "")))
    if at < index.duration or not turns:
        turn(at, index.duration)
    speakers = [f'<Speaker id="{code}" name="{_escape(name)}"/>' for name, code in ids.items()]
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<!DOCTYPE Trans SYSTEM "trans-14.dtd">',
        f'<Trans audio_filename="{_escape(recording)}">',
        *(["<Speakers>", *speakers, "</Speakers>"] if speakers else []),
        "<Episode>",
        f'<Section type="report" startTime="0" endTime="{decimal(max(at, index.duration))}">',
        *turns,
        "</Section>\n</Episode>\n</Trans>\n",
    ]
    return "\n".join(lines)


def _escape(text: str) -> str:
    return escape(_NOT_XML.sub(" ", text))
