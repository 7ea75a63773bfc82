"""Which features carry the gaps between the groups' scores, for a study's report and its dossier."""

from itertools import groupby
from typing import NamedTuple

from fairrank.report import decision, scorecards
from fairrank.report.formats import number, short
from fairrank.report.run import Row, Run

MOST_GROUPS = 6
MOST_OCCUPATIONS = 10
LEAST_TESTED = 50
"""Held-out rows, over all splits. A smaller group's gap in one occupation is mostly chance."""
LEAST_OVERALL = 20
"""The same for the sum of all occupations, where a group is drawn even if its gap is rough."""

# The method's rows, with the group's held-out rows in that occupation as `size`. An occupation has the `weight`
# that a regression on the group would give it, so that of two groups one is as far behind as the other is ahead.
WEIGHTED = """WITH sizes AS (
      SELECT occupation, attribute, group_name, bool_or(protected) AS protected, greatest(sum(test_rows), 1) AS size
      FROM group_sizes WHERE run_id = $1 AND split > 0 AND group_name <> 'unknown' GROUP BY ALL),
    weights AS (
      SELECT *, size * (1 - size / sum(size) OVER (PARTITION BY occupation, attribute)) AS weight FROM sizes),
    weighted AS (
      FROM gap_sources JOIN weights USING (occupation, attribute, group_name) WHERE run_id = $1 AND method = $2)"""


class Gap(NamedTuple):
    """One group's gap over all occupations."""

    attribute: str
    group_name: str | None
    """None for each occupation's protected group."""
    points: float
    features: list[Row]
    """Each with its `points`, the most negative first."""


class Gaps(NamedTuple):
    method: str
    lead: str
    panels: list[tuple[Gap, scorecards.Bars]]
    occupations: list[Row]
    """The widest gaps within occupations, each with the feature that carries most."""


def of(run: Run, method: str | None, standings: list[Row]) -> Gaps | None:
    """The gaps under this method or, if it has no points, under the first that has."""
    with_points = {row["method"] for row in run.rows("SELECT DISTINCT method FROM gap_sources WHERE run_id = $1")}
    method = next((name for name in (method, *run.methods) if name in with_points), None)
    if method is None:
        return None
    held_back = next(((row["attribute"], row["group_name"]) for row in standings if row["method"] == method), None)
    below = [gap for gap in _overall(run, method) if round(gap.points, 2) < 0]
    below.sort(key=lambda gap: ((gap.attribute, gap.group_name) != held_back, gap.points))
    shown = below[:MOST_GROUPS]
    scale = max((scorecards.spread(gap.features) for gap in shown), default=0) or 1
    panels = [(gap, scorecards.bars(gap.attribute, _as_levels(gap), scale)) for gap in shown]
    lead = f"Under {method}, no group is behind over all occupations together. One may still be within an occupation."
    if shown:
        lead = _lead(run, shown[0], method)
    return Gaps(method, lead, panels, _within_occupations(run, method))


def _as_levels(gap: Gap) -> list[Row]:
    """The features to draw, the largest first. Beside that one, those that would be printed as 0.0 are left out."""
    largest, *others = sorted(gap.features, key=lambda row: -abs(row["points"]))
    visible = [largest, *(row for row in others if round(row["points"], 1))]
    return [{"level": row["feature"], "points": row["points"]} for row in visible]


def _lead(run: Run, gap: Gap, method: str) -> str:
    main = gap.features[0]
    people = decision.people_of_row(run, gap._asdict())
    cost = number(-main["points"], 1)
    return (
        f"Under {method}, {people} score {number(-gap.points, 1)} points less than the others on "
        f"average. The feature that costs them most is “{short(main['feature'], 40)}”, at {cost} points."
    )


def _overall(run: Run, method: str) -> list[Gap]:
    """A feature that has no points in an occupation adds nothing there.

    Gaps can run both ways and cancel. So where occupations protect different groups, those are also taken as one.
    """
    rows = run.rows(
        f"""{WEIGHTED}, protected AS (FROM weighted WHERE protected AND attribute = $4),
            members AS (
              SELECT *, group_name AS member_of FROM weighted
              UNION ALL SELECT *, NULL FROM protected
              WHERE EXISTS (FROM weighted SEMI JOIN protected USING (attribute, group_name) WHERE NOT protected)),
            totals AS (
              SELECT attribute, member_of, sum(weight) AS total
              FROM (SELECT DISTINCT occupation, attribute, group_name, member_of, weight, size FROM members)
              GROUP BY ALL HAVING sum(size) >= $3 AND total > 0)
            SELECT totals.attribute, totals.member_of AS group_name, feature,
              round(sum(points * weight / total), 9) AS points
            FROM members JOIN totals
              ON members.attribute = totals.attribute AND members.member_of IS NOT DISTINCT FROM totals.member_of
            GROUP BY ALL ORDER BY 1, 2, 4, 3""",
        method,
        LEAST_OVERALL,
        run.attribute,
    )
    gaps = []
    for (attribute, group_name), grouped in groupby(rows, lambda row: (row["attribute"], row["group_name"])):
        features = list(grouped)
        gaps.append(Gap(attribute, group_name, sum(row["points"] for row in features), features))
    return gaps


def _within_occupations(run: Run, method: str) -> list[Row]:
    return run.rows(
        f"""{WEIGHTED}
            SELECT occupation, attribute, group_name, round(sum(points), 9) AS gap, min(points) AS points,
              first(feature ORDER BY points, feature) AS feature, count(*) OVER () AS total
            FROM weighted WHERE size >= $3 GROUP BY occupation, attribute, group_name HAVING gap < 0
            ORDER BY gap, occupation, attribute, group_name LIMIT $4""",
        method,
        LEAST_TESTED,
        MOST_OCCUPATIONS,
    )
