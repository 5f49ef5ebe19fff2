"""The experiments of the events report (Bloit, 2007), over many seeds, as Markdown tables.

python -m recipes.selection.experiments [NAME...] [--seeds N] [--figures FOLDER]
"""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from earmark import Hmm, Loop, Mixtures, Sequences
from earmark.models import TOPOLOGIES
from earmark.selection import ALPHAS, Grid, best_by_bic, measure_segmentation, search, select
from earmark.training import Prior, classify, discriminate, fit_mixtures
from recipes.selection.generators import draw, examples, generator, three_classes

REPORTS_GRID = Grid(6, 3, ["left-right"], uneven=False)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("\n|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def mean_and_error(values: Sequence[float], digits: int = 1) -> str:
    return (
        f"{np.mean(values):.{digits}f} ± {np.std(values, ddof=1) / len(values) ** 0.5:.{digits}f}"
    )


def rngs(n_seeds: int) -> Iterator[np.random.Generator]:
    return map(np.random.default_rng, range(n_seeds))


def accuracy(models: dict[str, Hmm], test: dict[str, Sequences]) -> float:
    return 100 * float(
        np.mean([np.equal(classify(models, own), label) for label, own in test.items()])
    )


def classification(n_seeds: int) -> None:
    """Selected models against the generators: 6N examples to train, 2N to choose, 2N to test."""

    def trial(rng: np.random.Generator, n: int, separation: float) -> list[float]:
        truth = three_classes(rng, separation)
        train, test = examples(rng, truth, 8 * n), examples(rng, truth, 2 * n)
        more = examples(rng, truth, 500)
        chosen = select(train, REPORTS_GRID, rng=rng)
        rivals = [
            discriminate(chosen.models, train, criterion=name).models for name in ("mmi", "mce")
        ]
        scores = [accuracy(models, test) for models in (truth, chosen.models, *rivals)]
        return [
            *scores,
            scores[1] - scores[0],
            accuracy(chosen.models, more) - accuracy(truth, more),
            np.mean([model.n_states for model in chosen.models.values()]),
        ]

    def rows() -> Iterator[list[object]]:
        for n, separation in [(10, 0.22), (10, 0.4), (10, 0.7), (50, 0.15), (50, 0.7)]:
            *scores, gaps, true_gaps, states = np.transpose(
                [trial(rng, n, separation) for rng in rngs(n_seeds // (1 + n // 20))]
            )
            yield [
                n,
                separation,
                *(f"{own.mean():.1f}" for own in scores),
                mean_and_error(gaps),
                f"{gaps.max():+.1f}",
                mean_and_error(true_gaps),
                f"{states.mean():.1f}",
            ]

    table(
        [
            "N",
            "Separation",
            "Generators",
            "Selected",
            "With MMI",
            "With MCE",
            "Selected less generators",
            "Best seed",
            "The same on 1,500 examples",
            "States",
        ],
        rows(),
    )


def criteria(n_seeds: int) -> None:
    """BIC against cross-validated likelihood, from few examples."""

    def trial(rng: np.random.Generator, n: int) -> list[float]:
        truth = three_classes(rng, 0.5)
        train, test = examples(rng, truth, n), examples(rng, truth, 100)
        chosen = [
            select(train, REPORTS_GRID, criterion=name, rng=0).models
            for name in ("bic", "likelihood")
        ]
        return [accuracy(models, test) for models in (truth, *chosen)]

    rows = (
        [n, *map(mean_and_error, np.transpose([trial(rng, n) for rng in rngs(n_seeds // 2)]))]
        for n in (1, 3, 10)
    )
    table(["Examples a class", "Generators", "BIC", "Likelihood"], rows)


def recovery(n_seeds: int) -> None:
    """How often BIC finds the true structure among all topologies, from 100 distinct examples."""

    def rows() -> Iterator[list[object]]:
        for truth in [
            ("left-right", 3, 1),
            ("left-right", 5, 1),
            ("left-right", 3, 2),
            *((shape, 4, 1) for shape in TOPOLOGIES[1:]),
            ("cyclic", 2, 1),
        ]:
            found = []
            for rng in rngs(n_seeds):
                own = draw(rng, generator(rng, *truth[1:], 4.0, truth[0]), 100)
                found.append(best_by_bic(search(own, rng=rng)).structure)
            yield [
                *truth,
                f"{found.count(truth)} of {n_seeds}",
                f"{sum(s.topology == truth[0] for s in found)} of {n_seeds}",
            ]

    table(["Topology", "States", "Gaussians", "Whole structure found", "Topology found"], rows())


def overfitting(n_seeds: int) -> Figure:
    """The report's figure 5: mixtures of growing size, on 150 points from three Gaussians."""
    truth = Mixtures([[1 / 3] * 3], [[[0, 0], [5, 1], [2, 5]]], np.ones((1, 3, 2)))
    sizes, priors = (
        [1, 2, 3, 4, 6, 10, 20, 50],
        {"No prior": {"variance_count": 0, "count": 0, "floor": 1e-3}, "Default prior": {}},
    )
    errors = np.empty((n_seeds, len(priors), len(sizes), 2))
    for seed, rng in enumerate(rngs(n_seeds)):
        train, test = (truth.sample([0] * n, rng=rng) for n in (150, 2000))
        for row, column in np.ndindex(len(priors), len(sizes)):
            model = fit_mixtures(
                train, sizes[column], prior=Prior.of(train, **list(priors.values())[row]), rng=rng
            ).model
            errors[seed, row, column] = [
                -model.log_likelihood(points).mean() for points in (train, test)
            ]
    figure = Figure((5, 3), layout="constrained")
    axes, rows = figure.subplots(), []
    for name, curves, colour in zip(priors, errors.mean(axis=0), ("C3", "C0"), strict=True):
        for part, curve, style in zip(("training", "test"), curves.T, (":", "-"), strict=True):
            axes.semilogx(sizes, curve, style, color=colour, label=f"{name}, {part}")
            rows.append([f"{name}, {part}", *(f"{error:.2f}" for error in curve)])
    axes.set_xticks(sizes, sizes)
    axes.set(xlabel="Gaussians", ylabel="Error (nats a point)", ylim=(2, 7))
    axes.legend(fontsize="small")
    table(["Gaussians", *map(str, sizes)], rows)
    return figure


def decoders(n_seeds: int) -> None:
    """Offline Viterbi, the forward variable and short-time Viterbi, on a loop of three classes."""
    ways = {
        "Fusion of states": {},
        "Fusion of labels": {"labels": True},
        "Labels, beam of 10": {"labels": True, "beam": 10},
        **{
            f"Labels, bound of {bound}": {"labels": True, "max_delay": bound}
            for bound in (20, 10, 5, 2, 0)
        },
    }

    def trial(rng: np.random.Generator, separation: float) -> Iterator[list[np.ndarray]]:
        """For each decoder and frame: agreement, rightness, a forbidden step, and delay."""
        loop = Loop.of(list(three_classes(rng, separation).values()))
        (frames, truth), classes = loop.hmm.sample(1000, rng=rng), loop.labels // 2
        offline, none = loop.hmm.decode(frames).states, np.zeros(1000)

        def judge(found: np.ndarray, are_states: bool) -> list[np.ndarray]:
            forbidden = (
                loop.hmm.transitions[found[:-1], found[1:]] == 0 if are_states else none * np.nan
            )
            found = classes[found] if are_states else found
            return [found == classes[offline], found == classes[truth], np.resize(forbidden, 1000)]

        yield [*judge(offline, True), none * np.nan]
        yield [*judge(loop.hmm.filter().push(frames).argmax(axis=1), True), none]
        for options in ways.values():
            stream = loop.hmm.stream(**options | {"labels": classes if options else None})
            decided = [*map(stream.push, frames[:, None]), stream.finish()]
            when = np.repeat(np.arange(1001).clip(max=999), list(map(len, decided)))
            yield [*judge(np.concatenate(decided), not options), when - np.arange(1000)]

    def rows() -> Iterator[list[object]]:
        for separation in (0.5, 1.0, 3.0):
            results = np.concatenate(
                [list(trial(rng, separation)) for rng in rngs(n_seeds)], axis=2
            )
            for name, (*shares, delays) in zip(
                ["Offline", "Forward variable", *ways], results, strict=True
            ):
                figures = [
                    *(f"{100 * share.mean():.1f}" for share in shares),
                    f"{delays.mean():.1f}",
                    *(f"{d:.0f}" for d in np.percentile(delays, [50, 95, 100])),
                ]
                yield [separation, name, *(figure.replace("nan", "") for figure in figures)]

    table(
        [
            "Separation",
            "Decoder",
            "Class as offline",
            "Class right",
            "Forbidden steps",
            "Mean delay",
            "Median",
            "95%",
            "Most",
        ],
        rows(),
    )


def flatness(n_seeds: int) -> None:
    """Do the flat models that BIC prefers segment worse, and does the new criterion mend it?"""

    def trial(rng: np.random.Generator, n: int, separation: float) -> list[list[float]]:
        truth = three_classes(rng, separation)
        train, test = examples(rng, truth, n), examples(rng, truth, 50)
        chosen = [
            select(train, REPORTS_GRID, criterion=name, alphas=alphas).models
            for alphas in ([20], ALPHAS)
            for name in ("bic", "segmentation")
        ]
        return [
            [
                np.mean([model.n_states for model in models.values()]),
                accuracy(models, test),
                *measure_segmentation(models, test)[:2],
            ]
            for models in (truth, *chosen)
        ]

    def rows() -> Iterator[list[object]]:
        for n, separation in [(20, 0.5), (20, 1.0)]:
            results = np.transpose(
                [trial(rng, n, separation) for rng in rngs(n_seeds // 2)], (1, 2, 0)
            )
            for name, (states, right, f1, delay) in zip(
                ["Generators", "BIC, alpha 20", "Segmentation, alpha 20", "BIC", "Segmentation"],
                results,
                strict=True,
            ):
                yield [
                    n,
                    separation,
                    name,
                    f"{states.mean():.1f}",
                    f"{right.mean():.1f}",
                    mean_and_error(f1, 3),
                    f"{delay.mean():.1f}",
                ]

    table(
        ["Examples", "Separation", "Models", "States", "Classified right", "Onset F1", "Delay"],
        rows(),
    )


def main() -> None:
    experiments = {
        job.__name__: job
        for job in (classification, criteria, recovery, overfitting, decoders, flatness)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", help=f"of {', '.join(experiments)}; by default all")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--figures", type=Path, help="a folder for the plots")
    options = parser.parse_args()
    for name in options.names or experiments:
        print(f"\n## {experiments[name].__doc__}")
        if (figure := experiments[name](options.seeds)) and options.figures:
            figure.savefig(options.figures / f"{name}.png", dpi=100)


if __name__ == "__main__":
    main()
