"""Print how earmark's time changes with a second core, and with ten times the frames.

    python -m benches.scaling

The first is by the wall clock, so it needs two idle cores.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from benches.harness import Job, race
from benches.models import random_hmm
from earmark import Sequences
from earmark.training import Prior, baum_welch


def jobs(K: int, J: int, D: int, T: int, L: int) -> dict[str, Callable[..., object]]:
    model = random_hmm(K, J, D)
    data = Sequences(model.sample(T, rng=0).frames.astype(np.float32), [L] * (T // L))
    train = partial(
        baum_welch,
        model if K > 1 else model.emissions,
        data,
        Prior.of(data.frames),
        n_steps=3,
        tolerance=-np.inf,
    )
    methods = (model.score, model.decode, model.posteriors) if K > 1 else ()
    return {"training": train} | {
        method.__name__: partial(method, data.frames, data.lengths) for method in methods
    }


def ratio(first: Job, second: Job, clock: Callable[[], float]) -> float:
    times = race({"first": first, "second": second}, lambda *_: True, clock)
    return times["first"].median / times["second"].median


def main() -> None:
    print("| Workload | Speed on two cores | Time for ten times the frames |\n|---|--:|--:|")
    for K, J, D, T, L in [
        (8, 1, 13, 600000, 300),
        (30, 4, 39, 300000, 100),
        (1, 256, 33, 100000, 100),
    ]:
        large, small = jobs(K, J, D, T, L), jobs(K, J, D, T // 10, L)
        for name, job in large.items():
            gain, growth = (
                ratio(job, partial(job, threads=2), time.perf_counter),
                ratio(job, small[name], time.process_time),
            )
            print(
                f"| {name} K {K}, J {J}, D {D}, T {T:,} | {gain:.2f}x | {growth:.1f}x |", flush=True
            )


if __name__ == "__main__":
    main()
