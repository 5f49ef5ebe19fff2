"""Word error on the radio shows, with automatic or reference segments, adapted or not.

python recipes/words/shows.py CORPUS/radio
"""

import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import earmark
from earmark import Segment, Timeline
from earmark.evaluation import score_words
from earmark.formats import read_timeline
from earmark.words import Search, load_recogniser


def label_at(timeline: Timeline, segment: Segment) -> str | None:
    middle = (segment.start + segment.end) / 2
    return next((other.label for other in timeline if other.start <= middle < other.end), None)


def reference_spans(show: Path) -> Timeline:
    band = read_timeline(show.with_suffix(".band.txt"))
    return Timeline(
        Segment(s.start, s.end, s.details["speaker"], {"band": label_at(band, s)})
        for s in read_timeline(show.with_suffix(".stm"))
    )


def end_to_end(effort: str | Search) -> Callable[[Path], Timeline]:
    return lambda show: earmark.index(show, words="en-us", word_options={"effort": effort}).tiers[
        "words"
    ]


def main(folder: str) -> None:
    recogniser = load_recogniser("en-us")
    systems = {
        "automatic segments": end_to_end("normal"),
        "automatic segments, unadapted": end_to_end(Search(n_adaptations=0)),
        "reference segments": lambda show: recogniser.transcribe(show, reference_spans(show)),
    }
    for name, transcribe in systems.items():
        totals, start = defaultdict(int), time.process_time()
        for show in sorted(Path(folder).glob("show-*.opus")):
            words = transcribe(show)
            score = score_words(read_timeline(show.with_suffix(".stm")), words)
            classes = read_timeline(show.with_suffix(".classes.txt"))
            n_in_music = sum(label_at(classes, word) == "music" for word in words)
            totals["errors"] += score.errors
            totals["words"] += score.reference
            print(f"{name}, {show.stem}: {score.error_rate:.1%}, {n_in_music} in music")
        seconds = time.process_time() - start
        print(f"{name}: {totals['errors'] / totals['words']:.1%} in {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
