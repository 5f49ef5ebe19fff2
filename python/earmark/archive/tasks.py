"""One job on one recording, as a worker runs it."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock, local
from typing import Any, NamedTuple

from earmark.archive.journal import Stamp
from earmark.timeline import Index

Job = Callable[[Path], Index]


class Result(NamedTuple):
    """`found` is None if the audio turned out to be unchanged. A pipe has no stamp."""

    found: Index | None
    audio: Stamp | None
    warnings: list[str]


def perform(job: Job, path: Path, known: str | None) -> Result:
    """Run `job`, unless the audio's digest is the `known` one."""
    stamp = Stamp.of(path) if str(path) != "-" and path.is_file() else None
    if stamp and stamp.digest == known:
        return Result(None, stamp, [])
    with _WARNINGS.caught() as said:
        return Result(job(path), stamp, said)


class _Warnings:
    """`warnings.catch_warnings` for several threads at once, which is how Dask's workers run."""

    def __init__(self) -> None:
        self._lock, self._own, self._n_users = Lock(), local(), 0

    @contextmanager
    def caught(self) -> Iterator[list[str]]:
        said: list[str] = []
        self._own.said = said
        with self._lock:
            if not self._n_users:
                self._catcher = warnings.catch_warnings(action="always", category=UserWarning)
                self._catcher.__enter__()
                warnings.showwarning = self._keep
            self._n_users += 1
        try:
            yield said
        finally:
            with self._lock:
                self._n_users -= 1
                if not self._n_users:
                    self._catcher.__exit__(None, None, None)

    def _keep(self, message: Warning | str, *_: Any, **__: Any) -> None:
        getattr(self._own, "said", []).append(str(message))


_WARNINGS = _Warnings()
