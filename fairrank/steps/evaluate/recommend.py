"""Which method to deploy. docs/recommendation.md states the rule."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays.types import Array
from fairrank.columns import records
from fairrank.config import Config
from fairrank.methods import ORIGINAL, Method
from fairrank.metrics import intervals
from fairrank.metrics.intervals import Estimate
from fairrank.steps.evaluate.standings import BY_OCCUPATION, PROTECTED, Fairness, Group

Row = dict[str, Any]
SUSPECT = {"leak": "a leak", "stand_in": "a stand-in", "empty": "empty"}
NO_LIFT = "it does not clearly beat a shuffle"


def barred_methods(
    config: Config, guessing: Collection[str], findings: Mapping[str, Mapping[str, str]]
) -> dict[str, str]:
    """Those that no figure could qualify, and why. `guessing` names the methods that estimate the group."""
    source, found = config.source, {}
    directed = set(source.directions.values()) - {"any"} and any(method.ranker.explains for method in config.methods)
    suspect = findings.get(str(source.given), {}).get("status", "used")
    for method in config.methods:
        given = method.ranker.reads_given
        faults = {
            "it is the control": method.is_control,
            "it reads the group when it ranks": method.reranker is not None,
            "it estimates the group": method.name in guessing,
            f"the given score was found to be {SUSPECT.get(suspect)}": given and suspect != "used",
            "it only imitates the given score": source.features == (source.given,) and not given,
            "source.directions does not bind it": directed and not (method.ranker.explains or given),
        }
        if any(faults.values()):
            found[method.name] = next(text for text in faults if faults[text])
    return found


def recommend(
    averages: pa.Table,
    estimates: pa.Table,
    effect: float,
    fairness: Fairness,
    barred: Mapping[str, str],
    config: Config,
) -> dict[str, pa.Table]:
    """`barred` is what `barred_methods` gives, and `effect` is NDCG's design effect."""
    means = {
        row["method"]: row for row in averages.to_pylist() if row["occupation"] is None and row["k"] == config.k[0]
    }
    lifts = {method.name: _lift(estimates, method.name, config).widened(effect) for method in config.methods}
    rows = [
        _standing(method, means.get(method.name, {}), lifts[method.name], fairness, barred, config)
        for method in config.methods
    ]
    open_to = [row for row in rows if row["excluded"] is None]
    for row, p in zip(
        open_to, intervals.holm(np.array([lifts[row["method"]].p for row in open_to], float)), strict=True
    ):
        row["excluded"] = None if p < 0.05 and row["lift"] > 0 else NO_LIFT
    able = [row for row in rows if row["excluded"] is None]
    advice = _chosen(able, fairness, config) if able else _nothing([lifts[row["method"]] for row in open_to])
    # "In every 100" should not stretch a handful of people.
    if (method := advice["method"]) and ORIGINAL in means and fairness.shortlisted.get(method, 0) >= 100:
        change = [means[name]["agreement"] for name in (method, ORIGINAL)]
        advice["more_of_best"] = None if None in change else 100 * (change[0] - change[1])
        if (lowest := fairness.lowest(ORIGINAL)) and fairness.lowest(method):
            more, clear = fairness.more_in_100(method, ORIGINAL, lowest.group)
            advice |= _named(lowest.group, config) | {"more_of_group": round(more, 1), "clear_change": clear}
    return {"standings": records(rows), "recommendations": records([advice])}


def _lift(estimates: pa.Table, method: str, config: Config) -> Estimate:
    if not len(estimates):
        return Estimate(np.nan)
    own = (pc.field("metric") == "lift") & (pc.field("method") == method) & (pc.field("k") == config.k[0])
    rows = estimates.filter(own).sort_by("occupation").to_pandas()
    if len(rows) < intervals.LEAST_OCCUPATIONS and rows.variance.notna().any():
        rows = rows[rows.variance.notna()]  # One occupation that is too small should not silence the others.
    each = Estimate(*(rows[name].to_numpy(float) for name in Estimate._fields))
    by_split: Array = np.array(list(rows.by_split), float)
    return intervals.overall(each, by_split, config.splits.test_share, 0)


