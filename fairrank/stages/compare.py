"""Each method against `original`: the difference, its interval, and a verdict."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from fairrank.arrays.segments import segments
from fairrank.config import Config
from fairrank.methods import ORIGINAL
from fairrank.metrics import intervals
from fairrank.metrics.intervals import Estimate
from fairrank.stages import outputs
from fairrank.stages.units import Plan, spread

BETTER = {"ndcg": 1, "protected_share": 1, "parity_gap": -1, "ynn": 1}
"""The sign of a change for the better."""
OF_GROUPS = ("protected_share", "parity_gap")
COLUMNS = outputs.wide_columns("comparisons")
POOL = ["occupation", "split", "pool"]


def compare(metrics: DataFrame, models: DataFrame, plan: Plan, config: Config) -> DataFrame:
    others = [method.name for method in config.methods if method.name != ORIGINAL]
    collapsed = (
        models.where((F.col("status") == "collapsed") & (F.col("split") > 0))
        .select("method", "occupation")
        .distinct()
        .collect()
    )
    subject = F.when(F.col("method") == ORIGINAL, F.lit(others).cast("array<string>")).otherwise(F.array("method"))
    rows = metrics.where(F.col("metric").isin(*BETTER, "swapped") & F.col("value").isNotNull()).select(
        F.explode(subject).alias("subject"),
        "method",
        "occupation",
        "split",
        "pool",
        "metric",
        "k",
        "attribute",
        "value",
    )
    whole_pools, test_share = plan.whole_pools, config.splits.test_share

    def compare_one(rows: pd.DataFrame) -> pd.DataFrame:
        name = rows.subject.iloc[0]
        failed = {occupation for method, occupation in collapsed if method == name}
        return outputs.wide_frame([compare_method(rows, name, whole_pools, failed, test_share)], COLUMNS)

    compared = spread(rows, len(others), "subject").groupBy("subject").applyInPandas(compare_one, outputs.ddl(COLUMNS))
    control = next((method.name for method in config.methods if method.is_control), None)
    family = Window.partitionBy("metric", "k", "attribute", "occupation")
    for count in ("improved", "harmed"):
        of_control = F.max(F.when(F.col("method") == F.lit(control), F.col(count))).over(family)
        compared = compared.withColumn(f"control_{count}", of_control)
        # A count says nothing without the control's beside it.
        compared = compared.withColumn(count, F.when(F.col(f"control_{count}").isNotNull(), F.col(count)))
    return compared


def compare_method(
    metrics: pd.DataFrame, method: str, whole_pools: Collection[str], collapsed: Collection[str], test_share: float
) -> pd.DataFrame:
    """From the rows of `metrics` for this method and `original`."""
    metrics = metrics.assign(k=metrics.k.fillna(0).astype(int), attribute=metrics.attribute.fillna(""))
    own, family = metrics[metrics.method == method], ["metric", "k", "attribute"]
    pairs = own.merge(metrics[metrics.method == ORIGINAL], on=[*family, *POOL], suffixes=("", "_original"))
    # Sorted, because a sum of floats depends on their order.
    pairs = pairs.assign(delta=pairs.value - pairs.value_original).sort_values(POOL)
    swaps = own[own.metric == "swapped"].groupby(["k", "occupation"]).value.agg(["sum", "count"])
    records = []
    for (metric, k, attribute), rows in pairs[pairs.metric != "swapped"].groupby(family):
        of_groups = metric in OF_GROUPS
        swapped = swaps[swaps.index.get_level_values("k") == (k if of_groups else -1)].droplevel("k")
        key = {"method": method, "metric": metric, "k": k or None, "attribute": attribute or None}
        found = _family(rows, BETTER[metric], 1 / k if of_groups else 0.0, whole_pools, collapsed, swapped, test_share)
        records += [key | record for record in found]
    return pd.DataFrame(records)


def _family(
    rows: pd.DataFrame,
    sign: int,
    step: float,
    whole_pools: Collection[str],
    collapsed: Collection[str],
    swaps: pd.DataFrame,
    test_share: float,
) -> Iterator[dict[str, Any]]:
    """One metric's row for each occupation, then its overall row."""
    codes, names = pd.factorize(rows.occupation)
    delta, split, pool = rows.delta.to_numpy(), rows.split.to_numpy(), pd.factorize(rows.pool)[0]
    estimates, by_split = [], []
    for name, own in zip(names, segments(codes), strict=True):
        estimates.append(
            intervals.for_occupation(delta[own], split[own], pool[own], name in whole_pools, test_share, step)
        )
        by_split.append(intervals.split_means(delta[own], split[own]))
    swapped = set(swaps.index[2 * swaps["sum"] > swaps["count"]])
    for name, estimate, p in zip(names, estimates, intervals.holm(np.array([e.p for e in estimates])), strict=True):
        doubt = (
            "the fit collapsed"
            if name in collapsed
            else "the groups swap places in most pools"
            if name in swapped
            else None
        )
        yield {"occupation": name, "occupations": 1} | _judged(estimate, p, sign, doubt)

    overall, doubt = intervals.overall(estimates, by_split, test_share, step), None
    sound = [i for i, name in enumerate(names) if name not in collapsed]
    if len(sound) < len(names):
        rest = (
            intervals.overall([estimates[i] for i in sound], [by_split[i] for i in sound], test_share, step)
            if sound
            else Estimate(0)
        )
        doubt = None if rest.p < 0.05 and sign * rest.delta > 0 else "the gain rests on fits that collapsed"
    if 2 * swaps["sum"].sum() > swaps["count"].sum():
        doubt = "the groups swap places in most pools"
    moves = {name: sign * estimate.delta for name, estimate in zip(names, estimates, strict=True)}
    yield {
        "occupations": len(names),
        "improved": sum(move > 1e-12 and name not in swapped and name not in collapsed for name, move in moves.items()),
        "harmed": sum(move < -1e-12 for move in moves.values()),
    } | _judged(overall, overall.p, sign, doubt)


def _judged(estimate: Estimate, p: float, sign: int, doubt: str | None) -> dict[str, Any]:
    """`doubt` is a reason never to call the change better."""
    verdict, note = "inconclusive", "too little data" if np.isnan(p) else None
    if p < 0.05 and sign * estimate.delta < 0:
        verdict = "worse"
    elif p < 0.05:
        verdict, note = ("inconclusive", doubt) if doubt else ("better", None)
    low, high = estimate.delta - estimate.margin, estimate.delta + estimate.margin
    return {"delta": estimate.delta, "low": low, "high": high, "p_value": p, "verdict": verdict, "note": note}
