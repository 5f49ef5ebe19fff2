"""What the models share as values: they are immutable, and saved, pickled and copied as records."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NoReturn, Self

import numpy as np

from earmark.atomic import StrPath
from earmark.storage import Record, load_record, save_record


class Value(ABC):
    kind: ClassVar[str]

    @abstractmethod
    def to_record(self) -> Record: ...

    @classmethod
    @abstractmethod
    def from_record(cls, record: Record) -> Self: ...

    def save(self, path: StrPath) -> None:
        """Write a file that `earmark.load` opens. It appears whole or not at all."""
        save_record(path, self.kind, self.to_record())

    @classmethod
    def load(cls, path: StrPath) -> Self:
        return load_record(path, {cls.kind: cls.from_record})

    def __reduce__(self) -> tuple[Any, tuple[Record]]:
        return self.from_record, (self.to_record(),)

    @classmethod
    def trusted(cls, **attributes: object) -> Self:
        """Build without checks, from attributes that are known to be right.

        Checking would take a third of a training step on a small model.
        """
        for name, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[name] = own = value.copy()
                own.flags.writeable = False
        made = cls.__new__(cls)
        made._set(**attributes, _kernels={})
        return made

    def _set(self, **attributes: object) -> None:
        self.__dict__.update(attributes)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(
            f"a {type(self).__name__} is immutable; build a new one to change {name}"
        )
