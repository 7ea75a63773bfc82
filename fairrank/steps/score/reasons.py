"""What each feature adds to each score."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.applications import Applications
from fairrank.arrays.types import Array, Column
from fairrank.columns import APPLICATION, each_value, single, stacked, with_columns
from fairrank.features import KINDS
from fairrank.features.listed import SEPARATOR
from fairrank.steps.learn.scorecards import spelt
from fairrank.trained import Parts, TrainedMethod

BASELINE = "(an average applicant)"
WHOLE = "(the whole score)"
PERMUTATIONS = 32
MOST_WORDS = 10


class Points:
    """Gathers the rows of `reasons`, an occupation at a time."""

    def __init__(self, people: Applications, estimate: bool) -> None:
        self._people, self._estimate = people, estimate
        self._found: dict[str, list[tuple[Array, Array, pa.Array | None]]] = {}
        self._marks = {name: np.zeros(len(people), bool) for name in ("estimate", "estimates_group")}

    def add(self, model: TrainedMethod, rows: Array, parts: Parts) -> None:
        ranker, state, columns = model.method.ranker, parts["ranker"], model.columns(parts)
        features = list(dict.fromkeys(column.feature for column in columns))
        owner = np.array([features.index(column.feature) for column in columns], int)
        self._marks["estimates_group"][rows] = ranker.estimates_group(state)
        for block, inputs in model.inputs(self._people, rows, parts):
            if (exact := model.points(parts, inputs)) is not None:
                for place, name in enumerate(features):
                    own = np.flatnonzero(owner == place)
                    worded = columns[own[0]].kind in ("list", "text")
                    value = _earning(inputs[:, own], exact[:, own], [columns[i] for i in own]) if worded else None
                    self._found.setdefault(name, []).append((rows[block], exact[:, own].sum(axis=1), value))
            elif self._estimate and ranker.learns:
                self._marks["estimate"][rows] = True
                estimated = _shapley(partial(model.predict, parts), inputs, owner, parts)
                for name, points in zip([*features, BASELINE], estimated.T, strict=True):
                    self._found.setdefault(name, []).append((rows[block], points, None))
            elif ranker.estimates_group(state):
                self._found.setdefault(WHOLE, []).append((rows[block], model.predict(parts, inputs), None))

    def table(self) -> pa.Table:
        people, found = self._people, []
        for name, pieces in self._found.items():
            rows, points = (np.concatenate([piece[i] for piece in pieces]) for i in (0, 1))
            value = self._value(name, rows, pieces)
            known = ~np.isnan(points)
            table = with_columns(
                people.table.select([*APPLICATION, "source_file", "row_number"]).take(rows),
                feature=name,
                value=value,
                points=pa.array(points, mask=~known),
                versus_pool=pa.array(versus_pool(points, people.pool[rows]), mask=~known),
                **{mark: own[rows] for mark, own in self._marks.items()},
            )
            found.append(table)
        return stacked(found)

    def _value(self, name: str, rows: Array, pieces: list[tuple[Array, Array, pa.Array | None]]) -> pa.Array:
        people = self._people
        kind = people.kinds.get(name, "number")
        if KINDS[kind].stored_in == "texts":
            return pa.concat_arrays([pa.nulls(len(at), pa.string()) if own is None else own for at, _, own in pieces])
        if name in (BASELINE, WHOLE):
            return pa.nulls(len(rows), pa.string())
        values = single(people.features.values[name] if name in people.kinds else people.table["given"]).take(rows)
        if kind in ("date", "boolean"):
            return each_value(pc.round(values), lambda value: spelt(value, kind, people.source), pa.string())
        return values.cast(pa.string())


def versus_pool(points: Array, pool: Array) -> Array:
    """Returns each row's points less the mean of the others in its pool, or 0 if there are none. NaN is left out."""
    is_known = ~np.isnan(points)
    others = np.bincount(pool, is_known)[pool] - is_known
    # The last bit of a sum depends on the order of its terms, and rows arrive in any order.
    ascending = np.argsort(points)
    pool_totals = np.bincount(pool[ascending], np.where(is_known, points, 0)[ascending])
    mean_of_others = (pool_totals[pool] - points) / np.maximum(others, 1)
    return np.where(others > 0, points - mean_of_others, 0)


def _earning(present: Array, points: Array, columns: Sequence[Column]) -> pa.Array:
    """Each row's weightiest items or terms. The rest of the cell is not repeated, since it may show who wrote it."""
    order = np.argsort(-np.abs(points).max(axis=0), kind="stable")
    earned = ((present == 1) & (points != 0))[:, order]
    row, column = np.nonzero(earned & (earned.cumsum(axis=1, dtype=np.int16) <= MOST_WORDS))
    words = pa.array([own.level for own in columns], pa.string()).take(order[column])
    lists = pa.ListArray.from_arrays(np.searchsorted(row, np.arange(len(present) + 1)).astype(np.int32), words)
    return pc.binary_join(lists, SEPARATOR)


def _shapley(predict: Callable[[Array], Array], inputs: Array, owner: Array, parts: Parts) -> Array:
    """Rows × features, then the score of someone with the training medians and no flags. They add up to the score."""
    import torch
    from captum.attr import ShapleyValueSampling

    scaler, baseline = parts["scaler"], np.zeros((1, inputs.shape[1]))
    baseline[0, : len(scaler["low"])] = (scaler["median"] - scaler["low"]) / np.where(
        scaler["span"] > 0, scaler["span"], 1
    )
    method = ShapleyValueSampling(lambda rows: torch.from_numpy(predict(rows.numpy())))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        given = torch.from_numpy(inputs), torch.from_numpy(baseline)
        found = method.attribute(*given, feature_mask=torch.from_numpy(owner[None]), n_samples=PERMUTATIONS).numpy()
    points = found[:, np.unique(owner, return_index=True)[1]].astype(float)
    # The last column also takes up the library's rounding to single precision.
    return np.column_stack([points, predict(inputs) - points.sum(axis=1)])


def with_words(reasons: pa.Table) -> pa.Table:
    def counts(points: float) -> str:
        side = "for" if points > 0 else "against"
        return f" counts {side} them by {abs(points):.2f} points" if points else " makes no difference"

    change = each_value(pc.round(reasons["versus_pool"], 2), counts, pa.string())
    marks = pc.if_else(
        reasons["estimate"], " beside the rest of the pool (an estimate)", " beside the rest of the pool"
    )
    value = pc.binary_join_element_wise(" (", reasons["value"], ")", "").fill_null("")
    return with_columns(reasons, words=pc.binary_join_element_wise(reasons["feature"], value, change, marks, ""))
