"""`earmark find`: words, speakers and classes in a folder of indexes."""

import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli._listing import Record, clock, printable, write, write_csv, write_json
from earmark.cli._running import open_archive
from earmark.errors import EarmarkError

if TYPE_CHECKING:
    from earmark.archive import Archive, Filter, Hit

_PATH = click.Path(path_type=Path)
_SCREENFUL = 200
_HIT = ["file", "start", "end", "speaker", "class", "sex", "band", "text", "context", "audio"]
_TOTAL = ["tier", "label", "seconds", "share"]


@click.command()
@click.argument("folder", metavar="DIR", type=_PATH)
@click.argument("text", metavar="[TEXT]", nargs=-1)
@click.option("--speaker", "speakers", metavar="NAME", multiple=True, help="Only this speaker.")
@click.option("--class", "classes", metavar="NAME", multiple=True, help="Only speech, music, ...")
@click.option("--without", metavar="CLASS", multiple=True, help="Only where this class is absent.")
@click.option("--sex", metavar="NAME", multiple=True, help="Only female or male voices.")
@click.option("--band", metavar="NAME", multiple=True, help="Only studio or telephone.")
@click.option("--prefix", is_flag=True, help="Let the last word go on: elect finds election.")
@click.option("--totals", is_flag=True, help="Give the time of each class, sex and speaker.")
@click.option("--by-file", is_flag=True, help="Give those totals for each file.")
@click.option("--format", "style", type=click.Choice(["text", "json", "csv"], case_sensitive=False))
@click.option("--json", "as_json", is_flag=True, help="Short for --format json.")
@click.option("--csv", "as_csv", is_flag=True, help="Short for --format csv.")
@click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(0, sys.maxsize),
    help=f"Stop after N hits; 0 gives all.  [default: all, or {_SCREENFUL} as text on a terminal]",
)
@click.option("--clips", metavar="DIR", type=_PATH, help="Cut each hit out, as a WAV file here.")
@click.option(
    "--margin",
    metavar="SECONDS",
    type=click.FloatRange(0, 3600),
    help="Kept on each side of a clip.  [default: 2 around words, else 0]",
)
@click.option("--audio", metavar="DIR", type=_PATH, help="Where the recordings are, if they moved.")
def command(
    folder: Path,
    text: tuple[str, ...],
    prefix: bool,
    totals: bool,
    by_file: bool,
    style: str | None,
    as_json: bool,
    as_csv: bool,
    limit: int | None,
    clips: Path | None,
    margin: float | None,
    audio: Path | None,
    **names: tuple[str, ...],
) -> None:
    """Search the indexes in DIR, or one label file.

    TEXT is a phrase of whole words; case, accents and punctuation do not matter. Without it, this
    lists the turns of a speaker or the spans of a class. With neither, it gives the totals.
    """
    from earmark.archive import Filter

    phrase, where = " ".join(text), Filter(**names)
    style = "json" if as_json else "csv" if as_csv else style or "text"
    if (totals or by_file) and (phrase or clips):
        raise EarmarkError("totals go with neither TEXT nor --clips")
    with open_archive(folder) as archive:
        if totals or by_file or not (phrase or where.wanted or clips):
            if not _show_totals(archive, where, by_file, style):
                _say(_why_nothing(archive, "", where))
            return
        brief = limit is None and style == "text" and not clips and sys.stdout.isatty()
        hits = archive.find(phrase, where, prefix=prefix)
        shown = islice(hits, _SCREENFUL if brief else limit or None)
        failures: dict[str, None] = {}
        if clips:
            margin = 2.0 * bool(phrase) if margin is None else margin
            rows = _clipped(shown, folder, clips, audio, margin, failures)
        else:
            rows = ((hit, {}) for hit in shown)
        if not _show_hits(rows, style, _HIT + ["clip"] * bool(clips)):
            _say(_why_nothing(archive, phrase, where))
        elif brief and next(hits, None):
            _say(f"those are the first {_SCREENFUL}; --limit 0 gives them all")
    for failure in failures:
        _say(failure)
    if failures:
        sys.exit(1)


