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
from fairrank.arrays.types import Array, State
from fairrank.features import KINDS
from fairrank.trained import Parts

SCORE = "(score)"
"""Stands in the place of a feature's name."""


class Figure(NamedTuple):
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
        self.values, self.statistic, self.filled = values, statistic, np.isfinite(values)

    def scale(self, rows: Array) -> State:
        """From an occupation's training rows."""
        if not len(values := self.values[rows[self.filled[rows]]]):
            return {}
        low, span = scaling.fit_scaler(values[:, None], values, True, None)["score"]
        values = values.clip(*(limits := low + span * np.array(scaling.CLIP)))
        quantiles = np.quantile(values, np.linspace(0, 1, 21), method="nearest")
        moments = np.array([values.mean(), values.std()])
        return {"limits": limits, "knots": np.unique(quantiles), "middle": quantiles[[5, 15]], "moments": moments}

    def figures(self, rows: Array, scale: State) -> Iterator[Figure]:
        if "knots" not in scale:
            return
        values, knots = self.values[rows], scale["knots"]
        held = values.clip(*scale["limits"])
        yield Figure("unseen", rows, (held != values)[:, None])
        if len(knots) > 1:
            # The test is on the place among the training values, which a long tail does not upset.
            yield Figure(self.statistic, rows, np.interp(values, knots, np.linspace(0, 1, len(knots)))[:, None], held)
        if len(knots) > 2:
            yield Figure("spread", rows, (values.clip(*scale["middle"]) != values)[:, None])


class Levels:
    """A category or a list. It is counted by the values that the model learnt, which many people have."""

    def __init__(self, values: pa.Array, kind: str, levels: list[str]) -> None:
        self.levels, self.filled = tuple(levels), values.is_valid().to_numpy(zero_copy_only=False)
        rows, used = KINDS[kind].uses(values)
        level = pc.index_in(used, pa.array(levels, pa.string())).fill_null(-1).to_numpy()
        at, shape = (rows[level >= 0], level[level >= 0]), (len(values), len(levels))
        self.has = csr_array((np.ones(len(at[0])), at), shape=shape)
        listed = np.bincount(rows, used.is_valid().to_numpy(zero_copy_only=False), len(values))
        self.unseen = (listed - np.bincount(at[0], minlength=len(values))) / np.maximum(listed, 1)

    def scale(self, rows: Array) -> State:
        return {}

    def figures(self, rows: Array, scale: State) -> Iterator[Figure]:
        yield Figure("unseen", rows, self.unseen[rows, None])
        if self.levels:
            yield Figure("share", rows, self.has[rows])


Watched = Numbers | Levels


def features(people: Applications, shared: Parts) -> dict[str, Watched]:
    """`shared` has the states `encoder` and `flags`."""
    found: dict[str, Watched] = {}
    for name, kind in people.kinds.items():
        values = people.features.values[name]
        if KINDS[kind].numeric:
            found[name] = Numbers(KINDS[kind].prepare(values))
        elif KINDS[kind].most_flags:
            learnt = (shared.get(part, {}).get(name, np.zeros(0)).tolist() for part in ("encoder", "flags"))
            found[name] = Levels(values, kind, [level for own in learnt for level in own])
        else:
            found[name] = Numbers(pc.utf8_length(values).cast(pa.float64()).to_numpy(zero_copy_only=False), "length")
    return found


def figures(feature: Watched, rows: Array, scale: State) -> Iterator[Figure]:
    """Of some applications of one occupation."""
    filled = feature.filled[rows]
    yield Figure("missing", rows, ~filled[:, None])
    if filled.any():
        yield from feature.figures(rows[filled], scale)
