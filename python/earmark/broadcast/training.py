"""Trains each radio model from labelled audio."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from earmark.audio import read_audio
from earmark.broadcast import channels
from earmark.broadcast.background import Background
from earmark.broadcast.chapters import CHAPTER_S
from earmark.broadcast.classifier import Classifier
from earmark.broadcast.examples import Example
from earmark.broadcast.features import ENVELOPE, PAPER_VOICE, Features, Floats
from earmark.broadcast.network import Network, fit_network
from earmark.broadcast.space import Space, Take, voiced_frames
from earmark.broadcast.spans import flattened, is_speech
from earmark.broadcast.tape import RATE, Tape, hear
from earmark.errors import EarmarkWarning, InputError
from earmark.frontend import Frames
from earmark.models import Mixtures
from earmark.timeline import Segment, Timeline
from earmark.training import Prior, fit_mixtures

Tier = Literal["classes", "band", "sex"]
Method = Literal["network", "mixtures", "paper"]

COHORT_SIZE = 250
# For each tier: the network's width, its layers, and the most steps that it takes.
_NETWORKS = {"classes": (64, 5, 4500), "band": (16, 3, 800), "sex": (32, 3, 2500)}
_FRAMES_A_STEP = 60
_SWITCH_COSTS = {"network": 30.0, "mixtures": 150.0, "paper": 120.0}
_PAPER_GAUSSIANS = 256
_FRAMES_A_GAUSSIAN = (40, 600)  # the fewest and the most that are of use
_LEAST_LABEL_S = 3.0
_LEAST_SPEAKERS = 10
_SPEAKER_S = (1.5, 60.0)  # the least and the most that is used of one
_TAKE_FRAMES = 140


def train_classifier(
    examples: Iterable[Example],
    tier: Tier = "classes",
    *,
    method: Method = "network",
    rng: int = 0,
    executor: Executor | None = None,
) -> Classifier:
    """Learn the labels of one tier. They can be any; those with `speech` in them get speakers.

    `"mixtures"` puts four full-covariance Gaussians a label in the network's place, and `"paper"`
    is 256 diagonal ones on the paper's 45 features.
    """
    features = features_for(method)
    examples = list(examples)
    timelines = [flattened(example.labels) for example in examples]
    labels = _labels([example.labels for example in examples], timelines, tier)
    if len(labels) < 2:
        raise InputError(f"training needs two labels or more, but found {labels or 'none'}")
    parts = [
        (frames, frames.path(timeline, labels))
        for example, timeline in zip(examples, timelines, strict=True)
        for frames in _frames(example, features)
    ]
    if not parts:
        raise InputError("there is no audio to train on")
    frames, states = np.vstack([f.values for f, _ in parts]), np.hstack([s for _, s in parts])
    seconds = np.bincount(states + 1, minlength=len(labels) + 1)[1:] * parts[0][0].clock.hop_s
    del parts
    if seconds.min() < _LEAST_LABEL_S:
        raise InputError(
            f"{labels[seconds.argmin()]!r} has {seconds.min():.1f} s of audio; "
            f"a label needs {_LEAST_LABEL_S:g} s at least, and minutes to do well"
        )
    if tier == "classes" and not any(map(is_speech, labels)):
        message = "no class is speech or speech+..., so indexes will have no speakers"
        warnings.warn(message, EarmarkWarning, stacklevel=2)
    return fit_classifier(frames, states, labels, tier, method, rng, executor)


def fit_classifier(
    frames: Floats,
    states: NDArray[np.intp],
    labels: Sequence[str],
    tier: Tier,
    method: Method = "network",
    rng: int = 0,
    executor: Executor | None = None,
) -> Classifier:
    """From frames of the method's features, and each one's place in `labels` or else -1."""
    scorer = _fit_scorer(frames, states, tier, method, np.random.default_rng(rng), executor)
    return Classifier(labels, features_for(method).name, scorer, _SWITCH_COSTS[method])


def features_for(method: Method) -> Features:
    if method not in _SWITCH_COSTS:
        raise InputError(f"method must be one of {', '.join(_SWITCH_COSTS)}, not {method!r}")
    return Features.named("paper-sound" if method == "paper" else "texture")


def _fit_scorer(
    frames: Floats,
    states: NDArray[np.intp],
    tier: Tier,
    method: Method,
    rng: np.random.Generator,
    executor: Executor | None,
) -> Mixtures | Network:
    if method == "network":
        width, n_layers, most = _NETWORKS[tier]
        n_steps = min(most, 150 + len(frames) // _FRAMES_A_STEP)
        return fit_network(frames, states, width=width, n_layers=n_layers, n_steps=n_steps, rng=rng)
    full, prior, banks = method == "mixtures", Prior.of(frames, floor=1e-3), []
    for state in range(states.max() + 1):
        rows = rng.permutation(np.flatnonzero(states == state))
        own = frames[rows[: _PAPER_GAUSSIANS * _FRAMES_A_GAUSSIAN[1]]]
        size = min(4, len(own) // 2000 + 1) if full else _n_gaussians(len(own))
        fitted = fit_mixtures(own, size, full=full, prior=prior, n_steps=15, executor=executor)
        banks.append(fitted.model)
    return Mixtures.concatenate(banks)


def gather_speakers(examples: Iterable[Example]) -> list[Floats]:
    """Up to a minute of each label's samples. A label is one person in every recording."""
    parts: dict[str, list[Floats]] = defaultdict(list)
    for source, labels, source_rate in examples:
        for turn in labels:
            room = _SPEAKER_S[1] - sum(map(len, parts[turn.label])) / RATE
            if room > 1 / RATE:
                end = min(turn.end, turn.start + room)
                parts[turn.label].append(
                    read_audio(
                        source, rate=RATE, source_rate=source_rate, start=turn.start, end=end
                    )
                )
    voices = [np.concatenate(own) for own in parts.values()]
    voices = [voice for voice in voices if len(voice) >= _SPEAKER_S[0] * RATE and voice.any()]
    if len(voices) < _LEAST_SPEAKERS:
        raise InputError(
            f"found {len(voices)} speakers with {_SPEAKER_S[0]:g} s or more; training needs "
            f"{_LEAST_SPEAKERS} at least, and hundreds to do well"
        )
    return sorted(voices, key=len, reverse=True)


