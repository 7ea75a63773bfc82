"""A scorecard as a regression: the terms that each column brings, and the groups beside them as controls."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from fairrank.arrays.types import Array, Column, State, TrainingSet
from fairrank.rankers import blanks
from fairrank.rankers.scorecard import curves
from fairrank.rankers.scorecard.knots import place_knots

KNOTTED = ("number", "date")
ITEMISED = ("list", "text")
LEVELLED = ("category", *ITEMISED)


@dataclass(frozen=True)
class Terms:
    """One column's terms: its trend, and then a bend for each inner knot. A level, item or word is all trend."""

    column: int
    about: Column
    knots: Array
    at: Array
    """The terms' positions among all terms."""
    to_slopes: Array
    """Segments × terms: turns the terms' weights into the curve's slopes."""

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
            return {"up": 1, "down": -1, "any": 0}[self.about.direction]
        return 1 if self.is_item else None


class Design:
    """The terms of every column that varies, followed by the controls."""

    def __init__(self, rows: TrainingSet, pooled: State | None, applicants: TrainingSet) -> None:
        width = rows.features.shape[1]
        about = rows.columns or tuple(Column(str(column), "number") for column in range(width))
        low, span = rows.units or (np.zeros(width), np.ones(width))
        by_column = np.ascontiguousarray(rows.features.T, dtype=float)
        self.columns: list[Terms] = []
        values: list[Array] = []
        for column in np.flatnonzero(np.ptp(by_column, axis=1) > 1e-9).tolist():
            x, kind = by_column[column], about[column].kind
            knots = np.array([0.0, 1.0])
            if kind in LEVELLED:
                to_slopes = np.ones((1, 1))
                column_values = x[None]
            else:
                filled = ~rows.is_blank(column)
                x = x[filled]
                if len(x) == 0 or np.ptp(x) <= 1e-9:
                    continue
                if kind in KNOTTED:
                    usual = applicants.features[~applicants.is_blank(column), column]
                    knots = place_knots(
                        usual if len(usual) and np.ptp(usual) > 1e-9 else x, low[column], span[column] or 1
                    )
                ramps = curves.ramps(knots, x)
                to_slopes = _trend_and_bends(ramps, x)
                column_values = _zero_for_blanks(to_slopes.T @ ramps, filled, rows.pool)
            at = len(values) + np.arange(len(column_values))
            self.columns.append(Terms(column, about[column], knots, at, to_slopes))
            values.extend(column_values)
        self.curved = [terms for terms in self.columns if not terms.is_level]
        features = defaultdict(list)
        for terms in self.columns:
            if terms.is_level:
                features[terms.about.feature].append(terms)
        self.levels = [np.array([terms.at[0] for terms in levels]) for levels in features.values()]
        """For each category, list or text, the positions of its terms."""
        self.item_directions = {terms.at[0]: terms.direction for terms in self.columns if terms.is_item}
        """By position, for each item of a list and term of a text."""
        groups = _memberships(rows)
        self.groups = len(values) + np.arange(len(groups))
        """The positions of the groups' controls."""
        lists = [by_column[[terms.column for terms in items]] for items in features.values() if items[0].is_item]
        controls = [*groups, *blanks.disguised(rows), *blanks.left_empty(lists)]
        self.controls = len(values) + np.arange(len(controls))
        """The positions of all terms that are learnt and then get no points: the groups, and who has a blank."""
        self.values = within_pools(np.reshape([*values, *controls], (-1, len(rows))), rows.pool)
        """Terms × rows."""
        self.pooled = self._weights_of(pooled)
        """The weights that come closest to the pooled scorecard."""

    def _weights_of(self, state: State | None) -> Array:
        weights = np.zeros(len(self.values))
        known = {curve.column: curve for curve in curves.unpack(state)} if state else {}
        for terms in self.columns:
            if curve := known.get(terms.column):
                slopes = np.diff(curves.height(curve.knots, curve.slopes, terms.knots)) / np.diff(terms.knots)
                weights[terms.at] = np.linalg.solve(terms.to_slopes, slopes)
        return weights


def within_pools(values: Array, pool: Array) -> Array:
    """Takes each pool's mean from terms × rows, since people are only compared within a pool."""
    _, pool, sizes = np.unique(pool, return_inverse=True, return_counts=True)
    averaging = csr_array((1 / sizes[pool], (pool, np.arange(len(pool)))))
    return values - (averaging @ values.T).T[:, pool]


def _zero_for_blanks(values: Array, filled: Array, pool: Array) -> Array:
    """Terms × all rows, from terms × the filled rows. Those are centred among themselves, so no blank has a say."""
    if filled.all():
        return values
    spread_out = np.zeros((len(values), len(filled)))
    spread_out[:, filled] = within_pools(values, pool[filled])
    return spread_out


def _trend_and_bends(ramps: Array, x: Array) -> Array:
    """Each bend has the trend taken out of it, so that the trend can be judged alone. All are per deviation of x."""
    steeper_from = np.tri(len(ramps))
    along_x = steeper_from.T @ (ramps @ (x - x.mean())) / (len(x) * x.var())
    steeper_from[:, 1:] -= along_x[1:]
    return steeper_from / x.std()


def _memberships(rows: TrainingSet) -> list[Array]:
    """A 0/1 term for every distinct group, the people of unknown group among them."""
    groupings = rows.group, rows.protected, *rows.groupings
    return blanks.distinct([codes == code for codes in groupings for code in np.unique(codes)])
