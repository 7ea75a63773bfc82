"""What is watched for drift: for each feature, a few figures from 0 to 1 for each application.

The training rows and every scoring run are read by this one piece of code, so that only the people differ.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from fairrank.applications import Applications
from fairrank.arrays import scaling
from fairrank.arrays.types import UNKNOWN, Array, State
from fairrank.features import KINDS
from fairrank.trained import Parts

SCORE = "(score)"
"""Stands in the place of a feature's name."""
QUANTILES = np.linspace(0, 1, 21)
"""A number is placed among the training values in steps of 5%."""
QUARTILES = [5, 15]
"""The places of 25% and 75% among those."""


class Figure(NamedTuple):
    """One statistic of one feature, for each of some applications."""

    statistic: str
    rows: Array
    """The applications that have it."""
    values: Any
    """Those applications × levels, dense or sparse. Only `share` has more than one level."""
    units: Array | None = None
    """For a mean: the values in the user's units."""


class Numbers:
    """A number, a date, the score, or the length of a text."""

    levels: tuple[str, ...] = ()

    def __init__(self, values: Array, statistic: str = "mean") -> None:
        self.values = values
        self.statistic = statistic
        self.filled = np.isfinite(values)

    def scale(self, rows: Array) -> State:
        """What `figures` measures by, from an occupation's training rows. It is empty if they are all blank."""
        values = self.values[rows[self.filled[rows]]]
        if not len(values):
            return {}
        low, span = scaling.fit_scaler(values[:, None], values, True, None)["score"]
        limits = low + span * np.array(scaling.CLIP)
        values = values.clip(*limits)
        quantiles = np.quantile(values, QUANTILES, method="nearest")
        moments = np.array([values.mean(), values.std()])
        return {"limits": limits, "knots": np.unique(quantiles), "middle": quantiles[QUARTILES], "moments": moments}

    def figures(self, rows: Array, scale: State) -> Iterator[Figure]:
        """For filled rows: whether a value is beyond the limits, its place, and whether it is outside the middle."""
        if "knots" not in scale:
            return
        values = self.values[rows]
        knots = scale["knots"]
        clipped = values.clip(*scale["limits"])
        yield Figure("unseen", rows, (clipped != values)[:, None])
        if len(knots) > 1:
            # The test is on the place among the training values, which a long tail does not upset.
            place = np.interp(values, knots, np.linspace(0, 1, len(knots)))
            yield Figure(self.statistic, rows, place[:, None], units=clipped)
        if len(knots) > 2:
            yield Figure("spread", rows, (values.clip(*scale["middle"]) != values)[:, None])


class Levels:
    """A category or a list. It is counted by the values that the model learnt, which many people have."""

    def __init__(self, values: pa.Array, kind: str, levels: list[str]) -> None:
        self.levels = tuple(levels)
        self.filled = values.is_valid().to_numpy(zero_copy_only=False)
        row_of_item, items = KINDS[kind].uses(values)
        level_of_item = pc.index_in(items, pa.array(levels, pa.string())).fill_null(UNKNOWN).to_numpy()
        is_learnt = level_of_item != UNKNOWN
        cells = (row_of_item[is_learnt], level_of_item[is_learnt])
        self.has_level = csr_array((np.ones(is_learnt.sum()), cells), shape=(len(values), len(levels)))
        item_count = np.bincount(row_of_item, items.is_valid().to_numpy(zero_copy_only=False), len(values))
        learnt_count = np.bincount(row_of_item[is_learnt], minlength=len(values))
        self.unseen_share = (item_count - learnt_count) / np.maximum(item_count, 1)

    def scale(self, rows: Array) -> State:
        return {}

    def figures(self, rows: Array, scale: State) -> Iterator[Figure]:
        """For filled rows: the share of a cell's items that the model did not learn, and which levels it has."""
        yield Figure("unseen", rows, self.unseen_share[rows, None])
        if self.levels:
            yield Figure("share", rows, self.has_level[rows])


Watched = Numbers | Levels


def features(people: Applications, shared: Parts) -> dict[str, Watched]:
    """Each feature as it is watched. `shared` has the model's states `encoder` and `flags`, with the learnt levels."""
    watched: dict[str, Watched] = {}
    for name, kind in people.kinds.items():
        values = people.features.values[name]
        if KINDS[kind].numeric:
            watched[name] = Numbers(KINDS[kind].prepare(values))
        elif KINDS[kind].most_flags:
            watched[name] = Levels(values, kind, _learnt_levels(name, shared))
        else:
            lengths = pc.utf8_length(values).cast(pa.float64()).to_numpy(zero_copy_only=False)
            watched[name] = Numbers(lengths, "length")
    return watched


def figures(feature: Watched, rows: Array, scale: State) -> Iterator[Figure]:
    """All figures of one feature, for some applications of one occupation. `scale` is that occupation's."""
    filled = feature.filled[rows]
    yield Figure("missing", rows, ~filled[:, None])
    if filled.any():
        yield from feature.figures(rows[filled], scale)


def _learnt_levels(feature: str, shared: Parts) -> list[str]:
    levels = []
    for part in ("encoder", "flags"):
        if feature in shared.get(part, {}):
            levels += shared[part][feature].tolist()
    return levels
