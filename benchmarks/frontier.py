"""Draws the gap closed against the NDCG kept, for `auto` and its alternatives. Part of benchmarks/scorecard.py."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from fairlearn.preprocessing import CorrelationRemover
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairrank.arrays.types import Array, State
from fairrank.preprocessors import PREPROCESSORS
from fairrank.rankers import Auto, RankNet, Scorecard

from .occupations import Occupation, compas, law_school, planted, together
from .outcomes import K, gap, ndcg

PICTURE = Path(__file__).parents[1] / "docs/frontier.png"
BUDGETS = (0.02, 0.05, 0.1)
REMOVER = "CorrelationRemover (reads the group)"


class Search(NamedTuple):
    """`auto` with a single candidate, drawn as a line through its budgets."""

    candidate: str
    colour: str


class Mark(NamedTuple):
    """How a method without a budget is drawn."""

    symbol: str
    colour: str


class Point(NamedTuple):
    """Where a method lies in the picture, in percent of `original`."""

    ndcg_kept: float
    gap_closed: float


SEARCHES = {"auto": Search("scorecard", "#0072b2"), "proxy bonus": Search("offset", "#d55e00")}
MARKS = {
    "original": Mark("+", "black"),
    "scorecard": Mark("s", "#0072b2"),
    "cif_rank": Mark("^", "#009e73"),
    "lfr": Mark("v", "#cc79a7"),
    "ifair": Mark("D", "#e69f00"),
    REMOVER: Mark("X", "#666666"),
}


def predictions(occupation: Occupation, pooled: State) -> Iterator[tuple[str, Array]]:
    """Yields each method's name with its scores for the held-out rows. `pooled` is the scorecard of all occupations.

    The pre-processors and CorrelationRemover all come before the RankNet of `original`.
    """
    train = occupation.train
    test = occupation.test
    network = RankNet()
    yield "original", network.predict(network.fit(train).state, test.features)

    scorecard = Scorecard()
    yield "scorecard", scorecard.predict(scorecard.fit_occupation(train, pooled, K).state, test.features)

    for name, search in SEARCHES.items():
        for budget in BUDGETS:
            auto = Auto(budget=budget, candidates=(search.candidate,))
            yield f"{name} {budget:.0%}", auto.predict(auto.fit_occupation(train, pooled, K).state, test.features)

    for name in ("cif_rank", "lfr", "ifair"):
        preprocessor = PREPROCESSORS[name]()
        [fit] = preprocessor.fit([train])
        state = network.fit(preprocessor.prepare(fit.state, train)).state
        yield name, network.predict(state, preprocessor.transform(fit.state, test.features))

    train_with_group = np.column_stack([train.protected, train.features])
    test_with_group = np.column_stack([test.protected, test.features])
    remover = CorrelationRemover(sensitive_feature_ids=[0]).fit(train_with_group)
    state = network.fit(replace(train, features=remover.transform(train_with_group))).state
    yield REMOVER, network.predict(state, remover.transform(test_with_group))


def measure(studies: list[list[Occupation]]) -> dict[str, Point]:
    """Returns each method's point. The studies hold the same occupations, drawn with different seeds."""
    ndcgs = defaultdict(list)
    gaps = defaultdict(list)
    for study in studies:
        pooled = Scorecard().fit(together(study)).state
        for occupation in study:
            for method, predicted in predictions(occupation, pooled):
                ndcgs[method].append(ndcg(occupation.test, predicted))
                gaps[method].append(gap(occupation.test, predicted))

    def mean_gap(method: str) -> float:
        # An occupation's gaps are averaged over the studies before they lose their sign, so that noise cancels.
        gap_by_occupation = np.reshape(gaps[method], (len(studies), -1)).mean(axis=0)
        return np.abs(gap_by_occupation).mean()

    return {
        method: Point(
            ndcg_kept=float(100 * np.mean(ndcgs[method]) / np.mean(ndcgs["original"])),
            gap_closed=100 * (1 - mean_gap(method) / mean_gap("original")),
        )
        for method in ndcgs
    }


def draw(axes: Axes, title: str, points: dict[str, Point]) -> None:
    """Draws one data set's panel. Each search's line starts at the scorecard, which spends no budget."""
    budgets = ", ".join(f"{budget:.0%}" for budget in BUDGETS)
    for name, search in SEARCHES.items():
        line = [points["scorecard"], *(points[f"{name} {budget:.0%}"] for budget in BUDGETS)]
        ndcg_kept = [point.ndcg_kept for point in line]
        gap_closed = [point.gap_closed for point in line]
        axes.plot(ndcg_kept, gap_closed, "o-", color=search.colour, markersize=5, label=f"{name}, budgets {budgets}")
    for name, mark in MARKS.items():
        point = points[name]
        axes.plot(point.ndcg_kept, point.gap_closed, mark.symbol, color=mark.colour, markersize=8, label=name)
    axes.set(title=title, xlabel="NDCG@10 kept, % of original")
    axes.grid(alpha=0.25)


def frontier(seeds: Sequence[int]) -> None:
    """Prints every method's point on three data sets, and draws them into PICTURE."""
    studies_by_title = {
        "Demo": [planted(seed, occupations=4) for seed in seeds],
        "Law school": [law_school(seed, pool_size=100) for seed in seeds],
        "COMPAS": [compas(seed, pool_size=100) for seed in seeds],
    }
    figure = Figure(figsize=(12, 4.4), layout="constrained")
    panels = figure.subplots(1, len(studies_by_title))
    for axes, (title, studies) in zip(panels, studies_by_title.items(), strict=True):
        points = measure(studies)
        for method, (ndcg_kept, gap_closed) in points.items():
            print(f"{title:12}{method:38}NDCG kept {ndcg_kept:5.1f}%  gap closed {gap_closed:4.0f}%", flush=True)
        draw(axes, title, points)
    panels[0].set_ylabel("Gap closed, % of original's")
    figure.legend(*panels[-1].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(PICTURE, dpi=110)
