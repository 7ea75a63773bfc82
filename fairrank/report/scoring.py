"""What the page of a scoring run shows."""

from typing import Any

from fairrank.report import findings, input_checks
from fairrank.report.run import Run

MOST_ROWS = 60
"""In the table of what moved within occupations."""


def page_variables(run: Run) -> dict[str, Any]:
    """Reads the variables of score.html."""
    drift = "SELECT *, count(*) OVER () AS total FROM drift WHERE run_id = $1"
    overall = run.rows(
        f"""{drift} AND occupation IS NULL
            ORDER BY bool_or(drifted) OVER (PARTITION BY feature) DESC, feature = '(score)', feature, statistic"""
    )
    moved = run.rows(
        f"""{drift} AND occupation IS NOT NULL AND drifted
            ORDER BY adjusted_p, occupation, feature, statistic LIMIT $2""",
        MOST_ROWS,
    )
    return {
        "scored": run.written.get("scores", 0),
        "answer": findings.of_drift(run),
        "overall": overall,
        "moved": moved,
        "change": findings.change,
        "checks": input_checks.of(run),
    }
