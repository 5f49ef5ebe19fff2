"""Text as it is spoken: sentences of lower-case words, with numbers spelled out."""

import re
from collections.abc import Container, Iterator
from functools import lru_cache

from unicode_rbnf import FormatPurpose, RbnfEngine
from unicode_rbnf.engine import RbnfError

from earmark.atomic import StrPath
from earmark.errors import InputError
from earmark.words.dictionary import spelling
from earmark.words.files import reading

# Abbreviations and signs. Titles are followed by a name, so their full stop ends no sentence.
_SPOKEN = {
    "en": {"mr": "mister", "mrs": "missus", "dr": "doctor", "%": "percent", "&": "and"}
    | {"$": "dollars", "£": "pounds", "€": "euros"},
    "fr": {"m.": "monsieur", "mm.": "messieurs", "mme": "madame", "mlle": "mademoiselle"}
    | {"dr": "docteur", "%": "pour cent", "&": "et", "$": "dollars", "€": "euros"}
    | {"1er": "premier"},
}
_ORDINAL = re.compile(r"st|nd|rd|th|er|[eè]?re|[eè]?me|e")
_LONGEST_NUMBER = 15  # Longer ones are read digit by digit.
_LONGEST_COMPOUND = 6
ELISION = re.compile(r"(?:[cdjlmnst]|[^\W\d]*qu)'")


class Normaliser:
    """Turns written text into spoken words.

    `language` is a code such as `en` or `fr`. A word with a hyphen or an elision stays whole if it
    is in `known`, and is otherwise split. Numbers stay as they are written in a language for
    which Unicode has no spelling rules.

    Examples
    --------
    >>> list(Normaliser("en").sentences("Mr. Lee paid $1,200 in 1984. Well-spent?"))[0]
    ['mister', 'lee', 'paid', 'one', 'thousand', 'two', 'hundred', 'dollars', 'in', 'nineteen', \
'eighty', 'four']
    >>> Normaliser("fr", {"peut-être"}).words("L'été, peut-être.")
    ["l'", 'été', 'peut-être']
    """

    def __init__(self, language: str = "en", known: Container[str] = ()) -> None:
        self.language, self.known = re.split("[-_]", language.lower())[0], known
        if not re.fullmatch("[a-z]{2,3}", self.language):
            raise InputError(f"the language must be a code such as en or fr, not {language!r}")
        self._spells = self.language in RbnfEngine.get_supported_languages()
        self._spoken = _SPOKEN.get(self.language, {})
        groups, self._point = (",", ".") if self.language == "en" else (" \u00a0\u202f.", ",")
        self._groups = str.maketrans("", "", groups)
        whole = rf"\d{{1,3}}(?:[{groups}]\d{{3}})+(?!\d)|\d+"
        self._number = re.compile(rf"([$£€]?)({whole})(?:[{self._point}](\d+))?([^\W\d_]*)")
        titles = [title.removesuffix(".") for title in self._spoken if title[0].isalpha()]
        # Combining marks are letters here, as many scripts write vowels with them.
        letter = r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0970-\u0dff])"
        self._token = re.compile(
            rf"</?(?:s|unk)>|[$£€]?(?:{whole})(?:[{self._point}]\d+)?[^\W\d_]*"
            + "".join(rf"|{title}\." for title in titles)
            + rf"|{letter}+(?:['-]{letter}+)*'?|[%&$£€]|[.!?…]"
        )
        self._say = lru_cache(1 << 18)(self._expand)

    def sentences(self, text: str) -> Iterator[list[str]]:
        """The sentences of a text. Each line starts a new one."""
        for line in spelling(text).replace("\u00ad", "").splitlines():
            words: list[str] = []
            for token in [*self._token.findall(line), "."]:
                if token not in ".!?…":
                    words += self._say(token)
                elif words:
                    yield words
                    words = []

    def words(self, text: str) -> list[str]:
        return [word for sentence in self.sentences(text) for word in sentence]

    def read(self, path: StrPath) -> list[list[str]]:
        """The sentences of a UTF-8 file, which may be compressed."""
        with reading(path) as file:
            sentences = [sentence for line in file for sentence in self.sentences(line)]
            if not sentences:
                raise InputError("has no words")
            return sentences

    def _expand(self, token: str) -> tuple[str, ...]:
        if token in self.known and token[0] != "<":
            return (token,)
        if spoken := self._spoken.get(token) or self._spoken.get(token.removesuffix(".")):
            return tuple(spoken.split())
        if number := self._number.fullmatch(token):
            return tuple(self.words(self._spell(*number.groups("")))) if self._spells else (token,)
        return tuple(self._split(token.removesuffix("."))) if token[0].isalpha() else ()

    def _split(self, word: str) -> Iterator[str]:
        """Cut at hyphens and elisions, keeping the longest pieces that are known."""
        parts, at = re.split("(?=-)", word), 0
        while at < len(parts):
            longest = min(_LONGEST_COMPOUND, len(parts) - at)
            pieces = (("".join(parts[at : at + n]), n) for n in range(longest, 0, -1))
            forms = ((form, n) for piece, n in pieces for form in (piece, piece.lstrip("-")))
            bare = parts[at].lstrip("-")
            piece, n_parts = next((form for form in forms if form[0] in self.known), (bare, 1))
            elided = ELISION.match(bare) if self.language == "fr" else None
            if piece not in self.known and elided and elided[0] != bare:
                yield elided[0]
                parts[at] = bare[elided.end() :]
            else:
                yield piece if piece in self.known or elided else piece.rstrip("'")
                at += n_parts

    def _spell(self, currency: str, whole: str, fraction: str, suffix: str) -> str:
        digits = whole.translate(self._groups)
        if len(digits) > _LONGEST_NUMBER or (digits[0] == "0" and digits != "0"):
            return f"{' '.join(digits + fraction)} {suffix} {currency}"
        purpose, plain = FormatPurpose.CARDINAL, whole == digits and not (fraction or currency)
        if _ORDINAL.fullmatch(suffix):
            purpose, suffix = FormatPurpose.ORDINAL, ""
        elif self.language == "en" and plain and 1100 <= int(digits) < 2100:
            purpose = FormatPurpose.YEAR
        number = f"{int(digits)}.{fraction[:_LONGEST_NUMBER]}" if fraction else int(digits)
        try:
            spelled = _engine(self.language).format_number(number, purpose).text
        except (RbnfError, ValueError):  # The language has no rule for it.
            spelled = ""
        return re.sub(r"\d", "", f"{spelled} {suffix} {currency}")


_engine = lru_cache(RbnfEngine.for_language)
