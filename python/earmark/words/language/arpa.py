"""ARPA, the text format that all language-model tools share. Its logarithms have base 10."""

import math
import re
from array import array
from collections.abc import Iterator

import numpy as np

from earmark.atomic import StrPath, replacing
from earmark.errors import InputError
from earmark.words.files import open_text, reading
from earmark.words.language.model import NEVER, LanguageModel, Level

_LN_10 = math.log(10)
_COUNT = re.compile(r"ngram(\d{1,3})=(\d{1,12})")
_FIELD = re.compile(r"[^ \t\r\n]+")  # Other kinds of space may be part of a word.

_Rows = Iterator[tuple[int, list[str]]]


def read_arpa(path: StrPath) -> LanguageModel:
    """Read an ARPA file, which may be compressed."""
    with reading(path) as file:
        split = (line.split() if line.isascii() else _FIELD.findall(line) for line in file)
        rows = ((number, fields) for number, fields in enumerate(split, 1) if fields)
        ids: dict[str, int] = {}
        levels = []
        for order, count in enumerate(_read_counts(rows), 1):
            levels.append(_read_level(rows, order, ids))
            if (found := len(levels[-1].grams)) != count:
                raise InputError(f"its header promises {count} {order}-grams, but it has {found}")
        return LanguageModel(list(ids), levels)


def write_arpa(model: LanguageModel, path: StrPath, *, decimals: int = 6) -> None:
    """Write an ARPA file, compressed if its name ends in `.gz`, `.xz` or `.bz2`."""
    words = np.array(model.words, object)
    with replacing(path) as draft, open_text(draft, "w") as file:
        file.write("\\data\\\n")
        file.writelines(f"ngram {order}={n}\n" for order, n in enumerate(model.counts, 1))
        for order, level in enumerate(model.levels(), 1):
            file.write(f"\n\\{order}-grams:\n")
            for first in range(0, len(level.grams), 1 << 16):
                part = slice(first, first + (1 << 16))
                grams, values = level.grams[part], (level.log_probs[part], level.backoffs[part])
                log_probs, backoffs = ((v.astype(float) / _LN_10).round(decimals) for v in values)
                rows = zip(
                    log_probs.tolist(), words[grams].tolist(), backoffs.tolist(), strict=True
                )
                lines = (
                    f"{p:.{decimals}f}\t{' '.join(gram)}" + (f"\t{b:.{decimals}f}\n" if b else "\n")
                    for p, gram, b in rows
                )
                file.write("".join(lines))
        file.write("\n\\end\\\n")


def _read_counts(rows: _Rows) -> list[int]:
    """Read to the first section. Text before it may itself mention the header."""
    counts: list[int] = []
    for _, fields in rows:
        line = "".join(fields).lower()
        if line == "\\data\\":
            counts = []
        elif match := _COUNT.fullmatch(line):
            counts.append(int(match[2]))
        elif counts and line == "\\1-grams:":
            return counts
    raise InputError("not an ARPA language model: it has no \\data\\ header and 1-grams")


def _read_level(rows: _Rows, order: int, ids: dict[str, int]) -> Level:
    """Read the rows of one section, and the heading after them. Unigrams fill `ids`."""
    grams, values = array("I"), array("d")
    for number, fields in rows:
        if fields[0][0] == "\\":
            table = np.maximum(np.array(values).reshape(-1, 2), NEVER / _LN_10).clip(max=1e6)
            return Level(np.array(grams).reshape(-1, order), *(table.T * _LN_10))
        try:
            (backoff,) = fields[order + 1 :] or ["0"]
            values.extend((float(fields[0]), float(backoff)))
            if order == 1:
                ids.setdefault(fields[1], len(ids))
            grams.extend([ids[fields[column + 1]] for column in range(order)])
        except KeyError as error:
            raise InputError(f"line {number}: {error} is not among the 1-grams") from None
        except (ValueError, IndexError):
            shape = f"a log probability, {order} word(s) and perhaps a back-off"
            raise InputError(f"line {number}: expected {shape}") from None
    raise InputError("cut short: it has no \\end\\")
