from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from earmark import EarmarkWarning, Hmm, InputError, Mixtures, Sequences
from earmark.models import TOPOLOGIES, topology
from earmark.training import Prior, Update, adapt, baum_welch, fit_hmm, fit_mixtures, split
from tests.models.examples import random_hmm


def level(*means):
    n = len(means)
    return Mixtures(np.ones((n, 1)), np.reshape(means, (n, 1, 1)), np.ones((n, 1, 1)))


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@pytest.mark.parametrize("full", [False, True])
def test_training_recovers_the_generator(full):
    truth = random_hmm(np.random.default_rng(5), 3, 2, 4, full=full, separation=3)
    frames = truth.sample(6000, rng=0).frames
    training = fit_hmm(frames, 3, 2, full=full, n_steps=200)
    start = baum_welch(truth, frames)
    assert training.converged
    assert start.log_likelihood > truth.score(frames)
    assert_allclose(start.model.transitions, truth.transitions, atol=0.04)
    assert training.log_likelihood == pytest.approx(training.model.score(frames))


@pytest.mark.parametrize("seed", range(20))
def test_the_objective_never_drops(seed):
    rng = np.random.default_rng(seed)
    options = {"full": seed % 2 == 0, "exits": seed % 3 == 0}
    data = [random_hmm(rng, 2, 2).sample(n, rng=rng).frames for n in (1, 7, 30, 300)]
    update = Update(
        Prior.of(np.concatenate(data), floor=0.05),
        share=[None, None, "state", "all"][seed // 5],
        spherical=seed % 5 == 4,
    )
    history = baum_welch(
        random_hmm(rng, 2, 2, **options), data, update, n_steps=30, tolerance=-np.inf
    ).history[1:]
    assert len(history) == 30
    assert (np.diff(history) >= -1e-8 * np.abs(history[1:])).all()


def test_only_convergence_counts_as_convergence():
    class Worse(Update):
        def __call__(self, model, statistics):
            return Mixtures(model.weights, model.means + 1, model.variances)

    assert baum_welch(level(0), noise(50), Worse()).stopped == "objective fell"
    assert baum_welch(level(5), noise(50), n_steps=1).stopped == "out of steps"


def test_an_unused_state_is_named_and_stays_finite():
    model = Hmm.on(topology("connected", 3, exits=False), level(0, 10, 1e6))
    frames = noise(200) + np.repeat([0, 10], 100)
    with pytest.warns(EarmarkWarning, match="state 2"):
        trained = baum_welch(model, frames).model
    assert_allclose(trained.emissions.means.ravel(), [0, 10, 1e6], atol=0.3)


@pytest.mark.parametrize("prior", [None, Prior()])
def test_a_state_seen_only_at_the_end_keeps_its_arcs(prior):
    frames = np.r_[noise(99), 50]
    model = fit_hmm(frames, 2, prior=prior).model
    assert_allclose(model.transitions.sum(axis=1), 1)
    states = model.decode(frames).states
    assert_array_equal(states == states[-1], np.arange(100) == 99)


DEGENERATE = {
    "two values": np.tile([0.0, 1.0], 30),
    "constant column": np.c_[noise(60), np.full(60, 7.0)],
    "duplicated column": np.repeat(noise(60, 1), 2, axis=1),
    "all zeros": np.zeros((60, 2)),
    "one frame": noise(1, 3),
    "outlier": np.r_[noise(59), 1e30],
}


@pytest.mark.filterwarnings("ignore:no frame belongs")
@pytest.mark.parametrize("name", DEGENERATE)
@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_degenerate_data_gives_a_proper_model(name, full, dtype):
    frames = DEGENERATE[name].astype(dtype)
    for training in (fit_hmm(frames, 6, 2, full=full), fit_mixtures(frames, 6, full=full)):
        assert np.isfinite(training.log_likelihood)
        mixtures = getattr(training.model, "emissions", training.model)
        assert (np.linalg.eigvalsh(mixtures.with_full_covariances().variances) > 0).all()


def test_a_prior_below_one_keeps_probabilities_proper_and_zeros_zero():
    model = Hmm.on(topology("left-right", 3, exits=False), level(0, 5, 10))
    frames = np.array([0, 5, 5, 5, 10, 10.0])
    trained = baum_welch(model, frames, Prior(floor=0.1, arc_count=-0.5, start_count=-0.5)).model
    assert_array_equal(trained.transitions > 0, model.transitions > 0)
    assert_allclose(trained.transitions.sum(axis=1), 1)


@pytest.mark.parametrize("shape", TOPOLOGIES)
@pytest.mark.parametrize("full", [False, True])
def test_units_change_no_decision(shape, full):
    truth = random_hmm(np.random.default_rng(1), 3, 1, 3, "ring", separation=2)
    frames, lengths = truth.sample(400, rng=0).frames, [100, 300]

    def states(frames):
        model = fit_hmm(Sequences(frames, lengths), 3, 2, topology=shape, full=full).model
        return model.decode(frames, lengths).states

    assert_array_equal(states(frames * [1e-40, 1e30, 1] + [0, 0, 1e7]), states(frames))
    assert_array_equal(states(np.c_[frames, np.full(400, 1e9 / 3)]), states(frames))


def test_one_example_gives_a_model_that_accepts_the_next():
    rise, rng = np.repeat([[0.0, 5], [5, 5], [9, 0]], 3, axis=0), np.random.default_rng(0)
    up, down = (
        fit_hmm(shape + rng.normal(size=(9, 2)), 3, topology="left-right", exits=True).model
        for shape in (rise, rise[::-1])
    )
    longer = np.repeat(rise, 2, axis=0) + rng.normal(size=(18, 2))
    assert up.score(longer) > max(down.score(longer) + 50, -6 * len(longer))


def test_nan_is_named_by_its_row_among_all_the_sequences():
    frames = noise(40000, 8)
    frames[30017, 2] = np.nan
    for train in (
        partial(fit_hmm, n_states=2),
        partial(baum_welch, random_hmm(np.random.default_rng(0), 3, 2, 8), update=Prior()),
    ):
        with pytest.raises(InputError, match="row 30017"):
            train(Sequences(frames, [400] * 100))


def test_threads_executors_and_streamed_parts_give_one_model():
    model = random_hmm(np.random.default_rng(2), 4, 3, 8)
    data = Sequences(model.sample(30000, rng=0).frames, [300] * 100)
    train = partial(baum_welch, model, update=Prior.of(data.frames), n_steps=2)
    alone = train(data).model.emissions.means
    assert_array_equal(train(data, threads=3).model.emissions.means, alone)
    with ThreadPoolExecutor(2) as pool:
        loaders = train(lambda: (partial(data.take, [n]) for n in range(100)), executor=pool)
    assert_allclose(loaders.model.emissions.means, alone, rtol=1e-9)
    with pytest.raises(InputError, match="only once"):
        train(iter(data))


def test_the_global_seed_changes_nothing():
    def means(global_seed):
        np.random.seed(global_seed)  # noqa: NPY002
        return fit_hmm(noise(3000, 2), 3, 2, rng=7, n_steps=2).model.emissions.means

    assert_array_equal(means(1), means(2))


def test_labels_give_the_states_their_names():
    frames, states = noise(300) + np.repeat([8, 0, 4], 100), np.full(300, -1)
    states[:10], states[100:110], states[200:210] = 0, 1, 2
    model = Hmm.on(topology("connected", 3, stay=0.99, exits=False), level(4, 4, 4))
    trained = baum_welch(model, Sequences(frames, states=states)).model
    assert_allclose(trained.emissions.means.ravel(), [8, 0, 4], atol=0.4)


def test_splitting_finds_clusters_that_no_single_feature_shows():
    frames = 0.4 * noise(400, 2) + np.outer(np.repeat([-1, 1], 200), [1, 1])
    halves = split(fit_mixtures(frames, 1).model, 2, frames)
    means = baum_welch(halves, frames, n_steps=5).model.means[0]
    assert_allclose(np.sort(means, axis=0), [[-1, -1], [1, 1]], atol=0.1)
    assert_array_equal(split(level(0, 1, 2), [1, 5, 2]).sizes, [1, 5, 2])


def test_adaptation_weighs_old_against_new():
    adapted = adapt(level(0), np.full(30, 2.0), relevance=10)
    assert_allclose([adapted.means.item(), adapted.variances.item()], [1.5, 1])
    model = Hmm([0.5, 0.5], np.full((2, 2), 0.5), level(0, 50))
    adapted = adapt(model, np.zeros(11), relevance=10, learn={"arcs"})
    assert_allclose(adapted.transitions, [[0.75, 0.25], [0.5, 0.5]])
