"""Decoding with PyAV: AAC, M4A, and the sound of video files, on the clock of the picture."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from earmark.audio.blocks import BLOCK, LONGEST_GAP_S, Block, silence, warn
from earmark.audio.channels import to_float
from earmark.audio.repair import CUT_SHORT, DAMAGED
from earmark.errors import InputError
from earmark.extras import require

_JITTER_S = 0.015  # times that stray less than this are only rounded
_RUN_UP_S = 2.0
_GUESSED_LENGTH = ("aac", "ac3", "eac3", "amr", "dts", "loas", "mp3")


class MediaDecoder:
    def __init__(self, path: Path, name: str) -> None:
        self.name, self._path = name, path
        self._av = require("av", extra="media")
        with self._open() as (container, stream):
            self.rate: int = stream.codec_context.sample_rate
            self.channels: int = stream.codec_context.channels
            self._origin = max(0, container.start_time or 0) / self._av.time_base
            self._end = self._stated_end(container, stream)

    def _stated_end(self, container: Any, stream: Any) -> float | None:
        if container.format.name in _GUESSED_LENGTH:
            return None
        if stream.duration:
            end = ((stream.start_time or 0) + stream.duration) * stream.time_base
        elif container.duration and len(container.streams) == 1:
            end = container.duration / self._av.time_base
        else:
            return None
        return float(end - self._origin)

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        try:
            # A playlist in disguise must not send us to the network.
            with self._av.open(
                f"file:{self._path.absolute()}", options={"protocol_whitelist": "file"}
            ) as container:
                stream = container.streams.best("audio")
                if stream is None or stream.codec_context is None:
                    raise InputError(f"{self.name}: there is no sound in this file")
                stream.codec_context.thread_count = 1
                yield container, stream
        except self._av.FFmpegError as error:
            raise InputError(f"{self.name}: cannot be read as audio: {error.strerror}") from None

    @property
    def duration(self) -> float:
        if self._end is not None:
            return self._end
        with self._open() as (container, stream):
            packets = (p for p in container.demux(stream) if p.pts is not None)
            end = max((p.pts + (p.duration or 0) for p in packets), default=0)
            return max(0.0, float(end * stream.time_base) - self._origin)

    def blocks(self, first: int) -> Generator[Block, None, None]:
        frames = self._on_the_clock(first / self.rate)
        for (rate, _), run in groupby(frames, key=lambda b: (b.rate, b.samples.shape[1])):
            held, size = [], 0
            for frame in run:
                held.append(frame.samples)
                size += len(frame.samples)
                if size >= BLOCK:
                    yield Block(np.concatenate(held), rate)
                    held, size = [], 0
            if held:
                yield Block(np.concatenate(held), rate)

    def _on_the_clock(self, start: float) -> Iterator[Block]:
        """Yield frames from `start` s on, filling gaps and trimming overlaps by their times."""
        clock, origin, begun = start, self._origin, False
        for frame in self._frames(start):
            rate, raw = frame.sample_rate, frame.to_ndarray()
            shaped = raw.T if frame.format.is_planar else raw.reshape(frame.samples, -1)
            samples = to_float(shaped, self.name, round(clock * rate))
            late = 0.0 if frame.time is None else frame.time - origin - clock
            if begun and not -1 < late < LONGEST_GAP_S:
                warn(self.name, f"the file's times jump at {clock:.1f} s; reading straight on")
                origin += late
            elif not begun or abs(late) > _JITTER_S:
                yield from silence(round(min(late, LONGEST_GAP_S) * rate), samples.shape[1], rate)
                samples = samples[max(0, round(-late * rate)) :]
                clock += max(0, late)
            if len(samples):
                yield Block(samples, rate)
                clock, begun = clock + len(samples) / rate, True
        if self._end is not None and clock < self._end - 0.5:
            warn(self.name, CUT_SHORT)

    def _frames(self, start: float) -> Iterator[Any]:
        with self._open() as (container, stream):
            if (n_tracks := len(container.streams.audio)) > 1:
                warn(self.name, f"of its {n_tracks} sound tracks, only the main one is read")
            # ASF's times are a frame off after a seek.
            if start > _RUN_UP_S and container.format.name != "asf":
                target = (self._origin + start - _RUN_UP_S) / stream.time_base
                container.seek(int(target), stream=stream)
            n_frames = n_failures = 0
            try:
                for packet in container.demux(stream):
                    try:
                        frames = packet.decode()
                    except self._av.FFmpegError:
                        n_failures += 1
                    else:
                        n_frames += len(frames)
                        yield from frames
            except self._av.FFmpegError:
                if not n_frames:
                    raise
                warn(self.name, CUT_SHORT)
            if n_failures and not n_frames:
                raise InputError(f"{self.name}: none of its sound can be decoded")
            if n_failures:
                warn(self.name, DAMAGED)
