"""What each feature adds to each score."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.applications import Applications
from fairrank.arrays.types import Array, Column, State
from fairrank.columns import APPLICATION, firsts, map_distinct, single, stacked, with_columns
from fairrank.features import KINDS
from fairrank.features.encoder import columns_by_feature
from fairrank.features.listed import SEPARATOR
from fairrank.steps.learn.scorecards import spelt
from fairrank.trained import Parts, TrainedMethod

BASELINE = "(an average applicant)"
WHOLE = "(the whole score)"
"""These two stand in the place of a feature's name."""
BLANK_OR_BARRED = "blank or ignored"
"""The value of a category in `source.never`, whose barred values have been blanked by then."""
PERMUTATIONS = 32
"""So many orders of the features are tried for an estimate."""
MOST_WORDS = 10
"""So many of a person's items or terms are named for one feature."""
ITEMS = pa.map_(pa.string(), pa.float64())


class Block(NamedTuple):
    """One feature's points for some applications."""

    rows: Array
    points: Array
    items: pa.MapArray | None = None
    """For a list or a text: each row's items or terms that earned them, each with its own points."""


class Points:
    """Gathers the rows of `reasons`, an occupation at a time. With `estimate`, a network's points are estimated."""

    def __init__(self, people: Applications, estimate: bool) -> None:
        self._people = people
        self._estimate = estimate
        self._blocks: dict[str, list[Block]] = defaultdict(list)
        self._is_estimate = np.zeros(len(people), bool)
        self._estimates_group = np.zeros(len(people), bool)

    def add(self, model: TrainedMethod, rows: Array, parts: Parts) -> None:
        """Works out the points of these rows of one occupation, whose fitted states are `parts`."""
        ranker = model.method.ranker
        estimates_group = ranker.estimates_group(parts["ranker"])
        self._estimates_group[rows] = estimates_group
        columns = model.columns(parts)
        numbers_of = columns_by_feature(columns)
        for block, inputs in model.inputs(self._people, rows, parts):
            exact_points = model.points(parts, inputs)
            if exact_points is not None:
                for feature, its_columns in numbers_of.items():
                    self._blocks[feature].append(_exact_block(rows[block], inputs, exact_points, columns, its_columns))
            elif self._estimate and ranker.learns:
                self._is_estimate[rows] = True
                estimated = _shapley(partial(model.predict, parts), inputs, numbers_of.values(), parts["scaler"])
                for feature, points in zip([*numbers_of, BASELINE], estimated.T, strict=True):
                    self._blocks[feature].append(Block(rows[block], points))
            elif estimates_group:
                self._blocks[WHOLE].append(Block(rows[block], model.predict(parts, inputs)))

    def table(self) -> pa.Table:
        """The rows of `reasons` for everyone who was added."""
        return stacked(self._table_of(feature, blocks) for feature, blocks in self._blocks.items())

    def _table_of(self, feature: str, blocks: Sequence[Block]) -> pa.Table:
        rows = np.concatenate([block.rows for block in blocks])
        points = np.concatenate([block.points for block in blocks])
        is_unknown = np.isnan(points)
        items = pa.nulls(len(rows), ITEMS)
        if any(block.items for block in blocks):
            items = pa.concat_arrays([block.items or pa.nulls(len(block.rows), ITEMS) for block in blocks])
        return with_columns(
            self._people.table.select([*APPLICATION, "source_file", "row_number"]).take(rows),
            feature=feature,
            value=self._values(feature, rows, items),
            items=items,
            points=pa.array(points, mask=is_unknown),
            versus_pool=pa.array(versus_pool(points, self._people.pool[rows]), mask=is_unknown),
            estimate=self._is_estimate[rows],
            estimates_group=self._estimates_group[rows],
        )

    def _values(self, feature: str, rows: Array, items: pa.MapArray) -> pa.Array:
        """What each of these rows has in this feature, as text."""
        people = self._people
        kind = people.kinds.get(feature, "number")
        if KINDS[kind].stored_in == "texts":
            names = pa.ListArray.from_arrays(items.offsets, items.keys, mask=items.is_null())
            return pc.binary_join(names, SEPARATOR)
        if feature in (BASELINE, WHOLE):
            return pa.nulls(len(rows), pa.string())
        column = people.features.values[feature] if feature in people.kinds else people.table["given"]
        values = single(column).take(rows)
        if kind in ("date", "boolean"):
            return map_distinct(pc.round(values), lambda value: spelt(value, kind, people.source), pa.string())
        texts = values.cast(pa.string())
        return texts.fill_null(BLANK_OR_BARRED) if feature in people.source.never else texts


