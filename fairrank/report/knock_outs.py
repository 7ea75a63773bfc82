"""The pass rates of a run's knock-outs, for the pages of a study and an audit."""

from collections.abc import Iterator

from fairrank.config.names import INTERSECTION
from fairrank.report.formats import listed, people_of, short
from fairrank.report.run import Row, Run

MOST_GROUPS = 30
"""Of one condition."""
MOST_WARNINGS = 10


def by_condition(run: Run) -> dict[str, list[Row]]:
    """Each condition's rows over all occupations, for the groups of the single attributes."""
    conditions: dict[str, list[Row]] = {}
    for row in _overall(run):
        conditions.setdefault(row["condition"], []).append(row)
    return conditions


def warnings(run: Run) -> Iterator[str]:
    """Names each condition that some group passes at under four-fifths of the best rate, beyond chance.

    A licence that one occupation needs hardly shows over all of them, so each is looked at too.
    """
    if not run.written.get("knock_outs"):
        return
    flagged = run.rows(
        """SELECT condition, occupation, list(group_name ORDER BY attribute, group_name) AS group_names
           FROM knock_outs WHERE run_id = $1 AND beyond_chance AND NOT contains(attribute, $2)
           GROUP BY condition, occupation
           QUALIFY occupation IS NULL OR NOT bool_or(occupation IS NULL) OVER (PARTITION BY condition)
           ORDER BY occupation NULLS FIRST, condition LIMIT $3""",
        INTERSECTION,
        MOST_WARNINGS,
    )
    for row in flagged:
        people = listed(list(map(people_of, row["group_names"])))
        place = short(row["occupation"], 40) if row["occupation"] else "all occupations together"
        yield (
            f"In {place}, {people} pass the knock-out “{short(row['condition'], 40)}” at under "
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
