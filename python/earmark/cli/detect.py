"""`earmark detect`: name the sounds in recordings."""

from pathlib import Path

import click


@click.command()
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("audio", nargs=-1, required=True, type=click.Path(path_type=Path, allow_dash=True))
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The folder for the label files.  [default: standard output, for one recording]",
)
@click.option("--latency", metavar="SECONDS", type=float, help="Decide as if live, this soon.")
@click.option(
    "--format",
    "format_name",
    metavar="FORMAT",
    default="txt",
    help="As for convert; csv and json hold confidences.  [default: txt, Audacity's]",
)
@click.option(
    "--overwrite", is_flag=True, help="Replace label files that lie beside their recordings."
)
def command(
    model: Path,
    audio: tuple[Path, ...],
    output: Path | None,
    latency: float | None,
    format_name: str,
    overwrite: bool,
) -> None:
    """Name the sounds that MODEL has learned, in each recording or folder of AUDIO."""
    from earmark import formats
    from earmark.atomic import protect_inputs
    from earmark.audio import audio_files
    from earmark.errors import InputError
    from earmark.events import Events
    from earmark.timeline import Index

    events, suffix = Events.load(model), formats.format_named(format_name).suffix
    if latency is not None:
        events.listener(48000, latency)
    if not (recordings := audio_files(audio)):
        raise InputError(f"{audio[0]}: holds no audio files")
    if output is None:
        if len(recordings) > 1:
            raise click.UsageError("for several recordings, name a folder with -o")
        found = events.detect(recordings[0], latency=latency)
        index = Index(found.end, {formats.PLAIN_TIER: found})
        click.echo(formats.render_index(index, format_name, recording=recordings[0].stem), nl=False)
        return

    sources: dict[Path, Path] = {}
    for recording in recordings:
        target = output / (("stdin" if str(recording) == "-" else recording.stem) + suffix)
        if (other := sources.setdefault(target, recording)) != recording:
            raise InputError(f"{other} and {recording} would both be written to {target}")
        if target.exists() and output.samefile(recording.parent) and not overwrite:
            raise InputError(
                f"{target}: already labels this recording; use another folder or --overwrite"
            )
    protect_inputs(sources, [model, *recordings])
    output.mkdir(parents=True, exist_ok=True)
    n_failed = 0
    for target, recording in sources.items():
        try:
            found = events.detect(recording, latency=latency)
        except (InputError, OSError) as error:
            click.echo(f"earmark: {error}", err=True)
            n_failed += 1
        else:
            source = recording if recording.is_file() else None
            index = Index(found.end, {formats.PLAIN_TIER: found}, source)
            formats.write_index(index, target, format=format_name)
            click.echo(f"{target}: {len(found)} events", err=True)
    if n_failed:
        raise SystemExit(1)
