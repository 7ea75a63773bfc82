"""What validation found in a run's input, for the last section of every page."""

from typing import NamedTuple

from fairrank.report.run import Row, Run

MOST_REASONS = 15
MOST_NOTES = 60


class InputChecks(NamedTuple):
    quarantined: int | None
    """How many rows were set aside, or None if the run did not record that."""
    withheld: str | None
    """Why the reasons cannot be shown, if they cannot."""
    reasons: list[Row]
    notes: list[Row]
    """The rows of `validation_results` for the checks that failed."""


def of(run: Run) -> InputChecks:
    """Reads the commonest reasons for quarantine, and the checks that failed on the most rows."""
    quarantined = run.written.get("quarantine")
    withheld = None
    reasons = []
    if quarantined != 0:
        withheld = run.withheld("quarantine")
        if not withheld:
            reasons = _reasons(run)
    notes = run.rows(
        """SELECT *, count(*) OVER () AS total FROM validation_results WHERE run_id = $1 AND NOT success
           ORDER BY failed_rows DESC, column_name, meaning LIMIT $2""",
        MOST_NOTES,
    )
    return InputChecks(quarantined, withheld, reasons, notes)


def _reasons(run: Run) -> list[Row]:
    return run.rows(
        """SELECT reason, count(*) AS row_count, (sum(count(*)) OVER ())::bigint AS stored, count(*) OVER () AS total
           FROM quarantine WHERE run_id = $1 GROUP BY reason ORDER BY row_count DESC, reason LIMIT $2""",
        MOST_REASONS,
    )
