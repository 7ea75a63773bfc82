"""A seeded order of each occupation's pools.

A choice of pools is a stretch of that order. Its two ends are all that the buckets need to be told, however many
pools there are.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank import chance
from fairrank.arrays.types import Array


def draws(pools: pa.Table, seed: int, split: int) -> Array:
    """The number by which each pool is placed in this split's order."""
    return chance.draw(seed, "pools", pools, split)


def in_order(pools: pa.Table) -> pa.Table:
    """Pools with their `draw`, by occupation and then in order. A draw ignores letter case, so names break ties."""
    return pools.sort_by([(name, "ascending") for name in ("occupation", "draw", "pool")])


def end(label: str, pools: pa.Table, row: int) -> dict[str, Any]:
    """The columns by which a plan marks this pool as an end of a stretch."""
    return {f"{label}_draw": pools["draw"][row].as_py(), f"{label}_pool": pools["pool"][row].as_py()}


def end_columns(label: str) -> dict[str, pa.DataType]:
    return {f"{label}_draw": pa.int64(), f"{label}_pool": pa.string()}


def compared(pools: pa.Table, plans: pa.Table, label: str) -> Array:
    """For each pool: -1, 0 or 1 as it comes before, is, or comes after the end that its row of `plans` marks.

    Every pool comes after an end that is not marked.
    """
    draw = pools["draw"].to_numpy()
    end_draw = plans[f"{label}_draw"].fill_null(0).to_numpy()
    end_pool = plans[f"{label}_pool"].fill_null("")
    earlier_name = pc.less(pools["pool"], end_pool).to_numpy()
    later_name = pc.greater(pools["pool"], end_pool).to_numpy()
    is_unmarked = plans[f"{label}_draw"].is_null().to_numpy()
    return np.select([is_unmarked, draw < end_draw, draw > end_draw, earlier_name, later_name], [1, -1, 1, -1, 1], 0)


def plans_for(pools: pa.Table, plans: pa.Table, split: int) -> pa.Table:
    """For each pool, its occupation's row of `plans` in this split. It is all null if there is none."""
    plans = plans.filter(pc.field("split") == split)
    return plans.take(pc.index_in(pools["occupation"], plans["occupation"].combine_chunks()))