def versus_pool(points: Array, pool: Array) -> Array:
    """Returns each row's points less the mean of the others in its pool, or 0 if there are none. NaN is left out."""
    is_known = ~np.isnan(points)
    others = np.bincount(pool, is_known)[pool] - is_known
    # The last bit of a sum depends on the order of its terms, and rows arrive in any order.
    ascending = np.argsort(points)
    pool_totals = np.bincount(pool[ascending], np.where(is_known, points, 0)[ascending])
    mean_of_others = (pool_totals[pool] - points) / np.maximum(others, 1)
    return np.where(others > 0, points - mean_of_others, 0)


def _exact_block(rows: Array, inputs: Array, points: Array, columns: Sequence[Column], its_columns: list[int]) -> Block:
    """One feature's points. `inputs` and `points` are rows × `columns`, of which it has the numbers `its_columns`."""
    its_points = points[:, its_columns]
    items = None
    if columns[its_columns[0]].kind in ("list", "text"):
        items = _earning_items(inputs[:, its_columns], its_points, [columns[number] for number in its_columns])
    return Block(rows, its_points.sum(axis=1), items)


def _earning_items(present: Array, points: Array, columns: Sequence[Column]) -> pa.MapArray:
    """Each row's weightiest items or terms. The rest of the cell is not repeated, since it may show who wrote it."""
    weightiest_first = np.argsort(-np.abs(points).max(axis=0), kind="stable")
    earned = ((present == 1) & (points != 0))[:, weightiest_first]
    row, place = np.nonzero(earned & (earned.cumsum(axis=1, dtype=np.int16) <= MOST_WORDS))
    words = pa.array([column.level for column in columns], pa.string()).take(weightiest_first[place])
    row_starts = np.searchsorted(row, np.arange(len(present) + 1)).astype(np.int32)
    return pa.MapArray.from_arrays(row_starts, words, pa.array(points[row, weightiest_first[place]]))


def _shapley(predict: Callable[[Array], Array], inputs: Array, features: Iterable[list[int]], scaler: State) -> Array:
    """Estimates each feature's points by sampled Shapley values, as rows × `features`, each of which is some columns.

    One more column holds the score of someone with the training medians and no flags, so a row adds up to its score.
    """
    import torch
    from captum.attr import ShapleyValueSampling

    feature_of_column = np.zeros(inputs.shape[1], int)
    for number, its_columns in enumerate(features):
        feature_of_column[its_columns] = number
    scaled_medians = (scaler["median"] - scaler["low"]) / np.where(scaler["span"] > 0, scaler["span"], 1)
    average_applicant = np.zeros((1, inputs.shape[1]))
    average_applicant[0, : len(scaled_medians)] = scaled_medians
    sampling = ShapleyValueSampling(lambda rows: torch.from_numpy(predict(rows.numpy())))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        by_column = sampling.attribute(
            torch.from_numpy(inputs),
            baselines=torch.from_numpy(average_applicant),
            feature_mask=torch.from_numpy(feature_of_column[None]),
            n_samples=PERMUTATIONS,
        ).numpy()
    # Each of a feature's columns holds the points of the whole feature.
    points = by_column[:, firsts(feature_of_column)].astype(float)
    # The last column also takes up the library's rounding to single precision.
    return np.column_stack([points, predict(inputs) - points.sum(axis=1)])


def with_words(reasons: pa.Table) -> pa.Table:
    """Adds `words`, such as "Years (7) counts for them by 3.1 points beside the rest of the pool"."""
    value = pc.binary_join_element_wise(" (", reasons["value"], ")", "").fill_null("")
    effect = map_distinct(pc.round(reasons["versus_pool"], 1), _effect_in_words, pa.string())
    caveat = pc.if_else(reasons["estimate"], " (an estimate)", "")
    words = pc.binary_join_element_wise(reasons["feature"], value, effect, " beside the rest of the pool", caveat, "")
    return with_columns(reasons, words=words)


def _effect_in_words(points: float) -> str:
    if not points:
        return " makes no difference"
    side = "for" if points > 0 else "against"
    return f" counts {side} them by {abs(points):.1f} points"
