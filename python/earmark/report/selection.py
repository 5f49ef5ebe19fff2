"""Plots of model selection and of decoding. Each gives a new matplotlib figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from earmark.errors import InputError
from earmark.extras import require
from earmark.models import Chain
from earmark.selection import Selection, best_by_bic

MAX_TRELLIS_CELLS = 20_000


def _figure(width: float, height: float) -> Any:
    return require("matplotlib.figure", extra="plot").Figure((width, height), layout="constrained")


def plot_bic(selection: Selection, label: str, alphas: Sequence[float] = (0, 0.17, 1, 4)) -> Any:
    """One class's BIC over states and Gaussians, for each alpha, with a star on the best.

    Each cell shows its best topology. The row "uneven" has a different number in each state.
    """
    if label not in selection.candidates:
        raise InputError(f"there is no class {label!r}; choose from {list(selection.candidates)}")
    candidates = selection.candidates[label]
    sizes = list(
        dict.fromkeys(
            sorted((c.structure.n_components for c in candidates), key=lambda n: n or np.inf)
        )
    )
    n_states = max(c.structure.n_states for c in candidates)
    figure = _figure(3.2 * len(alphas), 2.8)
    for axes, alpha in zip(figure.subplots(1, len(alphas), squeeze=False)[0], alphas, strict=True):
        best, grid = best_by_bic(candidates, alpha), np.full((len(sizes), n_states), np.nan)
        for candidate in candidates:
            cell = sizes.index(candidate.structure.n_components), candidate.structure.n_states - 1
            grid[cell] = np.fmax(grid[cell], candidate.bic(alpha) - best.bic(alpha))
        image = axes.imshow(
            grid, origin="lower", aspect="auto", vmin=min(np.nanpercentile(grid, 25), -1), vmax=0
        )
        axes.plot(
            best.structure.n_states - 1,
            sizes.index(best.structure.n_components),
            "r*",
            markersize=13,
        )
        axes.set_xticks(range(n_states), range(1, n_states + 1))
        axes.set_yticks(range(len(sizes)), [size or "uneven" for size in sizes])
        axes.set(title=f"alpha {alpha:g}: {best.structure.topology}", xlabel="States")
        figure.colorbar(image, extend="min")
    figure.axes[0].set_ylabel("Gaussians")
    figure.suptitle(f"{label}: BIC less the best", parse_math=False)
    return figure


def plot_alphas(selection: Selection) -> Any:
    """Held-out accuracy against alpha, with a line at the one chosen."""
    if not selection.accuracies:
        raise InputError("no example was held out, as each class has only one")
    figure = _figure(5, 3)
    axes, (alphas, accuracies) = (
        figure.subplots(),
        np.transpose(sorted(selection.accuracies.items())),
    )
    axes.plot(alphas, 100 * accuracies, "o-")
    axes.axvline(selection.alpha, color="red", linestyle=":")
    axes.set_xscale("symlog", linthresh=0.1)
    axes.set_xticks(alphas, [f"{alpha:g}" for alpha in alphas], fontsize="small")
    axes.set(xlabel="alpha", ylabel="Held-out accuracy (%)", xlim=(-0.02, 1.2 * alphas[-1] + 0.02))
    return figure


def plot_confusion(selection: Selection) -> Any:
    """How the held-out examples of each class were classified."""
    labels, counts = list(selection.models), selection.confusion
    counts = counts if counts[:, -1].any() else counts[:, :-1]
    figure = _figure(2.2 + 0.5 * len(labels), 1.8 + 0.5 * len(labels))
    axes, shares = figure.subplots(), counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        axes.text(
            column,
            row,
            count,
            ha="center",
            va="center",
            color="white" if shares[row, column] > 0.5 else "black",
        )
    found = [*labels, "(none)"][: counts.shape[1]]
    axes.set_xticks(range(len(found)), found, rotation=45, ha="right", parse_math=False)
    axes.set_yticks(range(len(labels)), labels, parse_math=False)
    axes.set(xlabel="Found", ylabel="True")
    return figure


def plot_trellis(model: Chain, frames: ArrayLike) -> Any:
    """Every best path into every state, the decoded path, and its fusion points.

    A line from each fusion point reaches to the frame at which it was found.
    """
    frames = model.as_input(frames)
    if not 0 < len(frames) * model.n_states <= MAX_TRELLIS_CELLS:
        most = MAX_TRELLIS_CELLS // model.n_states
        raise InputError(f"a trellis shows 1 to {most} frames of this model, not {len(frames)}")
    stream, steps, fusions, before = model.stream(), [], [], None
    with np.errstate(divide="ignore"):
        log_transitions = np.log(model.transitions)
    for frame in range(len(frames)):
        if len(decided := stream.push(frames[frame : frame + 1])):
            fusions.append((frame - stream.delay, decided[-1], frame))
        scores = stream.log_probabilities()
        if before is not None:
            sources = (before[:, None] + log_transitions).argmax(axis=0)
            steps += [
                [(frame - 1, sources[state]), (frame, state)]
                for state in np.flatnonzero(scores > -np.inf)
            ]
        before = scores

    figure = _figure(9, 3.2)
    axes = figure.subplots()
    axes.add_collection(
        require("matplotlib.collections", extra="plot").LineCollection(
            steps, colors="0.78", linewidths=0.8
        )
    )
    axes.plot(model.decode(frames).states, linewidth=2, label="Viterbi path")
    fused, states, found = np.reshape(fusions, (-1, 3)).T
    axes.plot(fused, states, "ro", markersize=4, label="Fusion point")
    axes.hlines(states + 0.15, fused, found, "red", linewidth=0.8, label="Wait until it is found")
    axes.yaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel="Frame", ylabel="State")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure
