"""A recording as a page holds it: an outline of its waveform, and its sound in short pieces.

A browser decodes only the pieces that it plays or draws, so a long show opens at once, and
a short event plays to the sample.
"""

import io
from base64 import b64encode
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from earmark.archive.workers import n_cores

PIECE_S = 20
MARGIN_S = 0.125  # of its neighbours in each piece, so that coding leaves no click at the joins

Samples = NDArray[np.float32]


@dataclass(frozen=True)
class Quality:
    """`compression` is Vorbis's, from 0 to 1. The outline has a peak every `hop` samples."""

    rate: int
    compression: float
    hop: int

    @classmethod
    def to_suit(cls, duration: float, source_rate: float) -> "Quality":
        if duration <= 600 and source_rate > 16_000:
            return cls(48_000 if source_rate > 32_000 else 32_000, 0.6, 320)
        return cls(16_000, 0.7 if duration <= 3600 else 0.95, 320 if duration <= 3600 else 1600)


class Sound:
    """Reads `blocks` at `quality.rate`. Iterate over `pieces`, then ask for the `record`."""

    def __init__(self, blocks: Iterable[Samples], quality: Quality) -> None:
        self._blocks, self._quality = blocks, quality
        self._peaks: list[Samples] = []
        self._n_samples = 0

    @property
    def duration(self) -> float:
        return self._n_samples / self._quality.rate

    def pieces(self, *, playable: bool) -> Iterator[bytes]:
        """Each piece as Ogg Vorbis in base 64. There are none unless `playable`."""
        waiting: deque[Future[bytes]] = deque()
        with ThreadPoolExecutor(n_cores()) as threads:
            for samples in self._cut():
                if playable:
                    waiting.append(threads.submit(self._encoded, samples))
                if len(waiting) > 2 * n_cores():
                    yield waiting.popleft().result()
            yield from (future.result() for future in waiting)

    def record(self) -> dict[str, Any]:
        peaks = np.concatenate(self._peaks or [np.zeros(1, np.float32)])
        # One bang should not flatten all the rest.
        loudest = float(max(np.percentile(peaks, 99.7), peaks.max() / 4)) or 1.0
        heights = np.ceil(peaks / loudest * 255).clip(0, 255).astype(np.uint8)
        return {
            "rate": self._quality.rate,
            "piece": PIECE_S,
            "margin": MARGIN_S,
            "loudest": loudest,
            "step": self._quality.hop / self._quality.rate,
            "peaks": b64encode(heights.tobytes()).decode(),
        }

    def _cut(self) -> Iterator[Samples]:
        size, margin = (int(s * self._quality.rate) for s in (PIECE_S, MARGIN_S))
        held = np.zeros(margin, np.float32)
        for block in self._blocks:
            self._n_samples += len(block)
            held = np.concatenate([held, block])
            while len(held) >= size + 2 * margin:
                self._outline(held[margin : margin + size])
                yield held[: size + 2 * margin]
                held = held[size:]
        while len(held) > margin:
            self._outline(held[margin : margin + size])
            yield np.pad(held, (0, margin))[: size + 2 * margin]
            held = held[size:]

    def _outline(self, samples: Samples) -> None:
        starts = np.arange(0, len(samples), self._quality.hop)
        self._peaks.append(np.maximum.reduceat(np.abs(samples), starts))

    def _encoded(self, samples: Samples) -> bytes:
        data, quality = io.BytesIO(), self._quality
        with soundfile.SoundFile(
            data, "w", quality.rate, 1, format="OGG", compression_level=quality.compression
        ) as file:
            # The Vorbis encoder overflows its stack on one long write.
            for first in range(0, len(samples), 1 << 14):
                file.write(samples[first : first + (1 << 14)].clip(-1, 1))
        return b64encode(data.getvalue())
