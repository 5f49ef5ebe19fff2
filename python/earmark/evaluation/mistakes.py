"""Where the errors are that the scores count.

Each function gives a timeline labelled `missed`, `extra` or `wrong`, with the details `expected`
and `found`. One of those is empty unless the label is `wrong`.
"""

from rapidfuzz.distance import Levenshtein

from earmark.evaluation.cells import COLLAR, Cells
from earmark.evaluation.events import match_events
from earmark.evaluation.speakers import best_assignment
from earmark.evaluation.words import compared_words, scored_segments, split_words
from earmark.timeline import Segment, Timeline


def _mistake(start: float, end: float, expected: str | None, found: str | None) -> Segment:
    kind = "extra" if expected is None else "missed" if found is None else "wrong"
    return Segment(start, end, kind, {"expected": expected or "", "found": found or ""})


def event_mistakes(reference: Timeline, found: Timeline, *, tolerance: float = 0.05) -> Timeline:
    """The events that `match_events` leaves alone, or pairs across labels."""
    mistakes = []
    for pair in match_events(reference, found, tolerance=tolerance):
        expected, heard = (event.label if event else None for event in pair)
        if expected != heard:
            place = next(filter(None, pair))
            mistakes.append(_mistake(place.start, place.end, expected, heard))
    return Timeline(mistakes)


def match_speakers(
    reference: Timeline, found: Timeline, *, collar: float = COLLAR, within: Timeline | None = None
) -> dict[str, str]:
    """The reference's name for each found speaker, as `score_diarization` pairs them."""
    cells, names, guesses = Cells(reference, found, collar, within), reference.labels, found.labels
    shared = cells.shared(cells.by_label(reference, names), cells.by_label(found, guesses))
    return {guesses[column]: names[row] for row, column in best_assignment(shared)}


def time_mistakes(
    reference: Timeline,
    found: Timeline,
    *,
    partners: dict[str, str] | None = None,
    collar: float = COLLAR,
    within: Timeline | None = None,
) -> Timeline:
    """The scored time in which the labels differ, or are not `match_speakers`' `partners`.

    Examples
    --------
    >>> list(time_mistakes(Timeline([(0, 9, "speech")]), Timeline([(0, 4, "speech")])))
    [Segment(start=4.0, end=8.75, label='missed')]
    """
    cells = Cells(reference, found, collar, within)

    def active(side: Timeline) -> list[list[str]]:
        labels = side.labels
        return [[labels[n] for n in row] for row in cells.by_label(side, labels).T.tolil().rows]

    mistakes: list[Segment] = []
    edges = cells.edges.tolist()
    for at, (truth, guess) in enumerate(zip(active(reference), active(found), strict=True)):
        meant = {label: label if partners is None else partners.get(label) for label in guess}
        missed = [label for label in truth if label not in meant.values()]
        extra = [label for label in guess if meant[label] not in truth]
        if cells.seconds[at] and (missed or extra):
            sides = [", ".join(labels) if labels else None for labels in (missed, extra)]
            new, last = _mistake(edges[at], edges[at + 1], *sides), mistakes[-1:]
            if last and (last[0].end, last[0].details) == (new.start, new.details):
                new = _mistake(mistakes.pop().start, new.end, *sides)
            mistakes.append(new)
    return Timeline(mistakes)


def word_mistakes(
    reference: Timeline, found: Timeline, *, within: Timeline | None = None
) -> Timeline:
    """The runs of edits that `score_words` counts, timed by the found words.

    Missed words are an instant, at the end of the found word before them.
    """
    said, heard, words = compared_words(reference, found, within)
    ignored = Timeline(s for s in reference if s.details.get("ignored"))
    owners = [s for s in scored_segments(found, within, ignored) for _ in split_words(s.label)]
    mistakes = []
    for tag, a, b, low, high in Levenshtein.opcodes(said, heard).as_list():
        if tag == "equal":
            continue
        if own := owners[low:high]:
            start, end = own[0].start, max(segment.end for segment in own)
        else:
            start = end = owners[low - 1].end if low else next(iter(reference or found)).start
        sides = (" ".join(words[n] for n in run) or None for run in (said[a:b], heard[low:high]))
        mistakes.append(_mistake(start, end, *sides))
    return Timeline(mistakes)
