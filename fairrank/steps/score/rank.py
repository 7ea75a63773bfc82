"""Ranks new applicants by one model."""

from typing import Literal

import numpy as np
import pyarrow as pa

from fairrank.applications import Applications
from fairrank.arrays.types import Array
from fairrank.columns import APPLICATION, records, with_columns
from fairrank.engines import Tables
from fairrank.steps.buckets import check_pool_size
from fairrank.steps.learn import usage
from fairrank.steps.score import drift, reasons
from fairrank.trained import TrainedMethod

Explain = Literal["none", "exact", "estimate"]
"""Whose points to give: nobody's, those of rankers that have them, or also an estimate for a network."""


def score(rows: pa.Table, model: TrainedMethod, explain: Explain = "exact", watch: bool = False) -> Tables:
    """`rows` are parsed and valid. They hold groups only for a method with a re-ranker. `watch` is for drift."""
    given = model.method.ranker.reads_given
    people = Applications(rows, model.description.source, {} if given else model.description.kinds)
    check_pool_size(int(np.bincount(people.pool).max()))
    rank, predicted = np.empty(len(rows), np.int32), np.empty(len(rows))
    about, counts, points = [], [], reasons.Points(people, explain == "estimate")
    for occupation, own in people.by_occupation().items():
        used, parts = model.deployed(occupation)
        ranking = used.rerank(people, own, parts, used.order(people, own, parts))
        rank[own], predicted[own] = ranking.rank, ranking.predicted
        guesses = used.method.ranker.estimates_group(parts["ranker"])
        about.append(
            {"ranked_by": used.label(parts), "fallback": model.obstacle(occupation), "estimates_group": guesses}
        )
        if given:
            filled = int(np.isfinite(ranking.predicted).sum())
            counts.append(
                {
                    "feature": model.description.source.given,
                    "rows": len(own),
                    "filled": filled,
                    "usable": filled,
                    "share": 1.0,
                }
            )
        elif used.method.ranker.learns:
            counts += [
                row | {"levels": None} for row in usage.count(people, own, parts, people.features.flags(own, parts))
            ]
        if explain != "none":
            points.add(used, own, parts)
    # Beside the final rank, the blind score would show who was moved up, and so who is protected.
    hidden = np.full(len(rows), model.method.reranker is not None)
    tied = _tied(people.pool, predicted, rank)
    by_lot = (tied > 0) & (tied + 1 == np.bincount(people.pool)[people.pool]) & (model.method.ranker.learns or given)
    lots = {"feature": None, "rows": int(by_lot.sum()), "pools": len(np.unique(people.pool[by_lot]))}
    scores = with_columns(
        rows.select([*APPLICATION, "source_file", "row_number", *(["kept"] if "kept" in rows.column_names else [])]),
        model_run_id=pa.scalar(model.run_id, pa.string()),
        method=model.method.name,
        rank=rank,
        predicted_score=pa.array(predicted, mask=hidden | np.isinf(predicted)),
        tied=pa.array(tied, mask=hidden),
        **dict(zip(about[0], records(about).take(people.occupation).columns, strict=True)),
    )
    sums = drift.tally(people, predicted, model) if watch else None
    return {"scores": scores, reasons_table(model): points.table(), "usage": records([*counts, lots]), "drift": sums}


def reasons_table(model: TrainedMethod) -> str:
    """Beside a re-ranker's order, the points would show who was moved, so those are kept apart."""
    return "sensitive_reasons" if model.method.reranker else "reasons"


def _tied(pool: Array, predicted: Array, rank: Array) -> Array:
    """How many others in the pool have the same score. In the order of the ranks, they are neighbours."""
    sizes, order = np.bincount(pool), np.empty(len(pool), int)
    order[(np.cumsum(sizes) - sizes)[pool] + rank - 1] = np.arange(len(pool))
    run, tied = (
        np.cumsum(np.append(0, (np.diff(pool[order]) != 0) | (predicted[order][1:] != predicted[order][:-1]))),
        np.empty(len(pool), np.int32),
    )
    tied[order] = np.bincount(run)[run] - 1
    return tied
