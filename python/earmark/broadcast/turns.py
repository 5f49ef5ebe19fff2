"""Cuts a chapter's speech into turns, and groups the turns by voice."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from earmark.broadcast.breaths import cut_at_dips
from earmark.broadcast.changes import split_at_changes
from earmark.broadcast.chapters import Chapter
from earmark.broadcast.clustering import PIECE_S, Groups, diarize, merge, pooled
from earmark.broadcast.features import PAPER_CHANGES, Floats
from earmark.broadcast.space import Space
from earmark.broadcast.spans import crossed, joined
from earmark.timeline import Segment, Timeline


@dataclass(frozen=True)
class Turns:
    """A chapter's speech by voice: each one's segments, and its row of `Space.statistics`."""

    voices: list[Timeline]
    statistics: Floats


def turns_by_voice(chapter: Chapter, space: Space, threshold: float, most: int | None) -> Turns:
    """Cut the speech into short pieces at its dips, and give each piece to a speaker."""
    breaths = chapter.breaths
    pauses = [(before.end + after.start) / 2 for before, after in pairwise(breaths)]
    between = Timeline((a, b, "") for a, b in pairwise([0.0, *pauses, chapter.end]))
    phrases = Timeline(part for part, _ in crossed(chapter.band, between))
    pieces = cut_at_dips(chapter.energy, phrases, PIECE_S)
    rows = space.statistics(chapter.heard, pieces)
    # A new speaker is likely after other sounds, and where the band changes.
    firsts = np.searchsorted([piece.start for piece in pieces], [s.start for s in chapter.band])
    lengths = np.diff(firsts, append=len(pieces)).tolist()
    return _grouped(pieces, rows, diarize(rows, lengths, threshold, most))


def turns_by_bic(
    chapter: Chapter, space: Space, penalty: float, threshold: float, most: int | None
) -> Turns:
    """Cut the speech where BIC finds changes, and join the turns that are alike enough."""
    turns = split_at_changes(chapter.heard[PAPER_CHANGES], chapter.band, penalty)
    rows = space.statistics(chapter.heard, turns)
    return _grouped(turns, rows, merge(rows, threshold, most))


def apart(chapter: Chapter, space: Space, turns: Turns) -> Turns:
    """The same turns, each as a voice of its own."""
    spans = Timeline(segment for voice in turns.voices for segment in voice)
    parts = Timeline(part for part, _ in crossed(chapter.band, spans))
    return _grouped(parts, space.statistics(chapter.heard, parts), np.arange(len(parts)))


def _grouped(segments: Timeline, rows: Floats, groups: Groups) -> Turns:
    voices: list[list[Segment]] = [[] for _ in range(groups.max() + 1)]
    for segment, group in zip(segments, groups, strict=True):
        voices[group].append(Segment(segment.start, segment.end, ""))
    return Turns([joined(voice) for voice in voices], pooled(rows, groups))
