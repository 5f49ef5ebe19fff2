"""The three criteria that choose among each class's candidates."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from earmark.errors import InputError
from earmark.models import Hmm, Sequences
from earmark.models.arrays import Seed, as_parameter
from earmark.selection.candidates import Candidate, Grid, Structure, best_by_bic, search
from earmark.selection.folds import Fold, splits
from earmark.selection.pooling import pooled_prior
from earmark.selection.segmentation import Segmentation, measure_segmentation
from earmark.training import Prior, baum_welch
from earmark.training.classes import as_classes, classify
from earmark.training.gathering import InMemory

Criterion = Literal["bic", "likelihood", "segmentation"]
Choice = dict[str, Structure]

ALPHAS = (0.0, 0.05, 0.1, 0.17, 0.3, 0.5, 0.7, 1.0, 1.5, 2.0, 4.0)
# A smaller gain in accuracy or merit is no reason to depart from plain BIC.
WORTHWHILE = 0.005


@dataclass(frozen=True, eq=False)
class Selection:
    """Each class's model, and the evidence for it. Print it for a summary.

    Attributes
    ----------
    models
        The winners, trained on all the examples.
    winners, candidates
        Each class's winning candidate, and all of them, as they were when compared.
    alpha, accuracies
        The weight of BIC's penalty, and the held-out accuracy of each weight that was tried. That
        is the mean probability given to the right class, which is steadier than a count.
    held_out
        Each candidate's log-likelihood of its class's held-out examples.
    segmentations
        With that criterion, how each candidate did beside the other classes' winners.
    confusion
        Held-out counts `[true class, class found]`, in the order of `models`; then a column for
        examples that no model could emit. They guided the choice, so they flatter it a little.
    """

    criterion: Criterion
    models: dict[str, Hmm]
    winners: dict[str, Candidate]
    candidates: dict[str, list[Candidate]] = field(repr=False)
    alpha: float
    accuracies: dict[float, float]
    held_out: dict[str, dict[Structure, float]] = field(repr=False)
    segmentations: dict[str, dict[Structure, Segmentation]] = field(repr=False)
    confusion: NDArray[np.intp]

    def classify(self, examples: InMemory) -> list[str]:
        """The likeliest class of each example."""
        return classify(self.models, examples)

    def table(self) -> list[dict[str, object]]:
        """A row for each candidate, ready for `pandas.DataFrame`."""
        rows: list[dict[str, object]] = []
        for label, own in self.candidates.items():
            for candidate in own:
                segmentation = self.segmentations[label].get(candidate.structure)
                rows.append(
                    {
                        "label": label,
                        **candidate.structure._asdict(),
                        "sizes": tuple(candidate.model.emissions.sizes.tolist()),
                        "n_parameters": candidate.model.n_parameters,
                        "log_likelihood": candidate.log_likelihood,
                        "bic": candidate.bic(self.alpha),
                        "held_out": self.held_out[label].get(candidate.structure),
                        "f1": segmentation and segmentation.f1,
                        "delay": segmentation and segmentation.delay,
                        "winner": candidate is self.winners[label],
                    }
                )
        return rows

    def why(self, label: str) -> str:
        """In a sentence, why the class has the model that it has."""
        winner, own = self.winners[label], self.candidates[label]
        if tried := self.segmentations[label]:
            what, scores = "segmentation", {s: result.merit for s, result in tried.items()}
            f1, delay, _ = tried[winner.structure]
            what += f" (F1 {f1:.2f}, delay {delay:.1f} frames)"
        elif self.criterion == "likelihood" and self.held_out[label]:
            what, scores = "held-out log-likelihood", self.held_out[label]
        else:
            what, scores = (
                f"BIC at alpha {self.alpha:g}",
                {c.structure: c.bic(self.alpha) for c in own},
            )
        others = [c for c in own if c.structure in scores and c.model is not winner.model]
        if not others:
            return f"{winner}: the only candidate"
        rival = max(others, key=lambda candidate: scores[candidate.structure])
        lead = scores[winner.structure] - scores[rival.structure]
        return (
            f"{winner}: by {what}, {lead:+.4g} against the best of {len(others)} others ({rival})"
        )

    def __str__(self) -> str:
        lines = [f"{label}: {self.why(label)}" for label in self.models]
        if total := self.confusion.sum():
            lines.append(
                f"{self.confusion.trace()} of {total} held-out examples were classified rightly"
            )
        return "\n".join(lines)


def select(
    classes: Mapping[str, InMemory],
    grid: Grid | None = None,
    *,
    criterion: Criterion = "bic",
    alphas: Sequence[float] = ALPHAS,
    prior: Prior | None = None,
    rng: Seed = 0,
) -> Selection:
    """Choose and train a model for each class, from its examples.

    With 16 examples or more in each class, BIC holds out a quarter to choose by. Otherwise the
    choice is cross-validated in four folds. A class with one example is chosen by BIC.

    Parameters
    ----------
    criterion
        "bic" takes the highest BIC, at the one of `alphas` that classifies held-out examples best
        (of equals, the nearest to 1). "likelihood" takes the highest cross-validated likelihood.
        "segmentation" starts from BIC's choice and, class by class, takes any structure that cuts
        a stream of the held-out examples better or sooner.
    prior
        By default candidates have `Prior.of` all the frames, and the winners are retrained with a
        prior learned from one another.
    """
    if criterion not in get_args(Criterion):
        raise InputError(f"criterion must be one of {get_args(Criterion)}, not {criterion!r}")
    weights = as_parameter("alphas", alphas, "n_alphas", lowest=0).tolist()
    data, rng = as_classes(classes), np.random.default_rng(rng)
    weak = prior or Prior.of(np.concatenate([own.frames for own in data.values()]))

    def search_each(examples: Mapping[str, Sequences]) -> dict[str, list[Candidate]]:
        # Even a held-out example must be long enough for its class's model.
        return {
            label: search(own, grid, weak, shortest=data[label].lengths.min(), rng=rng)
            for label, own in examples.items()
        }

    folds = [
        Fold.of(search_each(kept), held)
        for kept, held in splits(data, rng, every=criterion != "bic")
    ]
    held_once = len(folds) == 1
    candidates = (
        {label: list(own.values()) for label, own in folds[0].candidates.items()}
        if held_once
        else search_each(data)
    )

    accuracies = {alpha: _accuracy(folds, alpha) for alpha in weights if folds}
    good = [
        alpha
        for alpha in weights
        if not folds or accuracies[alpha] > max(accuracies.values()) - WORTHWHILE
    ]
    alpha = min(good, key=lambda alpha: abs(np.log(alpha + 1e-9)))
    held_out = {
        label: {
            c.structure: sum(fold.own_score(label, c.structure) for fold in folds)
            for c in own
            if len(data[label]) > 1
        }
        for label, own in candidates.items()
    }
    everywhere = {
        label: [c for c in own if all(c.structure in fold.candidates[label] for fold in folds)]
        for label, own in candidates.items()
    }
    choice = _by_bic(candidates if criterion == "bic" else everywhere, alpha)
    segmentations: dict[str, dict[Structure, Segmentation]] = {label: {} for label in data}
    if criterion == "likelihood":
        choice |= {label: max(own, key=own.__getitem__) for label, own in held_out.items() if own}
    elif criterion == "segmentation" and folds:
        choice, segmentations = _by_segmentation(choice, everywhere, folds, weights)

    winners = {
        label: next(c for c in own if c.structure == choice[label])
        for label, own in candidates.items()
    }
    models = {label: winner.model for label, winner in winners.items()}
    final = prior or pooled_prior(models, data, weak)
    models = {
        label: baum_welch(models[label], own, final, warn=False).model
        for label, own in data.items()
    }
    counts = np.zeros((len(data), len(data) + 1), np.intp)
    for fold in folds:
        counts += fold.confusion(_by_bic_in(fold, alpha) if criterion == "bic" else choice)
    return Selection(
        criterion, models, winners, candidates, alpha, accuracies, held_out, segmentations, counts
    )


def _by_bic(candidates: Mapping[str, Iterable[Candidate]], alpha: float) -> Choice:
    return {label: best_by_bic(own, alpha).structure for label, own in candidates.items()}


def _by_bic_in(fold: Fold, alpha: float) -> Choice:
    return _by_bic({label: own.values() for label, own in fold.candidates.items()}, alpha)


def _accuracy(folds: list[Fold], alpha: float) -> float:
    return float(np.concatenate([fold.rightness(_by_bic_in(fold, alpha)) for fold in folds]).mean())


def _by_segmentation(
    choice: Choice,
    candidates: Mapping[str, list[Candidate]],
    folds: list[Fold],
    alphas: list[float],
) -> tuple[Choice, dict[str, dict[Structure, Segmentation]]]:
    """Improve one class at a time, among BIC's favourites at each alpha and number of states."""

    @cache
    def measure(*structures: Structure) -> Segmentation:
        chosen = dict(zip(choice, structures, strict=True))
        each = [
            measure_segmentation(
                {label: fold.candidates[label][s].model for label, s in chosen.items()}, fold.held
            )
            for fold in folds
        ]
        return Segmentation(*np.mean(each, axis=0).tolist())

    def rivals(label: str) -> dict[Structure, Segmentation]:
        own = candidates[label]
        favourites = [best_by_bic(own, alpha) for alpha in alphas]
        for n_states in sorted({c.structure.n_states for c in own}):
            favourites.append(best_by_bic(c for c in own if c.structure.n_states == n_states))
        structures = [choice[label], *(favourite.structure for favourite in favourites)]
        return {s: measure(*(choice | {label: s}).values()) for s in structures}

    n_held = sum(len(fold.truth) for fold in folds)
    while True:  # Each change gains at least WORTHWHILE, so this ends.
        before, tried = choice, {}
        for label in before:
            results = tried[label] = rivals(label)
            best = max(results, key=lambda structure: results[structure].merit)
            now = results[choice[label]]
            standard_error = (now.f1 * (1 - now.f1) / n_held) ** 0.5
            if results[best].merit > now.merit + max(standard_error, WORTHWHILE):
                choice = choice | {label: best}
        if choice == before:
            return choice, tried
