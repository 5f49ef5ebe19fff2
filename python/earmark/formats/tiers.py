"""Choosing among tiers, and reshaping them for their use."""

import unicodedata
import warnings
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence

from earmark.errors import EarmarkWarning, InputError
from earmark.formats.draft import PLAIN_TIER
from earmark.timeline import Index, Segment, Timeline

_PAUSE_S = 0.5
_PHRASE_S = 7.0
_PHRASE_CHARACTERS = 84  # two lines of a subtitle


def choose_tier(index: Index, name: str | None, likely: Sequence[str] = ()) -> tuple[str, Timeline]:
    """The tier called `name`; else the first of the `likely` ones; else the only one in use."""
    tiers = index.tiers
    if name is not None:
        for known in sorted(tiers, key=lambda known: known != name):
            if known.casefold() == name.casefold():
                return known, tiers[known]
        if set(tiers) <= {PLAIN_TIER}:
            return name, tiers.get(PLAIN_TIER, Timeline())
        raise InputError(f"there is no tier {name!r}, only {', '.join(tiers)}")
    options = [n for n in likely if n in tiers][:1] or [n for n in tiers if tiers[n]]
    if len(options) > 1:
        raise InputError(f"there are several tiers ({', '.join(tiers)}): choose one with --tier")
    chosen = next(iter(options or tiers), PLAIN_TIER)
    return chosen, tiers.get(chosen, Timeline())


def phrases(words: Timeline, turns: Timeline) -> Timeline:
    """Join single words into phrases, cut at pauses, sentence ends and changes of speaker."""
    if any(len(word.label.split()) != 1 for word in words):
        return words
    starts = [turn.start for turn in turns]
    joined: list[Segment] = []
    for word in words:
        middle = (word.start + word.end) / 2
        at = bisect_right(starts, middle) - 1
        talking = turns[at].label if at >= 0 and middle <= turns[at].end else None
        speaker = word.details.get("speaker", talking)
        phrase = Segment(word.start, word.end, word.label, {"speaker": speaker} if speaker else {})
        if joined and _continues(last := joined[-1], phrase):
            end, text = max(last.end, word.end), f"{last.label} {word.label}"
            joined[-1] = Segment(last.start, end, text, last.details)
        else:
            joined.append(phrase)
    return Timeline(joined)


def _continues(phrase: Segment, word: Segment) -> bool:
    return (
        phrase.details == word.details
        and word.start - phrase.end < _PAUSE_S
        and word.end - phrase.start <= _PHRASE_S
        and len(phrase.label) + len(word.label) < _PHRASE_CHARACTERS
        and not phrase.label.endswith((".", "?", "!"))
    )


def unify_labels(timelines: Iterable[Timeline]) -> list[Timeline]:
    """Give names that differ only in letter case, spaces or underscores their commonest spelling.

    Names of one or two letters keep their case, which tells phones and syllables apart.

    Examples
    --------
    >>> takes = Timeline([(0, 1, "hi hat"), (1, 2, "Hi  Hat"), (2, 3, "hi hat"), (3, 4, "A")])
    >>> with warnings.catch_warnings(action="ignore"):
    ...     unify_labels([takes])[0].labels
    ('hi hat', 'A')
    """
    timelines = list(timelines)
    counts = Counter(segment.label for timeline in timelines for segment in timeline)
    commonest: dict[str, str] = {}
    spelling = {x: commonest.setdefault(label_key(x), x) for x, _ in counts.most_common()}
    if not (changes := [f"{old!r} as {new!r}" for old, new in spelling.items() if old != new]):
        return timelines
    more = f" and {len(changes) - 5} more" if len(changes) > 5 else ""
    warnings.warn(f"reading {', '.join(changes[:5])}{more}", EarmarkWarning, stacklevel=2)
    return [
        Timeline(Segment(s.start, s.end, spelling[s.label], s.details) for s in timeline)
        for timeline in timelines
    ]


def label_key(label: str) -> str:
    """What the spellings that `unify_labels` joins have in common."""
    name = " ".join(unicodedata.normalize("NFC", label).replace("_", " ").split()) or label
    return name.casefold() if len(name) > 2 else name
