"""`earmark align`: the times of the words and phones of a known text."""

from pathlib import Path

import click


@click.command()
@click.argument("audio", type=click.Path(path_type=Path))
@click.argument("text", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    type=click.Path(path_type=Path),
    help="A TextGrid, json, srt or other label file.  [default: a table on standard output]",
)
@click.option(
    "--words", "model", metavar="MODEL", default="en-us", help="en-us, fr-fr or a folder."
)
@click.option("--dictionary", type=click.Path(path_type=Path), help="More words, with phones.")
@click.option("--language", metavar="CODE", help="For reading numbers.  [default: the model's]")
def command(
    audio: Path,
    text: Path,
    output: Path | None,
    model: str,
    dictionary: Path | None,
    language: str | None,
) -> None:
    """Find when each word and phone of the file TEXT is said in AUDIO."""
    from earmark import formats
    from earmark.atomic import protect_inputs
    from earmark.words import Aligner
    from earmark.words.files import reading

    if output:
        formats.format_named(output.suffix or output.name)
        protect_inputs([output], filter(None, [audio, text, dictionary]))
    with reading(text) as file:
        written = file.read()
    index = Aligner.load(model, dictionary, language).align(audio, written, name=str(text))
    if output:
        formats.write_index(index, output, recording=audio.stem)
    else:
        click.echo(formats.render_index(index, "tsv"), nl=False)
