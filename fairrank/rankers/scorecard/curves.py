"""A scorecard as it is stored and read: for each column with points, straight segments between knots.

A curve is zero at its first knot. Beyond the outer knots it goes on at the slope of the outer segments.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fairrank.arrays.segments import segments
from fairrank.arrays.types import Array, State

BLOCK = 8192
"""Rows scored at a time, so that they stay in the processor's cache."""


class Curve(NamedTuple):
    column: int
    knots: Array
    points: Array

    @property
    def slopes(self) -> Array:
        return np.diff(self.points) / np.diff(self.knots)


def from_slopes(column: int, knots: Array, slopes: Array) -> Curve:
    """Returns the curve that has these slopes between its knots."""
    return Curve(column, knots, np.append(0, np.cumsum(slopes * np.diff(knots))))


def pack(curves: Iterable[Curve]) -> State:
    """Returns the state, which has an entry for each knot. A curve that is zero throughout is left out."""
    curves = [curve for curve in curves if curve.points.any()]
    return {
        "columns": np.array([curve.column for curve in curves for _ in curve.knots], dtype=int),
        "knots": np.concatenate([[], *(curve.knots for curve in curves)]),
        "points": np.concatenate([[], *(curve.points for curve in curves)]),
    }


def unpack(state: State) -> list[Curve]:
    columns = state["columns"]
    return [
        Curve(int(columns[entries[0]]), state["knots"][entries], state["points"][entries])
        for entries in segments(columns)
    ]


def ramps(knots: Array, values: Array) -> Array:
    """Returns segments × values: how far each value has come along each segment."""
    if len(knots) == 2:
        return values[None] - knots[0]
    low = np.append(-np.inf, knots[1:-1])
    high = np.append(knots[1:-1], np.inf)
    return np.clip(values, low[:, None], high[:, None]) - knots[:-1, None]


def height(knots: Array, slopes: Array, values: Array) -> Array:
    """Returns a curve's points at these values. The sum has a fixed order, so that no other row affects it."""
    total = np.zeros(len(values))
    for slope, ramp in zip(slopes, ramps(knots, values), strict=True):
        total += slope * ramp
    return total


def points(state: State, features: Array) -> Array:
    """Returns rows × columns: the points that each value earns."""
    table = np.zeros(features.shape, order="F")
    for rows, column, earned in _earned(state, features):
        table[rows, column] = earned
    return table


def total(state: State, features: Array) -> Array:
    """Returns each row's score."""
    scores = np.zeros(len(features))
    for rows, _, earned in _earned(state, features):
        scores[rows] += earned
    return scores


def _earned(state: State, features: Array) -> Iterator[tuple[slice, int, Array]]:
    """Yields a block of rows, a column, and the points that those rows earn by it."""
    lines = [(curve.column, curve.knots, curve.slopes) for curve in unpack(state)]
    for start in range(0, len(features), BLOCK):
        rows = slice(start, start + BLOCK)
        for column, knots, slopes in lines:
            yield rows, column, height(knots, slopes, np.ascontiguousarray(features[rows, column], dtype=float))
