"""Time `earmark find` on a made-up archive: python benches/search.py FOLDER [HOURS]

The archive is made if FOLDER does not exist. Each index is an hour of talk, with 9,000 words drawn
by Zipf's law from 50,000. A hundred differ, and the rest are links to those. 10,000 hours take
2 GB of disk.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from earmark import Index, Timeline
from earmark.formats import write_index

QUERIES = [
    ["w20000"],
    ["w20000", "--json"],
    ["w1000"],
    ["w1 w1000"],
    ["w100", "--speaker", "voice 7"],
    ["w1", "--speaker", "voice 7", "--class", "music"],
    ["w1", "--limit", "200"],
    ["w1 w2 w3", "--limit", "200"],
    ["w2000", "--prefix", "--limit", "200"],
    ["--speaker", "voice 7"],
    ["--class", "music", "--limit", "200"],
    ["--totals"],
]


def hour(rng: np.random.Generator) -> Index:
    ranks = np.arange(1, 50_001)
    said = rng.choice(ranks, 9000, p=(1 / ranks) / (1 / ranks).sum())
    words = [(0.4 * n, 0.4 * n + 0.3, f"w{rank}") for n, rank in enumerate(said)]

    def tier(n: int, labels: list[str]) -> Timeline:
        edges = [0, *np.sort(rng.uniform(0, 3600, n - 1)).round(2), 3600]
        return Timeline(zip(edges[:-1], edges[1:], rng.choice(labels, n).tolist(), strict=True))

    speakers = tier(120, [f"voice {n}" for n in rng.integers(0, 300, 8)])
    tiers = {
        "classes": tier(30, ["speech", "speech", "speech", "speech+music"]),
        "sex": Timeline(
            (s.start, s.end, ("female", "male")[int(s.label[-1]) % 2]) for s in speakers
        ),
        "speakers": speakers,
        "words": Timeline(words),
    }
    return Index(3600, tiers)


def make(folder: Path, hours: int) -> None:
    rng, paths = np.random.default_rng(0), []
    for n in range(hours):
        paths.append(folder / f"{n // 100:03}" / f"{n:05}.json")
        if n < 100:
            write_index(hour(rng), paths[n])
        else:
            paths[n].parent.mkdir(exist_ok=True)
            paths[n].hardlink_to(paths[n % 100])


def run(folder: Path, query: list[str]) -> tuple[float, float, int]:
    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    cpu, wall = spent(), time.perf_counter()
    command = [sys.executable, "-m", "earmark", "find", folder, *query]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.count(b"\n")
    return spent() - cpu, time.perf_counter() - wall, lines


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if not folder.exists():
        make(folder, int(sys.argv[2]) if sys.argv[2:] else 10_000)
    print(f"{'first search':50} {run(folder, ['nothing'])[0]:7.2f} s of CPU")
    for query in QUERIES:
        cpu, wall, lines = sorted(run(folder, query) for _ in range(3))[1]
        print(f"{' '.join(query):50} {cpu:7.2f} s of CPU {wall:7.2f} s in all {lines:7} lines")
