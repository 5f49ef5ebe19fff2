"""Memory, forks and signals, each in a fresh interpreter."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's memory figures")

PRELUDE = """
import numpy as np
from earmark.training import Prior, baum_welch, fit_hmm
from tests.models.examples import random_hmm

def peak_megabytes():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024

rng = np.random.default_rng(0)
"""


def run(script):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    done = subprocess.run(
        command, capture_output=True, text=True, cwd=Path(__file__).parents[2], timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_stream_of_ten_million_frames_runs_in_constant_memory():
    n_decided, growth = run("""
        model = random_hmm(rng, 8)
        block, stream = model.sample(10**4, rng=0).frames, model.stream()
        n_decided, early = sum(len(stream.push(block)) for _ in range(10)), peak_megabytes()
        n_decided += sum(len(stream.push(block)) for _ in range(990)) + len(stream.finish())
        print(n_decided, peak_megabytes() - early)
    """)
    assert int(n_decided) == 10**7
    assert float(growth) < 2


def test_training_500_states_takes_well_under_two_gigabytes():
    (peak,) = run("""
        model = random_hmm(rng, 500, 1, 20)
        model.accumulate(rng.normal(size=(57000, 20)))
        print(peak_megabytes())
    """)
    assert float(peak) < 1000


def test_forked_children_train_to_the_parents_result():
    scores = run("""
        from multiprocessing import get_context
        data = list(rng.normal(size=(40, 1000, 8)))

        def fit(_):
            return fit_hmm(data, 3, 2, n_steps=2, threads=2).log_likelihood

        first = fit(0)
        with get_context("fork").Pool(2) as pool:
            print(first, *pool.map(fit, range(2)))
    """)
    assert len(scores) == 3
    assert len(set(scores)) == 1


def test_ctrl_c_stops_a_long_kernel():
    """Were the kernel to run to its end, it would find the NaN in the last row first."""
    assert (
        run("""
        import signal
        model, frames = random_hmm(rng, 8, 4000, 1), np.r_[np.zeros(10**6), np.nan]
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for method in (model.score, model.decode, model.posteriors, model.accumulate):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            try:
                method(frames)
            except KeyboardInterrupt as stop:
                print(stop.__context__)
    """)
        == ["None"] * 4
    )
