"""Decoders: blocks of float samples with all their channels, from an array or a file."""

import os
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple, Protocol

import soundfile
from numpy.typing import ArrayLike

from earmark.atomic import StrPath
from earmark.audio.channels import Samples, by_time, to_float
from earmark.errors import InputError

BLOCK = 1 << 16


class Block(NamedTuple):
    samples: Samples
    rate: float


class Decoder(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def rate(self) -> float: ...
    def blocks(self, first: int) -> Generator[Block, None, None]: ...


class ArrayDecoder:
    name = "the array"

    def __init__(self, samples: ArrayLike, rate: float) -> None:
        self._samples, self.rate = by_time(samples), float(rate)

    def blocks(self, first: int) -> Generator[Block, None, None]:
        for at in range(first, len(self._samples), BLOCK):
            yield Block(to_float(self._samples[at : at + BLOCK], self.name, at), self.rate)


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Keep soundfile from seeking after each read, which restarts lossy decoders."""
        return False


class SoundDecoder:
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        path.open("rb").close()
        try:
            info = soundfile.info(path)
        except soundfile.LibsndfileError as error:
            raise InputError(f"{path}: cannot be read as audio: {error.error_string}") from None
        self.rate: int = info.samplerate
        self.channels: int = info.channels
        self.duration: float = info.duration

    def blocks(self, first: int) -> Generator[Block, None, None]:
        with _Sequential(os.fsencode(self.name)) as file:
            if first:
                file.seek(min(first, file.frames))
            while len(block := file.read(BLOCK, dtype="float32", always_2d=True)):
                yield Block(to_float(block, self.name, first), self.rate)
                first += len(block)


def open_decoder(path: StrPath) -> SoundDecoder:
    return SoundDecoder(Path(path))