def _clipped(
    hits: Iterable["Hit"],
    folder: Path,
    clips: Path,
    audio: Path | None,
    margin: float,
    failures: dict[str, None],
) -> Iterator[tuple["Hit", Record]]:
    from earmark.archive.clips import Recordings, cut_clip

    recordings = Recordings(audio)
    for hit in hits:
        stem = (
            clips / (hit.file.name if hit.file == folder else hit.file.relative_to(folder))
        ).with_suffix("")
        clip = None
        try:
            clip = str(cut_clip(hit, recordings.of(hit.file, hit.audio), stem, margin=margin))
        except EarmarkError as error:
            failures[str(error)] = None
        yield hit, {"clip": clip}


def _show_hits(rows: Iterable[tuple["Hit", Record]], style: str, columns: list[str]) -> int:
    count, colour = 0, sys.stdout.isatty()

    def records() -> Iterator[Record]:
        nonlocal count
        for hit, more in rows:
            count += 1
            labels = (", ".join(tier) or None for tier in hit.scene)
            audio = hit.audio and str(hit.audio)
            values = (str(hit.file), hit.start, hit.end, *labels, hit.text, hit.context, audio)
            yield dict(zip(_HIT, values, strict=True)) | more

    if style == "json":
        write_json(records())
    elif style == "csv":
        write_csv(records(), columns)
    else:
        for hit, _ in rows:
            count += 1
            write(_line(hit, colour))
    sys.stdout.flush()
    return count


def _line(hit: "Hit", colour: bool) -> str:
    who = hit.scene.speakers if hit.text else hit.scene.speakers + hit.scene.classes
    time = clock(hit.start, 1) + ("" if hit.text else f"-{clock(hit.end, 1)}")
    file, names, before, text, after = map(
        printable, (str(hit.file), ", ".join(who) or "-", hit.before, hit.text, hit.after)
    )
    if colour:
        file, names = click.style(file, dim=True), click.style(names, fg="cyan")
        text = text and click.style(text, fg="yellow", bold=True)
    return (
        f"{file}  {time}  {names}  {' '.join(filter(None, (before, text, after)))}".rstrip() + "\n"
    )


def _show_totals(archive: "Archive", where: "Filter", by_file: bool, style: str) -> bool:
    groups = (
        list(archive.totals_by_file(where)) if by_file else [(archive.path, archive.totals(where))]
    )
    records = (
        ({"file": str(file)} if by_file else {})
        | total._replace(share=round(total.share, 4))._asdict()
        for file, totals in groups
        for total in totals
    )
    if style == "json":
        write_json(records)
    elif style == "csv":
        write_csv(records, ["file"] * by_file + _TOTAL)
    else:
        for file, totals in groups:
            write(f"{printable(str(file))}\n" * by_file)
            width, tier = min(40, max((len(total.label) for total in totals), default=0)), None
            for total in totals:
                write(f"{total.tier}\n" * (total.tier != tier))
                label, tier = printable(total.label), total.tier
                write(f"  {label:{width}}  {clock(total.seconds):>11}  {total.share:6.1%}\n")
    sys.stdout.flush()
    return any(totals for _, totals in groups)


def _why_nothing(archive: "Archive", phrase: str, where: "Filter") -> str:
    from difflib import get_close_matches

    from earmark.archive import Filter, Scene

    if phrase and not archive.n_transcribed:
        return f"{archive.path}: no index has words; make them with earmark index --words"
    labels = archive.labels()
    for tier, known in zip(Scene._fields, labels, strict=True):
        for name in getattr(where, tier):
            if not Filter(**{tier: (name,)}).keeps(labels):
                near = get_close_matches(name, known, 5, 0.5) or known[:5]
                hint = f"; try {', '.join(near)}" if near else ""
                return f"found nothing: there is no {name!r} in the {tier} tier{hint}"
    return "found nothing"


def _say(message: str) -> None:
    click.echo(f"earmark: {printable(message)}", err=True)
