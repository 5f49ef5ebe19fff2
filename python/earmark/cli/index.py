"""`earmark index`: speech, music, band, sex and speakers, and perhaps words."""

from pathlib import Path
from typing import Any

import click

from earmark.cli._indexing import build_indexer, indexing_options


@click.command()
@click.argument("audio", nargs=-1, required=True, type=click.Path(path_type=Path, allow_dash=True))
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The folder for the indexes.  [default: standard output, for one recording]",
)
@indexing_options
def command(audio: tuple[Path, ...], output: Path | None, **options: Any) -> None:
    """Say what each recording holds: speech and music, telephone, sex, and who speaks when."""
    from earmark import formats
    from earmark.atomic import protect_inputs
    from earmark.audio import audio_files
    from earmark.errors import InputError

    indexer = build_indexer(options)
    indexer.check()
    if not (recordings := audio_files(audio)):
        raise InputError(f"{audio[0]}: holds no audio files")
    if output is None:
        if len(recordings) > 1:
            raise click.UsageError("for several recordings, name a folder with -o")
        click.echo(formats.render_index(indexer(recordings[0]), "json"), nl=False)
        return

    sources: dict[Path, Path] = {}
    for recording in recordings:
        target = output / f"{recording.stem}.json"
        if (other := sources.setdefault(target, recording)) != recording:
            raise InputError(f"{other} and {recording} would both be written to {target}")
    protect_inputs(sources, [*recordings, *indexer.files()])
    n_failed = 0
    for target, recording in sources.items():
        try:
            formats.write_index(indexer(recording), target)
        except (InputError, OSError) as error:
            click.echo(f"earmark: {error}", err=True)
            n_failed += 1
    if n_failed:
        raise SystemExit(1)
