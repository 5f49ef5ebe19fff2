"""Indexing radio: speech and music, band, breath groups, sex, and who speaks when."""

from earmark.broadcast.background import Background
from earmark.broadcast.classifier import Classifier
from earmark.broadcast.enrolment import enrol, enrol_strangers
from earmark.broadcast.indexer import Indexer, index
from earmark.broadcast.space import Space
from earmark.broadcast.voices import Voices

__all__ = [
    "Background",
    "Classifier",
    "Indexer",
    "Space",
    "Voices",
    "enrol",
    "enrol_strangers",
    "index",
]
