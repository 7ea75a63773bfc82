"""A fitted scorecard in the user's own units."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from fairrank.arrays.types import State, TrainingSet
from fairrank.config.sources import Source
from fairrank.rankers import Ranker


def scorecard_rows(ranker: Ranker, state: State, rows: TrainingSet, source: Source) -> Iterator[dict[str, Any]]:
    """A row for each knot of a curve, and one for each value, item or term that has points."""
    assert rows.units is not None
    for index, knots, points in ranker.curves(state) or ():
        column, (low, span) = rows.columns[index], (own[index] for own in rows.units)
        if column.level is not None:
            earned = (points[-1] - points[0]) / (knots[-1] - knots[0]) / span
            yield {"feature": column.feature, "level": column.level, "knot": None, "points": earned}
            continue
        for knot, earned in zip(low + span * knots, points, strict=True):
            knot = float(f"{knot if abs(knot) > 1e-9 * span else 0:.10g}")
            yield {"feature": column.feature, "level": spelt(knot, column.kind, source), "knot": knot, "points": earned}


def spelt(value: float, kind: str, source: Source) -> str:
    """A number as a recruiter would write it."""
    if kind == "date":
        return f"{value:.0f} days before" if source.date else str(date(1970, 1, 1) + timedelta(value))
    return ("no", "yes")[int(value)] if kind == "boolean" and value in (0, 1) else f"{value:.10g}"
