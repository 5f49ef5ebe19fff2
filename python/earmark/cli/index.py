"""`earmark index`: speech, music, band, sex and speakers, and perhaps words."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from earmark.cli._indexing import build_indexer, indexing_options
from earmark.cli._running import (
    conclude,
    executor_at,
    open_archive,
    reading_bar,
    scheduler_option,
    showing_progress,
)
from earmark.errors import InputError

_WORTH_CATALOGUING = 10  # new indexes; the next search reads fewer than that in no time


@click.command()
@click.argument("audio", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The folder for the indexes.  [default: standard output, for one recording]",
)
@click.option("--format", "format_name", metavar="FORMAT", default="json", help="As for convert.")
@click.option("--tier", metavar="NAME", help="Write only this tier.")
@click.option(
    "-j", "--jobs", metavar="N", type=click.IntRange(1), help="At once.  [default: one a core]"
)
@scheduler_option
@click.option("--force", is_flag=True, help="Redo everything, and replace files in the way.")
@indexing_options
def command(
    audio: tuple[Path, ...],
    output: Path | None,
    format_name: str,
    tier: str | None,
    jobs: int | None,
    scheduler: str | None,
    force: bool,
    **options: Any,
) -> None:
    """Say what each recording holds: speech and music, telephone, sex, and who speaks when.

    AUDIO is files, folders, or - for standard input. Run the same command again to resume: only
    recordings whose audio, models or options have changed are done again.
    """
    from earmark.archive.workers import one_thread

    one_thread()
    from earmark import formats
    from earmark.archive.batch import run_batch
    from earmark.audio import audio_files

    if (words := options["words"]) and Path(words).is_dir():
        options["words"] = Path(words)
    if scheduler:  # Its workers have another current folder.
        options = {k: v.absolute() if isinstance(v, Path) else v for k, v in options.items()}
    tier = _tier_to_write(format_name, tier, transcribed=bool(words))
    indexer = build_indexer(options)
    indexer.check()
    if output is None:
        if len(recordings := audio_files(audio)) != 1 or scheduler:
            raise click.UsageError("name a folder for the indexes with -o")
        with reading_bar():
            index, name = indexer(recordings[0]), recordings[0].stem
        click.echo(formats.render_index(index, format_name, tier=tier, recording=name), nl=False)
        return

    # Options left alone are left out, so that a new one makes no old index stale.
    defaults = command.make_context("index", ["-"]).params
    settings = {name: value for name, value in options.items() if value != defaults[name]}
    settings |= {f"model {n}": path for n, path in enumerate(indexer.files())}
    try:
        with executor_at(scheduler) as executor, showing_progress() as progress:
            batch = run_batch(
                indexer,
                audio,
                output,
                settings=settings,
                format=format_name,
                tier=tier,
                jobs=jobs,
                executor=executor,
                force=force,
                progress=progress,
            )
    except KeyboardInterrupt:
        click.echo("\nearmark: stopped; the same command resumes", err=True)
        raise SystemExit(130) from None
    try:
        if len(batch.written) >= _WORTH_CATALOGUING and batch.written[0].suffix == ".json":
            with suppress(InputError), warnings.catch_warnings(action="ignore"):
                open_archive(output).close()
    finally:
        conclude(batch)


def _tier_to_write(format_name: str, tier: str | None, *, transcribed: bool) -> str | None:
    """Settle it now, since a mistake would otherwise show only after each recording's work."""
    from earmark.cli._pairing import INDEX_TIERS
    from earmark.formats import PLAIN_TIER, format_named

    likely = ["classes" if name == PLAIN_TIER else name for name in format_named(format_name).tiers]
    likely.sort(key=lambda name: name == "words" and not transcribed)
    tier = tier.lower() if tier else next(iter(likely), None)
    if tier and tier not in INDEX_TIERS:
        raise InputError(f"there is no tier {tier!r}, only {', '.join(INDEX_TIERS)}")
    if tier == "words" and not transcribed:
        raise InputError(f"for words as {format_name}, give --words; or choose another --tier")
    return tier
