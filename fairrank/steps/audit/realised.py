"""Joins later outcomes and attributes to the ranks that scoring runs stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.applications import Applications
from fairrank.arrays import scaling
from fairrank.arrays.segments import places
from fairrank.arrays.types import Array, State
from fairrank.columns import combined, each_value, encode, joined, records, with_columns
from fairrank.config.names import fold
from fairrank.config.sources import Source
from fairrank.engines import Tables
from fairrank.metrics.utility import discounts
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps.audit import periods
from fairrank.steps.buckets import by_key
from fairrank.steps.impact import NOT_COUNTED
from fairrank.steps.intake.validate import still_open

LEAST_POOLS = 5
"""For an interval."""


class Night(NamedTuple):
    """A finished scoring run."""

    run_id: str
    ranker: int
    """Its place in the list of rankers."""
    day: int


@dataclass(frozen=True)
class Ranker:
    """One method of one study."""

    model_run_id: str
    method: str
    k: int
    scalers: Mapping[str, State]
    """By occupation, how the study turned an outcome into relevance. Empty if it learnt another outcome."""


def to_pools(rows: pa.Table, count: int) -> pa.Table:
    """Stored ranks and outcomes meet, however each file spelt the occupation."""
    family = each_value(rows["occupation"], fold, pa.string())
    own = pc.if_else(pc.equal(rows["pool"], rows["occupation"]), "", rows["pool"])
    key = joined(pa.table({"family": family, "pool": own}), ["family", "pool"])
    return by_key(with_columns(rows, key=key), key, count)


def join(
    rows: pa.Table | None,
    scores: pa.Table | None,
    nights: Sequence[Night],
    rankers: Sequence[Ranker],
    source: Source,
    period: periods.Period,
    lowest: float,
    buckets: int,
) -> Tables:
    """`nights` are in the order of time. A **list** is one pool as one night ranked it.

    Ranks of different nights cannot be compared. So for each ranker an application counts once, in the fullest list
    that holds it, and of equally full ones in the latest.
    """
    if rows is None or scores is None:
        return {}
    night = pc.index_in(scores["run_id"], pa.array([own.run_id for own in nights])).to_numpy()
    listed, rank = combined(night, encode(scores["key"])[0]), scores["rank"].to_numpy()
    # Erasure leaves gaps, so the last rank says more than the number of rows.
    size = pd.Series(rank).groupby(listed).transform("max").to_numpy()
    keys = [joined(own, ["key", "candidate_id"]) for own in (scores, rows)]
    row = pc.index_in(*keys).fill_null(-1).to_numpy()
    if not (found := row >= 0).any():
        return {}
    night, listed, rank, size, row = (own[found] for own in (night, listed, rank, size, row))
    ranker, day = np.array([own[1:] for own in nights])[night].T
    counts = places(combined(ranker, row), size * len(nights) + night) == 1

    ranked = with_columns(rows, closed=~still_open(rows, source)).take(row)
    ranked = ranked if source.date else with_columns(ranked, date=day.astype(float))
    k, outcome = np.array([own.k for own in rankers])[ranker], np.full((len(row), len(rankers)), NOT_COUNTED, np.int8)
    outcome[np.arange(len(row)), ranker] = np.where(counts & (size > k), rank <= k, NOT_COUNTED)
    entries = with_columns(ranked, ranker=ranker, listed=listed, rank=rank, k=k, counts=counts)
    judged = entries.filter(pc.field("unjudged").is_null() & pc.field("closed"))
    return {
        "outcomes": periods.outcomes(Applications(ranked, source, {}), outcome, period, buckets),
        "quality": _quality(judged, rankers, period, lowest) if len(judged) else None,
        "matched": records([{"matched": len(np.unique(row))}]),
    }


def _quality(entries: pa.Table, rankers: Sequence[Ranker], period: periods.Period, lowest: float) -> pa.Table:
    """Sums of the lists' NDCG. A list weighs as much as the share of its people who count in it."""
    rows = entries.select(["ranker", "listed", "occupation", "rank", "k", "counts", "score", "date"]).to_pandas()
    relevance, listed = np.zeros(len(rows)), rows.listed.to_numpy()
    for (ranker, occupation), at in rows.groupby(["ranker", "occupation"]).indices.items():
        scaler = rankers[ranker].scalers.get(fold(occupation), {"score": np.array([lowest, 1])})
        relevance[at] = scaling.relevance(scaler, rows.score.to_numpy()[at])

    def seen(order: Array) -> Array:
        place = places(listed, order)
        return np.where(place <= rows.k, discounts(place.max())[place - 1], 0)

    weights = seen(-rows["rank"].to_numpy())
    rows = rows.assign(relevance=relevance, seen=weights, gain=weights * relevance, ideal=seen(relevance) * relevance)
    lists = rows.groupby(["ranker", "occupation", "listed"], as_index=False).agg(
        people=("rank", "size"),
        weight=("counts", "mean"),
        date=("date", "median"),
        relevance=("relevance", "mean"),
        **{name: (name, "sum") for name in ("seen", "gain", "ideal")},
    )
    lists = lists[(lists.people >= LEAST_PEOPLE) & (lists.ideal > 0) & (lists.weight > 0)]
    weight, ndcg = lists.weight, lists.gain / lists.ideal
    sums = lists[["ranker", "occupation", "weight"]].assign(
        period=periods.names(lists.date.to_numpy(), period).to_pylist(),
        pools=1,
        ndcg=weight * ndcg,
        squares=weight * ndcg**2,
        shuffled=weight * lists.relevance * lists.seen / lists.ideal,
    )
    return pa.Table.from_pandas(sums.groupby(["ranker", "occupation", "period"], as_index=False).sum())


def quality(sums: pa.Table, promised: Sequence[Mapping[str | None, float]]) -> pa.Table:
    """The figures of `exact_realised`. `promised` has each ranker's NDCG in its study, by occupation and for None."""
    from scipy.stats import t

    rows = sums.to_pandas()
    said = [
        promised[ranker].get(fold(name), promised[ranker].get(None, np.nan))
        for ranker, name in zip(rows.ranker, rows.occupation, strict=True)
    ]
    rows = rows.assign(promised=rows.weight * said)
    rows = pd.concat([rows, rows.assign(occupation=None)])
    rows = pd.concat([rows, rows.assign(period=None)]).groupby(["ranker", "occupation", "period"], dropna=False)
    rows = rows.sum(min_count=1)
    means = rows[["ndcg", "squares", "shuffled", "promised"]].div(rows.weight, axis=0)
    freedom = (rows.weight - 1).where(rows.weight >= LEAST_POOLS)
    margin = t.ppf(0.975, freedom) * np.sqrt((means.squares - means.ndcg**2).clip(0) / freedom)
    means = means.assign(pools=rows.pools, low=(means.ndcg - margin).clip(0), high=(means.ndcg + margin).clip(upper=1))
    means["below_promise"] = (means.high < means.promised).where(means.high.notna() & means.promised.notna(), None)
    return pa.Table.from_pandas(means.round(12).reset_index().assign(withheld=False), preserve_index=False)
