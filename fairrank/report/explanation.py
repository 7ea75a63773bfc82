"""One applicant's rank, in a recruiter's words."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.errors import UsageError
from fairrank.lake.sql import Queries
from fairrank.lake.store import UnreadableTable
from fairrank.report.formats import counted, readable, verdict_on
from fairrank.report.run import Row
from fairrank.steps.score.reasons import BASELINE

Rows = Sequence[Row]
NEGLIGIBLE = 0.005
"""Fewer points would be printed as 0.00."""


def of_run(queries: Queries, run_id: str, person: str, pool: str | None) -> str:
    """Explains a person's rank in a stored scoring run, in `pool` or else in every pool that they are in."""
    runs = queries.rows("SELECT config FROM runs WHERE run_id = ? AND job = 'score' AND status = 'succeeded'", [run_id])
    if not runs:
        raise UsageError(f"{queries.location} holds no finished scoring run named {run_id}")
    settings = json.loads(runs[0]["config"])
    reranked = bool(settings["source"]["sensitive"])
    reasons_table = "sensitive_reasons" if reranked else "reasons"
    of_person = "WHERE run_id = $1 AND candidate_id = $2 AND pool = coalesce($3, pool)"
    whole_pools = f"FROM scores SEMI JOIN (FROM scores {of_person}) USING (run_id, occupation, pool)"
    scores = queries.rows(whole_pools, [run_id, person, pool])
    reasons = queries.rows(f"FROM {reasons_table} {of_person}", [run_id, person, pool])
    evidence = []
    if settings["source"].get("job"):
        with suppress(UnreadableTable):  # It is sensitive, and the reasons are not.
            evidence = queries.rows(f"FROM evidence {of_person}", [run_id, person, pool])
    return _explanation(person, scores, reasons, evidence, settings.get("k", 10), reranked)


def of_tables(
    person: str, scores: pa.Table, reasons: pa.Table, evidence: pa.Table | None, k: int, reranked: bool
) -> str:
    """Explains a person's rank from rows of `scores`, `reasons` and `evidence`, which hold the person's whole pools."""
    their_reasons = reasons.filter(pc.field("candidate_id") == person)
    their_evidence = evidence.filter(pc.field("candidate_id") == person).to_pylist() if evidence else []
    return _explanation(person, scores.to_pylist(), their_reasons.to_pylist(), their_evidence, k, reranked)


def _explanation(person: str, scores: Rows, reasons: Rows, evidence: Rows, k: int, reranked: bool) -> str:
    """A paragraph for each of the person's applications."""
    applications = [row for row in scores if row["candidate_id"] == person]
    if not applications:
        raise UsageError(
            "That id is not among the stored ranks. It may be in another pool, in quarantine, erased or pruned."
        )
    paragraphs = []
    for application in sorted(applications, key=_pool):
        pool_scores = [row for row in scores if _pool(row) == _pool(application)]
        pool_reasons = [row for row in reasons if _pool(row) == _pool(application)]
        lines = [*_standing(application, pool_scores, k), *_knock_outs(application, pool_scores)]
        lines += [*_caveats(application, reranked), *_reasons(pool_reasons)]
        lines += _requirements([row for row in evidence if _pool(row) == _pool(application)])
        paragraphs.append("\n".join(map(readable, lines)))
    return "\n\n".join(paragraphs)


def _pool(row: Row) -> tuple[str, str]:
    return row["occupation"], row["pool"]


