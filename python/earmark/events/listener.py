"""Names sounds while they are played.

Viterbi decoding runs a frame at a time, and the listener reads the best path twice: at its end,
for a guess, and a fixed number of frames back, for a final cue. So final cues come with a steady
delay. Paths that contradict a cue live on, so that a wrong name does not mislead what follows.
"""

from collections import deque
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from earmark.audio import to_mono
from earmark.errors import InputError
from earmark.events.recogniser import Describer, Recogniser, Step
from earmark.events.takes import CLOCK, RATE
from earmark.frontend import Resampler
from earmark.frontend.stages import Floats

LONGEST_LATENCY_S = 10.0
# Paths live on for this many frames after a cue, unless they fall this many nats behind.
_DOUBT, _BEAM = 250, 80.0
_LEAST_SLACK, _MOST_SLACK = 4, 12


@dataclass(frozen=True, slots=True)
class Cue:
    """Something heard.

    Attributes
    ----------
    kind
        A `"guess"` is the best answer now: a later one may replace it, or nothing may come of it.
        `"begin"` and `"end"` are final, and alternate.
    time
        When the sound began or ended, in seconds of the stream.
    confidence
        The probability that `label` is right, from 0 to 1.
    position
        The sound's index in the cue list, if there is one and the player is following it.
    """

    kind: Literal["guess", "begin", "end"]
    label: str
    time: float
    confidence: float
    position: int | None = None


class Listener:
    """See `Events.listener`. The cues do not depend on how the samples are cut.

    Attributes
    ----------
    latency
        The delay of final cues in seconds: the longest that fits in what was asked for.
    """

    def __init__(self, recogniser: Recogniser, rate: float, latency: float) -> None:
        if not 1000 <= rate <= 768000:
            raise InputError(f"the sample rate must be from 1000 to 768000 Hz, not {rate}")
        self._resampler = Resampler(rate, RATE)
        least = CLOCK.hop_s + self._resampler.delay_s
        if not least <= latency + 1e-9 <= LONGEST_LATENCY_S + 1e-6:
            raise InputError(
                f"latency is in seconds, from {least + 5e-5:.4f} "
                f"to {LONGEST_LATENCY_S:g}, not {latency}"
            )
        self._lag = int((latency - least) / CLOCK.hop_s + 1e-6)
        self.rate, self.latency = rate, least + self._lag * CLOCK.hop_s
        #: The last sound's onset may move by this many frames and still be the same one.
        self._slack = _LEAST_SLACK

        self._recogniser, self._describer = recogniser, Describer(recogniser.frontends)
        self._network, loop = recogniser.network(), recogniser.loop
        self._stream = loop.hmm.stream(self._lag + _DOUBT, labels=loop.labels, beam=_BEAM)
        self._waiting: list[Floats] = []
        self._n_heard = self._n_samples = self._n_frames = self._n_decided = 0
        self._recent: deque[Floats] = deque(maxlen=self._lag + _MOST_SLACK + 1)
        #: The first frame and the member of each recent pass on which all paths agree.
        self._passes: deque[tuple[int, int]] = deque(maxlen=self._lag + 2)
        self._last_begin = self._last_guess = -self._slack - 1
        self._guess: Step | None = None
        self._open: Cue | None = None

    def push(self, samples: ArrayLike) -> list[Cue]:
        """Take the next samples, mono or of shape (n, channels), and give any new cues."""
        block = np.asarray(samples)
        if block.ndim != 1 or block.dtype != np.float32 or not abs(block @ block) < 1e18:
            block = to_mono(block)
        self._n_heard += len(block)
        block = self._resampler.push(np.ascontiguousarray(block))
        self._waiting.append(block)
        self._n_samples += len(block)
        if self._n_samples < (self._n_frames + 1) * CLOCK.hop_samples:
            return []
        block, self._waiting = np.concatenate(self._waiting), []
        return self._hear(self._describer.push(block))

    def finish(self) -> list[Cue]:
        """End the stream, and give the cues that were still undecided."""
        self._waiting.append(self._resampler.finish())
        cues = self._hear(self._describer.push(np.concatenate(self._waiting)))
        cues += self._hear(self._describer.finish())
        undecided = self._stream.tentative()
        for frame in range(max(self._n_frames - self._lag, 0), self._n_frames):
            self._settle(frame, undecided, cues)
        self._close(self._n_heard / self.rate, cues)
        return cues

    def _hear(self, frames: Floats) -> list[Cue]:
        cues: list[Cue] = []
        points = self._network.push(frames)
        for i in range(len(points)):
            self._recent.append(frames[i])
            self._n_frames += 1
            for label in self._stream.push(points[i : i + 1]).tolist():
                if label % 2:
                    self._passes.append((self._n_decided, label // 2))
                self._n_decided += 1
            undecided = self._stream.tentative()
            if self._n_frames > self._lag:
                self._settle(self._n_frames - 1 - self._lag, undecided, cues)
            first, step = self._pass_at(self._n_frames - 1, undecided)
            if step and first > self._last_begin + self._slack:
                self._venture(first, step, cues)
        return cues

    def _pass_at(self, frame: int, undecided: NDArray[np.int64]) -> tuple[int, Step | None]:
        """Where the best path's pass through `frame` began, and the sound that it is."""
        starts = (undecided[: max(frame + 1 - self._n_decided, 0)] & 1).nonzero()[0]
        if len(starts):
            first, member = self._n_decided + int(starts[-1]), undecided[starts[-1]] // 2
        else:
            first, member = next(known for known in reversed(self._passes) if known[0] <= frame)
        return first, self._recogniser.steps[member]

    def _venture(self, first: int, step: Step, cues: list[Cue]) -> None:
        is_new = step != self._guess or abs(first - self._last_guess) > self._slack
        if is_new and (cue := self._cue("guess", first, self._n_frames, step)):
            self._guess, self._last_guess = step, first
            cues.append(cue)

    def _settle(self, frame: int, undecided: NDArray[np.int64], cues: list[Cue]) -> None:
        first, step = self._pass_at(frame, undecided)
        if first <= self._last_begin + (self._slack if step else 0):
            return
        self._close(CLOCK.seconds(frame), cues)
        if step:
            end = self._n_frames
            while (later := self._pass_at(end - 1, undecided)[0]) > frame:
                end = later
            self._open = self._cue("begin", frame, end, step)
            if self._open:
                if self._last_guess <= self._last_begin + self._slack:
                    cues.append(replace(self._open, kind="guess"))
                cues.append(self._open)
            length = self._recogniser.sounds[step.number].n_states
            self._last_begin, self._slack = frame, min(max(length // 4, _LEAST_SLACK), _MOST_SLACK)

    def _close(self, time: float, cues: list[Cue]) -> None:
        if self._open:
            cues.append(replace(self._open, kind="end", time=time))
            self._open = None

    def _cue(self, kind: Literal["guess", "begin"], first: int, end: int, step: Step) -> Cue | None:
        """None if the sound is like nothing taught."""
        oldest = self._n_frames - len(self._recent)
        frames = np.array(list(self._recent)[max(first - oldest, 0) : end - oldest])
        total = self._recogniser.evidence(frames).sum(axis=0)
        if (confidence := self._recogniser.confidence(total, len(frames), step)) is None:
            return None
        return Cue(kind, step.label, CLOCK.seconds(first), confidence, step.position)
