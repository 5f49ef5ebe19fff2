import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from earmark.errors import InputError
from earmark.events import Plan
from earmark.frontend import (
    Bands,
    Cepstra,
    Correlation,
    Deltas,
    Energy,
    Filters,
    Frontend,
    Normalisation,
)
from earmark.storage import load_record, save_record
from tests.reference import frontend as reference

EVERYTHING = Frontend(
    [Cepstra(), Bands(Filters(7, "linear")), Energy(), Correlation()],
    pre_emphasis=0.97,
    deltas=Deltas.regression(2),
    omit=["energy"],
    normalisation=Normalisation(0.3),
)
seeds = st.integers(0, 2**16)


def noise(n_samples, seed=0):
    return np.random.default_rng(seed).uniform(-0.5, 0.5, n_samples).astype(np.float32)


def run(frontend, samples, cuts=()):
    stream = frontend.stream()
    return np.concatenate([*map(stream.push, np.split(samples, sorted(cuts))), stream.finish()])


@given(
    seed=seeds,
    length=st.integers(16, 300),
    overlap=st.floats(1, 4),
    n_hops=st.floats(0.1, 20),
    scale=st.sampled_from(["mel", "linear", "log"]),
    framing=st.sampled_from(["centred", "causal"]),
    pre_emphasis=st.sampled_from([0.0, 0.9]),
)
def test_matches_the_reference(
    instruction_set, seed, length, overlap, n_hops, scale, framing, pre_emphasis
):
    rate, hop = 1024, int(length / overlap)
    filters = Filters(9, scale, 20, 500)
    lags_s = tuple(lag * hop / rate for lag in (1, 2, 3, 5, 11))
    correlation = Correlation(lags_s, 0, None, 100, floor=1e-6)
    frontend = Frontend(
        [Energy(), Bands(filters, floor=1e-6), Cepstra(5, filters, floor=1e-6), correlation],
        rate=rate,
        window_s=length / rate,
        hop_s=hop / rate,
        framing=framing,
        pre_emphasis=pre_emphasis,
    )
    samples = noise(int(n_hops * hop) + 2, seed)

    lead = (length - hop) // 2 if framing == "centred" else length - hop
    frames = reference.frames(samples.tolist(), length, hop, lead, pre_emphasis)
    spectra = [reference.power_spectrum(frame, reference.hamming(length)) for frame in frames]
    hz = np.linspace(0, rate / 2, len(spectra[0])).tolist()
    triangles = reference.triangles(9, scale, 20, 500, hz)
    bands = [reference.log_energies(power, triangles, 1e-6) for power in spectra]
    radius = max(1, round(50 / hz[1]))
    fine = [reference.fine_spectrum(np.log(np.add(p, 1e-6)).tolist(), radius) for p in spectra]
    wanted = np.column_stack(
        [
            np.log(np.sum(spectra, axis=1) + 1e-10),
            bands,
            [reference.cepstra(levels, 5) for levels in bands],
            reference.lagged(reference.dot, fine, (1, 2, 3, 5, 11)),
        ]
    )
    assert_allclose(run(frontend, samples), wanted, rtol=0, atol=1e-3)


@pytest.mark.parametrize(
    "frontend", [EVERYTHING, Frontend.sphinx(), *Plan("technique").frontends(16000)]
)
@settings(max_examples=15)
@given(seed=seeds, cuts=st.lists(st.integers(0, 40000), max_size=30))
def test_cutting_the_stream_changes_no_bit(instruction_set, frontend, seed, cuts):
    samples = noise(40000, seed)
    assert_array_equal(run(frontend, samples, cuts), run(frontend, samples))


@pytest.mark.parametrize(
    ("frontend", "frame", "wanted"),
    [
        (Frontend.sphinx(), 0, [64.131, -30.902, -14.796, -2.790]),
        (Frontend.sphinx(), 50, [61.633, -32.782, -20.977, -4.289]),
        (Frontend.sphinx(remove_noise=False), 50, [64.431, -30.926, -15.779, -3.402]),
        (Frontend.sphinx(20, 130, 3700), 50, [51.822, -30.875, -8.531, -11.516]),
    ],
)
def test_gives_the_cepstra_of_pocketsphinx(instruction_set, frontend, frame, wanted):
    cepstra = run(frontend, (np.arange(16000) ** 2 % 2001 - 1000) / 32768)
    assert cepstra.shape == (99, 13)
    assert_allclose(cepstra[frame, :4], wanted, rtol=0, atol=1e-3)


