import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from earmark.estimators import GMMHMM, GaussianHMM
from tests.estimators.examples import KINDS, LENGTHS, by_hand, covariances, regimes

hmm = pytest.importorskip("hmmlearn.hmm")
X, _ = regimes()
PAIRS = [(GaussianHMM, hmm.GaussianHMM), (GMMHMM, hmm.GMMHMM)]


def assert_same(ours, theirs, rtol=1e-8, atol=1e-10):
    for name in ("startprob_", "transmat_", "means_", "weights_", "covars_"):
        if hasattr(theirs, name):
            expected = getattr(theirs, name)
            if name == "covars_" and len(expected) == 6:  # Its getter repeats spherical ones.
                expected = expected[::2]
            assert_allclose(getattr(ours, name), expected, rtol=rtol, atol=atol, err_msg=name)
    assert_allclose(ours.monitor_.history, theirs.monitor_.history, rtol=rtol)


@pytest.mark.parametrize(("ours", "theirs"), PAIRS)
def test_the_constructor_takes_the_same_arguments(ours, theirs):
    own, other = (inspect.signature(make).parameters for make in (ours, theirs))
    assert list(own) == [*other, "min_duration"]
    changed = {name for name in other if own[name].default != other[name].default}
    assert changed <= {"min_covar", "covars_prior"}
    methods = {name for name in dir(theirs) if name[0] != "_" and "_request" not in name}
    assert methods - set(dir(ours)) == {"get_metadata_routing"}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("pair", PAIRS)
def test_inference_matches(pair, kind):
    ours, theirs = (by_hand(make, kind) for make in pair)
    assert_allclose(ours.score(X, LENGTHS), theirs.score(X, LENGTHS), rtol=1e-12)
    for a, b in zip(ours.score_samples(X, LENGTHS), theirs.score_samples(X, LENGTHS), strict=True):
        assert_allclose(a, b, atol=1e-9)
    for algorithm in ("viterbi", "map"):
        found, expected = (model.decode(X, LENGTHS, algorithm) for model in (ours, theirs))
        assert_allclose(found[0], expected[0], rtol=1e-12)
        assert_array_equal(found[1], expected[1])
    assert_allclose(ours.get_stationary_distribution(), theirs.get_stationary_distribution())
    assert_allclose(ours._compute_log_likelihood(X), theirs._compute_log_likelihood(X))
    assert_allclose(ours.covars_, theirs.covars_)
    uncounted = 2 * (pair[0] is GMMHMM)  # hmmlearn counts the weights of one state only.
    assert_allclose(ours.aic(X), theirs.aic(X) + 2 * uncounted)
    assert_allclose(ours.bic(X), theirs.bic(X) + np.log(len(X)) * uncounted)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "options",
    [
        {"n_iter": 50},
        {"params": "tm"},
        {"init_params": "c", "min_covar": 0.3, "n_iter": 2},
        {
            "startprob_prior": np.array([2, 3, 4]),
            "transmat_prior": 1 + 5 * np.eye(3),
            "means_prior": np.array([1.0, 2.0]),
            "means_weight": 3,
            "covars_prior": 0.7,
            "covars_weight": 6,
            "tol": -np.inf,
        },
    ],
)
def test_gaussian_training_matches(kind, options):
    options = {"covars_prior": 0.01} | options
    assert_same(*(by_hand(make, kind, **options).fit(X, LENGTHS) for make in PAIRS[0]))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("separation", [3, 1000])
def test_default_regularisers_stay_close_on_data_of_unit_scale(kind, separation):
    models = [by_hand(make, kind, n_iter=5, tol=-np.inf) for make in PAIRS[0]]
    for model in models:
        model.means_ *= separation / 3
        model.fit(regimes(separation=separation)[0], LENGTHS)
    assert_same(*models, rtol=1e-4, atol=2e-4)


def test_a_weight_for_each_feature_matches():
    options = {"covars_prior": 0.01, "means_weight": np.array([1.0, 30.0])}
    assert_same(*(by_hand(make, n_iter=2, **options).fit(X) for make in PAIRS[0]))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("params", ["stwm", "stwc"])
@pytest.mark.parametrize("with_priors", [False, True])
def test_mixture_training_matches_while_means_or_variances_rest(kind, params, with_priors):
    options = {"params": params, "n_iter": 3, "tol": -np.inf}
    if with_priors:
        options |= {"weights_prior": [2, 3], "means_prior": [1, 2], "means_weight": 2.0}
        options |= {"covars_prior": covariances(kind, (3, 2), np.random.default_rng(2))}
        options |= {"covars_weight": 3}
    assert_same(*(by_hand(make, kind, **options).fit(X, LENGTHS) for make in PAIRS[1]))


def test_mixture_variances_are_taken_about_the_new_means():
    ours, theirs = (by_hand(make, n_iter=1).fit(X) for make in PAIRS[1])
    shift = ours.means_ - by_hand(GMMHMM).means_
    assert_allclose(ours.covars_, theirs.covars_ - shift**2)


def test_bic_does_not_count_forbidden_arcs():
    ours, theirs = models = [by_hand(make) for make in PAIRS[0]]
    for model in models:
        model.n_features = 2
        model.startprob_, model.transmat_ = [1, 0, 0], [[0.9, 0.1, 0], [0, 0.9, 0.1], [0, 0, 1]]
    assert_allclose(theirs.bic(X) - ours.bic(X), 6 * np.log(len(X)))


def test_a_monitor_from_hmmlearn_works():
    from hmmlearn.base import ConvergenceMonitor

    model = by_hand(GaussianHMM)
    model.monitor_ = ConvergenceMonitor(-np.inf, 3, False)
    assert model.fit(X).monitor_.iter == 3
