"""One applicant's rank, in a recruiter's words."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.errors import UsageError
from fairrank.lake.sql import Queries
from fairrank.report.formats import readable
from fairrank.steps.score.reasons import BASELINE

Rows = Sequence[dict[str, Any]]
NEGLIGIBLE = 0.005


def of_run(queries: Queries, run_id: str, person: str, pool: str | None) -> str:
    runs = queries.rows("SELECT config FROM runs WHERE run_id = ? AND job = 'score' AND status = 'succeeded'", [run_id])
    if not runs:
        raise UsageError(f"{queries.location} holds no finished scoring run named {run_id}")
    settings = json.loads(runs[0]["config"])
    own = "WHERE run_id = $1 AND candidate_id = $2 AND pool = coalesce($3, pool)"
    everyone = f"FROM scores SEMI JOIN (FROM scores {own}) USING (run_id, occupation, pool)"
    table = "sensitive_reasons" if settings["source"]["sensitive"] else "reasons"
    scores, reasons = (queries.rows(query, [run_id, person, pool]) for query in (everyone, f"FROM {table} {own}"))
    return _told(person, scores, reasons, settings.get("k", 10), bool(settings["source"]["sensitive"]))


def of_tables(person: str, scores: pa.Table, reasons: pa.Table, k: int, reranked: bool) -> str:
    """The same from the rows of `scores` and `reasons`, which hold the person's whole pools."""
    their_reasons = reasons.filter(pc.field("candidate_id") == person)
    return _told(person, scores.to_pylist(), their_reasons.to_pylist(), k, reranked)


def _told(person: str, scores: Rows, reasons: Rows, k: int, reranked: bool) -> str:
    told = []
    for own in sorted((row for row in scores if row["candidate_id"] == person), key=_pool):
        pool, points = ([row for row in rows if _pool(row) == _pool(own)] for rows in (scores, reasons))
        told.append("\n".join(map(readable, [*_standing(own, pool, k, reranked), *_reasons(points)])))
    if not told:
        raise UsageError(
            "That id is not among the stored ranks. It may be in another pool, in quarantine, erased or pruned."
        )
    return "\n\n".join(told)


def _pool(row: dict[str, Any]) -> tuple[str, str]:
    return row["occupation"], row["pool"]


def _standing(own: dict[str, Any], pool: Rows, k: int, reranked: bool) -> Iterator[str]:
    rank, score = own["rank"], own["predicted_score"]
    size = max(row["rank"] for row in pool)
    where = f"{own['pool']} ({own['occupation']})"
    yield f"{own['candidate_id']} is number {rank:,} of {size:,} in {where}, by {own['ranked_by']}."
    edge = next((row["predicted_score"] for row in pool if row["rank"] == (k if rank > k else k + 1)), None)
    by = "" if None in (edge, score) else f" and {abs(score - edge):.2f} points"
    if rank > k:
        yield f"That is {rank - k:,} place{'s' * (rank - k > 1)}{by} short of the top {k}."
    elif size > k:
        yield f"That is in the top {k}, {k + 1 - rank} place{'s' * (rank < k)}{by} ahead of the first who is not."
    if own["tied"]:
        yield f"They tie with {own['tied']:,} more in the pool, and chance set the order."
    if own["fallback"]:
        yield f"The occupation has no model of its own ({own['fallback']}), so one that serves all was used."
    if own["estimates_group"]:
        yield "The score holds a bonus for looking like the protected group: it estimates the group from the features."
    if reranked:
        yield "A re-ranker then reordered the pool by group, which no feature explains."


def _reasons(rows: Rows) -> Iterator[str]:
    if not rows:
        yield "This ranker has no points by feature. For a network, `score --shapley` stores an estimate."
        return
    if rows[0]["points"] is None:
        yield f"{rows[0]['feature']} is not given, so they are ranked last."
        return
    if rows[0]["estimate"]:
        yield "A network has no points, so these are a Shapley estimate."
    rows = sorted(
        (row for row in rows if row["feature"] != BASELINE),
        key=lambda row: (-abs(row["versus_pool"] or 0), row["feature"]),
    )
    for sign, heading in ((1, "For them, beside the rest of the pool:"), (-1, "Against them:")):
        own = [row for row in rows if sign * (row["versus_pool"] or 0) >= NEGLIGIBLE]
        yield from [heading] * bool(own)
        for row in own:
            value = {None: "not given", "": "nothing that has points"}.get(row["value"], row["value"])
            unsaid = row["value"] is None and (row["estimate"] or row["feature"].startswith("("))
            yield f"  {row['versus_pool']:+.2f}  {row['feature']}" + ("" if unsaid else f": {value}")
    if rest := [row["feature"] for row in rows if abs(row["versus_pool"] or 0) < NEGLIGIBLE]:
        yield f"No difference: {', '.join(rest)}"
