"""Over all occupations: each method's means, and its verdict against `original`. docs/verdicts.md states the rules."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays.types import Array
from fairrank.columns import records
from fairrank.config import Config
from fairrank.methods import ORIGINAL
from fairrank.metrics import intervals
from fairrank.metrics.intervals import Estimate
from fairrank.privacy import studies
from fairrank.steps.evaluate.repeats import NDCG, SHARE, DesignEffect, DesignEffects, Subject
from fairrank.steps.evaluate.summarise import AVERAGED, OF_GROUPS, Figure, Row, least_change

SIGNIFICANCE = 0.05
"""A difference is clear if its p-value is under this."""
BETTER = {"ndcg": 1, "protected_share": 1, "parity_gap": -1, "ynn": 1, "consistency": 1}
"""The sign of a change for the better."""
SLACK = 0.1
"""A method may pass parity by this share of the gap that it started from, since no method can land on it exactly."""
SHARE_TOLERANCE = 1e-9
"""Shares that differ by less are equal but for rounding."""
DELTA_TOLERANCE = 1e-12
"""A smaller difference from `original` is none."""
OVERSHOOT = "it goes past parity"
AVERAGE_FIGURES = [*AVERAGED, "gap_closed", "ndcg_kept", "widened"]
COMPARISON_FIGURES = ["delta", "low", "high", "p_value", "verdict", "note", "more_data", "improved", "harmed"]
"""The columns of `averages` and of `comparisons` that are null in a withheld row."""
Collapsed = Collection[tuple[str, str]]
"""The method and the occupation of each fit that collapsed."""


class Doubts(NamedTuple):
    """Why a clear change would get no verdict."""

    about_gain: str | None = None
    about_loss: str | None = None


def averages(occupation_means: pa.Table, collapsed: Collapsed) -> pa.Table:
    """Makes the table `averages`: the rows that `summarise` gave for each occupation, and the means over them."""
    if not len(occupation_means):
        return occupation_means
    rows = occupation_means.to_pandas().sort_values(["method", "k", "occupation"])
    # A metric that was measured nowhere has no column yet.
    rows = rows.reindex(columns=[*rows.columns.difference(AVERAGED), *AVERAGED]).astype(dict.fromkeys(AVERAGED, float))
    rows["collapsed"] = [int(fit in collapsed) for fit in zip(rows.method, rows.occupation, strict=True)]
    rows["distance"] = (rows.protected_share - rows.protected_pool_share).abs()
    original = rows[rows.method == ORIGINAL][["k", "occupation", "distance", "ndcg"]]
    rows = rows.merge(original, "left", ["k", "occupation"], suffixes=("", "_before"))
    rows = rows.assign(occupations=1, occupations_with_shares=rows.protected_share.notna().astype(int))
    open_rows = []
    for (method, k), occupations in rows.groupby(["method", "k"]):
        overall = _overall_means(occupations) | {"method": method, "k": k}
        open_rows += studies.by_occupation(occupations.to_dict("records"), overall, AVERAGE_FIGURES)
    return records(open_rows)


def comparisons(estimates: pa.Table, effects: DesignEffects, collapsed: Collapsed, config: Config) -> pa.Table:
    """Makes the table `comparisons`: a verdict on each of the `estimates`, and on their mean over occupations."""
    if not len(estimates):
        return estimates
    compared = estimates.filter(pc.field("metric") != "lift").to_pandas().sort_values("occupation")
    compared = compared.fillna({"k": 0, "attribute": ""})  # pandas would leave out a group whose key is null.
    open_rows = []
    overall_rows = []
    for (method, metric, k, attribute), occupations in compared.groupby(["method", "metric", "k", "attribute"]):
        figure = Figure(metric, int(k) or None, attribute or None)
        effect = effects.get(Subject(k, method, SHARE if metric in OF_GROUPS else NDCG), DesignEffect())
        is_collapsed = np.array([(method, name) in collapsed for name in occupations.occupation])
        comparison = _Comparison(figure, occupations, is_collapsed, effect, config.splits.test_share)
        labels = {"method": method, **figure._asdict()}
        for row in studies.by_occupation(comparison.occupation_rows(), comparison.overall_row(), COMPARISON_FIGURES):
            open_rows.append(labels | row)
        overall_rows.append(open_rows[-1])
    _add_control_counts(overall_rows, config)
    return records(open_rows)


def _overall_means(occupations: pd.DataFrame) -> Row:
    """Sums up one method at one k. `distance` is that of the protected group's share from its share of the pool."""
    distance_before = occupations.distance_before.sum()
    ndcg_before = occupations.ndcg_before.mean()
    return occupations[list(AVERAGED)].mean().to_dict() | {
        "occupations": occupations.occupations.sum(),
        "occupations_with_shares": occupations.occupations_with_shares.sum(),
        "collapsed": occupations.collapsed.sum(),
        "gap_closed": 1 - occupations.distance.sum() / distance_before if distance_before else None,
        "ndcg_kept": occupations.ndcg.mean() / ndcg_before if ndcg_before else None,
        "widened": (occupations.distance > occupations.distance_before + SHARE_TOLERANCE).sum(),
    }


