"""What commands that work through many recordings share: their options, progress and summary."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli._listing import clock, printable

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from earmark.archive import Archive
    from earmark.archive.batch import Batch

_LOG_EVERY_S = 10

scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Work on the Dask cluster whose scheduler is there."
)


def executor_at(scheduler: str | None) -> AbstractContextManager["Executor | None"]:
    from earmark.archive.workers import cluster

    return cluster(scheduler) if scheduler else nullcontext()


@contextmanager
def showing_progress() -> Iterator[Callable[["Batch"], None]]:
    """Yield a function that moves a bar on a terminal, and otherwise logs a line now and then."""
    started = time.monotonic()
    logged = -_LOG_EVERY_S

    def state(batch: "Batch") -> str:
        text = f"{batch.n_done} of {batch.n_recordings} recordings"
        text += f", {len(batch.failures)} failed" * bool(batch.failures)
        return text + _time_left(started, batch.size_done / max(batch.size, 1))

    def log(batch: "Batch") -> None:
        nonlocal logged
        if 0 < batch.size_done < batch.size and time.monotonic() - started > logged + _LOG_EVERY_S:
            logged = int(time.monotonic() - started)
            click.echo(state(batch), err=True)

    if not sys.stderr.isatty():
        yield log
        return
    with reading_bar() as show:
        yield lambda batch: show(state(batch), batch.size_done / max(batch.size, 1))


@contextmanager
def reading_bar() -> Iterator[Callable[[str, float], None]]:
    """On a terminal, a bar that follows the audio that this process reads, or what it is shown."""
    if not sys.stderr.isatty():
        yield lambda text, share: None
        return
    from rich import progress
    from rich.console import Console

    from earmark.audio.reading import watcher

    began, reached = time.monotonic(), 0.0

    def show(text: str, share: float) -> None:
        bar.update(task, description=text, completed=share, total=1 if share else None)

    def watch(share: float) -> None:
        nonlocal began, reached
        if share < reached:  # Another pass, such as that for the words.
            began = time.monotonic()
        reached = share
        show(f"{share:.0%}" + _time_left(began, share), share)

    columns = progress.BarColumn(), progress.TimeElapsedColumn(), "{task.description}"
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task, token = bar.add_task("", total=None), watcher.set(watch)
        try:
            yield show
        finally:
            watcher.reset(token)


def _time_left(began: float, share: float) -> str:
    return f", about {clock((time.monotonic() - began) * (1 / share - 1))} left" if share else ""


def open_archive(path: Path) -> "Archive":
    from earmark.archive import Archive

    return Archive(path, track=_reading)


def _reading(names: Sequence[bytes]) -> Iterable[bytes]:
    if len(names) < 10 or not sys.stderr.isatty():
        return names
    from rich.console import Console
    from rich.progress import track

    return track(names, "Reading new indexes", console=Console(stderr=True), transient=True)


def conclude(batch: "Batch") -> None:
    """Say what was done, name each failure, and exit with 1 if there was any."""
    counts = {"written": batch.written, "up to date": batch.unchanged, "failed": batch.failures}
    if batch.n_recordings == len(batch.written) == 1:
        click.echo(f"wrote {printable(str(batch.written[0]))}", err=True)
    elif batch.n_recordings > len(batch.failures) or len(batch.failures) > 1:
        click.echo(", ".join(f"{len(x)} {what}" for what, x in counts.items() if x), err=True)
    for _, failure in sorted(batch.failures.items()):
        click.echo(f"earmark: {printable(failure)}", err=True)
    if batch.failures:
        sys.exit(1)
