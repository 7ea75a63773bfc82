"""All that a scoring run stored of one person's applications."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from fairrank.errors import UsageError
from fairrank.lake.sql import Queries
from fairrank.lake.store import UnreadableTable
from fairrank.pipeline.scoring_runs import ScoringRun
from fairrank.report.run import Row

Rows = Sequence[Row]
OF_PERSON = "WHERE run_id = $1 AND candidate_id = $2 AND pool = coalesce($3, pool)"


class Application(NamedTuple):
    """Rows of the tables of a scoring run."""

    score: Row
    pool: Rows
    """The rows of `scores` of the whole pool."""
    reasons: Rows
    evidence: Rows

    @property
    def pool_size(self) -> int:
        """The runs of earlier releases did not store it."""
        return self.score["pool_size"] or max(row["rank"] for row in self.pool)


def of_run(queries: Queries, scoring: ScoringRun, person: str, pool: str | None) -> list[Application]:
    """The person's application to `pool`, or else all of them."""
    parameters = [scoring.run_id, person, pool]
    whole_pools = f"FROM scores SEMI JOIN (FROM scores {OF_PERSON}) USING (run_id, occupation, pool)"
    reasons_table = "sensitive_reasons" if scoring.is_reranked else "reasons"
    reasons = queries.rows(f"FROM {reasons_table} {OF_PERSON}", parameters)
    evidence = []
    if scoring.settings["source"].get("job"):
        with suppress(UnreadableTable):  # It is sensitive, and the reasons are not.
            evidence = queries.rows(f"FROM evidence {OF_PERSON}", parameters)
    return among(person, queries.rows(whole_pools, parameters), reasons, evidence)


def among(person: str, scores: Rows, reasons: Rows, evidence: Rows) -> list[Application]:
    """The same from the `scores` of the person's whole pools, and from their own reasons and evidence."""
    their_scores = sorted((row for row in scores if row["candidate_id"] == person), key=_pool)
    if not their_scores:
        raise UsageError(
            "That id is not among the stored ranks. It may be in another pool, in quarantine, erased or pruned."
        )

    def in_pool_of(score: Row, rows: Rows) -> Rows:
        return [row for row in rows if _pool(row) == _pool(score)]

    return [
        Application(score, in_pool_of(score, scores), in_pool_of(score, reasons), in_pool_of(score, evidence))
        for score in their_scores
    ]


def _pool(row: Row) -> tuple[str, str]:
    return row["occupation"], row["pool"]
