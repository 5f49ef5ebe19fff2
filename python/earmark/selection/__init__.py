"""Choosing each class's model from its examples, with no expert (Bloit, 2007)."""

from earmark.selection.candidates import Candidate, Grid, Structure, best_by_bic, search
from earmark.selection.choice import ALPHAS, Criterion, Selection, select
from earmark.selection.segmentation import Segmentation, measure_segmentation

__all__ = [
    "ALPHAS",
    "Candidate",
    "Criterion",
    "Grid",
    "Segmentation",
    "Selection",
    "Structure",
    "best_by_bic",
    "measure_segmentation",
    "search",
    "select",
]
