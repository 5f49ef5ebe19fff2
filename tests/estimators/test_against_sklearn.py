import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from earmark.estimators import GaussianHMM, GaussianMixture
from tests.estimators.examples import KINDS, covariances, each_estimator, regimes

pytest.importorskip("sklearn")
from sklearn import mixture
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, _ = regimes()
PAIR = GaussianMixture, mixture.GaussianMixture
ATTRIBUTES = "weights_ means_ covariances_ precisions_ precisions_cholesky_ lower_bound_ n_iter_"


def start(kind):
    return {
        "covariance_type": kind,
        "weights_init": [0.5, 0.3, 0.2],
        "means_init": [[0, 0], [2, 1], [1, 2]],
        "precisions_init": covariances(kind, (3,), np.random.default_rng(0)),
    }


def assert_same(ours, theirs, rtol=1e-8, atol=1e-10):
    for name in [*ATTRIBUTES.split(), "converged_", "n_features_in_"]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol, atol, err_msg=name)
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name))
    for name in ("score", "score_samples", "predict", "predict_proba", "aic", "bic"):
        assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), rtol, atol, err_msg=name)


def test_the_constructor_takes_the_same_arguments():
    own, other = (inspect.signature(make).parameters for make in PAIR)
    assert [(p.name, p.kind) for p in own.values()] == [(p.name, p.kind) for p in other.values()]
    assert {name for name in own if own[name].default != other[name].default} == {"reg_covar"}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("reg_covar", [0, 1e-6, 0.5])
def test_training_matches(kind, reg_covar):
    ours, theirs = (make(3, reg_covar=reg_covar, **start(kind)).fit(X) for make in PAIR)
    assert_same(ours, theirs)
    assert_allclose(ours.lower_bounds_, theirs.lower_bounds_)


@pytest.mark.parametrize("kind", KINDS)
def test_the_default_regulariser_stays_close_on_data_of_unit_scale(kind):
    assert_same(*(make(3, **start(kind)).fit(X) for make in PAIR), rtol=2e-5, atol=2e-5)


@pytest.mark.parametrize(
    ("kind", "init_params"),
    [(kind, "random") for kind in KINDS]
    + [(kind, "random_from_data") for kind in KINDS if kind != "tied"],
)
def test_random_starts_match_for_the_same_seed(kind, init_params):
    options = {"covariance_type": kind, "init_params": init_params, "reg_covar": 1e-3}
    options |= {"random_state": 3, "n_init": 2, "max_iter": 5, "tol": 0}
    assert_same(*(make(3, **options).fit(X) for make in PAIR))


def test_warm_starts_match():
    models = [make(3, warm_start=True, max_iter=2, reg_covar=0, **start("full")) for make in PAIR]
    for _ in range(5):
        assert_same(*(model.fit(X) for model in models))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("widths", ["precisions_cholesky_", "covariances_"])
def test_attributes_set_by_hand_give_the_same_scores(kind, widths):
    theirs = mixture.GaussianMixture(3, **start(kind)).fit(X)
    ours = GaussianMixture(3, covariance_type=kind)
    for name in ("weights_", "means_", widths):
        setattr(ours, name, getattr(theirs, name))
    assert_allclose(ours.score_samples(X), theirs.score_samples(X))
    theirs.means_ += 1  # The array is shared.
    assert_allclose(ours.score_samples(X), theirs.score_samples(X))


@pytest.mark.filterwarnings("ignore:Estimator GaussianMixture does not inherit")
def test_the_estimator_checks_pass():
    estimator_checks.check_estimator(GaussianMixture(2), on_skip=None)
    pytest.importorskip("pandas")
    estimator_checks.check_dataframe_column_names_consistency("GaussianMixture", GaussianMixture())


@pytest.mark.parametrize("estimator", each_estimator(1), ids=repr)
def test_grid_search_over_a_pipeline_finds_the_states(estimator):
    pipeline = make_pipeline(StandardScaler(), estimator)
    name = f"{pipeline.steps[1][0]}__n_components"
    frames, _ = regimes(600, separation=8)
    search = GridSearchCV(pipeline, {name: [1, 3]}, cv=2, error_score="raise").fit(frames)
    assert search.best_params_ == {name: 3}
    assert_array_equal(np.bincount(search.predict(frames)), [200] * 3)
    with pytest.raises(NotFittedError, match="means_"):
        clone(search.best_estimator_[-1]).predict(frames)


def test_a_clone_takes_new_limits():
    model = clone(GaussianHMM(3, random_state=0)).set_params(n_iter=30, tol=-np.inf)
    assert model.fit(X).monitor_.iter == 30


def test_running_out_of_steps_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert not GaussianMixture(3, max_iter=1).fit(X).converged_
