"""Label files in and out."""

from pathlib import Path

from earmark.atomic import StrPath, replacing
from earmark.formats import index as index_json
from earmark.timeline import Index, Timeline

__all__ = ["labels_beside", "read_index", "read_timeline", "write_index", "write_timeline"]


def read_timeline(path: StrPath) -> Timeline:
    """Read Audacity labels."""
    rows = (line.split("\t") for line in Path(path).read_text("utf-8-sig").splitlines() if line)
    return Timeline((float(row[0]), float(row[1]), row[2]) for row in rows if row[0] != "\\")


def write_timeline(timeline: Timeline, path: StrPath) -> None:
    """Write Audacity labels."""
    with replacing(path) as draft:
        lines = (f"{s.start:.6f}\t{s.end:.6f}\t{s.label}\n" for s in timeline)
        draft.write_text("".join(lines), "utf-8")


def read_index(path: StrPath) -> Index:
    """Read an index from JSON."""
    return index_json.parse(Path(path).read_text("utf-8-sig"))


def write_index(index: Index, path: StrPath) -> None:
    """Write an index as JSON."""
    with replacing(path) as draft:
        draft.write_text(index_json.render(index), "utf-8")


def labels_beside(audio_path: StrPath) -> Path | None:
    """The label file that has the same stem as a recording, if there is one."""
    path = Path(audio_path).with_suffix(".txt")
    return path if path.is_file() else None
