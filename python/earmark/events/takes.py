"""The examples that a model learns from. It keeps them, so that more can be added later."""

import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from earmark.audio import Source, audio_info, read_audio
from earmark.errors import EarmarkWarning, InputError
from earmark.events.splitting import give_lengths
from earmark.frontend import Clock
from earmark.frontend.stages import Floats
from earmark.storage import Record
from earmark.timeline import Timeline

RATE = 32000
CLOCK = Clock(RATE, 256)
#: Takes with this label teach what to ignore.
BACKGROUND = "background"

LEAD = 512  # samples kept before each onset
_TAIL = 4800  # and, at most, after each end
_DECAY = 1280  # after an end, before the room counts as quiet
_SHORTEST = 2 * CLOCK.hop_samples
_MOST_ROOM = 60 * RATE
_LONGEST_TAKE_S = 60


@dataclass(frozen=True, eq=False)
class Take:
    """One sound, which starts `LEAD` samples into `samples` and lasts for `length` of them."""

    label: str
    samples: NDArray[np.float16]
    length: int
    origin: str = ""


@dataclass(frozen=True, eq=False)
class Takes:
    """Sounds at `RATE`, and the room between them. `+` joins two sets.

    `successions` holds each pair of labels that followed each other, and `bandwidth_hz` the highest
    frequency that every recording could hold.
    """

    takes: tuple[Take, ...]
    room: NDArray[np.float16]
    successions: tuple[tuple[str, str], ...]
    bandwidth_hz: float

    @classmethod
    def cut(cls, source: Source, timeline: Timeline, *, source_rate: int | None = None) -> Self:
        """Cut the labelled sounds out of a file, or out of an array sampled at `source_rate`."""
        samples = read_audio(source, rate=RATE, source_rate=source_rate)
        if source_rate:
            return cls.of_samples(samples, timeline, "the array", source_rate)
        return cls.of_samples(samples, timeline, str(source), audio_info(str(source)).rate)

    @classmethod
    def of_samples(cls, samples: Floats, timeline: Timeline, name: str, source_rate: float) -> Self:
        """As `cut`, for samples that have been brought to `RATE`."""
        if len(samples) and np.abs(samples).max() > 1000:
            raise InputError(f"{name}: samples must lie around -1 to 1")
        if not all(segment.duration for segment in timeline):
            timeline = give_lengths(timeline, samples, source_rate=RATE)
        padded = np.pad(
            samples - samples.sum(dtype=float) / max(len(samples), 1), (LEAD, _SHORTEST)
        )
        starts = [LEAD + round(max(segment.start, 0) * RATE) for segment in timeline]
        takes, room, quiet_from = [], [], LEAD
        for segment, start, following in zip(
            timeline, starts, [*starts[1:], len(padded)], strict=False
        ):
            origin = f"{name} at {segment.start:.2f} s"
            if start >= LEAD + len(samples):
                raise InputError(
                    f"{origin}: a label lies past the end, at {len(samples) / RATE:.2f} s"
                )
            if segment.duration > _LONGEST_TAKE_S and segment.label != BACKGROUND:
                raise InputError(f"{origin}: a take may last {_LONGEST_TAKE_S} s at most")
            end = max(min(LEAD + round(segment.end * RATE), following), start + _SHORTEST)
            last = max(end, min(following - LEAD, end + _TAIL))
            clip = faded(padded[start - LEAD : last], LEAD // 2, max(last - end, 64))
            if not clip.astype(np.float16).any() and segment.label != BACKGROUND:
                raise InputError(f"{origin}: the take labelled {segment.label!r} is silent")
            takes.append(Take(segment.label, clip.astype(np.float16), end - start, origin))
            room.append(padded[quiet_from : max(start - 2 * LEAD, 0)])
            quiet_from = max(quiet_from, end + _DECAY)
        room.append(padded[quiet_from : LEAD + len(samples)])
        pieces = [faded(piece, 64, 64) for piece in room if len(piece) > 2 * LEAD]
        labels = [segment.label for segment in timeline if segment.label != BACKGROUND]
        return cls(
            tuple(takes),
            np.concatenate([[], *pieces])[:_MOST_ROOM].astype(np.float16),
            tuple(pairwise(labels)),
            source_rate / 2,
        )

    @classmethod
    def join(cls, parts: Iterable["Takes"]) -> Self:
        """All the takes of `parts`. A take that comes again replaces the earlier one."""
        parts = list(parts)
        takes = [take for part in parts for take in part.takes]
        distinct = {take.samples.tobytes(): take for take in takes}
        if n_repeated := len(takes) - len(distinct):
            message = f"{n_repeated} takes were given twice, and count once"
            warnings.warn(message, EarmarkWarning, stacklevel=2)
        rooms = [part.room for part in parts]
        share = min(1.0, _MOST_ROOM / max(sum(map(len, rooms)), 1))
        return cls(
            tuple(distinct.values()),
            np.concatenate([room[: int(share * len(room))] for room in rooms]),
            tuple(pair for part in parts for pair in part.successions),
            min(part.bandwidth_hz for part in parts),
        )

    def __add__(self, other: "Takes") -> Self:
        return self.join([self, other])

    def without(self, *labels: str) -> Self:
        """Leave out whole classes."""
        if unknown := set(labels) - {take.label for take in self.takes}:
            raise InputError(
                f"no class is named {min(unknown)!r}; there are {', '.join(self.counts)}"
            )
        return replace(
            self,
            takes=tuple(take for take in self.takes if take.label not in labels),
            successions=tuple(pair for pair in self.successions if not {*pair} & {*labels}),
        )

    @property
    def counts(self) -> dict[str, int]:
        """How many takes each class has, in alphabetical order."""
        return Counter(sorted(take.label for take in self.takes if take.label != BACKGROUND))

    def to_record(self) -> Record:
        return vars(self) | {"takes": [vars(take) for take in self.takes]}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        takes = tuple(Take(**take) for take in record["takes"])
        successions = tuple(map(tuple, record["successions"]))
        return cls(takes, record["room"], successions, record["bandwidth_hz"])


def faded(samples: NDArray[np.floating], n_in: int, n_out: int) -> Floats:
    """A float32 copy with a linear ramp at each end."""
    copy, n_in, n_out = (
        samples.astype(np.float32),
        min(n_in, len(samples)),
        min(n_out, len(samples)),
    )
    copy[:n_in] *= np.arange(n_in, dtype=np.float32) / max(n_in, 1)
    copy[len(copy) - n_out :] *= np.arange(n_out, 0, -1, dtype=np.float32) / max(n_out, 1)
    return copy
