"""Ranks a scoring run's stored inputs again, and counts where the result differs from the stored one."""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays.segments import places
from fairrank.columns import encode, joined, records, with_columns
from fairrank.engines import Tables
from fairrank.matching.summary import shares_of
from fairrank.steps.buckets import KEYED_APPLICATION
from fairrank.steps.intake import stages
from fairrank.steps.intake.job_features import with_shares
from fairrank.steps.intake.validate import copy_numbers_of
from fairrank.steps.score import rank
from fairrank.trained import TrainedMethod

COUNTS = ("stored", "without_input", "other_rank", "other_score", "in_thinned_pools")
"""A pool is thinned if `erase` or `prune` has removed some of its people."""


def replay(
    rows: pa.Table | None,
    scores: pa.Table | None,
    evidence: pa.Table | None,
    model: TrainedMethod,
    repeats: stages.Repeats,
) -> Tables:
    """Makes the `counts` from parsed `rows`, and the stored `scores` and `evidence`. All were sent `by_pool_name`."""
    if scores is None:
        return {}
    counts = dict.fromkeys(COUNTS, 0) | {"stored": len(scores), "without_input": len(scores)}
    if rows is not None:
        rows, scores = _paired(stages.merge(rows, repeats).rows, scores)
        counts["without_input"] -= len(scores)
    if rows:
        if "opening" in rows.column_names:
            rows = with_shares(rows, _stored_shares(rows, evidence))
        replayed = rank.score(rows, model, matcher=None, explain="none")["scores"]
        assert replayed is not None
        counts |= _differences(scores, replayed, is_reranked=model.method.reranker is not None)
    return {"counts": records([counts])}


def _paired(rows: pa.Table, scores: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The stored scores that have an input, and in the same order those inputs, under the stored names."""
    rows = rows.filter(copy_numbers_of(rows) == 1)
    row = pc.index_in(joined(scores, KEYED_APPLICATION), joined(rows, KEYED_APPLICATION))
    scores = scores.filter(row.is_valid())
    # The names settle the ties.
    return with_columns(rows.take(row.drop_null()), occupation=scores["occupation"], pool=scores["pool"]), scores


def _stored_shares(rows: pa.Table, evidence: pa.Table | None) -> list[dict[str, float]]:
    """How well each row met its job. Matching again would need the encoder, and the rules of the release that ran."""
    earned = defaultdict(list)
    if evidence is not None:
        applications = joined(evidence, KEYED_APPLICATION).to_pylist()
        features = evidence["feature"].to_pylist()
        for application, feature, credit in zip(applications, features, evidence["credit"].to_pylist(), strict=True):
            earned[application].append((feature, credit))
    return [shares_of(earned[application]) for application in joined(rows, KEYED_APPLICATION).to_pylist()]


def _differences(stored: pa.Table, replayed: pa.Table, is_reranked: bool) -> dict[str, int]:
    pool, _ = encode(stored["key"])
    stored_rank = stored["rank"].to_numpy()
    is_thinned = np.bincount(pool)[pool] < stored["pool_size"].to_numpy()
    # Removed people leave gaps in the stored ranks, so there only the order can be compared.
    expected_rank = np.where(is_thinned, places(pool, -stored_rank), stored_rank)
    has_other_rank = expected_rank != replayed["rank"].to_numpy()
    if is_reranked:
        has_other_rank &= ~is_thinned  # A re-ranker's order depends on who else is in the pool.
    stored_score = stored["predicted_score"].to_numpy()
    is_same_score = np.isclose(stored_score, replayed["predicted_score"].to_numpy(), 1e-9, 1e-9, equal_nan=True)
    return {
        "other_rank": int(has_other_rank.sum()),
        "other_score": int((~is_same_score).sum()),
        "in_thinned_pools": int(is_thinned.sum()),
    }
