"""Learn a musician's sounds from a few takes, then name them in recordings or live."""

from earmark.events.listener import Cue, Listener
from earmark.events.model import Events, learn
from earmark.events.plans import Plan
from earmark.events.reading import read_cues, read_takes
from earmark.events.rehearsal import ClassReport, Rehearsal, Suspect
from earmark.events.splitting import find_takes
from earmark.events.takes import BACKGROUND, Takes

__all__ = [
    "BACKGROUND",
    "ClassReport",
    "Cue",
    "Events",
    "Listener",
    "Plan",
    "Rehearsal",
    "Suspect",
    "Takes",
    "find_takes",
    "learn",
    "read_cues",
    "read_takes",
]
