"""From takes to a recogniser: rehearse, choose a plan by cross-validation, and train."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, get_args

import numpy as np

from earmark.errors import InputError
from earmark.evaluation import match_events
from earmark.events import bic, discriminative, effects
from earmark.events.familiarity import Familiarity
from earmark.events.order import Order
from earmark.events.performance import PLAINLY, Manner, Performance, perform
from earmark.events.plans import Plan, pitch_spread
from earmark.events.recogniser import Recogniser
from earmark.events.rehearsal import Outcome, Rehearsal
from earmark.events.states import Layout
from earmark.events.takes import BACKGROUND, CLOCK, LEAD, RATE, Take, Takes, faded
from earmark.frontend import Frontend
from earmark.frontend.stages import Floats
from earmark.timeline import Timeline

Method = Literal["discriminative", "bic"]

MOST_CLASSES = 100
_N_FOLDS = 5
_PLAYINGS = 150  # of each class, at least
_LEAST_PLAYINGS = 1200  # of all classes together
_PRACTICE_S = 500  # the most that is played, unless one playing of each take needs more
_MOST_S = 1800
_STRANGERS = 0.1  # untaught sounds for each taught one
#: Sounds may be this strange. Transposed practice is so varied that real notes lie well within it.
_TOLERANCES = {"timbre": 2.0, "technique": 1.5}
_TRIAL_STEPS, _FINAL_STEPS = 200, 900
_GOOD_ENOUGH = 0.97  # F1 above which no other plan is tried
_SAME_PITCH = 2.0  # semitones


class _Scene:
    """A performance, and its frames under each front end asked for so far."""

    def __init__(self, performance: Performance) -> None:
        self._samples, self.timeline = performance
        self._frames: dict[Frontend, Floats] = {}

    def frames(self, frontends: Sequence[Frontend]) -> Floats:
        for frontend in frontends:
            if frontend not in self._frames:
                self._frames[frontend] = frontend.stream().push(self._samples)
        return np.hstack([self._frames[frontend] for frontend in frontends])


@dataclass(frozen=True)
class _Fold:
    """Some of the takes, played freely to train on and plainly to test on."""

    practice: _Scene
    test: _Scene | None


@dataclass(frozen=True)
class _Trial:
    plan: Plan
    outcomes: list[Outcome]
    n_invented: int

    @property
    def f1(self) -> float | None:
        n_right = sum(outcome.heard == outcome.take.label for outcome in self.outcomes)
        n_found = sum(outcome.heard is not None for outcome in self.outcomes) + self.n_invented
        return 2 * n_right / (len(self.outcomes) + n_found) if self.outcomes else None


def train(
    takes: Takes, plan: Plan | None, method: Method, seed: int
) -> tuple[Recogniser, Rehearsal]:
    """Without a `plan`, start from the one that the takes' pitches suggest, and keep each change
    that clearly does better on takes left out.
    """
    if not 0 < len(takes.counts) <= MOST_CLASSES:
        raise InputError(f"there must be 1 to {MOST_CLASSES} classes, not {len(takes.counts)}")
    if method not in get_args(Method):
        raise InputError(f"the method must be discriminative or bic, not {method!r}")
    spread = pitch_spread(takes)

    @cache
    def folds(variation: float) -> list[_Fold]:
        # Notes that were taught at many pitches are always practised at many more.
        semitones = min(spread, 4) if spread > _SAME_PITCH else Manner.semitones * variation
        return _rehearse(takes, Manner(semitones, colour_db=Manner.colour_db * variation), seed)

    def fit(plan: Plan, n_steps: int, without: _Fold | None = None) -> Recogniser:
        scenes = [fold.practice for fold in folds(plan.variation) if fold is not without]
        return _fit(takes, plan, method, scenes, n_steps, np.random.default_rng(seed))

    def trial(plan: Plan) -> _Trial:
        tests = [
            _test(fit(plan, _TRIAL_STEPS, without=fold), fold.test)
            for fold in folds(plan.variation)
            if fold.test
        ]
        return _Trial(
            plan, [o for outcomes, _ in tests for o in outcomes], sum(n for _, n in tests)
        )

    best = trial(plan or Plan("technique" if spread > _SAME_PITCH else "timbre"))
    for change, margin in [] if plan or method == "bic" else best.plan.alternatives():
        if best.f1 is not None and best.f1 < min(1 - margin, _GOOD_ENOUGH):
            rival = trial(replace(best.plan, **change))
            best = rival if (rival.f1 or 0) > best.f1 + margin else best
    recogniser = fit(best.plan, _FINAL_STEPS)
    return recogniser, Rehearsal.of(best.plan, recogniser, takes.counts, best.outcomes, best.f1)


def _rehearse(takes: Takes, manner: Manner, seed: int) -> list[_Fold]:
    """Deal each class's takes into folds. A class's only take goes where it is never tested."""
    rng = np.random.default_rng(seed)
    classes = [[take for take in takes.takes if take.label == label] for label in takes.counts]
    round_s = sum(np.mean([len(take.samples) / RATE for take in group]) for group in classes)
    n_playings = min(max(_PLAYINGS, _LEAST_PLAYINGS / len(classes)), _PRACTICE_S / round_s)
    # Of very many takes, an even sample is enough.
    classes = [
        group[:: 1 + len(group) // max(round(2 * n_playings), 2 * _N_FOLDS)] for group in classes
    ]
    sizes = {group[0].label: len(group) for group in classes}
    if sum(len(take.samples) for group in classes for take in group) > _MOST_S * RATE:
        raise InputError(f"the takes are too long: a few of each class must fit in {_MOST_S} s")
    hands: list[list[Take]] = [[] for _ in range(_N_FOLDS + 1)]
    for group in classes:
        for i, take in enumerate(group):
            hands[i % _N_FOLDS if len(group) > 1 else _N_FOLDS].append(take)

    room = takes.room.astype(np.float32)
    peak = np.median([np.abs(take.samples).max() for group in classes for take in group])
    ignored = [piece for take in takes.takes if take.label == BACKGROUND for piece in _pieces(take)]
    folds = []
    for hand in filter(None, hands):
        played = [
            take for take in hand for _ in range(max(1, round(n_playings / sizes[take.label])))
        ]
        n_others = round(_STRANGERS * len(played))
        played += [ignored[i] for i in rng.integers(len(ignored), size=n_others)] if ignored else []
        played += [effects.stranger(peak, rng) for _ in range(n_others)]
        practice = perform(played, room, manner, rng)
        test = None
        if hand is not hands[-1]:
            played = hand * int(
                np.clip(_PRACTICE_S / 20 / sum(len(t.samples) / RATE for t in hand), 1, 3)
            )
            test = _Scene(perform(played, room, PLAINLY, rng))
        folds.append(_Fold(_Scene(practice), test))
    return folds


def _pieces(take: Take) -> list[Take]:
    """A recording of what to ignore, a second at a time."""
    starts = range(0, max(take.length - RATE // 2, 1), RATE)
    clips = [faded(take.samples[start : start + LEAD + RATE], LEAD, LEAD) for start in starts]
    return [Take(BACKGROUND, clip.astype(np.float16), len(clip) - LEAD) for clip in clips]


def _fit(
    takes: Takes,
    plan: Plan,
    method: Method,
    scenes: Sequence[_Scene],
    n_steps: int,
    rng: np.random.Generator,
) -> Recogniser:
    labels, frontends = tuple(takes.counts), plan.frontends(takes.bandwidth_hz)
    frames = [scene.frames(frontends) for scene in scenes]
    timelines = [scene.timeline for scene in scenes]
    layout = Layout.of(labels, timelines, plan.growth)
    states, sounds = np.hstack(list(map(layout.align, timelines, map(len, frames))))
    everything = np.vstack(frames)
    if method == "bic":
        layers, models, rests = bic.train(labels, frames, timelines, rng)
    else:
        n_steps = round(n_steps * max(1, len(labels) / 10) ** 0.5)
        layers, emissions = discriminative.train(everything, states, sounds, n_steps, rng)
        models, rests = layout.sounds(emissions), layout.rests(emissions)
    familiarity = Familiarity.of(everything, states, layout.firsts)
    tolerance = _TOLERANCES[plan.descriptors] * (1 + 0.3 / min(takes.counts.values()))
    return Recogniser(
        labels, frontends, layers, models, rests, familiarity, tolerance, Order.free(labels)
    )


def _test(recogniser: Recogniser, scene: _Scene) -> tuple[list[Outcome], int]:
    """How each sound was heard, and how many were invented."""
    frames = scene.frames(recogniser.frontends)
    evidence = recogniser.evidence(frames)[:, : len(recogniser.labels)]
    found = Timeline(recogniser.decode([frames]))
    tolerance = np.clip(np.mean([sound.duration for sound in scene.timeline]) / 4, 0.05, 0.2)
    pairs = match_events(scene.timeline, found, tolerance=tolerance)
    outcomes = []
    for sound, heard in pairs:
        if sound:
            first = CLOCK.frame(sound.start)
            leaders = (
                evidence[first : first + CLOCK.count(sound.duration)].cumsum(axis=0).argmax(axis=1)
            )
            doubts = np.flatnonzero(leaders != recogniser.labels.index(sound.label))
            clear_after_s = CLOCK.seconds(doubts.max(initial=-1) + 2)
            outcomes.append(
                Outcome(sound.details["take"], heard.label if heard else None, clear_after_s)
            )
    return outcomes, len(pairs) - len(outcomes)