def train_spaces(
    voices: Sequence[Floats], beds: Sequence[Floats] = (), *, rng: int = 0
) -> dict[str, Space]:
    """The models `turns` and `speakers`, from `gather_speakers` and music to put under them."""
    takes = list(channel_takes(voices, beds, np.random.default_rng(rng)))
    impostors = sorted({take.speaker for take in takes})[:COHORT_SIZE]
    return {
        "turns": Space.fit(takes, normalised=False, n_components=32, n_axes=70, shared=0.03),
        "speakers": Space.fit(
            takes, impostors, normalised=True, n_components=128, n_axes=200, shared=0.3
        ),
    }


def channel_takes(
    voices: Sequence[Floats], beds: Sequence[Floats], rng: np.random.Generator
) -> Iterator[Take]:
    """Each voice as it is, and through each other kind of channel."""
    for speaker, voice in enumerate(voices):
        whole = [Segment(0, len(voice) / RATE, "")]
        for samples, by_telephone in _versions(voice, beds, rng):
            (frames,) = voiced_frames(hear(samples, [ENVELOPE], RATE), whole)
            for part in np.array_split(frames, max(2, len(frames) // _TAKE_FRAMES)):
                if len(part):
                    yield Take(speaker, by_telephone, part)


def _versions(
    voice: Floats, beds: Sequence[Floats], rng: np.random.Generator
) -> Iterator[tuple[Floats, bool]]:
    def moved(music_chance: float = 0, by_telephone: bool = False) -> Floats:
        samples = channels.elsewhere(voice, rng, by_telephone=by_telephone)
        if not beds or rng.random() >= music_chance:
            return samples
        bed = channels.excerpt(beds[int(rng.integers(len(beds)))], len(voice), rng)
        return channels.mixed(samples, channels.coloured(bed, 3, rng), rng.uniform(6, 18))

    yield voice, False
    yield moved(), False
    yield moved(1), False
    yield moved(1), False
    yield moved(0.3, by_telephone=True), True
    yield channels.band_limited(moved(0.2), 20, rng.uniform(3400, 4000), 60), True
    yield channels.mixed(moved(), channels.hiss(len(voice), rng), rng.uniform(4, 18)), False
    yield channels.reverberant(moved(), rng.uniform(0.4, 1.2), rng.uniform(-5, 5), rng), False


def train_background(
    voices: Sequence[Floats], sex: Classifier, *, executor: Executor | None = None
) -> Background:
    """The paper's speaker model, from `gather_speakers`. `sex` sorts the voices."""
    by_sex, everyone = defaultdict(list), []
    for voice in voices:
        heard = hear(voice, [PAPER_VOICE, *sex.features.frontends], RATE)
        votes = sex.scores(sex.features.compute(heard)).values.sum(axis=0)
        everyone.append(heard[PAPER_VOICE].values)
        by_sex[votes.argmax()].append(everyone[-1])
    most = _PAPER_GAUSSIANS * _FRAMES_A_GAUSSIAN[1]
    pools = [frames[:: len(frames) // most + 1] for frames in map(np.vstack, by_sex.values())]
    return Background.fit(
        pools, everyone[:COHORT_SIZE], _n_gaussians(min(map(len, pools))), executor
    )


def _n_gaussians(n_frames: int) -> int:
    return min(_PAPER_GAUSSIANS, n_frames // _FRAMES_A_GAUSSIAN[0] + 1)


def _labels(given: list[Timeline], flat: list[Timeline], tier: Tier) -> list[str]:
    """An overlap is a class of its own, unless it is so brief that it was a slip of the hand."""
    named = {label for timeline in given for label in timeline.labels}
    kept = (
        segment.label
        for timeline in flat
        for segment in timeline
        if segment.label in named or (tier == "classes" and segment.duration >= _LEAST_LABEL_S)
    )
    return [label for label in dict.fromkeys(kept) if label.strip()]


def _frames(example: Example, features: Features) -> Iterator[Frames]:
    """A chapter at a time."""
    tape, start = Tape(example.source, features.frontends, example.source_rate), 0
    while not tape.ended:
        if len(frames := features.compute(tape.read(start, start + CHAPTER_S))):
            yield frames
        start += CHAPTER_S
