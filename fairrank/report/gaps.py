"""Which features carry the gaps between the groups' scores, for a study's report and its dossier."""

from itertools import groupby
from typing import NamedTuple

from fairrank.report import scorecards
from fairrank.report.formats import number, people_of, short
from fairrank.report.run import Row, Run

MOST_GROUPS = 6
MOST_OCCUPATIONS = 10
LEAST_TESTED = 50
"""Held-out rows, over all splits. A smaller group's gap in one occupation is mostly chance."""
LEAST_OVERALL = 20
"""The same for the sum of all occupations, where a group is drawn even if its gap is rough."""

# The method's rows, each with the group's number of held-out rows in that occupation.
WEIGHTED = """WITH sizes AS (
      SELECT occupation, attribute, group_name, sum(test_rows) AS weight
      FROM group_sizes WHERE run_id = $1 GROUP BY ALL),
    weighted AS (
      SELECT occupation, attribute, group_name, feature, points, coalesce(weight, 1) AS weight
      FROM gap_sources LEFT JOIN sizes USING (occupation, attribute, group_name) WHERE run_id = $1 AND method = $2)"""


class Gap(NamedTuple):
    """One group's gap over all occupations."""

    attribute: str
    group_name: str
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
    panels = [(gap, scorecards.bars(gap.group_name, _as_levels(gap), scale)) for gap in shown]
    lead = _lead(shown[0], method) if shown else f"Under {method}, no group scores less than the others on average."
    return Gaps(method, lead, panels, _within_occupations(run, method))


def _as_levels(gap: Gap) -> list[Row]:
    """The features to draw, the largest first. Beside that one, those that would be printed as 0.0 are left out."""
    largest, *others = sorted(gap.features, key=lambda row: -abs(row["points"]))
    visible = [largest, *(row for row in others if round(row["points"], 1))]
    return [{"level": row["feature"], "points": row["points"]} for row in visible]


def _lead(gap: Gap, method: str) -> str:
    main = gap.features[0]
    cost = number(-main["points"], 1)
    return (
        f"Under {method}, {people_of(gap.group_name)} score {number(-gap.points, 1)} points less than the others on "
        f"average. The feature that costs them most is “{short(main['feature'], 40)}”, at {cost} points."
    )


def _overall(run: Run, method: str) -> list[Gap]:
    """Each occupation counts by the group's size in it. A feature that has no points there adds nothing."""
    rows = run.rows(
        f"""{WEIGHTED}, totals AS (
              SELECT attribute, group_name, sum(weight) AS total
              FROM (SELECT DISTINCT occupation, attribute, group_name, weight FROM weighted) GROUP BY ALL)
            SELECT attribute, group_name, feature, sum(points * weight / total) AS points
            FROM weighted JOIN totals USING (attribute, group_name) WHERE total >= $3
            GROUP BY ALL ORDER BY attribute, group_name, round(sum(points * weight / total), 9), feature""",
        method,
        LEAST_OVERALL,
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
            FROM weighted WHERE weight >= $3 GROUP BY occupation, attribute, group_name HAVING gap < 0
            ORDER BY gap, occupation, attribute, group_name LIMIT $4""",
        method,
        LEAST_TESTED,
        MOST_OCCUPATIONS,
    )
