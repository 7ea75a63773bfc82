"""Two studies side by side, as text: their figures, their points, and who enters and leaves each top."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fairrank.config.names import INTERSECTION, occupation_key
from fairrank.lake.sql import Queries
from fairrank.pipeline.compare import Moves
from fairrank.rankers.scorecard.curves import height
from fairrank.report import validity
from fairrank.report.formats import aligned, counted, listed, number, ratio, readable, short
from fairrank.report.run import Row, Run, find_run
from fairrank.steps.learn.scorecards import BLANK
from fairrank.trained import TrainedMethod

LEAST_CHANGE = 0.05
"""A smaller change in points would be printed as none."""
MOST_CHANGES = 30
Levels = dict[tuple[str, str, str | None], list[Row]]
"""Rows of `scorecards` by `occupation_key`, feature and level. A curve's knots are together, under the level None."""


class Side(NamedTuple):
    run: Run
    method: str
    has_scaled_points: bool

    def __str__(self) -> str:
        return f"{self.method} of {self.run.run_id}"


class Change(NamedTuple):
    occupation: str
    feature: str
    level: str
    before: float
    after: float

    def cells(self) -> list[str]:
        both_points = [number(points, 1, signed=True) if points else "none" for points in (self.before, self.after)]
        return [short(self.occupation), short(self.feature), short(self.level), *both_points]


def text(queries: Queries, models: Sequence[TrainedMethod], moves: Moves) -> str:
    first, second = (
        Side(find_run(queries, model.run_id), model.method.name, model.has_scaled_points) for model in models
    )
    sections = [_figures(first, second), _points(first, second), _tops(moves)]
    return "\n\n".join("\n".join(map(readable, lines)) for lines in sections)


def _figures(first: Side, second: Side) -> Iterator[str]:
    yield "Accuracy and ratios, from each study's own held-out people"
    figures = [dict(_figures_of(side)) for side in (first, second)]
    labels = dict.fromkeys([*figures[0], *figures[1]])
    rows = [[label, figures[0].get(label, ""), figures[1].get(label, "")] for label in labels]
    yield from aligned([["", str(first), str(second)], *rows])
    if _tested_on(first.run) != _tested_on(second.run):
        yield "The studies differ in their input, seed or splits, so they were not tested on the same people."


def _figures_of(side: Side) -> Iterator[tuple[str, str]]:
    run = side.run
    for standing in run.rows("FROM standings WHERE run_id = $1 AND method = $2", side.method):
        yield f"NDCG of the top {run.k}", number(standing["ndcg"])
        yield "Lowest impact ratio", _with_interval(standing["lowest_ratio"], standing)
    groups = run.rows(
        """FROM impact_ratios WHERE run_id = $1 AND subject = $2 AND k = $3 AND occupation IS NULL
             AND NOT contains(attribute, $4) AND group_name <> 'unknown' ORDER BY attribute, group_name""",
        side.method,
        run.k,
        INTERSECTION,
    )
    for group in groups:
        label = f"Impact ratio, {short(group['attribute'], 30)}: {short(group['group_name'], 40)}"
        yield label, "withheld" if group["withheld"] else _with_interval(group["ratio"], group)
    for criterion in validity.of(run, side.method):
        for row in criterion.methods:
            if row["method"] == side.method:
                label = f"Correlation with {short(criterion.name, 40)}"
                yield label, _with_interval(row["correlation"], row, partial(number, places=2))


def _with_interval(value: float | None, row: Row, printed: Callable[[float | None], str] = ratio) -> str:
    return printed(value) + ("" if row["low"] is None else f" ({printed(row['low'])} to {printed(row['high'])})")


def _tested_on(run: Run) -> object:
    [ingest] = run.rows("SELECT inputs FROM runs WHERE run_id = $1 AND job = 'ingest'")
    source = run.config["source"]
    choosing_people = [source.get(key) for key in ("where", "date", "pool", "occupation", "score")]
    return sorted((ingest["inputs"] or {}).values()), run.config["seed"], run.config["splits"], choosing_people


