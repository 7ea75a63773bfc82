"""One applicant's rank, in a recruiter's words."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.lake.sql import Queries
from fairrank.pipeline import scoring_runs
from fairrank.report import reasons, stored_application
from fairrank.report.formats import counted, readable, verdict_on
from fairrank.report.reasons import Reason
from fairrank.report.run import Row
from fairrank.report.stored_application import Application, Rows


def of_run(queries: Queries, run_id: str, person: str, pool: str | None) -> str:
    """Explains a person's rank in a stored scoring run, in `pool` or else in every pool that they are in."""
    scoring = scoring_runs.named(queries.lake, run_id)
    return _explanation(stored_application.of_run(queries, scoring, person, pool), scoring.k, scoring.is_reranked)


def of_tables(
    person: str, scores: pa.Table, all_reasons: pa.Table, evidence: pa.Table | None, k: int, reranked: bool
) -> str:
    """Explains a person's rank from rows of `scores`, `reasons` and `evidence`, which hold the person's whole pools."""
    their_reasons = all_reasons.filter(pc.field("candidate_id") == person).to_pylist()
    their_evidence = evidence.filter(pc.field("candidate_id") == person).to_pylist() if evidence else []
    return _explanation(
        stored_application.among(person, scores.to_pylist(), their_reasons, their_evidence), k, reranked
    )


def _explanation(applications: list[Application], k: int, reranked: bool) -> str:
    """A paragraph for each application."""
    paragraphs = []
    for application in applications:
        lines = [*_standing(application, k), *_knock_outs(application.score, application.pool)]
        lines += [*_caveats(application.score, reranked), *_reasons(application.reasons)]
        lines += _requirements(application.evidence)
        paragraphs.append("\n".join(map(readable, lines)))
    return "\n\n".join(paragraphs)


def _standing(application: Application, k: int) -> Iterator[str]:
    """Says where the person stands in the pool, and how far that is from the edge of the top k."""
    score = application.score
    rank = score["rank"]
    where = f"{score['pool']} ({score['occupation']})"
    place = f"number {rank:,} of {application.pool_size:,}"
    yield f"{score['candidate_id']} is {place} in {where}, by {score['ranked_by']}."

    rank_across_edge = k if rank > k else k + 1
    # Between two tiers of the knock-outs, no number of points makes up the difference.
    same_tier = [row for row in application.pool if row["eligible"] == score["eligible"]]
    across_edge = next((row["predicted_score"] for row in same_tier if row["rank"] == rank_across_edge), None)
    points = ""
    if score["predicted_score"] is not None and across_edge is not None:
        places = reasons.places_for([score["predicted_score"], across_edge])
        points = f" and {abs(score['predicted_score'] - across_edge):.{places}f} points"
    if rank > k:
        yield f"That is {counted(rank - k, 'place')}{points} short of the top {k}."
    elif application.pool_size > k:
        yield f"That is in the top {k}, {counted(k + 1 - rank, 'place')}{points} ahead of the first who is not."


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
    all_reasons = reasons.weightiest_first(rows)
    sides = {"For them, beside the rest of the pool:": 1, "Against them:": -1}
    for heading, sign in sides.items():
        on_this_side = [reason for reason in all_reasons if reason.counts and reason.versus_pool * sign > 0]
        if on_this_side:
            yield heading
        for reason in on_this_side:
            yield from _reason(reason)
    if neutral := [reason.feature for reason in all_reasons if not reason.counts]:
        yield f"No difference: {', '.join(neutral)}"


def _reason(reason: Reason) -> Iterator[str]:
    """One feature's points beside the pool's, and under them each item's own."""
    line = f"{reason.signed(reason.versus_pool):>7}  {reason.subject}"
    if not reason.items:
        yield line
        return
    others = reason.points - reason.versus_pool
    yield f"{line}: {reason.signed(reason.points)} in all, where the others average {reason.signed(others)}"
    for item, points in reason.items:
        yield f"{reason.signed(points):>15}  {item}"
