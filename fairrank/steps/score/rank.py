"""Ranks new applicants by one model."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from fairrank.applications import Applications
from fairrank.arrays.types import Array
from fairrank.columns import repeated, single, sum_of, with_columns
from fairrank.engines import Merge, Tables
from fairrank.steps.buckets import check_pool_size
from fairrank.steps.intake import stages
from fairrank.steps.intake.job_features import Matcher, match_rows
from fairrank.steps.intake.validate import require_sound
from fairrank.steps.learn import usage
from fairrank.steps.score import drift, reasons
from fairrank.trained import Parts, TrainedMethod

Explain = Literal["none", "exact", "estimate"]
"""Whose points to give: nobody's, those of rankers that have them, or also an estimate for a network."""
USAGE_COUNTS = ("rows", "filled", "usable", "pools")
USAGE = pa.schema({"feature": pa.string(), "share": pa.float64()} | dict.fromkeys(USAGE_COUNTS, pa.int64()))
"""The rows that `usage.remarks` reads. The one without a feature counts the people and pools ranked by lot."""
MERGES: Mapping[str, Merge] = {"usage": sum_of(*USAGE_COUNTS), "drift": drift.merge}


class HowRanked(NamedTuple):
    """The columns of `scores` that are the same throughout an occupation."""

    ranked_by: str
    fallback: str | None
    estimates_group: bool


def score(
    rows: pa.Table, model: TrainedMethod, matcher: Matcher | None, explain: Explain = "exact", watch: bool = False
) -> Tables:
    """Ranks whole pools of valid rows. It makes `scores`, their reasons, `usage`, and with `watch` the sums of `drift`.

    The rows hold groups only for a method with a re-ranker. With a `matcher`, there is `evidence` too.
    """
    evidence = None
    if matcher:
        rows, evidence = match_rows(rows, matcher)
    ranker = model.method.ranker
    people = Applications(rows, model.description.source, {} if ranker.reads_given else model.description.kinds)
    check_pool_size(int(np.bincount(people.pool).max()))
    rank = np.empty(len(rows), np.int32)
    predicted = np.empty(len(rows))
    points = reasons.Points(people, estimate=explain == "estimate")
    how_ranked = []
    usage_rows = []
    for occupation, its_rows in people.by_occupation().items():
        # Where the method has no sound fit for an occupation, another ranks it.
        deployed, parts = model.deployed(occupation)
        ranking = deployed.rerank(people, its_rows, parts, deployed.order(people, its_rows, parts))
        rank[its_rows] = ranking.rank
        predicted[its_rows] = ranking.predicted
        how_ranked.append(_how_ranked(model, occupation, deployed, parts))
        if ranker.reads_given:
            usage_rows.append(_usage_of_given(ranking.predicted, model.description.source.given))
        elif ranker.reads_job:
            usage_rows.append(_usage_of_match(deployed, people, its_rows))
        elif deployed.method.ranker.learns:
            usage_rows += usage.count(people, its_rows, parts, people.features.flags(its_rows, parts))
        if explain != "none":
            points.add(deployed, its_rows, parts)

    tied = _tied(people.pool, people.tier, predicted, rank)
    if ranker.learns or ranker.is_fixed:
        usage_rows.append(_ranked_by_lot(people.pool, tied))
    return {
        "scores": _scores(people, model, rank, predicted, tied, how_ranked),
        reasons_table(model): points.table(),
        "evidence": evidence,
        "usage": pa.Table.from_pylist(usage_rows, USAGE),
        "drift": drift.tally(people, predicted, model) if watch else None,
    }


def score_all_or_none(
    rows: pa.Table, model: TrainedMethod, matcher: Matcher | None, explain: Explain, repeats: stages.Repeats
) -> Tables:
    """As `score`, for parsed rows that have not been validated. One bad row refuses them all."""
    rows = stages.merge(rows, repeats).rows
    require_sound(rows)
    return score(rows, model, matcher, explain)


def reasons_table(model: TrainedMethod) -> str:
    """Names the table for the model's reasons. Beside a re-ranker's order, the points would show who was moved."""
    return "sensitive_reasons" if model.method.reranker else "reasons"


