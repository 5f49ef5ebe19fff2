"""Pronouncing dictionaries, in CMU's format."""

import re
import unicodedata
import warnings
from collections.abc import Mapping, Sequence

from earmark.atomic import StrPath, replacing
from earmark.errors import EarmarkWarning, InputError
from earmark.words.files import reading

Dictionary = Mapping[str, Sequence[str]]
"""Each word, in lower case, with its pronunciations: phones separated by spaces."""

_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_COMMENT = re.compile(r"(?:^##|^;;|^# |\s#).*")
_MOST_VARIANTS = 1000


def spelling(text: str) -> str:
    """Text as dictionaries hold it: in lower case, with composed accents and plain apostrophes."""
    return unicodedata.normalize("NFC", text).lower().replace("\u2019", "'")


def read_dictionary(path: StrPath) -> dict[str, tuple[str, ...]]:
    """Read lines of a word and its phones. A variant repeats the word, with or without `(2)`."""
    dictionary: dict[str, tuple[str, ...]] = {}
    with reading(path) as file:
        for number, line in enumerate(file, 1):
            if "#" in line or ";;" in line:
                line = _COMMENT.sub("", line)
            match line.strip().split(None, 1):
                case [word, phones]:
                    word = word.lower() if word.isascii() else spelling(word)
                    if word[-1] == ")":
                        word = _VARIANT.sub("", word)
                    dictionary[word] = variants = (*dictionary.get(word, ()), phones)
                    if len(variants) > _MOST_VARIANTS:
                        raise InputError(f"line {number}: {word!r} has too many pronunciations")
                case [word]:
                    raise InputError(f"line {number}: {word[:40]!r} has no phones after a space")
        if not dictionary:
            raise InputError("has no words")
    return dictionary


def write_dictionary(dictionary: Dictionary, path: StrPath) -> None:
    lines = (
        f"{word}{f'({number})' if number > 1 else ''} {phones}\n"
        for word, variants in sorted(dictionary.items())
        for number, phones in enumerate(variants, 1)
    )
    with replacing(path) as draft:
        draft.write_text("".join(lines), "utf-8")


def some_of(names: Sequence[str], most: int = 20) -> str:
    """A list for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def warn_of_unknown(words: Sequence[str], prefix: str = "") -> None:
    if words:
        message = f"{prefix}the dictionary lacks {len(words)} word(s): {some_of(words)}"
        warnings.warn(message, EarmarkWarning, stacklevel=3)
