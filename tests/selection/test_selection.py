import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from earmark import Hmm, InputError, Mixtures
from earmark.models import topology
from earmark.selection import Grid, best_by_bic, measure_segmentation, search, select
from earmark.training import classify, discriminate, fit_hmm

SMALL = Grid(3, 1, ["left-right"])


def generator(shape, means, weights=None):
    means = np.array(means, float)
    means = means.reshape(len(means), -1, 1)
    weights = np.ones(means.shape[:2]) if weights is None else weights
    return Hmm.on(
        topology(shape, len(means), stay=0.85), Mixtures(weights, means, np.ones_like(means))
    )


def draw(model, n, seed=0, n_frames=None):
    rng = np.random.default_rng(seed)
    return [model.sample(n_frames, rng=rng).frames for _ in range(n)]


@pytest.mark.parametrize("shape", ["left-right", "skips", "cyclic", "connected"])
def test_the_true_topology_wins(shape):
    winner = best_by_bic(search(draw(generator(shape, [0, 14, 7]), 60), Grid(4, 2, uneven=False)))
    assert winner.structure == (shape, 3, 1)


def test_each_state_gets_the_gaussians_it_needs():
    truth = generator("left-right", [[0, 0], [10, 20], [-9, 0]], [[1, 0], [0.5, 0.5], [1, 0]])
    winner = best_by_bic(search(draw(truth, 60), Grid(3, 3, ["left-right"])))
    assert str(winner) == "left-right, 3 states of 1/2/1 Gaussians"


def test_bic_counts_only_free_parameters():
    candidate = search(draw(generator("left-right", [0, 9]), 10), Grid(2, 1, ["left-right"]))[1]
    assert_allclose(
        candidate.log_likelihood - candidate.bic(0.5), 0.5 * 6 / 2 * np.log(candidate.n_frames)
    )


@pytest.mark.parametrize("criterion", ["bic", "likelihood", "segmentation"])
@pytest.mark.parametrize("counts", [(1, 1), (1, 3), (5, 5), (16, 20)])
def test_any_number_of_examples_tells_a_rise_from_a_fall(criterion, counts):
    rng = np.random.default_rng(0)

    def takes(levels, n):
        return [
            np.repeat(levels, k := rng.integers(5, 9)) + rng.normal(size=2 * k) for _ in range(n)
        ]

    selection = select(
        {"rise": takes([0, 8], counts[0]), "fall": takes([8, 0], counts[1])},
        SMALL,
        criterion=criterion,
    )
    assert selection.classify(takes([0, 8], 5) + takes([8, 0], 5)) == ["rise"] * 5 + ["fall"] * 5
    held = {(1, 1): 0, (1, 3): 3, (5, 5): 10, (16, 20): 9 if criterion == "bic" else 36}
    assert selection.confusion.trace() == selection.confusion.sum() == held[counts]
    assert [row["label"] for row in selection.table() if row["winner"]] == ["rise", "fall"]
    assert str(selection).startswith(f"rise: {selection.winners['rise']}: by ")


def test_alpha_falls_until_the_classes_can_be_told_apart():
    classes = {
        "rise": draw(generator("left-right", [0, 4]), 20),
        "fall": draw(generator("left-right", [4, 0]), 20, 1),
    }
    selection = select(classes, SMALL, alphas=[0.001, 500])
    assert selection.alpha == 0.001
    assert selection.accuracies[500] < 0.9 < selection.accuracies[0.001]


def test_the_segmentation_criterion_mends_a_flat_model():
    classes = {
        "low": draw(generator("left-right", [0, 5]), 20),
        "high": draw(generator("left-right", [20, 25]), 20, 1),
    }
    flat, mended = (
        select(classes, SMALL, alphas=[500], criterion=name) for name in ("bic", "segmentation")
    )
    assert [model.n_states for model in flat.models.values()] == [1, 1]
    fresh = {
        "low": draw(generator("left-right", [0, 5]), 30, 2),
        "high": draw(generator("left-right", [20, 25]), 30, 3),
    }
    assert (
        measure_segmentation(mended.models, fresh).f1
        > 0.95
        > 0.8
        > measure_segmentation(flat.models, fresh).f1
    )


def test_single_frames_and_constants_still_give_models():
    selection = select({"a": [np.zeros((1, 2))] * 3, "b": [np.ones((4, 2))]})
    assert selection.classify([np.zeros((1, 2)), np.ones((3, 2))]) == ["a", "b"]


def test_an_example_too_short_for_every_model_goes_by_its_beginning():
    models = {"rise": generator("left-right", [0, 5]), "fall": generator("left-right", [5, 0])}
    assert classify(models, [[0, 5], [5], [0]]) == ["rise", "fall", "rise"]


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ({}, "give a dict"),
        ({"a": []}, "class 'a': there are no sequences"),
        ({"a": [[0, np.nan]]}, "class 'a': row 1"),
        ({"a": [np.zeros((3, 2))], "b": [np.zeros((3, 4))]}, "one number of features"),
    ],
)
def test_bad_examples_are_explained(classes, message):
    with pytest.raises(InputError, match=message):
        select(classes)


@pytest.mark.parametrize("criterion", ["mmi", "mce"])
@pytest.mark.parametrize("full", [False, True])
def test_discriminative_training_mends_models_of_the_wrong_shape(criterion, full):
    rng = np.random.default_rng(0)

    def examples(n):  # Skewed, so that the likeliest Gaussians put the boundary in the wrong place.
        return {
            "a": list(rng.exponential(size=(n, 1, 2)) ** 2),
            "b": list(-0.4 + 0.3 * rng.normal(size=(n, 1, 2)) ** 3),
        }

    def accuracy(models):
        return np.mean([np.equal(classify(models, own), label) for label, own in test.items()])

    train, test = examples(300), examples(1000)
    models = {label: fit_hmm(own, 1, full=full).model for label, own in train.items()}
    trained = discriminate(models, train, criterion=criterion, n_steps=30)
    assert (np.diff(trained.history) > 0).all()
    assert accuracy(trained.models) > accuracy(models) + 0.02
    assert_array_equal(trained.models["a"].transitions, models["a"].transitions)


def test_pooling_joins_variances_that_differ_by_chance_and_keeps_those_that_do_not():
    def variances(deviations):
        rng = np.random.default_rng(0)
        classes = {
            str(n): list(20 * n + deviation * rng.normal(size=(2, 10, 8)))
            for n, deviation in enumerate(deviations)
        }
        models = select(classes, Grid(1, 1)).models
        return np.array([model.emissions.variances[0, 0] for model in models.values()])

    assert variances([5, 5, 5]).std(axis=0).mean() < 3  # Apart, 20 frames each would give 6.
    assert_allclose(variances([5, 25, 125]).mean(axis=1) ** 0.5, [5, 25, 125], rtol=0.25)


def test_two_connected_states_are_tried_where_no_ring_is():
    assert list(Grid(3, 1, ["left-right", "connected"]).state_counts("connected", 9)) == [2, 3]
    assert list(Grid(3, 1).state_counts("connected", 9)) == [3]
