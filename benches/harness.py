"""Times earmark beside its peers: same data, answers checked first, runs interleaved."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Job = Callable[[], Any]

N_ROUNDS = 7
# No entrant starts another round after using this many seconds.
BUDGET = 1.0
# Quick jobs are repeated to fill this many seconds a round.
SHORTEST = 0.02


@dataclass
class Workload:
    """Each job gives an answer. `agree(ours, theirs)` says whether a peer's is the same."""

    earmark: Job
    libraries: dict[str, Job]
    by_hand: Job | None = None
    agree: Callable[[Any, Any], bool] = field(
        default=lambda a, b: np.allclose(a, b, rtol=2e-3, atol=2e-3)
    )
    # Floating-point operations, for workloads that are held against the matrix product's rate.
    operations: float = 0.0


@dataclass
class Timing:
    median: float
    # The interquartile range, as a share of the median.
    spread: float


def race(
    jobs: dict[str, Job],
    agree: Callable[[Any, Any], bool],
    clock: Callable[[], float] = time.process_time,
) -> dict[str, Timing]:
    """Time `jobs`, of which the first is the one that the others must agree with."""
    answers = {name: job() for name, job in jobs.items()}  # Any compilation happens here.
    ours, *_ = answers.values()
    if wrong := [name for name, answer in answers.items() if not agree(ours, answer)]:
        raise AssertionError(f"the answer of {wrong} differs from earmark's")

    repeats = dict.fromkeys(jobs, 1)
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(N_ROUNDS):
        for name, job in jobs.items():
            if sum(times[name]) < BUDGET:
                began = clock()
                for _ in range(repeats[name]):
                    job()
                times[name].append((clock() - began) / repeats[name])
                repeats[name] = max(1, int(SHORTEST / times[name][-1]))
    return {
        name: Timing(
            median := statistics.median(own), float(np.ptp(np.percentile(own, [25, 75]))) / median
        )
        for name, own in times.items()
    }


def seconds(value: float) -> str:
    unit, scale = ("s", 1) if value >= 1 else ("ms", 1e3) if value >= 1e-3 else ("µs", 1e6)
    return f"{value * scale:.3g} {unit}"
