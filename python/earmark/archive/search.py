"""Searching the indexes in a folder for words, speakers and classes."""

import os
import sqlite3
import warnings
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, Self

from earmark.archive.catalogue import PLACE_BITS, File, Row
from earmark.archive.passages import Filter, Scene, Word, tags
from earmark.archive.terms import terms
from earmark.archive.totals import Total, add_up
from earmark.archive.updating import STATE, Track, open_catalogue
from earmark.atomic import StrPath
from earmark.errors import EarmarkWarning, InputError

CONTEXT = 6  # words on each side of a hit
LONGEST_PAUSE_S = 5  # that a phrase or its context may cross
EVERYTHING = Filter()


class Hit(NamedTuple):
    """A span of a recording: `file` is its index, and `audio` its sound if the index says where.

    `text` holds the words that matched, between `before` and `after`. `scene` is that of the
    first word. In a search without text, it holds all the span's labels, and `after` its opening.
    """

    file: Path
    audio: Path | None
    start: float
    end: float
    scene: Scene
    before: str
    text: str
    after: str

    @property
    def context(self) -> str:
        return " ".join(filter(None, (self.before, self.text, self.after)))


class Archive:
    """The indexes under a folder, or one label file, as they are when this is opened.

    A folder's catalogue is kept on disk, and only new or changed indexes are read. `track` wraps
    the loop over them, as `rich.progress.track` does.
    """

    def __init__(self, path: StrPath, *, track: Track = iter) -> None:
        self.path = Path(path)
        self._folder = self.path if self.path.is_dir() else self.path.parent
        self._catalogue, files = open_catalogue(self.path, track)
        self._files = [files[name] for name in sorted(files) if not files[name].problem]
        problems = [f"{self._paths(x)[0]}{x.problem}" for x in files.values() if x.problem]
        if not self._files:
            self.close()
            raise InputError(next(iter(problems), f"{path}: holds no indexes, which end in .json"))
        more = [f"{len(problems) - 5} more files"] if len(problems) > 5 else []
        for problem in problems[:5] + more:
            warnings.warn(f"skipped {problem}", EarmarkWarning, stacklevel=2)

    def close(self) -> None:
        self._catalogue.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return len(self._files)

    @property
    def n_transcribed(self) -> int:
        """How many of the indexes have words."""
        return sum(file.n_words > 0 for file in self._files)

    def labels(self) -> Scene:
        """Every label of each tier."""
        with self._reading():
            return Scene.of(self._catalogue.seconds())

    def find(
        self, text: str | None = None, where: Filter = EVERYTHING, *, prefix: bool = False
    ) -> Iterator[Hit]:
        """Yield each place where `text` is said or, without one, each span that `where` keeps.

        `text` is a phrase of whole words, whatever their case, accents and punctuation. With
        `prefix`, its last word may go on. Hits come in order of file and time, as they are found.
        """
        phrase = terms(text or "")
        if text and not phrase:
            raise InputError(f"there are no letters or digits to look for in {text!r}")
        if not phrase and not where.wanted:
            raise InputError("say what to find: some text, a speaker, a class, a sex or a band")
        return self._hits(phrase, prefix, where)

    def totals(self, where: Filter = EVERYTHING) -> list[Total]:
        """The time of each class, sex, band and speaker, within what `where` keeps."""
        with self._reading():
            return add_up(self._catalogue.seconds(), where, pool_strangers=len(self) > 1)

    def totals_by_file(self, where: Filter = EVERYTHING) -> Iterator[tuple[Path, list[Total]]]:
        with self._reading():
            for file in self._files:
                yield self._paths(file)[0], add_up(self._catalogue.seconds(file.id), where)

    def _hits(self, phrase: tuple[str, ...], prefix: bool, where: Filter) -> Iterator[Hit]:
        with self._reading():
            numbers = self._catalogue.candidates(phrase, prefix, where)
            holding = {number >> PLACE_BITS for number in numbers}
            for file in (file for file in self._files if file.id in holding):
                low, high = (bisect_left(numbers, file.id + n << PLACE_BITS) for n in (0, 1))
                rows, paths = self._catalogue.rows(numbers[low:high]), self._paths(file)
                if not phrase:
                    yield from (_span(paths, run) for run in _runs(rows, where))
                for row in rows if phrase else ():
                    yield from self._matches(paths, row, phrase, prefix)

    def _matches(
        self, paths: tuple[Path, Path | None], row: Row, phrase: tuple[str, ...], prefix: bool
    ) -> Iterator[Hit]:
        def fits(wanted: tuple[str, ...], found: tuple[str, ...]) -> bool:
            return found == wanted or (prefix and " ".join(found).startswith(" ".join(wanted)))

        head, reach, first = phrase[0], len(phrase) + CONTEXT, prefix and len(phrase) == 1
        for at, own in enumerate(map(terms, row.text.split())):
            if head not in own and not (first and any(x.startswith(head) for x in own)):
                continue
            ahead = _unbroken(row.words(at, at + reach), self._beyond(row, 1), reach)
            said = [(term, n) for n, word in enumerate(ahead) for term in terms(word.text)]
            for skip in range(len(own)):
                match = said[skip : skip + len(phrase)]
                if fits(phrase, tuple(term for term, _ in match)):
                    n = match[-1][1] + 1
                    near = row.words(max(0, at - CONTEXT), at + 1)[::-1]
                    behind = _unbroken(near, self._beyond(row, -1), CONTEXT + 1)
                    texts = map(_text, (behind[:0:-1], ahead[:n], ahead[n : n + CONTEXT]))
                    end = max(word.end for word in ahead[:n])
                    yield Hit(*paths, round(ahead[0].start, 3), round(end, 3), row.scene, *texts)
                    break

    def _beyond(self, row: Row, step: int) -> Iterator[Word]:
        for other in self._catalogue.neighbours(row.id, step):
            yield from other.words()[::step]

    def _paths(self, file: File) -> tuple[Path, Path | None]:
        index = self._folder / os.fsdecode(file.name)
        if not file.audio:
            return index, None
        return index, Path(os.path.normpath(self._folder.resolve() / os.fsdecode(file.audio)))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            [(_, _, database)] = self._catalogue.connection.execute("PRAGMA database_list")
            raise InputError(f"{database or STATE}: {error}; delete it and search again") from None


