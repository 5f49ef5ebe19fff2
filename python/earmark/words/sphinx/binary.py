"""Taking values from a binary file without trusting the sizes that it states."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from earmark.errors import InputError
from earmark.words.files import naming

LOG_UNIT = math.log(1.0001)  # Sphinx's logarithms have this base.


class Cursor:
    """A place in a file's bytes. Arrays are views, so nothing is allocated for a false size."""

    def __init__(self, content: bytes) -> None:
        self.content, self.at = content, 0

    @property
    def n_left(self) -> int:
        return len(self.content) - self.at

    def array(self, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
        count = math.prod(shape)
        if min(shape) < 0 or max(count, *shape) * np.dtype(dtype).itemsize > self.n_left:
            raise InputError("cut short or damaged: it holds less than its header says")
        values = np.frombuffer(self.content, dtype, count, self.at)
        self.at += values.nbytes
        return values.reshape(shape)

    def integers(self, count: int) -> list[int]:
        return [int(value) for value in self.array("<i4", count)]

    def take(self, n_bytes: int) -> bytes:
        return self.array("u1", n_bytes).tobytes()

    def until(self, mark: bytes) -> bytes:
        """The bytes before the next `mark`, which is passed."""
        text = self.take(self.content.find(mark, self.at) - self.at)
        self.at += len(mark)
        return text


@contextmanager
def unpacking(path: Path) -> Iterator[Cursor]:
    with naming(path):
        yield Cursor(path.read_bytes())


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise InputError(otherwise)


def decoded(text: bytes) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError as error:
        raise InputError("damaged: a name in it is not UTF-8") from error
