"""Reading the files of a recogniser, so that every complaint names its file."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from earmark.atomic import StrPath
from earmark.errors import InputError

OPENERS: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


@contextmanager
def naming(path: StrPath) -> Iterator[None]:
    """Put the name of a file before the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def open_text(path: StrPath, mode: str = "r") -> IO[str]:
    """Open UTF-8 text, compressed if its suffix says so."""
    opener: Callable[..., IO[str]] = OPENERS.get(Path(path).suffix.lower(), open)
    return opener(path, f"{mode}t", encoding="utf-8-sig" if mode == "r" else "utf-8")


@contextmanager
def reading(path: StrPath) -> Iterator[IO[str]]:
    """Open text to read. Whatever is wrong with its content becomes an error that names it."""
    with naming(path), open_text(path) as file:
        try:
            yield file
        except UnicodeDecodeError as error:
            raise InputError("not UTF-8 text; save it as UTF-8") from error
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise InputError(f"damaged ({error})") from error
