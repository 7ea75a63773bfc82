"""A fitted ranker's scale of points, and a scorecard in the user's own units."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from fairrank.arrays.types import Array, State, TrainingSet
from fairrank.config.sources import Source
from fairrank.rankers import Ranker

BLANK = "(blank)"
"""The level that gives the points of a category's missing value."""
POINTS_A_DEVIATION = 10
"""One standard deviation of the training applicants' scores is worth so many points."""
SCALING_ROWS = 2000
"""About so many rows are enough to find that deviation."""


def points_factor(ranker: Ranker, state: State, applicants: Array) -> float:
    """What turns a ranker's output into points. It is a round number, since a deviation's last digits are chance."""
    deviation = ranker.predict(state, applicants[:: len(applicants) // SCALING_ROWS + 1]).std()
    return float(f"{POINTS_A_DEVIATION / deviation:.2g}") if deviation > 1e-9 else 1.0


def scorecard_rows(
    ranker: Ranker, state: State, rows: TrainingSet, source: Source, factor: float, medians: Array
) -> Iterator[dict[str, Any]]:
    """Yields a row for each knot of a curve, and one for each value, item or term that has points.

    `medians` fill the blanks of the first columns.
    """
    assert rows.units is not None
    for index, knots, outputs in ranker.curves(state) or ():
        points = factor * outputs
        column = rows.columns[index]
        low = rows.units.low[index]
        span = rows.units.span[index]
        if column.level is not None:
            earned = (points[-1] - points[0]) / (knots[-1] - knots[0]) / span
            yield {"feature": column.feature, "level": column.level, "knot": None, "points": earned}
            if index < len(medians) and medians[index] == 1:
                yield {"feature": column.feature, "level": BLANK, "knot": None, "points": earned}
            continue
        for unscaled_knot, earned in zip(low + span * knots, points, strict=True):
            knot = _without_rounding_error(unscaled_knot, span)
            yield {"feature": column.feature, "level": spelt(knot, column.kind, source), "knot": knot, "points": earned}


def spelt(value: float, kind: str, source: Source) -> str:
    """Returns a number as a recruiter would write it."""
    if kind == "date":
        return f"{value:.0f} days before" if source.date else str(date(1970, 1, 1) + timedelta(value))
    if kind == "boolean" and value in (0, 1):
        return "yes" if value else "no"
    return f"{value:.10g}"


def _without_rounding_error(knot: float, span: float) -> float:
    """A knot was a round number before it was scaled."""
    return float(f"{knot:.10g}") if abs(knot) > 1e-9 * span else 0.0
