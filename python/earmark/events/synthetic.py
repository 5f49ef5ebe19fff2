"""Four synthetic sounds, each different every time, for trying earmark without a recording."""

from collections.abc import Sequence

import numpy as np

from earmark.events.takes import faded
from earmark.frontend.stages import Floats
from earmark.timeline import Timeline

SOUNDS = ("pluck", "trill", "glissando", "click")


def play(
    labels: Sequence[str], rate: int, *, pause_s: float = 0.4, seed: int = 0
) -> tuple[Floats, Timeline]:
    """Play some of `SOUNDS` in a quiet room, at random pitches, about `pause_s` apart."""
    rng = np.random.default_rng(seed)
    parts: list[np.ndarray] = [np.zeros(rate // 2)]
    segments, start = [], 0.5
    for label in labels:
        sound = _sound(label, rate, rng) * rng.uniform(0.1, 0.4)
        pause = np.zeros(round(pause_s * rng.uniform(0.5, 1.5) * rate))
        parts += [sound, pause]
        segments.append((start, start + len(sound) / rate, label))
        start += (len(sound) + len(pause)) / rate
    samples = np.concatenate(parts)
    return (samples + rng.normal(0, 3e-4, len(samples))).astype(np.float32), Timeline(segments)


def _sound(label: str, rate: int, rng: np.random.Generator) -> Floats:
    duration = {"pluck": 0.35, "trill": 0.7, "glissando": 0.6, "click": 0.04}[label]
    t = np.arange(round(duration * rng.uniform(0.8, 1.25) * rate)) / rate
    if label == "click":
        return faded(rng.normal(0, 0.5, len(t)) * np.exp(-t / 0.01), 0, rate // 200)
    semitones = np.full(len(t), rng.uniform(-9, 9))
    if label == "trill":
        semitones += np.tanh(4 * np.sin(2 * np.pi * rng.uniform(6, 9) * t))
    elif label == "glissando":
        semitones += rng.choice([-1, 1]) * rng.uniform(8, 14) * t
    phase = 2 * np.pi * np.cumsum(330 * 2 ** (semitones / 12)) / rate
    damping = 5 if label == "pluck" else 0
    tone = np.sum(
        [np.sin(k * phase) / k * np.exp(-damping * (1 + k) * t) for k in range(1, 7)], axis=0
    )
    return faded(tone / 2, rate // (1000 if label == "pluck" else 60), rate // 30)
