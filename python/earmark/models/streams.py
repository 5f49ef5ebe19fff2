"""Decoding as frames arrive. How the frames are cut into pushes changes nothing in the result."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from earmark import _core
from earmark.errors import ImpossibleError, InputError
from earmark.models.arrays import DOUBLE, Doubles, Floats, as_count, as_whole_numbers

if TYPE_CHECKING:
    from earmark.models.chain import Chain

MAX_WAITING_BYTES = 2**28


def _narrowed(frames: Floats, dtype: np.dtype[np.floating]) -> Floats:
    """`frames` in the precision of a stream, which must be able to hold them."""
    if frames.dtype == dtype:
        return frames
    try:
        with np.errstate(over="raise"):
            return frames.astype(dtype)
    except FloatingPointError:
        raise InputError("these frames are too large for a stream that began in float32") from None


class Stream:
    """Short-time Viterbi decoding (Bloit, 2007); see `Chain.stream`.

    The first frames fix the precision.

    Attributes
    ----------
    forced : (n_decided,) bool
        For each frame of the last `push` or `finish`, whether the bound on delay decided it.
    log_probability
        After `finish`, the log joint probability of the path.
    """

    def __init__(
        self, model: "Chain", max_delay: int | None, labels: ArrayLike | None, beam: float | None
    ) -> None:
        if max_delay is not None:
            max_delay = as_count("max_delay", max_delay)
        if labels is not None:
            labels = as_whole_numbers("labels", labels, below=2**32, size=model.n_states)
        if beam is not None and not beam >= 0:
            raise InputError(f"beam must be zero or more, not {beam}")
        self._model = model
        self._options = max_delay, None if labels is None else labels.tolist(), beam
        self._dtype: np.dtype[np.floating] | None = None
        self._decoder = self._start(DOUBLE)
        self.forced: NDArray[np.bool] = np.zeros(0, bool)
        self.log_probability: float | None = None

    def _start(self, dtype: np.dtype[np.floating]) -> _core.hmm.Decoder:
        return _core.hmm.Decoder(self._model.kernel(dtype), *self._options, MAX_WAITING_BYTES)

    def push(self, frames: ArrayLike) -> NDArray[np.int64]:
        """Take more frames, and give the states, or labels, newly decided."""
        if self.log_probability is not None:
            raise InputError("this stream has finished; start another")
        frames = self._model.as_input(frames)
        if self._dtype is None and len(frames):
            self._dtype, self._decoder = frames.dtype, self._start(frames.dtype)
        try:
            self._decoder.push(_narrowed(frames, self._dtype or DOUBLE))
        except ImpossibleError as error:
            raise self._explained(error) from None
        return self._take()

    def finish(self) -> NDArray[np.int64]:
        """End the stream, and give all that was still undecided."""
        if self.log_probability is None:
            try:
                self.log_probability = self._decoder.finish()
            except ImpossibleError as error:
                raise self._explained(error) from None
        return self._take()

    def _explained(self, error: ImpossibleError) -> ImpossibleError:
        max_delay, _, beam = self._options
        if max_delay is None and beam is None:
            return error
        return ImpossibleError(f"{error}; max_delay or beam may have dropped the paths that could")

    def _take(self) -> NDArray[np.int64]:
        decided, forced = self._decoder.take()
        self.forced = np.zeros(len(decided), bool)
        if forced:
            self.forced[forced] = True
        return decided

    @property
    def delay(self) -> int:
        """How many frames are undecided."""
        return self._decoder.delay()

    def tentative(self) -> NDArray[np.int64]:
        """The undecided frames as the best path has them now. Later frames may change this."""
        return self._decoder.tentative()

    def log_probabilities(self) -> Doubles:
        """The log joint probability of the best surviving path into each state, right now."""
        return self._decoder.log_probabilities()


class Filter:
    """Causal state probabilities; see `Chain.filter`. The first frames fix the precision."""

    def __init__(self, model: "Chain") -> None:
        self._model = model
        self._running: tuple[np.dtype[np.floating], _core.hmm.Filter] | None = None

    def push(self, frames: ArrayLike) -> Floats:
        """Each state's probability given the frames up to its own: (n_frames, n_states)."""
        frames = self._model.as_input(frames)
        dtype, kernel = self._running or (
            frames.dtype,
            _core.hmm.Filter(self._model.kernel(frames.dtype)),
        )
        if len(frames):
            self._running = dtype, kernel
        return kernel.push(_narrowed(frames, dtype))

    def finish(self) -> Floats:
        """No rows: a filter holds nothing back."""
        return self.push([])

    @property
    def log_likelihood(self) -> float:
        """Of all the frames so far, in whichever state the path now is."""
        return self._running[1].log_likelihood() if self._running else 0.0
