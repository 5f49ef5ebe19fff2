"""Scores that add up over recordings, and the rates that they give."""

from dataclasses import dataclass, fields
from typing import Any, Self


@dataclass(frozen=True)
class Additive:
    """Adds field by field: numbers sum, tuples join, and dictionaries add key by key."""

    def __add__(self, other: Self) -> Self:
        if type(other) is not type(self):
            return NotImplemented
        names = (field.name for field in fields(self))
        return type(self)(*(_add(getattr(self, name), getattr(other, name)) for name in names))

    def __radd__(self, zero: int) -> Self:
        return self if zero == 0 else NotImplemented


def _add(a: Any, b: Any) -> Any:
    if isinstance(a, dict):
        return a | {key: a[key] + value if key in a else value for key, value in b.items()}
    return a + b


def error_rate(errors: float, total: float) -> float:
    return errors / total if total else float(errors > 0)


def share(part: float, total: float) -> float:
    return part / total if total else 1.0


@dataclass(frozen=True)
class Counts(Additive):
    """How much the reference holds, how much was found, and how much of that is right."""

    hits: float = 0
    reference: float = 0
    found: float = 0

    @property
    def precision(self) -> float:
        return self.hits / self.found if self.found else float(not self.reference)

    @property
    def recall(self) -> float:
        return self.hits / self.reference if self.reference else float(not self.found)

    @property
    def f1(self) -> float:
        return share(2 * self.hits, self.reference + self.found)
