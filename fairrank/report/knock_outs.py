"""The pass rates of a run's knock-outs, for the pages of a study and an audit."""

from collections.abc import Iterator

from fairrank.config.names import INTERSECTION
from fairrank.report.formats import short
from fairrank.report.run import Row, Run

MOST_GROUPS = 30
"""Of one condition."""


def by_condition(run: Run) -> dict[str, list[Row]]:
    """Each condition's rows over all occupations, for the groups of the single attributes."""
    conditions: dict[str, list[Row]] = {}
    for row in _overall(run):
        conditions.setdefault(row["condition"], []).append(row)
    return conditions


def warnings(run: Run) -> Iterator[str]:
    """Names each condition that some group passes at under four-fifths of the best rate, beyond chance."""
    for condition, rows in by_condition(run).items():
        if groups := [short(row["group_name"], 40) for row in rows if row["beyond_chance"]]:
            yield (
                f"The knock-out {short(condition, 40)!r} passes {' and '.join(groups)} applicants at under "
                "four-fifths of the best-placed group's rate."
            )


def _overall(run: Run) -> list[Row]:
    if not run.written.get("knock_outs"):
        return []
    return run.rows(
        """FROM knock_outs WHERE run_id = $1 AND occupation IS NULL AND NOT contains(attribute, $2)
           QUALIFY row_number() OVER (PARTITION BY condition ORDER BY applicants DESC, attribute, group_name) <= $3
           ORDER BY condition, attribute, group_name = 'unknown', group_name""",
        INTERSECTION,
        MOST_GROUPS,
    )
