"""Text as the terms that a search compares: no letter case, accents or punctuation."""

import re
import unicodedata

_SPELLED_OUT = {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "\u02bc": " "}
# Accents, and the optional vowels of Hebrew and Arabic. Other scripts' marks are part of a word.
_ACCENTS = (range(0x300, 0x370), range(0x591, 0x5BE), range(0x64B, 0x653))
# Scripts without spaces, where each character is a term: Thai, Lao, Burmese, Khmer, kana and Han.
_UNSPACED = (range(0xE00, 0xF00), range(0x1000, 0x10A0), range(0x1780, 0x1800))
_UNSPACED_WIDE = (range(0x3040, 0xA000), range(0x20000, 0x32400))


def terms(text: str) -> tuple[str, ...]:
    """Split and fold `text`.

    Examples
    --------
    >>> terms("L'Œuvre d'ÉTÉ, mid-2024")
    ('l', 'oeuvre', 'd', 'ete', 'mid', '2024')
    """
    return tuple(_folded(text).split())


class Phrase:
    """Terms to look for in a row. With `prefix`, the last one may go on."""

    def __init__(self, text: str, *, prefix: bool = False) -> None:
        self.terms, self.prefix = terms(text), prefix
        ending = "" if prefix else r"(?!\S)"
        first = re.escape(self.terms[0]) if self.terms else ""
        self._whole = re.compile(r"(?<!\S)" + r"\s+".join(map(re.escape, self.terms)) + ending)
        self._first = re.compile(first + (r"(?!\S)" if len(self.terms) > 1 else ending))

    def beginnings(self, words: str) -> list[int]:
        """The numbers of the words, given one to a line, in which the phrase may begin."""
        text = _folded(words)
        places = (match.start() for match in self._first.finditer(text))
        return sorted({text.count("\n", 0, at) for at in places if not text[at - 1 : at].strip()})

    def length(self, words: str) -> int:
        """How many of the words the phrase takes, if it begins in the first one; else 0."""
        match = self._whole.search(text := _folded(words))
        if not match or text.count("\n", 0, match.start()):
            return 0
        return match[0].count("\n") + 1


def name_key(name: str) -> str:
    """What the spellings of a name share. Unlike in text, signs count: `C#` is not `C`.

    Examples
    --------
    >>> name_key("Élise_Martin") == name_key(" elise  martin")
    True
    """
    letters = unicodedata.normalize("NFKD", name).casefold().replace("_", " ").replace("-", " ")
    return " ".join("".join(c for c in letters if _fold(c)).split())


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKD", text).casefold().translate(_FOLDS)


class _Folds(dict[int, str]):
    def __missing__(self, code: int) -> str:
        return self.setdefault(code, _fold(chr(code)))


_FOLDS = _Folds({ord("\n"): "\n"})


def _fold(character: str) -> str:
    code, category = ord(character), unicodedata.category(character)
    if character in _SPELLED_OUT:
        return _SPELLED_OUT[character]
    if category == "Cf" or any(code in block for block in _ACCENTS):
        return ""
    if category[0] not in "LMN":
        return " "
    unspaced = any(code in block for block in _UNSPACED + _UNSPACED_WIDE)
    return f" {character} " if unspaced else character
