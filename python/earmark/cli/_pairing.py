"""Pairing reference labels with found ones: recording with recording, and tier with tier."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from earmark.errors import EarmarkWarning, InputError
from earmark.formats import FORMATS, LABEL_SUFFIXES, PLAIN_TIER, LabelFile, unify_labels
from earmark.timeline import Timeline

INDEX_TIERS = ("classes", "band", "breaths", "sex", "speakers", "words")

Name = tuple[str, ...]  # the folders of a recording, then its stem


@dataclass
class Recording:
    tiers: dict[str, Timeline] = field(default_factory=dict)
    sources: dict[str, tuple[bool, Path]] = field(default_factory=dict)
    within: Timeline | None = None

    def add(self, tier: str, timeline: Timeline, path: Path, *, main: bool) -> None:
        """Keep a tier, unless it is a by-product of its file and another file is all about it."""
        known = self.sources.get(tier)
        if known and known[0] == main:
            raise InputError(f"{known[1]} and {path} both hold the same recording's {tier}")
        if main or not known:
            self.tiers[tier], self.sources[tier] = timeline, (main, path)


@dataclass(frozen=True)
class Pair:
    """One tier of one recording. `whole` is all that the reference says of the recording."""

    reference: Timeline
    found: Timeline
    whole: Recording


def pair_up(
    reference: Path, found: Path, tier: str | None, uem: Path | None
) -> dict[str, list[Pair]]:
    """The pairs of each tier that both sides have. A recording without a result is all missed."""
    guesses, unreadable = _gather(found)
    truths, skipped = _gather(reference)
    if len(truths) == len(guesses) == 1 and reference.is_file() and found.is_file():
        guesses = dict(zip(truths, guesses.values(), strict=True))
    # Folders hold notes and manifests too. Such a file matters only if the other side has it.
    for errors, other in ((skipped, guesses | unreadable), (unreadable, truths)):
        for name, error in errors.items():
            if name[-1] in {known[-1] for known in other}:
                raise error
            _warn(f"skipped {error}")

    partners = _partners(truths, guesses)
    if not partners:
        raise InputError(f"{reference} and {found} have no recording's name in common")
    if missing := [name for name in truths if name not in partners]:
        if found.is_dir() or len(guesses) > 1:
            _warn(f"no result, so counted as all missed: {_listed(missing)}")
        else:
            truths = {name: truths[name] for name in partners}
    if reference.is_dir() and (extra := sorted(set(guesses) - set(partners.values()))):
        _warn(f"no reference, so not scored: {_listed(extra)}")
    if uem:
        _limit(truths, uem)

    pairs: dict[str, list[Pair]] = defaultdict(list)
    answered = set()
    for name, truth in truths.items():
        # Where there is no result, another one shows what the tiers would have been called.
        guess = guesses[partners.get(name) or next(iter(partners.values()))]
        for label, timeline, given in _tiers(truth, guess, tier):
            answer = given if name in partners else None
            pairs[label].append(Pair(timeline, answer or Timeline(), truth))
            answered |= set() if answer is None else {label}
    if not answered:
        wanted = f"tier {tier!r}" if tier else "tier"
        raise InputError(f"{reference} and {found} have no {wanted} in common")
    return {label: _unified(group, label) for label, group in pairs.items() if label in answered}


def _gather(path: Path) -> tuple[dict[Name, Recording], dict[Name, InputError]]:
    recordings: dict[Name, Recording] = defaultdict(Recording)
    errors = {}
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        *folders, _ = parts = file.relative_to(path).parts or (file.name,)
        hidden = any(part.startswith(".") for part in parts)
        if file != path and (hidden or file.suffix.lower() not in LABEL_SUFFIXES or file.is_dir()):
            continue
        stem, _, named = file.stem.rpartition(".")
        if named.lower() not in INDEX_TIERS or not stem:
            stem, named = file.stem, PLAIN_TIER
        try:
            labels = LabelFile(file)
        except InputError as error:
            if file == path:
                raise
            errors[(*folders, _plain(stem))] = error
            continue
        for inner, index in labels.recordings.items():
            alone = len(labels.recordings) == 1
            recording = recordings[(*folders, _plain(stem if alone else inner))]
            if labels.format is FORMATS["uem"] and file != path:
                recording.within = index.tiers.get(PLAIN_TIER)
                continue
            mains = labels.format.tiers
            for tier, timeline in (index.tiers or {(*mains, PLAIN_TIER)[0]: Timeline()}).items():
                name = named.lower() if tier == PLAIN_TIER else tier
                recording.add(name, timeline, file, main=not mains or tier in mains)
    return {name: r for name, r in recordings.items() if r.tiers}, errors


def _plain(name: str) -> str:
    return "_".join(name.split())


def _partners(truths: dict[Name, Recording], guesses: dict[Name, Recording]) -> dict[Name, Name]:
    """Pair equal paths; then equal stems whose folders, on one side, are among the other's."""
    partners = {name: name for name in truths if name in guesses}
    free = defaultdict(list)
    for name in guesses.keys() - partners.keys():
        free[name[-1]].append(name)
    taken: dict[Name, Name] = {}
    for name in (name for name in truths if name not in partners):
        near = [x for x in free[name[-1]] if set(x) <= set(name) or set(name) <= set(x)]
        if len(near) > 1 or (near and taken.setdefault(near[0], name) != name):
            raise InputError(f"several recordings are called {name[-1]}: use the same subfolders")
        partners.update((name, other) for other in near)
    return partners


def _tiers(
    truth: Recording, guess: Recording, wanted: str | None
) -> Iterator[tuple[str, Timeline, Timeline | None]]:
    """Yield each reference tier's name and timeline, and the found timeline that answers it."""
    ours, theirs = dict(truth.tiers), dict(guess.tiers)
    for side, other in ((ours, theirs), (theirs, ours)):
        if PLAIN_TIER in side and (wanted or PLAIN_TIER not in other):
            side.setdefault(wanted or _likest(side[PLAIN_TIER], other), side.pop(PLAIN_TIER))
    for name, timeline in ours.items():
        if wanted in (None, name):
            yield name, timeline, theirs.get(name)


def _likest(timeline: Timeline, tiers: dict[str, Timeline]) -> str:
    """The name of the tier that an unnamed timeline must be."""
    labels = {label.casefold() for label in timeline.labels}
    alike = [n for n, tier in tiers.items() if labels & {x.casefold() for x in tier.labels}]
    options = [name for name in alike if name != "words"] or alike or list(tiers) or [PLAIN_TIER]
    if len(options) > 1:
        raise InputError(f"the labels may be {' or '.join(options)}: choose one with --tier")
    return options[0]


def _limit(truths: dict[Name, Recording], uem: Path) -> None:
    file = LabelFile(uem)
    spans = {_plain(name): file.choose_tier(index)[1] for name, index in file.recordings.items()}
    for name, truth in truths.items():
        if name[-1] not in spans and not len(truths) == len(spans) == 1:
            raise InputError(f"{uem}: no spans for {name[-1]}")
        truth.within = spans.get(name[-1], next(iter(spans.values())))


def _unified(pairs: list[Pair], tier: str) -> list[Pair]:
    if tier == "words":
        return pairs
    sides = unify_labels(side for pair in pairs for side in (pair.reference, pair.found))
    return [Pair(sides[2 * n], sides[2 * n + 1], pair.whole) for n, pair in enumerate(pairs)]


def _listed(names: list[Name]) -> str:
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join("/".join(name) for name in names[:5]) + more


def _warn(message: str) -> None:
    warnings.warn(message, EarmarkWarning, stacklevel=2)
