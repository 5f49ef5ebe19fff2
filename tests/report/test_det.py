import numpy as np
import pytest
from scipy.special import ndtri

from earmark.errors import InputError
from earmark.evaluation import det_curve
from earmark.report.det import plot_det, write_det

SCORES = ndtri(np.linspace(0.0005, 0.9995, 1000))
CURVES = {r"_$\bad{$": det_curve(SCORES + 2, SCORES)}


def test_gaussian_scores_make_a_straight_line():
    axes = plot_det(CURVES).axes[0]
    x, y = axes.lines[0].get_data()
    shown = (abs(x) < 2) & (abs(y) < 2)
    assert x[shown] + y[shown] == pytest.approx(-2, abs=0.02)
    assert axes.get_legend().get_texts()[0].get_text() == r"_$\bad{$ (EER 15.9%)"


def test_names_stay_text_and_the_suffix_is_checked(tmp_path):
    write_det(CURVES, tmp_path / "a.png")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="must end in"):
        write_det(CURVES, tmp_path / "a.json")