def _standing(
    method: Method, means: Row, lift: Estimate, fairness: Fairness, barred: Mapping[str, str], config: Config
) -> Row:
    faults = {
        barred.get(method.name): method.name in barred,
        "its NDCG could not be measured": means.get("ndcg") is None,
        "many of its fits collapsed": 5 * means.get("collapsed", 0) > means.get("occupations", 0),
    }
    row = {
        "method": method.name,
        "ndcg": means.get("ndcg"),
        "excluded": next((text for text in faults if faults[text]), None),
    }
    row |= {"lift": lift.delta, "lift_low": lift.delta - lift.margin} if row["ndcg"] is not None else {}
    row["explains"] = method.ranker.explains and not (method.preprocessor and method.preprocessor.recodes)
    if lowest := fairness.lowest(method.name):
        figures = np.round([lowest.ratio, *fairness.interval(method.name, lowest)], 4)
        row |= dict(zip(("lowest_ratio", "low", "high"), figures.tolist(), strict=True)) | _named(lowest.group, config)
    return row


def _named(group: Group, config: Config) -> Row:
    return {
        "attribute": group[0] or config.protected_attribute,
        "group_name": None if group == (BY_OCCUPATION, PROTECTED) else group[1],
    }


def _chosen(able: list[Row], fairness: Fairness, config: Config) -> Row:
    best = max(row["ndcg"] for row in able)
    near = [row for row in able if row["ndcg"] >= (1 - config.budget) * best]
    first = chosen = max(near, key=lambda row: (row["explains"], row["ndcg"]))

    def rises(base: Row) -> list[tuple[Row, float, float]]:
        return [(row, *fairness.rise(row["method"], base["method"])) for row in near if row is not base]

    while fairer := [row for row, rise, margin in rises(chosen) if rise > margin]:
        chosen = max(fairer, key=lambda row: (row["explains"], row["lowest_ratio"]))
    cost = (
        "has the best NDCG"
        if chosen["ndcg"] == best
        else f"keeps {int(1000 * chosen['ndcg'] / best) / 10:g}% of the best NDCG"
    )
    reason = f"It clearly beats a shuffle, ranks blind, and {cost}."
    if chosen is not first:
        reason += f" Its lowest impact ratio is clearly higher than {first['method']}'s."
    reason += " It gives a reason for every rank." if chosen["explains"] else " It has no points by feature."
    # A rise of under a tenth is not worth waiting for.
    unsure = [
        (more, row) for row, rise, margin in rises(chosen) if rise > 0.1 and (more := intervals.more_data(rise, margin))
    ]
    more, rival = min(unsure, key=lambda pair: pair[0], default=(None, None))
    if more and rival:
        reason += f" {rival['method']} may be fairer; about {_times(more)} would settle that."
    return {"method": chosen["method"], "reason": reason, "more_data": more}


def _nothing(lifts: list[Estimate]) -> Row:
    tested = [lift for lift in lifts if not np.isnan(lift.variance)]
    more = min(
        filter(None, (intervals.more_data(lift.delta, lift.margin) for lift in tested if lift.delta > 0)), default=None
    )
    if not lifts:
        reason = "No blind method could be measured."
    elif not tested:
        reason = (
            "There is too little data to tell any method from a shuffle. That takes "
            f"{intervals.LEAST_POOLS} tested pools in an occupation, {intervals.LEAST_SPLITS} splits of a lone pool, "
            f"or {intervals.LEAST_OCCUPATIONS} occupations."
        )
    else:
        reason = "No blind method clearly beats a shuffle. "
        reason += (
            f"If the best one's lead is real, about {_times(more)} would show it."
            if more
            else "The features show no sign of predicting the judgement."
        )
    return {"method": None, "reason": reason, "more_data": more}


def _times(more: float) -> str:
    return f"{max(2, int(np.ceil(more)))} times as many decided applications"