def _add_control_counts(overall_rows: list[Row], config: Config) -> None:
    """Puts the numbers of occupations that a shuffle improved and harmed beside each method's own.

    A count says nothing without the control's, so where there is none, the method's count is taken out.
    """

    def figure_of(row: Row) -> Figure:
        return Figure(row["metric"], row["k"], row["attribute"])

    control = next((method.name for method in config.methods if method.is_control), None)
    control_rows = {figure_of(row): row for row in overall_rows if row["method"] == control}
    for row in overall_rows:
        control_row = control_rows.get(figure_of(row), {})
        for count in ("improved", "harmed"):
            row[f"control_{count}"] = control_row.get(count)
            if control_row.get(count) is None:
                row[count] = None


class _Comparison:
    """One method against `original` in one figure. Each array has an entry for each occupation."""

    def __init__(
        self, figure: Figure, estimates: pd.DataFrame, is_collapsed: Array, effect: DesignEffect, test_share: float
    ) -> None:
        self._figure = figure
        self._is_collapsed = is_collapsed
        self._effect = effect
        self._test_share = test_share
        self._occupations = estimates.occupation.tolist()
        self._people = estimates.people.tolist()
        self._estimates = Estimate(*(estimates[name].to_numpy(float) for name in Estimate._fields))
        self._by_split = np.array(list(estimates.by_split), float)
        self._excess_before = estimates.before.to_numpy(float)
        self._excess_after = estimates.after.to_numpy(float)
        self._is_mostly_swapped = (2 * estimates.swapped > estimates.pools).to_numpy()

    def occupation_rows(self) -> list[Row]:
        estimates = self._estimates.widened(self._effect.of_an_occupation)
        deltas = estimates.delta.tolist()
        margins = estimates.margin.tolist()
        p_values = intervals.holm(estimates.p).tolist()
        rows = []
        for place, name in enumerate(self._occupations):
            # Doubts take time to find, and matter only where the change is clear.
            doubts = self._doubts_in_occupation(place) if p_values[place] < SIGNIFICANCE else Doubts()
            judged = _judged(self._figure.metric, deltas[place], margins[place], p_values[place], doubts)
            rows.append({"occupation": name, "occupations": 1, "people": self._people[place]} | judged)
        return rows

    def overall_row(self) -> Row:
        metric = self._figure.metric
        doubts = _parity_doubts(metric, self._excess_before, self._excess_after)
        if self._is_collapsed.any() and not self._is_clear_gain(self._mean_over(~self._is_collapsed)):
            doubts = doubts._replace(about_gain="the gain rests on fits that collapsed")
        gain = BETTER[metric] * self._estimates.delta
        is_improved = (gain > DELTA_TOLERANCE) & ~self._is_collapsed & ~self._is_mostly_swapped
        is_harmed = gain < -DELTA_TOLERANCE
        counts = {"occupations": len(gain), "improved": int(is_improved.sum()), "harmed": int(is_harmed.sum())}
        overall = self._mean_over(np.ones(len(gain), bool))
        return counts | _judged(metric, overall.delta, overall.margin, float(overall.p), doubts)

    def _doubts_in_occupation(self, place: int) -> Doubts:
        doubts = _parity_doubts(self._figure.metric, self._excess_before[[place]], self._excess_after[[place]])
        if self._is_collapsed[place]:
            return doubts._replace(about_gain="the fit collapsed")
        return doubts

    def _mean_over(self, is_included: Array) -> Estimate:
        included = Estimate(*(field[is_included] for field in self._estimates))
        step = least_change(self._figure.metric, self._figure.k)
        mean = intervals.overall(included, self._by_split[is_included], self._test_share, step)
        return mean.widened(self._effect.overall)

    def _is_clear_gain(self, estimate: Estimate) -> bool:
        return estimate.p < SIGNIFICANCE and BETTER[self._figure.metric] * estimate.delta > 0


def _parity_doubts(metric: str, before: Array, after: Array) -> Doubts:
    """Doubts a gain that overshoots parity, and a loss that only takes back a share which was too high.

    `before` and `after` say for each occupation how far the protected group's share of the top k is over its target,
    under `original` and under the method. They are NaN for a figure that is not about that group.
    """
    is_known = ~np.isnan(before + after)
    if not is_known.any():
        return Doubts()
    before = before[is_known]
    after = after[is_known]
    if metric == "parity_gap":
        # An occupation's gap may start on either side of parity.
        past_parity = -(np.sign(before) * after).mean()
        slack = SLACK * np.abs(before).mean() + SHARE_TOLERANCE
        return Doubts(about_gain=OVERSHOOT if past_parity > slack else None)
    slack = SLACK * abs(before.mean()) + SHARE_TOLERANCE
    keeps_its_share = before.mean() > 0 and after.mean() > -slack
    return Doubts(
        about_gain=OVERSHOOT if after.mean() > slack else None,
        about_loss="the protected group had more than its share" if keeps_its_share else None,
    )


def _judged(metric: str, delta: float, margin: float, p_value: float, doubts: Doubts) -> Row:
    """The columns of `comparisons` that give a difference, its interval and its verdict."""
    verdict: str | None = "inconclusive"
    note = None
    more_data = None
    if metric == "ynn":
        verdict = None
        note = "yNN hardly tells a ranker from a shuffle"
    elif math.isnan(p_value):
        note = "too little data"
    elif p_value >= SIGNIFICANCE:
        more_data = intervals.more_data(delta, margin)
    else:
        is_gain = BETTER[metric] * delta > 0
        note = doubts.about_gain if is_gain else doubts.about_loss
        if note is None:
            verdict = "better" if is_gain else "worse"
    return {
        "more_data": more_data,
        "delta": delta,
        "low": delta - margin,
        "high": delta + margin,
        "p_value": p_value,
        "verdict": verdict,
        "note": note,
    }