def _points(first: Side, second: Side) -> Iterator[str]:
    before = _levels(first)
    after = _levels(second)
    if without := [str(side) for side, levels in ((first, before), (second, after)) if not levels]:
        yield f"The points cannot be compared, since there is no scorecard under {' or '.join(without)}."
        return
    if unscaled := [side.run.run_id for side in (first, second) if not side.has_scaled_points]:
        yield f"The points cannot be compared, since an earlier release gave {unscaled[0]} another scale. Run it again."
        return
    changes = [change for change in _changes(before, after) if abs(change.after - change.before) >= LEAST_CHANGE]
    if not changes:
        yield "No points changed."
        return
    # An edit takes all of a level's points, so such changes come first.
    changes.sort(key=lambda change: (bool(change.before and change.after), -abs(change.after - change.before), change))
    yield f"Points that changed: {len(changes):,}"
    rows = [change.cells() for change in changes[:MOST_CHANGES]]
    yield from aligned([["Occupation", "Feature", "For", first.run.run_id, second.run.run_id], *rows])
    for side in (first, second):
        for feature, barred in side.run.config["source"].get("never", {}).items():
            yield f"{side.run.run_id} ignores {listed(barred)} in {feature}. A category then scores as {BLANK}."
    if len(changes) > MOST_CHANGES:
        yield f"And {len(changes) - MOST_CHANGES:,} smaller changes. The table scorecards has all points."


def _levels(side: Side) -> Levels:
    levels: Levels = {}
    for row in side.run.rows("FROM scorecards WHERE run_id = $1 AND method = $2 ORDER BY knot", side.method):
        level = row["level"] if row["knot"] is None else None
        levels.setdefault((occupation_key(row["occupation"] or ""), row["feature"], level), []).append(row)
    return levels


def _changes(before: Levels, after: Levels) -> Iterator[Change]:
    for key in before.keys() | after.keys():
        _, feature, level = key
        sides = (before.get(key, []), after.get(key, []))
        rows = [*sides[0], *sides[1]]
        occupation = rows[0]["occupation"] or "(any other)"
        if level is not None:
            yield Change(occupation, feature, level, *(sum(row["points"] for row in side) for side in sides))
            continue
        # A curve's height is arbitrary, so this compares the gain from the lowest knot to where they differ most.
        knots = sorted(rows, key=lambda row: row["knot"])
        gains = [_gains(side, np.array([row["knot"] for row in knots])) for side in sides]
        widest = int(np.argmax(np.abs(gains[1] - gains[0]).round(9)))
        span = f"{knots[widest]['level']} against {knots[0]['level']}"
        yield Change(occupation, feature, span, gains[0][widest], gains[1][widest])


def _gains(curve: Sequence[Row], values: np.ndarray) -> np.ndarray:
    if not curve:
        return np.zeros(len(values))
    knots = np.array([row["knot"] for row in curve])
    points = height(knots, np.diff([row["points"] for row in curve]) / np.diff(knots), values)
    return points - points[0]


def _tops(moves: Moves) -> Iterator[str]:
    entering = sum(row["after"] <= moves.k for row in moves.moved)
    yield (
        f"On this input, with {counted(moves.applications, 'application')} in {counted(moves.pools, 'pool')}, "
        f"{entering:,} of the {moves.in_top:,} places in a top {moves.k} change hands."
    )
    moved = sorted(moves.moved, key=lambda row: (row["occupation"], row["pool"], row["after"]))
    for (occupation, pool), grouped in groupby(moved, lambda row: (row["occupation"], row["pool"])):
        rows = list(grouped)
        yield f"{pool} ({occupation})"
        yield f"  enters: {_with_ranks(row for row in rows if row['after'] <= moves.k)}"
        yield f"  leaves: {_with_ranks(row for row in rows if row['after'] > moves.k)}"


def _with_ranks(rows: Iterable[Row]) -> str:
    return ", ".join(f"{row['candidate_id']} (from {row['before']:,} to {row['after']:,})" for row in rows)
