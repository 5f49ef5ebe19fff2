"""Text as the terms that a search compares: no letter case, accents or punctuation."""

import unicodedata
from functools import lru_cache

_SPELLED_OUT = {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "\u02bc": " "}
# Accents, and the optional vowels of Hebrew and Arabic. Other scripts' marks are part of a word.
_ACCENTS = (range(0x300, 0x370), range(0x591, 0x5BE), range(0x64B, 0x653))
# Scripts without spaces, where each character is a term: Thai, Lao, Burmese, Khmer, kana and Han.
_UNSPACED = (range(0xE00, 0xF00), range(0x1000, 0x10A0), range(0x1780, 0x1800))
_UNSPACED_WIDE = (range(0x3040, 0xA000), range(0x20000, 0x32400))


@lru_cache(maxsize=1 << 18)
def terms(text: str) -> tuple[str, ...]:
    """Split and fold `text`.

    Examples
    --------
    >>> terms("L'Œuvre d'ÉTÉ, mid-2024")
    ('l', 'oeuvre', 'd', 'ete', 'mid', '2024')
    """
    return tuple("".join(map(_fold, unicodedata.normalize("NFKD", text).casefold())).split())


def name_key(name: str) -> str:
    """What the spellings of a name share. Unlike in text, signs count: `C#` is not `C`.

    Examples
    --------
    >>> name_key("Élise_Martin") == name_key(" elise  martin")
    True
    """
    letters = unicodedata.normalize("NFKD", name).casefold().replace("_", " ").replace("-", " ")
    return " ".join("".join(c for c in letters if _fold(c)).split())


@lru_cache(maxsize=1 << 16)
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
