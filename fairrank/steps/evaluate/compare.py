"""Over all occupations: each method's means, and its verdict against `original`."""

from collections.abc import Collection, Iterator
from typing import Any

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
from fairrank.steps.evaluate.summarise import AVERAGED, OF_GROUPS

BETTER = {"ndcg": 1, "protected_share": 1, "parity_gap": -1, "ynn": 1, "consistency": 1}
"""The sign of a change for the better."""
SLACK = 0.1
"""A method may pass parity by this share of the gap that it started from, since no method can land on it exactly."""
OVERSHOOT = "it goes past parity"
Collapsed = Collection[tuple[str, str]]
"""Methods and occupations."""


def averages(found: pa.Table, collapsed: Collapsed) -> pa.Table:
    """The rows of each occupation, and the means over them."""
    if not len(found):
        return found
    rows = found.to_pandas().sort_values(["method", "k", "occupation"])
    rows = rows.reindex(columns=[*rows.columns.difference(AVERAGED), *AVERAGED]).astype(dict.fromkeys(AVERAGED, float))
    rows["collapsed"] = [int(pair in collapsed) for pair in zip(rows.method, rows.occupation, strict=True)]
    rows["distance"] = (rows.protected_share - rows.protected_pool_share).abs()
    original = rows[rows.method == ORIGINAL][["k", "occupation", "distance", "ndcg"]]
    rows = rows.merge(original, "left", ["k", "occupation"], suffixes=("", "_before"))
    rows = rows.assign(occupations=1, occupations_with_shares=rows.protected_share.notna().astype(int))
    made = []
    for (method, k), own in rows.groupby(["method", "k"]):
        before, ndcg = own.distance_before.sum(), own.ndcg_before.mean()
        overall = own[list(AVERAGED)].mean().to_dict() | {
            **{name: own[name].sum() for name in ("occupations", "occupations_with_shares", "collapsed")},
            "gap_closed": 1 - own.distance.sum() / before if before else None,
            "ndcg_kept": own.ndcg.mean() / ndcg if ndcg else None,
            "widened": (own.distance > own.distance_before + 1e-9).sum(),
        }
        figures = [*AVERAGED, "gap_closed", "ndcg_kept", "widened"]
        made += studies.by_occupation(own.to_dict("records"), overall | {"method": method, "k": k}, figures)
    return records(made)


def comparisons(estimates: pa.Table, effects: DesignEffects, collapsed: Collapsed, config: Config) -> pa.Table:
    if not len(estimates):
        return estimates
    made = []
    found = (
        estimates.filter(pc.field("metric") != "lift")
        .to_pandas()
        .sort_values("occupation")
        .fillna({"k": 0, "attribute": ""})
    )
    for (method, metric, k, attribute), rows in found.groupby(["method", "metric", "k", "attribute"]):
        effect = effects.get(Subject(k, method, SHARE if metric in OF_GROUPS else NDCG), DesignEffect())
        failed = np.array([(method, name) in collapsed for name in rows.occupation])
        *each, overall = _family(rows, metric, k, failed, effect, config.splits.test_share)
        key = {"method": method, "metric": metric, "k": int(k) or None, "attribute": attribute or None}
        figures = ["delta", "low", "high", "p_value", "verdict", "note", "more_data", "improved", "harmed"]
        made += [key | row for row in studies.by_occupation(each, overall, figures)]

    control = next((method.name for method in config.methods if method.is_control), None)
    totals = [row for row in made if "improved" in row and "occupation" not in row]
    chance = {(row["metric"], row["k"], row["attribute"]): dict(row) for row in totals if row["method"] == control}
    for row in totals:
        for count in ("improved", "harmed"):
            row[f"control_{count}"] = chance.get((row["metric"], row["k"], row["attribute"]), {}).get(count)
            # A count says nothing without the control's beside it.
            row[count] = None if row[f"control_{count}"] is None else row[count]
    return records(made)


def _family(
    rows: pd.DataFrame, metric: str, k: int, collapsed: Array, effect: DesignEffect, test_share: float
) -> Iterator[dict[str, Any]]:
    """One metric's row for each occupation, then its overall row."""
    delta, variance, freedom, before, after = (
        rows[name].to_numpy(float) for name in (*Estimate._fields, "before", "after")
    )
    by_split, sign, each = (
        np.array(list(rows.by_split), float),
        BETTER[metric],
        Estimate(delta, variance, freedom).widened(effect.of_an_occupation),
    )
    p, margin = intervals.holm(each.p), each.margin
    for i, (name, people) in enumerate(zip(rows.occupation, rows.people, strict=True)):
        doubts = _past_parity(metric, before[[i]], after[[i]]) | ({1: "the fit collapsed"} if collapsed[i] else {})
        yield {"occupation": name, "occupations": 1, "people": people} | _judged(
            metric, delta[i], margin[i], p[i], doubts
        )

    def over(at: Array) -> Estimate:
        step = 1 / k if metric in OF_GROUPS else 0.0
        found = intervals.overall(Estimate(delta[at], variance[at], freedom[at]), by_split[at], test_share, step)
        return found.widened(effect.overall)

    overall, doubts = over(np.ones(len(rows), bool)), _past_parity(metric, before, after)
    if collapsed.any() and not ((rest := over(~collapsed)).p < 0.05 and sign * rest.delta > 0):
        doubts[1] = "the gain rests on fits that collapsed"
    sound = ~collapsed & (2 * rows.swapped <= rows.pools).to_numpy()
    counts = {"improved": int((sound & (sign * delta > 1e-12)).sum()), "harmed": int((sign * delta < -1e-12).sum())}
    yield {"occupations": len(rows)} | counts | _judged(metric, overall.delta, overall.margin, float(overall.p), doubts)


def _past_parity(metric: str, before: Array, after: Array) -> dict[int, str]:
    """Why a change for the better (1) or the worse (-1) is no such thing, by the protected group's excess share."""
    if not (known := ~np.isnan(before + after)).any():
        return {}
    before, after = before[known], after[known]
    if metric == "parity_gap":
        return {1: OVERSHOOT} if -(np.sign(before) * after).mean() > SLACK * np.abs(before).mean() + 1e-9 else {}
    slack = SLACK * abs(before.mean()) + 1e-9
    doubts = {1: OVERSHOOT} if after.mean() > slack else {}
    return doubts | (
        {-1: "the protected group had more than its share"} if before.mean() > 0 and after.mean() > -slack else {}
    )


def _judged(metric: str, delta: float, margin: float, p: float, doubts: dict[int, str]) -> dict[str, Any]:
    verdict: str | None = "inconclusive"
    note, direction = "too little data" if np.isnan(p) else None, int(np.sign(BETTER[metric] * delta))
    if metric == "ynn":
        verdict, note = None, "yNN hardly tells a ranker from a shuffle"
    elif p < 0.05 and not (note := doubts.get(direction)):
        verdict = "better" if direction > 0 else "worse"
    return {
        "more_data": intervals.more_data(delta, margin) if p >= 0.05 and verdict else None,
        "delta": delta,
        "low": delta - margin,
        "high": delta + margin,
        "p_value": p,
        "verdict": verdict,
        "note": note,
    }
