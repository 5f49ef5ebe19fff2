import numpy as np
import pytest
from numpy.testing import assert_array_equal

from earmark import InputError
from earmark.report.selection import plot_alphas, plot_bic, plot_confusion, plot_trellis
from earmark.selection import Grid, select
from tests.models.examples import random_hmm

AWKWARD = r"$\nosuch$"


@pytest.fixture(scope="module")
def selection():
    rng = np.random.default_rng(0)
    takes = {
        label: list(np.repeat(levels, 8) + rng.normal(size=(6, 16)))
        for label, levels in {AWKWARD: [0, 6], "fall": [6, 0]}.items()
    }
    return select(takes, Grid(3, 2, ["left-right"]))


def test_plots_show_the_selection_and_keep_labels_as_text(selection, tmp_path):
    bic, alphas, confusion = (
        plot_bic(selection, AWKWARD, [1]),
        plot_alphas(selection),
        plot_confusion(selection),
    )
    assert_array_equal(bic.axes[0].lines[0].get_xydata(), [[1, 0]])  # Two states of one Gaussian.
    assert alphas.axes[0].lines[0].get_ydata() == pytest.approx(100)
    assert [text.get_text() for text in confusion.axes[0].texts] == ["6", "0", "0", "6"]
    for figure in (bic, alphas, confusion):
        figure.savefig(tmp_path / "plot.png", dpi=20)


def test_fusion_points_lie_on_the_decoded_path():
    model = random_hmm(np.random.default_rng(0), 5, shape="ring")
    frames = model.sample(80, rng=0).frames
    when, states = plot_trellis(model, frames).axes[0].lines[1].get_data()
    assert len(when) > 3
    assert_array_equal(model.decode(frames).states[when], states)
    with pytest.raises(InputError, match="1 to 4000 frames"):
        plot_trellis(model, np.zeros((5000, 2)))
