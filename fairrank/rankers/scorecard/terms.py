"""A scorecard as a regression: the terms that each column brings, and the groups beside them as controls."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from fairrank.arrays.types import LEAST_REPRESENTATIVE_VALUES, Array, Column, State, TrainingSet
from fairrank.rankers import blanks
from fairrank.rankers.scorecard import curves
from fairrank.rankers.scorecard.knots import place_knots

KNOTTED = ("number", "date")
ITEMISED = ("list", "text")
LEVELLED = ("category", *ITEMISED)
SIGNS = {"up": 1, "down": -1, "any": 0}


@dataclass(frozen=True)
class Terms:
    """One column's terms: its trend, and then a bend for each inner knot. A level, item or word is all trend."""

    column: int
    about: Column
    knots: Array
    positions: Array
    """The terms' positions among all terms."""
    to_slopes: Array
    """Segments × terms: turns the terms' weights into the curve's slopes."""

    @property
    def trend(self) -> int:
        return self.positions[0]

    @property
    def bends(self) -> Array:
        return self.positions[1:]

    @property
    def is_level(self) -> bool:
        return self.about.kind in LEVELLED

    @property
    def is_item(self) -> bool:
        return self.about.kind in ITEMISED

    @property
    def direction(self) -> int | None:
        """1 for up, -1 for down and 0 for free. None leaves it to the data. Having a skill costs nothing by default."""
        if self.about.direction:
            return SIGNS[self.about.direction]
        return 1 if self.is_item else None


class Design:
    """The terms of every column that varies, followed by the controls. Terms are named by their positions.

    Attributes:
        columns: The terms of each column.
        curved: Those of them that are no level, item or word.
        levels: For each category, list or text, the positions of its terms.
        item_directions: By position, the direction of each item of a list and term of a text.
        controls: The positions of the terms that are learnt and then get no points: the groups, and who has a blank.
        groups: Those of them that are groups.
        values: Terms × rows, centred in each pool.
        pooled: The weights that come closest to the pooled scorecard.
    """

    def __init__(self, rows: TrainingSet, pooled: State | None, applicants: TrainingSet) -> None:
        """The knots are placed among the values of the `applicants`."""
        self.columns: list[Terms] = []
        values: list[Array] = []
        for column in np.flatnonzero(np.ptp(rows.features, axis=0) > 1e-9).tolist():
            about = rows.columns[column] if rows.columns else Column(str(column), "number")
            shape = _shape(rows, applicants, column, about.kind)
            if shape is not None:
                positions = len(values) + np.arange(len(shape.values))
                self.columns.append(Terms(column, about, shape.knots, positions, shape.to_slopes))
                values.extend(shape.values)

        self.curved = [terms for terms in self.columns if not terms.is_level]
        levels_by_feature = defaultdict(list)
        for terms in self.columns:
            if terms.is_level:
                levels_by_feature[terms.about.feature].append(terms)
        self.levels = [np.array([terms.trend for terms in levels]) for levels in levels_by_feature.values()]
        self.item_directions = {terms.trend: terms.direction for terms in self.columns if terms.is_item}

        has_item = (rows.features > 0.5).T
        lists = [items for items in levels_by_feature.values() if items[0].is_item]
        left_empty = blanks.left_empty([has_item[[terms.column for terms in items]] for items in lists])
        groups = _memberships(rows)
        controls = [*groups, *blanks.disguised(rows), *left_empty]
        self.groups = len(values) + np.arange(len(groups))
        self.controls = len(values) + np.arange(len(controls))
        self.values = within_pools(np.reshape([*values, *controls], (-1, len(rows))), rows.pool)
        self.pooled = self._weights_of(pooled)

    def _weights_of(self, state: State | None) -> Array:
        """Returns the weights whose curves pass through another scorecard's at these knots."""
        weights = np.zeros(len(self.values))
        curve_of = {curve.column: curve for curve in curves.unpack(state)} if state else {}
        for terms in self.columns:
            if curve := curve_of.get(terms.column):
                slopes = np.diff(curves.height(curve.knots, curve.slopes, terms.knots)) / np.diff(terms.knots)
                weights[terms.positions] = np.linalg.solve(terms.to_slopes, slopes)
        return weights


def within_pools(values: Array, pool: Array) -> Array:
    """Takes each pool's mean from terms × rows, since people are only compared within a pool."""
    _, pool, sizes = np.unique(pool, return_inverse=True, return_counts=True)
    averaging = csr_array((1 / sizes[pool], (pool, np.arange(len(pool)))))
    return values - (averaging @ values.T).T[:, pool]


class _Shape(NamedTuple):
    """One column's `knots` and `to_slopes` as in `Terms`, and its `values` as terms × rows."""

    knots: Array
    to_slopes: Array
    values: Array


def _shape(rows: TrainingSet, applicants: TrainingSet, column: int, kind: str) -> _Shape | None:
    """Turns a column into terms. Returns None if it does not vary among the people who have a value."""
    knots = np.array([0.0, 1.0])
    if kind in LEVELLED:
        return _Shape(knots, np.ones((1, 1)), rows.features[None, :, column].astype(float, copy=False))
    is_filled = ~rows.is_blank(column)
    filled = rows.features[is_filled, column].astype(float, copy=False)
    if not _varies(filled):
        return None
    if kind in KNOTTED:
        low = rows.units.low[column] if rows.units else 0.0
        span = rows.units.span[column] if rows.units else 1.0
        usual = applicants.features[~applicants.is_blank(column), column]
        is_enough = len(usual) >= LEAST_REPRESENTATIVE_VALUES and _varies(usual)
        knots = place_knots(usual if is_enough else filled, low, span or 1)
    ramps = curves.ramps(knots, filled)
    to_slopes = _trend_and_bends(ramps, filled)
    return _Shape(knots, to_slopes, _zero_for_blanks(to_slopes.T @ ramps, is_filled, rows.pool))


def _varies(values: Array) -> bool:
    return len(values) > 0 and np.ptp(values) > 1e-9


def _zero_for_blanks(values: Array, is_filled: Array, pool: Array) -> Array:
    """Widens terms × the filled rows to all rows. The filled ones are centred among themselves, so no blank counts."""
    if is_filled.all():
        return values
    widened = np.zeros((len(values), len(is_filled)))
    widened[:, is_filled] = within_pools(values, pool[is_filled])
    return widened


def _trend_and_bends(ramps: Array, values: Array) -> Array:
    """Returns `to_slopes`, for weights per standard deviation of the values.

    Each bend has the trend taken out of it, so that the trend can be judged alone.
    """
    steeper_from = np.tri(len(ramps))
    trend_of_bends = steeper_from.T @ (ramps @ (values - values.mean())) / (len(values) * values.var())
    steeper_from[:, 1:] -= trend_of_bends[1:]
    return steeper_from / values.std()


def _memberships(rows: TrainingSet) -> list[Array]:
    """Returns a 0/1 term for every distinct group, the people of unknown group among them."""
    members = []
    for codes in (rows.group, rows.protected, *rows.groupings):
        members += [codes == code for code in np.unique(codes)]
    return blanks.distinct(members)
