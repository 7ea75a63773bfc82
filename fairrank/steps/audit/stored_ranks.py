"""Joins later outcomes and attributes to the ranks that scoring runs stored.

A **night** is one scoring run, and a **list** is one pool as one night ranked it. Ranks of different nights cannot be
compared. So for each ranker an application counts once, in the fullest list that holds it, and of equally full ones
in the latest.
"""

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
from fairrank.arrays.types import UNKNOWN, Array, State
from fairrank.columns import APPLICATION, combined, encode, joined, records, sum_of, with_columns
from fairrank.config.names import occupation_key
from fairrank.config.sources import Source
from fairrank.engines import Merge, Tables
from fairrank.metrics.utility import discounts
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps.audit import periods, scoring_rates
from fairrank.steps.buckets import KEYED_APPLICATION
from fairrank.steps.impact import NOT_COUNTED
from fairrank.steps.intake.candidates import still_open

MERGES: Mapping[str, Merge] = {
    "quality": sum_of("weight", "pools", "ndcg", "squares", "shuffled"),
    "matched": sum_of("applications"),
}


class Night(NamedTuple):
    """A finished scoring run."""

    run_id: str
    ranker: int
    """Its place in the list of rankers."""
    day: int
    """Since 1970."""


@dataclass(frozen=True)
class Ranker:
    """One method of one study."""

    model_run_id: str
    method: str
    k: int
    scalers: Mapping[str, State]
    """By occupation, how the study turned an outcome into relevance. Empty if it learnt another outcome."""


def join(
    rows: pa.Table | None,
    scores: pa.Table | None,
    nights: Sequence[Night],
    rankers: Sequence[Ranker],
    source: Source,
    period: periods.Period,
    lowest: float,
    person_buckets: int,
) -> Tables:
    """Joins the audit's `rows` to the stored `scores` of the same pools.

    It makes the sums of the lists' `quality`, and the number of applications that were `matched`. It sends on by
    person, as `outcomes`, who was in each ranker's top k. `scored` and `score_counts` are for the scoring rates.
    `nights` are in the order of time, and `lowest` is the lowest outcome of the audit.
    """
    if rows is None or scores is None:
        return {}
    ranks = _matched_ranks(rows, scores, nights)
    if ranks.empty:
        return {}
    row = ranks.row.to_numpy()
    ranker = np.array([night.ranker for night in nights])[ranks.night]
    k = np.array([known_ranker.k for known_ranker in rankers])[ranker]
    rank = ranks["rank"].to_numpy()
    fullest_then_latest = (ranks.list_size * len(nights) + ranks.night).to_numpy()
    is_counted = places(combined(ranker, row), fullest_then_latest) == 1

    ranked = with_columns(rows, closed=~still_open(rows, source)).take(row)
    if not source.date:
        ranked = with_columns(ranked, date=np.array([night.day for night in nights], float)[ranks.night])
    in_top_k = np.full((len(ranks), len(rankers)), NOT_COUNTED, np.int8)
    # A list of no more than k selects everybody.
    in_top_k[np.arange(len(ranks)), ranker] = np.where(is_counted & (ranks.list_size > k), rank <= k, NOT_COUNTED)
    entries = with_columns(ranked, ranker=ranker, listed=ranks.listed.to_numpy(), rank=rank, k=k, is_counted=is_counted)
    judged = entries.filter(pc.field("unjudged").is_null() & pc.field("closed"))
    scored = with_columns(
        entries.select([*APPLICATION, "attributes", "ranker"]),
        predicted_score=scores["predicted_score"].take(ranks.index.to_numpy()),
    ).filter(is_counted)
    scored = scored.filter(scored["predicted_score"].is_valid())
    return {
        "scored": scored,
        "score_counts": scoring_rates.score_counts(scored),
        "outcomes": periods.outcomes(Applications(ranked, source, {}), in_top_k, period, person_buckets),
        "quality": _quality_sums(judged, rankers, period, lowest) if len(judged) else None,
        "matched": records([{"applications": len(np.unique(row))}]),
    }


def _matched_ranks(rows: pa.Table, scores: pa.Table, nights: Sequence[Night]) -> pd.DataFrame:
    """For each stored rank of an application in `rows`: that `row`, its `night`, its list's number and size.

    The index is the row in `scores`.
    """
    night = pc.index_in(scores["run_id"], pa.array([night.run_id for night in nights])).to_numpy()
    pool, _ = encode(scores["key"])
    row = pc.index_in(joined(scores, KEYED_APPLICATION), joined(rows, KEYED_APPLICATION)).fill_null(UNKNOWN).to_numpy()
    rank = scores["rank"].to_numpy()
    ranks = pd.DataFrame({"row": row, "night": night, "listed": combined(night, pool), "rank": rank})
    # Erasure leaves gaps, so the last rank says more than the number of rows.
    ranks["list_size"] = ranks.groupby("listed")["rank"].transform("max")
    return ranks[ranks.row != UNKNOWN]


def _quality_sums(judged: pa.Table, rankers: Sequence[Ranker], period: periods.Period, lowest: float) -> pa.Table:
    """Sums of the lists' NDCG. A list weighs as much as the share of its people who count in it."""
    entries = judged.select(["ranker", "listed", "occupation", "rank", "k", "is_counted", "score", "date"]).to_pandas()
    relevance = _relevance(entries, rankers, lowest)
    exposure = _exposure(entries, best_highest=-entries["rank"].to_numpy())
    ideal_exposure = _exposure(entries, best_highest=relevance)
    entries = entries.assign(
        relevance=relevance, exposure=exposure, gain=exposure * relevance, ideal_gain=ideal_exposure * relevance
    )
    lists = entries.groupby(["ranker", "occupation", "listed"], as_index=False).agg(
        people=("rank", "size"),
        weight=("is_counted", "mean"),
        date=("date", "median"),
        relevance=("relevance", "mean"),
        exposure=("exposure", "sum"),
        gain=("gain", "sum"),
        ideal_gain=("ideal_gain", "sum"),
    )
    lists = lists[(lists.people >= LEAST_PEOPLE) & (lists.ideal_gain > 0) & (lists.weight > 0)]
    ndcg = lists.gain / lists.ideal_gain
    sums = lists[["ranker", "occupation", "weight"]].assign(
        period=periods.names(lists.date.to_numpy(), period).to_pylist(),
        pools=1,
        ndcg=lists.weight * ndcg,
        squares=lists.weight * ndcg**2,
        shuffled=lists.weight * lists.relevance * lists.exposure / lists.ideal_gain,
    )
    return pa.Table.from_pandas(sums.groupby(["ranker", "occupation", "period"], as_index=False).sum())


def _relevance(entries: pd.DataFrame, rankers: Sequence[Ranker], lowest: float) -> Array:
    """Each outcome on the scale of its ranker's study, or else as its distance from the `lowest`."""
    from_lowest = {"score": np.array([lowest, 1])}
    outcomes = entries.score.to_numpy()
    relevance = np.zeros(len(entries))
    for (ranker, occupation), rows in entries.groupby(["ranker", "occupation"]).indices.items():
        scaler = rankers[ranker].scalers.get(occupation_key(occupation), from_lowest)
        relevance[rows] = scaling.relevance(scaler, outcomes[rows])
    return relevance


def _exposure(entries: pd.DataFrame, best_highest: Array) -> Array:
    """The discount of each entry's place when its list is ordered by `best_highest`. Below the top k it is 0."""
    place = places(entries.listed.to_numpy(), best_highest)
    return np.where(place <= entries.k, discounts(place.max())[place - 1], 0)