def _unbroken(words: list[Word], more: Iterable[Word], n: int) -> list[Word]:
    """Up to `n` words in either direction, as far as a long pause."""
    kept = words[:1]
    for word in islice(chain(words, more), 1, n):
        if max(word.start - kept[-1].end, kept[-1].start - word.end) > LONGEST_PAUSE_S:
            break
        kept.append(word)
    return kept


def _text(words: Iterable[Word]) -> str:
    return " ".join([word.text for word in words])


def _runs(rows: list[Row], where: Filter) -> Iterator[list[Row]]:
    """Group neighbours that have the same labels in the tiers that were asked about."""
    asked = [n for n, tier in enumerate(Scene._fields) if getattr(where, tier) and n]
    speakers = Filter(where.speakers).wanted

    def kind(row: Row) -> object:
        # A turn goes on when someone else talks over it.
        return [row.scene[n] for n in asked], [tags(row.scene) & group for group in speakers]

    run: list[Row] = []
    for row in rows:
        if run and (row.id != run[-1].id + 1 or kind(row) != kind(run[-1])):
            yield run
            run = []
        run.append(row)
    if run:
        yield run


def _span(paths: tuple[Path, Path | None], run: list[Row]) -> Hit:
    words = chain.from_iterable(row.text.split(maxsplit=2 * CONTEXT) for row in run)
    scene, opening = Scene.of(row.scene for row in run), " ".join(islice(words, 2 * CONTEXT))
    return Hit(*paths, run[0].start, run[-1].end, scene, "", "", opening)
