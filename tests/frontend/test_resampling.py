import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from earmark._core import features
from earmark.frontend import Resampler
from tests.reference import frontend as reference


@given(
    step=st.integers(1, 9),
    period=st.integers(1, 9),
    n_samples=st.integers(1, 80),
    cuts=st.lists(st.integers(0, 80), max_size=5),
)
def test_matches_the_reference_however_it_is_cut(instruction_set, step, period, n_samples, cuts):
    rng = np.random.default_rng(n_samples)
    taps, samples = (
        rng.standard_normal((period, 32), np.float32),
        rng.standard_normal(n_samples, np.float32),
    )

    def run(pieces):
        kernel = features.Resampler(taps, step, period)
        return np.concatenate([*map(kernel.push, pieces), kernel.finish()])

    wanted = reference.resampled(samples.tolist(), taps.tolist(), step, period)
    assert_allclose(run([samples]), wanted, rtol=0, atol=1e-4)
    assert_array_equal(run(np.split(samples, sorted(cuts))), run([samples]))


@pytest.mark.parametrize("rate", [8000, 22050, 32000, 44100, 48000, 96000, 44101])
def test_a_tone_keeps_its_level_and_its_clock(rate):
    def tone(rate):
        return np.sin(2 * np.pi * 3000 * np.arange(rate // 2) / rate)

    assert_allclose(
        Resampler(rate, 32000).apply(tone(rate))[200:15800],
        tone(32000)[200:15800],
        rtol=0,
        atol=2e-3,
    )


def test_what_the_new_rate_cannot_hold_is_removed():
    whistle = np.sin(2 * np.pi * 20000 * np.arange(4800) / 48000)
    assert np.abs(Resampler(48000, 32000).apply(whistle)[100:-100]).max() < 1e-3