def _standing(application: Row, pool: Rows, k: int) -> Iterator[str]:
    """Says where the person stands in the pool, and how far that is from the edge of the top k."""
    rank = application["rank"]
    size = max(row["rank"] for row in pool)
    where = f"{application['pool']} ({application['occupation']})"
    yield f"{application['candidate_id']} is number {rank:,} of {size:,} in {where}, by {application['ranked_by']}."

    score = application["predicted_score"]
    rank_across_edge = k if rank > k else k + 1
    # Between two tiers of the knock-outs, no number of points makes up the difference.
    same_tier = [row for row in pool if row.get("eligible") == application.get("eligible")]
    score_across_edge = next((row["predicted_score"] for row in same_tier if row["rank"] == rank_across_edge), None)
    points = ""
    if score is not None and score_across_edge is not None:
        points = f" and {abs(score - score_across_edge):.2f} points"
    if rank > k:
        yield f"That is {counted(rank - k, 'place')}{points} short of the top {k}."
    elif size > k:
        places = "1 place" if rank == k else f"{k + 1 - rank} places"
        yield f"That is in the top {k}, {places}{points} ahead of the first who is not."


def _knock_outs(application: Row, pool: Rows) -> Iterator[str]:
    if application.get("failed"):
        yield f"They fail a condition ({application['failed']}), and so rank below everyone who fails none."
    elif application.get("eligible") is None and any(row.get("eligible") for row in pool):
        yield "It is not confirmed that they meet every condition, so they rank below everyone who does."
    if application.get("check"):
        yield f"A person must read this application ({application['check']})."


def _requirements(evidence: Rows) -> Iterator[str]:
    """Lists what the job asks, the required first, each with the quote that shows it."""
    if evidence:
        yield "What the job asks:"
    for row in sorted(evidence, key=lambda row: (not row["required"], -(row["credit"] or 0), row["requirement"])):
        quote = f': "{row["quote"]}"' if row["quote"] else ""
        preferred = "" if row["required"] else " (preferred)"
        yield f"  {verdict_on(row['met'], row['credit']):<9}  {row['requirement']}{preferred}{quote}"


def _caveats(application: Row, reranked: bool) -> Iterator[str]:
    """Says what set the rank besides the person's features."""
    if application["tied"]:
        yield f"They tie with {application['tied']:,} more in the pool, and chance set the order."
    if application["fallback"]:
        yield f"The occupation has no model of its own ({application['fallback']}), so one that serves all was used."
    if application["estimates_group"]:
        yield "The score holds a bonus for looking like the protected group: it estimates the group from the features."
    if reranked:
        yield "A re-ranker then reordered the pool by group, which no feature explains."


def _reasons(rows: Rows) -> Iterator[str]:
    """Lists the features that count for and against the person, the weightiest first."""
    if not rows:
        yield "This ranker has no points by feature. For a network, `score --shapley` stores an estimate."
        return
    if rows[0]["points"] is None:
        yield f"{rows[0]['feature']} is not given, so they are ranked last."
        return
    if rows[0]["estimate"]:
        yield "A network has no points, so these are a Shapley estimate."
    features = [row for row in rows if row["feature"] != BASELINE]
    features.sort(key=lambda row: (-abs(_versus_pool(row)), row["feature"]))
    in_favour = [row for row in features if _versus_pool(row) >= NEGLIGIBLE]
    against = [row for row in features if _versus_pool(row) <= -NEGLIGIBLE]
    neutral = [row["feature"] for row in features if abs(_versus_pool(row)) < NEGLIGIBLE]
    if in_favour:
        yield "For them, beside the rest of the pool:"
        yield from map(_reason, in_favour)
    if against:
        yield "Against them:"
        yield from map(_reason, against)
    if neutral:
        yield f"No difference: {', '.join(neutral)}"


def _versus_pool(row: Row) -> float:
    return row["versus_pool"] or 0


def _reason(row: Row) -> str:
    """One feature's line: its points beside the pool's, its name and the person's value."""
    line = f"  {row['versus_pool']:+.2f}  {row['feature']}"
    if row["value"] is None:
        # An estimate stores no values, and a name in brackets is no column of the application.
        has_no_value = row["estimate"] or row["feature"].startswith("(")
        return line if has_no_value else f"{line}: not given"
    return f"{line}: {row['value'] or 'nothing that has points'}"
