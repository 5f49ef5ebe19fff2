"""Subtitles: WebVTT and SRT."""

import html
import re

from earmark.errors import InputError
from earmark.formats.draft import Draft, one_line, seconds
from earmark.timeline import Index, Segment

TIMING = re.compile(r"^[ \t]*([\d:.,]+)[ \t]*-->[ \t]*(\S+)", re.MULTILINE)

_BROKEN_TIMING = re.compile(r"\S*\s*-->|\d+:\d+:\d+[.,]\d+\W+\d+:\d")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
_VTT_TAG = re.compile(r"<[^<>]*>")
_SRT_TAG = re.compile(r"</?(?:[ibus]|font(?:\s[^<>]*)?)>|\{\\an?\d+\}", re.IGNORECASE)
_JOINER = "\N{WORD JOINER}"  # invisible; SRT has no other way to keep text from being markup


def parse(text: str, draft: Draft, *, vtt: bool) -> None:
    lines = [line.strip() for line in text.split("\n")]
    starts = []
    for at, line in enumerate(lines):
        draft.line = at + 1
        if TIMING.match(line):
            starts.append(at)
        elif _BROKEN_TIMING.match(line):
            raise InputError("expected two times, such as 00:00:01.000 --> 00:00:02.500")
    if not starts and text.strip() and not text.lstrip().startswith("WEBVTT"):
        draft.line = 1
        raise InputError("no subtitles here: expected lines such as 00:00:01,000 --> 00:00:02,500")
    for at, following in zip(starts, [*starts[1:], len(lines)], strict=False):
        draft.line = at + 1
        first, last = TIMING.findall(lines[at])[0]
        start, end = seconds(first, "start"), seconds(last, "end")
        body = lines[at + 1 : following]
        if vtt:
            said = "\n".join(body[: (*body, "").index("")])
            voices = [html.unescape(name).strip() for name in _VOICE.findall(said)]
            said = html.unescape(_VTT_TAG.sub("", said))
        else:
            body = [line for line in body if line]
            numbered = following < len(lines) and body and body[-1].isdigit()
            said, voices = "\n".join(body[:-1] if numbered else body), []
            said = _SRT_TAG.sub("", said).replace(_JOINER, "")
        draft.add(start, end, said, {"speaker": voices[0]} if voices else None, tier="words")
        for voice in dict.fromkeys(voices):
            draft.add(start, end, voice, tier="speakers")


def render(index: Index, recording: str, *, vtt: bool) -> str:
    cues = ["WEBVTT\n\n"] if vtt else []
    for timeline in index.tiers.values():
        for n, segment in enumerate(timeline, 1):
            said = "\n".join(line for line in segment.label.splitlines() if line.strip())
            if not vtt:
                said = re.sub(r"<|\{|-(?=->)|:(?=\d+:)", rf"\g<0>{_JOINER}", said)
                cues.append(f"{n}\n{_timing(segment, ',')}\n{said}\n\n")
                continue
            speaker = one_line(str(segment.details.get("speaker", "")))
            voice = f"<v {html.escape(speaker, quote=False)}>" if speaker else ""
            cues.append(f"{_timing(segment, '.')}\n{voice}{html.escape(said, quote=False)}\n\n")
    return "".join(cues)


def _timing(segment: Segment, mark: str) -> str:
    start = max(0, round(segment.start * 1000))
    end = max(start + 1, round(segment.end * 1000))  # a cue must last
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{mark}{ms % 1000:03}"
        for ms in (start, end)
    )
