"""The states of each class, laid out by time since the onset, and the chains that join them.

An attack changes from one frame to the next and a sustain hardly at all, so states grow longer
with age. Every frame of a take then has a known state, and no alignment has to be learned from
five examples. A sound may end after any state but the first few.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from earmark.events.takes import BACKGROUND, CLOCK
from earmark.models import Hmm, Mixtures, with_min_durations
from earmark.timeline import Timeline

_OLDEST = 64  # frames of age after which a sound stays in one state
_SHORTEST = 5  # frames
_LEAST = 0.8  # of the shortest playing
_RELUCTANCE = 15.0  # nats
_TAIL = 6  # frames after a sound's end that still belong to its class
_RIGIDITY = 0.8  # the share of a state's usual length that a path must spend in it
#: The chance, each frame, that a sound begins: in a tail, and in the background.
_ENTRIES = 0.004, 0.003

Integers = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Layout:
    """State 0 is the background. Each class then has its ages, followed by its tail.

    Attributes
    ----------
    ages
        For each class, the frame at which each of its states begins.
    lengths
        For each class, how many frames each of its sounds lasted.
    """

    labels: tuple[str, ...]
    ages: tuple[Integers, ...]
    lengths: tuple[Integers, ...]

    @classmethod
    def of(cls, labels: Sequence[str], timelines: Sequence[Timeline], growth: float) -> Self:
        grid = [0]
        while (age := max(grid[-1] + 1, round(grid[-1] * growth + 0.4))) < _OLDEST:
            grid.append(age)
        sounds = [
            (sound.label, min(sound.end, following) - sound.start)
            for timeline in timelines
            for sound, following in zip(
                timeline, [*(s.start for s in timeline[1:]), np.inf], strict=True
            )
        ]
        lengths = tuple(
            np.array([max(2, CLOCK.count(seconds)) for name, seconds in sounds if name == label])
            for label in labels
        )
        ages = tuple(np.array([age for age in grid if age < np.percentile(n, 90)]) for n in lengths)
        return cls(tuple(labels), ages, lengths)

    @property
    def firsts(self) -> Integers:
        """Each class's first state, then the number of states."""
        return np.cumsum([1] + [len(ages) + 1 for ages in self.ages])

    def align(self, timeline: Timeline, n_frames: int) -> tuple[Integers, Integers]:
        """The state of each frame, and the number of its sound or else -1."""
        states, sounds = np.zeros(n_frames, np.intp), np.full(n_frames, -1)
        firsts, last = self.firsts, 0
        for number, sound in enumerate(timeline):
            first = CLOCK.frame(sound.start)
            end = max(CLOCK.frame(sound.end), first + 2)
            states[first:last], sounds[first:last] = 0, -1  # A new sound cuts off the one before.
            last = end + _TAIL
            if sound.label != BACKGROUND:
                i = self.labels.index(sound.label)
                ages = np.searchsorted(self.ages[i], np.arange(end - first), "right") - 1
                states[first:end] = firsts[i] + ages
                states[end:last] = firsts[i + 1] - 1
                sounds[first:last] = number
        return states, sounds

    def sounds(self, emissions: Mixtures) -> tuple[Hmm, ...]:
        """A left-right model of each class."""
        return tuple(
            _left_right(ages, lengths, emissions[first : first + len(ages)])
            for ages, lengths, first in zip(self.ages, self.lengths, self.firsts, strict=False)
        )

    def rests(self, emissions: Mixtures) -> tuple[Hmm, ...]:
        """For each class, what follows it until the next sound: its tail, then the background."""
        stay = 1 - 1 / _TAIL
        transitions = [[stay, 1 - stay - _ENTRIES[0]], [0, 1 - _ENTRIES[1]]]
        return tuple(
            Hmm([0.6, 0.4], transitions, emissions[[end - 1, 0]], exit=_ENTRIES)
            for end in self.firsts[1:]
        )


def _left_right(ages: Integers, lengths: Integers, emissions: Mixtures) -> Hmm:
    reached = lengths[:, None] > ages
    spent = np.diff(np.minimum(lengths[:, None], np.append(ages, lengths.max())), axis=1)
    usual = spent.sum(axis=0) / reached.sum(axis=0)
    least = np.maximum(np.round(_RIGIDITY * usual), 1).astype(int)
    least[-1] = 1
    counts = reached.sum(axis=0)
    ending = (counts[:-1] - counts[1:] + 0.5) / (counts[:-1] + 1)
    ending = np.append(ending * (ages[1:] >= max(_SHORTEST, _LEAST * lengths.min())), 1)
    leaving = np.minimum(1 / (usual - least + 1), 0.9)
    # A long sound gathers evidence over many like frames, so more is needed to cut it in two.
    exits = leaving * ending * np.exp(-np.interp(lengths.mean(), [50, 100], [0, _RELUCTANCE]))
    onward = leaving * (1 - ending)
    transitions = np.diag(1 - onward - exits) + np.diag(onward[:-1], 1)
    model = Hmm(np.eye(len(ages))[0], transitions, emissions, exit=exits)
    return with_min_durations(model, least)
