"""The charts, as inline SVG whose text stays text. Shape or a label always repeats what colour says."""

import io
import re
import warnings
from collections.abc import Callable
from functools import wraps
from math import ceil
from typing import Any
from unicodedata import east_asian_width

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from fairrank.arrays.types import Array
from fairrank.report.decision import Decision
from fairrank.report.examples import Sample
from fairrank.report.formats import short
from fairrank.report.run import Row, Run
from fairrank.report.study import AutoChoices

# From Okabe and Ito's palette, and a grey.
BLUE = "#0072B2"
SKY = "#56B4E9"
ORANGE = "#E69F00"
VERMILION = "#D55E00"
GREY = "#666666"

WIDTH = 10
"""Of a chart that fills the page, in inches."""
STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "fairrank",
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


def _svg(draw: Callable[..., Figure | None]) -> Callable[..., Markup]:
    """Makes a function that returns a figure return it as SVG for the page, or nothing for None."""

    @wraps(draw)
    def drawn(*arguments: Any) -> Markup:
        out = io.StringIO()
        with style.context(["default", STYLE]), warnings.catch_warnings():
            # The browser draws the text, with its own fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            figure = draw(*arguments)
            if figure is None:
                return Markup()
            figure.savefig(out, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        document = out.getvalue()
        svg = document[document.index("<svg") :]
        # Every chart numbers its groups from 1, and ids must not repeat in a page.
        return Markup(re.sub(r'<g id="[^"]*"', "<g", svg))

    return drawn


def _fitted(name: str, most: int) -> str:
    """Shortens a name to the width of `most` Latin letters. East Asian ones are twice as wide."""
    is_wide = any(east_asian_width(letter) in "WF" for letter in name)
    return short(name, most // 2 if is_wide else most)


def _percentages(rows: list[Row], column: str) -> Array:
    return 100 * np.array([row.get(column, np.nan) for row in rows])


@_svg
def standings(run: Run, decision: Decision) -> Figure | None:
    """Plots each method's accuracy against its lowest impact ratio."""
    rows = [row for row in decision.standings if row["ndcg"] is not None and row["lowest_ratio"] is not None]
    if not rows:
        return None
    figure = Figure((5, max(3.6, 0.22 * len(rows))))
    axes = figure.subplots()
    axes.axhline(0.8, color=GREY, linewidth=0.8, linestyle=(0, (6, 4)))
    for row in rows:
        _plot_standing(axes, row, is_recommended=row["method"] == decision.method)
    axes.set(
        ylim=(0, 1.04), xlabel=f"NDCG@{run.k} (right is more accurate)", ylabel="Lowest impact ratio (up is fairer)"
    )
    _label_standings(axes, rows)
    return figure


def _plot_standing(axes: Any, standing: Row, is_recommended: bool) -> None:
    """Draws one method's mark and interval. The mark is a star if it is recommended, and hollow if it cannot be."""
    if is_recommended:
        colour = VERMILION
        mark = {"marker": "*", "markersize": 15, "zorder": 6}
    else:
        colour = GREY if standing["excluded"] else BLUE
        mark = {"marker": "o", "markersize": 7, "zorder": 5}
    ndcg = standing["ndcg"]
    axes.plot([ndcg, ndcg], [standing["low"], min(standing["high"], 1)], color=colour, linewidth=1)
    face = "white" if standing["excluded"] else colour
    axes.plot(ndcg, standing["lowest_ratio"], linestyle="None", color=colour, markerfacecolor=face, **mark)


def _label_standings(axes: Any, rows: list[Row]) -> None:
    """Names the methods in a column beside the chart, since their marks often coincide."""
    leader = {"arrowstyle": "-", "color": "#999999", "linewidth": 0.6, "linestyle": ":", "relpos": (0, 0.5)}
    axes.autoscale_view()
    marks = [(row["ndcg"], row["lowest_ratio"]) for row in rows]
    slots = [(1.06, (place + 0.5) / len(rows)) for place in range(len(rows))]
    # The leader lines that are shortest in sum never cross.
    _, slot_numbers = linear_sum_assignment(cdist(axes.transLimits.transform(marks), slots))
    for row, mark, slot in zip(rows, marks, slot_numbers, strict=True):
        name = short(row["method"], 16)
        axes.annotate(name, mark, slots[slot], textcoords="axes fraction", va="center", arrowprops=leader)


@_svg
def frontier(auto: AutoChoices) -> Figure | None:
    """Plots what `auto` expected each budget to cost and to gain, and the test result at the one that it used."""
    rows = [row for row in auto.frontier if row["closed"] is not None]
    if not rows:
        return None
    figure = Figure((WIDTH, 3.2))
    axes = figure.subplots()
    costs = _percentages(rows, "cost")
    gains = _percentages(rows, "closed")
    axes.plot(costs, gains, "o-", color=BLUE, markersize=4, label="Validation estimate, by budget")
    applied = np.array([row["applied"] for row in rows])
    axes.plot(
        costs[applied], gains[applied], "o", color="black", fillstyle="none", markersize=12, label="This run's budget"
    )
    if auto.test and auto.test["ndcg_kept"] is not None:
        test_cost = 100 * (1 - auto.test["ndcg_kept"])
        test_gain = 100 * auto.test["gap_closed"]
        axes.plot(test_cost, test_gain, "D", color=VERMILION, markersize=7, label="Test result at this run's budget")
    axes.update_datalim([(0, 0), (1, 100)])
    axes.autoscale_view()
    label_width = 0.06 * np.ptp(axes.get_xlim())
    last_labelled = -np.inf
    for row, cost, gain in zip(rows, costs, gains, strict=True):
        if cost - last_labelled > label_width:
            last_labelled = cost
            budget = f"{100 * row['budget']:g}%"
            axes.annotate(budget, (cost, gain), (0, 9), textcoords="offset points", ha="center", color=BLUE)
    axes.set(xlabel="Cost, % of NDCG", ylabel="Distance closed, %")
    figure.legend(loc="outside right center", labelspacing=1)
    return figure


@_svg
def shares(run: Run, by_method: dict[str, Row], largest: list[Row]) -> Figure | None:
    """Draws a panel for each method, with a bar for the protected share of the top in each large occupation."""
    first_method = next(iter(by_method.values()))
    occupations = [row["occupation"] for row in first_method["shown"] or ()]
    if not occupations:
        return None
    protected = {row["occupation"]: row["protected"] for row in largest}
    names = []
    for occupation in occupations:
        name = _fitted(occupation, 28)
        if not run.config.get("protected"):
            name += f" [{_fitted(protected[occupation] or '?', 14)}]"
        names.append(name)

    lines = ceil(len(by_method) / 8)
    figure = Figure((WIDTH, lines * (0.8 + 0.18 * len(names)) + 0.4))
    panels = figure.subplots(lines, ceil(len(by_method) / lines), squeeze=False)
    for axes, (method, method_shares) in zip(panels.flat, by_method.items(), strict=False):
        by_occupation = {row["occupation"]: row for row in method_shares["shown"] or ()}
        _plot_shares(axes, run, [by_occupation.get(occupation, {}) for occupation in occupations])
        axes.set_title(run.label(method).replace(method, short(method, 15), 1).replace(" (", "\n("))
    for axes in panels[:, 0]:
        axes.set_yticks(np.arange(len(names)), names)
    for axes in panels.flat[len(by_method) :]:
        axes.remove()
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def _plot_shares(axes: Any, run: Run, rows: list[Row]) -> None:
    """Draws one method's bars. An occupation in which it has no figures has an empty row."""
    heights = np.arange(len(rows))
    in_top = _percentages(rows, "top")
    in_pool = _percentages(rows, "pool")
    axes.hlines(heights, in_top, 100, color="#E4E4E4", linewidth=9, label="Everyone else")
    axes.hlines(heights, 0, in_top, color=SKY, linewidth=9, label=f"Protected share of the top {run.k}")
    axes.plot(in_pool, heights, "|", color="black", markersize=11, markeredgewidth=1.6, label="Their share of the pool")
    for height, row in enumerate(rows):
        if row.get("collapsed"):
            axes.text(98, height, "collapsed", ha="right", va="center", fontsize=7)
    axes.set(xlim=(0, 100), ylim=(len(rows) - 0.4, -0.6), yticks=[])
    axes.set_xticks([0, 50], ["0", "50%"])


@_svg
def share_spread(run: Run, by_method: dict[str, Row]) -> Figure:
    """Draws a box plot for each method, of the protected share of the top minus that of the pool, over occupations."""
    figure = Figure((WIDTH, 0.8 + 0.26 * len(by_method)))
    axes = figure.subplots()
    least, low, middle, high, most = 100 * np.array([row["spread"] for row in by_method.values()]).T
    heights = np.arange(len(by_method))
    axes.axvline(0, color="black", linewidth=0.6)
    axes.hlines(heights, least, most, color=GREY, linewidth=1)
    axes.hlines(heights, low, high, color=SKY, linewidth=10)
    axes.plot(middle, heights, "o", color="black", markersize=4)
    axes.set_yticks(heights, [run.label(method) for method in by_method])
    axes.set(
        ylim=(len(heights) - 0.4, -0.6), xlabel=f"Protected share of the top {run.k} minus share of the pool, points"
    )
    return figure


@_svg
def candidates(sample: Sample) -> Figure:
    """Plots a sample's feature against its score: before, and after each pre-processor."""
    views = [("before", sample.before)]
    for method, marks in sample.after.items():
        title = f"after {short(method, 18)}"
        if method in sample.collapsed:
            title += "\n(collapsed)"
        views.append((title, marks))
    lines = ceil(len(views) / 5)
    figure = Figure((WIDTH, 0.6 + 2.3 * lines))
    panels = figure.subplots(lines, ceil(len(views) / lines), sharex=True, sharey=True, squeeze=False)
    for axes, (title, marks) in zip(panels.flat, views, strict=False):
        for protected, marker, colour, label in ((False, "o", ORANGE, "Everyone else"), (True, "^", BLUE, "Protected")):
            features, scores = np.reshape(marks.get(protected, ()), (-1, 2)).T
            axes.plot(features, scores, marker, color=colour, markersize=5, markeredgewidth=0, alpha=0.8, label=label)
        axes.set_title(title)
        axes.xaxis.set_major_locator(MaxNLocator(4))
    for axes in panels.flat[len(views) :]:
        axes.remove()
    figure.supxlabel(f"{_fitted(sample.feature, 60)} (scaled)", fontsize=9)
    figure.supylabel("Past score (scaled)", fontsize=9)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2, markerscale=1.6)
    return figure