def remarks(usage_rows: Sequence[Mapping[str, Any]], model: TrainedMethod, origin: str) -> list[str]:
    """Lines on the features that the model could not use, in its order of features, from the merged `usage`."""
    places = {name: place for place, name in enumerate(model.description.kinds)}
    return usage.remarks(sorted(usage_rows, key=lambda row: (places.get(row["feature"], 0), row["share"] or 0)), origin)


def _how_ranked(model: TrainedMethod, occupation: str, deployed: TrainedMethod, parts: Parts) -> HowRanked:
    return HowRanked(
        ranked_by=deployed.label(parts),
        fallback=model.obstacle(occupation),
        estimates_group=deployed.method.ranker.estimates_group(parts["ranker"]),
    )


def _usage_of_given(predicted: Array, column: str | None) -> dict[str, Any]:
    filled = int(np.isfinite(predicted).sum())
    return {"feature": column, "rows": len(predicted), "filled": filled, "usable": filled, "share": 1.0}


def _usage_of_match(model: TrainedMethod, people: Applications, rows: Array) -> dict[str, Any]:
    [(_, shares)] = model.inputs(people, rows, {})
    known = int(np.isfinite(shares).any(axis=1).sum())
    return {"feature": "The match with the job", "rows": len(rows), "filled": known, "usable": known, "share": 1.0}


def _ranked_by_lot(pool: Array, tied: Array) -> dict[str, Any]:
    """Counts the people and the pools in which everyone has the same score."""
    ties_with_all = (tied > 0) & (tied + 1 == np.bincount(pool)[pool])
    return {"feature": None, "rows": int(ties_with_all.sum()), "pools": len(np.unique(pool[ties_with_all]))}


def _scores(
    people: Applications,
    model: TrainedMethod,
    rank: Array,
    predicted: Array,
    tied: Array,
    how_ranked: Sequence[HowRanked],
) -> pa.Table:
    """The rows of `scores`. `how_ranked` has an entry for each occupation."""
    optional = [name for name in ("kept", "eligible", "failed", "check") if name in people.table.column_names]
    columns = ["candidate_id", "row_number", *optional]
    same_for_all = np.zeros(len(people), int)
    without_knock_outs = {} if people.source.requires else {"eligible": True}
    # Beside the final rank, the blind score would show who was moved up, and so who is protected.
    is_hidden = np.full(len(people), model.method.reranker is not None)
    return with_columns(
        people.table.select(columns),
        occupation=repeated(people.occupations, people.occupation),
        pool=repeated(people.pool_names, people.pool_name),
        source_file=single(people.table["source_file"]).dictionary_encode(),
        model_run_id=repeated([model.run_id], same_for_all),
        method=repeated([model.method.name], same_for_all),
        rank=rank,
        pool_size=np.bincount(people.pool)[people.pool],
        predicted_score=pa.array(predicted, mask=is_hidden | np.isinf(predicted)),
        tied=pa.array(tied, mask=is_hidden),
        **without_knock_outs,
        ranked_by=repeated([how.ranked_by for how in how_ranked], people.occupation),
        fallback=repeated([how.fallback for how in how_ranked], people.occupation),
        estimates_group=np.array([how.estimates_group for how in how_ranked])[people.occupation],
    )


def _tied(pool: Array, tier: Array, predicted: Array, rank: Array) -> Array:
    """How many others in each row's pool and tier have the same score. By rank, they are neighbours."""
    sizes = np.bincount(pool)
    pool_starts = np.cumsum(sizes) - sizes
    order = np.empty(len(pool), int)
    order[pool_starts[pool] + rank - 1] = np.arange(len(pool))
    ordered_scores = predicted[order]
    starts_a_list = (np.diff(pool[order]) != 0) | (np.diff(tier[order]) != 0)
    differs_from_last = starts_a_list | (ordered_scores[1:] != ordered_scores[:-1])
    tie = np.cumsum(np.append(0, differs_from_last))
    tied = np.empty(len(pool), np.int32)
    tied[order] = np.bincount(tie)[tie] - 1
    return tied
