"""What every decoder gives: blocks of float samples with all their channels."""

import warnings
from collections.abc import Generator, Iterator
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from earmark.audio.channels import Samples, by_time, to_float
from earmark.errors import EarmarkWarning

BLOCK = 1 << 16
LONGEST_GAP_S = 3600  # a longer jump in a file's times is a fault of the times, not lost sound


class Block(NamedTuple):
    samples: Samples
    rate: float


class Decoder(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def rate(self) -> float: ...
    def blocks(self, first: int) -> Generator[Block, None, None]:
        """Yield everything from sample `first` on."""


class ArrayDecoder:
    name = "the array"

    def __init__(self, samples: ArrayLike, rate: float) -> None:
        self._samples, self.rate = by_time(samples), float(rate)

    def blocks(self, first: int) -> Generator[Block, None, None]:
        for at in range(first, len(self._samples), BLOCK):
            yield Block(to_float(self._samples[at : at + BLOCK], self.name, at), self.rate)


def silence(n_samples: int, channels: int, rate: float) -> Iterator[Block]:
    for at in range(0, n_samples, BLOCK):
        yield Block(np.zeros((min(BLOCK, n_samples - at), channels), np.float32), rate)


def warn(name: str, fault: str) -> None:
    warnings.warn(f"{name}: {fault}", EarmarkWarning, stacklevel=2)
