"""Many recordings: running a job on each, resuming, and searching what they hold."""

from earmark.archive.passages import Filter, Scene
from earmark.archive.search import Archive, Hit
from earmark.archive.totals import Total

__all__ = ["Archive", "Filter", "Hit", "Scene", "Total"]
