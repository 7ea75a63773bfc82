"""Each occupation's scorecard, laid out as curves and bars. All of an occupation's panels share one scale.

Positions and widths are in percent of a panel, from its top left corner.
"""

from itertools import groupby
from typing import NamedTuple

from fairrank.report.run import Row, Run
from fairrank.steps.learn.scorecards import POINTS_A_DEVIATION

MOST_FEATURES = 8
MOST_BARS = 8


class Mark(NamedTuple):
    x: float
    y: float


class Curve(NamedTuple):
    """The panel of a number. `first` and `last` are the rows of `scorecards` at its ends."""

    feature: str
    marks: list[Mark]
    first: Row
    last: Row


class Bar(NamedTuple):
    level: str
    points: float
    start: float
    width: float


class Bars(NamedTuple):
    """The panel of a feature with levels, items or terms. `more` counts those that are not shown."""

    feature: str
    bars: list[Bar]
    more: int


class Card(NamedTuple):
    """One occupation's scorecard. `more` counts the features that are not shown."""

    occupation: str
    panels: list[Curve | Bars]
    more: int


class Scorecards(NamedTuple):
    method: str
    cards: list[Card]
    places: int


def of(run: Run, recommended: str | None, occupations: list[str]) -> Scorecards | None:
    """Lays out these occupations' scorecards for the recommended method, or else for the first that has any."""
    with_cards = [row["method"] for row in run.rows("SELECT DISTINCT method FROM scorecards WHERE run_id = $1")]
    method = next((name for name in (recommended, *run.methods) if name in with_cards), None)
    if not method:
        return None
    rows = run.rows(
        """FROM scorecards WHERE run_id = $1 AND method = $2 AND list_contains($3, occupation)
           ORDER BY list_position($3, occupation), feature, knot, abs(points) DESC, level""",
        method,
        occupations,
    )
    by_occupation = groupby(rows, lambda row: row["occupation"])
    cards = [_card(occupation, list(card_rows)) for occupation, card_rows in by_occupation]
    return Scorecards(method, cards, places_for(rows))


def places_for(rows: list[Row]) -> int:
    """The decimals that these rows' points need. Earlier releases gave them in units of the judgement."""
    return 1 if spread(rows) >= POINTS_A_DEVIATION / 2 else 3


def _card(occupation: str, rows: list[Row]) -> Card:
    features = [list(feature_rows) for _, feature_rows in groupby(rows, lambda row: row["feature"])]
    features.sort(key=spread, reverse=True)
    scale = spread(features[0]) or 1
    panels: list[Curve | Bars] = []
    for feature_rows in features[:MOST_FEATURES]:
        is_number = feature_rows[0]["knot"] is not None
        panels.append(
            _curve(feature_rows, scale) if is_number else bars(feature_rows[0]["feature"], feature_rows, scale)
        )
    return Card(occupation, panels, more=len(features) - len(panels))


def spread(rows: list[Row]) -> float:
    """The range of a feature's points, with 0 included."""
    points = [0, *(row["points"] for row in rows)]
    return max(points) - min(points)


def _curve(rows: list[Row], scale: float) -> Curve:
    first = rows[0]
    last = rows[-1]
    lowest = min(row["points"] for row in rows)
    marks = []
    for row in rows:
        across = 100 * (row["knot"] - first["knot"]) / (last["knot"] - first["knot"])
        height = 100 * (row["points"] - lowest) / scale
        marks.append(Mark(across, 100 - height))
    return Curve(first["feature"], marks, first, last)


def bars(title: str, rows: list[Row], scale: float) -> Bars:
    """Lays out rows that have a `level` and `points`, and come with the weightiest first."""
    shown = sorted(rows[:MOST_BARS], key=lambda row: -row["points"])
    # Bars of negative points run left from the zero line, so the lowest says where that line is.
    zero_line = 100 * max(0, -shown[-1]["points"]) / scale
    laid_out = []
    for row in shown:
        start = zero_line + 100 * min(row["points"], 0) / scale
        laid_out.append(Bar(row["level"], row["points"], start, width=100 * abs(row["points"]) / scale))
    return Bars(title, laid_out, more=len(rows) - len(shown))
