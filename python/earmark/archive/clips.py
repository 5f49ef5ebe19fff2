"""Finding the recording behind an index, and cutting hits out of it."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path

from earmark.archive.search import Hit
from earmark.audio import AUDIO_SUFFIXES, audio_files, audio_info, read_audio, write_audio
from earmark.errors import InputError

LONGEST_CLIP_S = 4 * 3600


class Recordings:
    """Finds a label file's audio: by name under `place`; else where it says, or beside it."""

    def __init__(self, place: Path | None = None) -> None:
        self.place = place

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in audio_files(self.place or []):
            for name in {path.name, path.stem}:
                found[name].append(path)
        return found

    def of(self, labels: Path, stated: Path | None) -> Path:
        if self.place:
            wanted = stated or labels.with_suffix("")
            if not (found := self._by_name.get(wanted.name) or self._by_name.get(wanted.stem)):
                raise InputError(f"{self.place}: holds no recording named {wanted.name}")
            shared = [_shared_folders(path, wanted) for path in found]
            if shared.count(max(shared)) > 1:
                raise InputError(f"{self.place}: holds several recordings named {wanted.name}")
            return found[shared.index(max(shared))]
        if stated and stated.is_file():
            return stated
        bare = labels.with_suffix("")
        suffixes = [s for suffix in sorted(AUDIO_SUFFIXES) for s in (suffix, suffix.upper())]
        for path in [bare, *(Path(f"{bare}{suffix}") for suffix in suffixes)]:
            if path.suffix.lower() in AUDIO_SUFFIXES and path.is_file():
                return path
        where = f"is no longer at {stated}" if stated else "is not beside it"
        raise InputError(f"{labels}: its recording {where}; say where it is with --audio")


def _shared_folders(a: Path, b: Path) -> int:
    pairs = zip(a.parent.parts[::-1], b.parent.parts[::-1], strict=False)
    same = [x == y for x, y in pairs]
    return [*same, False].index(False)


def cut_clip(hit: Hit, audio: Path, stem: Path, *, margin: float) -> Path:
    """Write a hit and `margin` seconds on each side, in mono at the recording's own rate.

    The clip is named `stem` and its span in milliseconds, so another hit never takes its place.
    """
    start, end = max(0.0, hit.start - margin), max(0.0, hit.end + margin)
    if end - start > LONGEST_CLIP_S:
        raise InputError(f"{hit.file}: a clip may last {LONGEST_CLIP_S // 3600} hours at most")
    rate = audio_info(audio).rate
    if not len(samples := read_audio(audio, rate=rate, start=start, end=end)):
        raise InputError(f"{audio}: holds no sound at {hit.start:g} s")
    path = Path(f"{stem}_{round(1000 * start):08}-{round(1000 * end):08}.wav")
    write_audio(samples, path, rate=rate)
    return path