def test_sphinx_silence():
    assert_allclose(run(Frontend.sphinx(), np.zeros(800))[:, 0], -46.052, rtol=0, atol=1e-3)


@pytest.mark.parametrize("taper", ["hann", "hamming", "late"])
def test_energy_is_the_log_mean_square(taper):
    tone = 0.5 * np.sin(np.arange(8000) * 0.7)
    energy = run(Frontend([Energy()], taper=taper), tone)[5:-5]
    assert_allclose(np.exp(energy), 0.125, rtol=1e-3)


def test_a_constant_offset_changes_nothing():
    frontend = replace(EVERYTHING, normalisation=None)
    samples = np.r_[np.zeros(3000), noise(5000), np.zeros(3000)]
    assert_allclose(run(frontend, samples + 0.2), run(frontend, samples), rtol=0, atol=0.01)


@pytest.mark.parametrize(("n_samples", "n_frames"), [(0, 0), (1, 1), (160, 1), (160000, 1000)])
def test_silence_of_any_length_is_finite(n_samples, n_frames):
    frames = EVERYTHING.frames(np.zeros(n_samples), source_rate=16000)
    assert frames.values.shape == (n_frames, EVERYTHING.n_features)
    assert np.isfinite(frames.values).all()
    assert frames.end_s == n_samples / 16000


@pytest.mark.parametrize(
    "frontend", [EVERYTHING, Frontend(framing="causal"), Frontend(), Frontend.sphinx()]
)
def test_a_frame_arrives_exactly_at_its_look_ahead(frontend):
    needed = round((frontend.clock.seconds(3) + frontend.look_ahead_s) * frontend.rate)
    stream = frontend.stream()
    assert len(stream.push(noise(needed - 1))) == 3
    assert len(stream.push(noise(1))) == 1


def test_expresses_the_features_of_the_broadcast_paper():
    classes = Frontend(
        [Cepstra(14, first=1), Energy()],
        deltas=Deltas.regression(2),
        normalisation=Normalisation(4.0),
    )
    speakers = Frontend(
        [Cepstra(16, Filters(24, "linear"), first=1), Energy()],
        deltas=Deltas.regression(1),
        omit=["energy"],
        normalisation=Normalisation(3.0),
    )
    widths = [run(f, noise(1600)).shape[1] for f in (classes, Frontend([Bands()]), speakers)]
    assert widths == [45, 24, 33]
    assert speakers.columns[-2:] == ("d_c16", "d_energy")


@pytest.mark.parametrize("frontend", [EVERYTHING, Frontend.sphinx(), *Plan().frontends(16000)])
def test_survives_saving_and_pickling(frontend, tmp_path):
    frontend.stream()
    save_record(tmp_path / "saved", "frontend", frontend.to_record())
    assert load_record(tmp_path / "saved", {"frontend": Frontend.from_record}) == frontend
    assert pickle.loads(pickle.dumps(frontend)) == frontend


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e30])
def test_a_wild_sample_is_named_and_the_stream_goes_on(value):
    stream, samples = Frontend().stream(), noise(1000)
    head = stream.push(samples[:500])
    with pytest.raises(InputError, match="sample 517 is"):
        stream.push(np.r_[np.zeros(17), value])
    found = np.concatenate([head, stream.push(samples[500:]), stream.finish()])
    assert_array_equal(found, run(Frontend(), samples))
    with pytest.raises(InputError, match="has finished"):
        stream.push(samples)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Frontend(hop_s=0.5), "hop_s must lie"),
        (lambda: Frontend(window_s=25), "must hold 16 to"),
        (lambda: Frontend([Cepstra(), Cepstra(3)]), "two columns are named 'c0'"),
        (lambda: Frontend(omit=["energy"]), "cannot omit"),
        (lambda: Frontend([]), "at least one column"),
        (lambda: Cepstra(30), "24 filters cannot give 30"),
        (lambda: Frontend([Energy(0, 9000)]).stream(), "within 0 to 8000 Hz"),
        (lambda: Frontend().stream().push(np.zeros(9, np.int16)), "must be floats"),
        (lambda: Frontend().stream().push(np.zeros((9, 2))), r"shape \(9, 2\)"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
