"""One HTML file that shows and plays a recording with its labels, and needs nothing else.

Users' text reaches the page only as JSON, which its script shows as text. The page's own policy
forbids any other script, and any request.
"""

import hashlib
import json
import os
import warnings
from base64 import b64encode
from collections.abc import Mapping
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from earmark.atomic import StrPath, replacing
from earmark.audio import Source, audio_info, read_blocks
from earmark.errors import EarmarkWarning, InputError
from earmark.formats import PLAIN_TIER
from earmark.report.lanes import Record, Reference, lanes
from earmark.report.sound import Quality, Sound
from earmark.timeline import Index, Segment, Timeline

if TYPE_CHECKING:
    from earmark.events import Events

SIGNATURE = "<!doctype html>\n<!-- earmark report -->"
LONGEST_PLAYABLE_S = 6 * 3600
_SCRIPTS = ("common", "sound", "signal", "lanes", "view", "transcript", "panels", "main")
_BETWEEN_TAKES_S = 0.2


def write_page(
    found: Index | Timeline,
    path: StrPath,
    *,
    audio: Source | None = None,
    source_rate: float | None = None,
    references: Mapping[str, Reference] | Timeline | None = None,
    model: "Events | None" = None,
    title: str = "earmark",
    playable: bool | None = None,
) -> None:
    """Write the page of an index or a detection.

    Parameters
    ----------
    audio, source_rate
        The recording, as a file or an array. By default, the one that the index names, if any.
    references
        A `Reference` for any of the tiers, or the events that a detection should have found.
    model
        Adds its rehearsal report.
    playable
        Whether to include the sound, or only its outline. By default, up to six hours of it.
    """
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: the name of a page must end in .html")
    index = found if isinstance(found, Index) else Index(found.end, {PLAIN_TIER: found})
    if isinstance(references, Timeline):
        references = {PLAIN_TIER: Reference(references)}
    references = references or {}
    tiers = {**index.tiers, **{name: Timeline() for name in references if name not in index.tiers}}
    data: Record = {
        "title": title,
        "lanes": [x for name in tiers for x in lanes(name, tiers[name], references.get(name))],
        "rehearsal": _rehearsal(model) if model else None,
    }
    end = max([index.duration, *(max(lane["end"], default=0) for lane in data["lanes"])])
    sound = None
    if (audio := index.audio if audio is None else audio) is not None:
        if isinstance(audio, str | os.PathLike):
            info = audio_info(audio)
            quality, stated = Quality.to_suit(info.duration, info.rate), info.duration
        else:
            stated = max(np.shape(audio), default=0) / (source_rate or 1)
            quality = Quality.to_suit(stated, source_rate or 1)
        sound = Sound(read_blocks(audio, rate=quality.rate, source_rate=source_rate), quality)
        if playable is None and not (playable := stated <= LONGEST_PLAYABLE_S):
            _warn(f"{title}: over six hours, so its sound is left out; --sound includes it")

    top, bottom = _asset("page.html").split("<!-- data -->")
    script = '"use strict";\n' + "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    top = top.replace("{hash}", digest).replace("{style}", _asset("page.css"))
    with replacing(path) as draft, draft.open("wb") as file:
        file.write((SIGNATURE + top.replace("{title}", escape(title))).encode(errors="replace"))
        if sound:
            for piece in sound.pieces(playable=bool(playable)):
                file.write(b'<script type="audio/ogg" class="piece">%b</script>\n' % piece)
            if end > sound.duration + 1:
                _warn(f"{title}: the labels run to {end:g} s, the audio to {sound.duration:g} s")
            end = max(end, sound.duration)
        data |= {"duration": end, "sound": sound.record() if sound else None}
        text = json.dumps(data, separators=(",", ":"), default=str).replace("<", "\\u003c")
        file.write(f'<script type="application/json" id="data">{text}</script>\n'.encode())
        file.write(f"<script>{script}</script>{bottom}".encode())


def write_model_page(
    model: "Events", path: StrPath, *, title: str = "earmark", playable: bool | None = None
) -> None:
    """Write a model's rehearsal report, with its takes end to end to look at and listen to."""
    from earmark.events.takes import LEAD, RATE

    doubts = {suspect.origin: suspect.heard for suspect in model.rehearsal.suspects}
    pause = np.zeros(int(_BETWEEN_TAKES_S * RATE), np.float32)
    parts, segments, at = [pause], [], len(pause)
    for take in sorted(model.takes.takes, key=lambda take: take.label):
        start, doubt = (at + LEAD) / RATE, doubts.get(take.origin)
        details = {"from": _without_folders(take.origin), "sounds like": doubt}
        segments.append(Segment(start, start + take.length / RATE, take.label, details))
        parts += [take.samples.astype(np.float32), pause]
        at += len(take.samples) + len(pause)
    write_page(
        Index(at / RATE, {"takes": Timeline(segments)}),
        path,
        audio=np.concatenate(parts),
        source_rate=RATE,
        model=model,
        title=title,
        playable=playable,
    )


def _rehearsal(model: "Events") -> Record:
    record = model.rehearsal.to_record()
    suspects = [x | {"origin": _without_folders(x["origin"])} for x in record["suspects"]]
    return record | {"suspects": suspects}


def _without_folders(origin: str) -> str:
    """A page gets passed around, so it names a take's own folder and none above."""
    return "/".join(Path(origin).parts[-2:])


def _asset(name: str) -> str:
    return (files("earmark.report") / "assets" / name).read_text(encoding="utf-8")


def _warn(message: str) -> None:
    warnings.warn(message, EarmarkWarning, stacklevel=3)
