"""The flat columns that the stages hand to Python, and their form as arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fairrank.arrays.types import UNKNOWN, Array
from fairrank.config import Config
from fairrank.config.names import INTERSECTION
from fairrank.metrics.base import Grouping

APPLICATION = ["candidate_id", "pool", "occupation"]


def in_splits(splits: DataFrame, flag: str, config: Config, *details: DataFrame) -> DataFrame:
    """Applications with their `details`, once for each split in which `flag` holds. The joins see each only once."""
    rows = splits.where(flag).groupBy(*APPLICATION).agg(F.expr("bit_or(shiftleft(1L, split))").alias("splits"))
    for detail in details:
        rows = rows.join(detail, APPLICATION)
    rows = rows.withColumn("split", F.explode(F.lit(list(range(config.splits.count + 1)))))
    return rows.where(F.getbit("splits", "split") == 1).drop("splits")


def feature_columns(kinds: Mapping[str, str]) -> list[Column]:
    """From `candidates`: f0, f1 and so on."""
    return [
        F.col("categories" if kind == "category" else "features")[name].alias(f"f{i}")
        for i, (name, kind) in enumerate(kinds.items())
    ]


def group_columns(config: Config) -> list[Column]:
    """From `sensitive_attributes`: g0, g1 and so on, in the order of `config.attributes`."""
    groups = [F.col("attributes")[name] for name in config.attributes[:-1]]
    return [group.alias(f"g{i}") for i, group in enumerate([*groups, F.col("group_name")])]


def intersection(attributes: int) -> Column:
    """Of the columns g0, g1 and so on. Null as soon as one of them is."""
    return F.concat(*[part for i in range(attributes) for part in (F.lit(INTERSECTION), F.col(f"g{i}"))][1:])


def seeded(config: Config, purpose: str, *columns: str | Column) -> Column:
    """A hash of the pool and the given columns that no other purpose or seed shares, whatever the names' case."""
    parts = [F.coalesce(F.col(c).cast("string"), F.lit("")) if isinstance(c, str) else c for c in columns]
    return F.xxhash64(F.lit(f"{config.seed} {purpose}"), F.lower("occupation"), F.lower("pool"), *parts)


def encode(column: Any) -> tuple[Array, tuple[str, ...]]:
    """Codes and the sorted names that they index. Null is UNKNOWN."""
    names = pc.unique(column).drop_null().cast(pa.string()).sort()
    return pc.index_in(column.cast(pa.string()), names).fill_null(UNKNOWN).to_numpy(), tuple(names.to_pylist())


def groupings(rows: pa.Table, config: Config) -> list[Grouping]:
    return [Grouping(attribute, *encode(rows[f"g{i}"])) for i, attribute in enumerate(config.attributes)]


def protected_flags(codes: Array, names: Sequence[str], protected: frozenset[str]) -> Array:
    return np.array([*(int(name in protected) for name in names), UNKNOWN])[codes]


class Features:
    """The feature columns of some rows, from which any subset can be taken as a matrix."""

    def __init__(self, rows: pa.Table, kinds: Mapping[str, str]) -> None:
        self._names = list(kinds)
        self._numbers, self._categories = {}, {}
        for i, kind in enumerate(kinds.values()):
            if kind == "category":
                codes, names = encode(rows[f"f{i}"])
                self._categories[i] = codes, {name: code for code, name in enumerate(names)}
            else:
                self._numbers[i] = rows[f"f{i}"].cast(pa.float64()).to_numpy()

    def matrix(self, rows: Array, levels: Mapping[str, Array]) -> Array:
        """A category has a column for each of its `levels_i`: all 0 for another value, all NaN if it is missing."""
        columns = []
        for i in range(len(self._names)):
            if i in self._numbers:
                columns.append(self._numbers[i][rows])
                continue
            codes, known = self._categories[i][0][rows], self._categories[i][1]
            columns += [
                np.where(codes == UNKNOWN, np.nan, codes == known.get(level, -2)) for level in levels[f"levels_{i}"]
            ]
        return np.column_stack(columns) if columns else np.zeros((len(rows), 0))

    def names(self, levels: Mapping[str, Array]) -> tuple[str, ...]:
        return tuple(
            f"{name}{suffix}"
            for i, name in enumerate(self._names)
            for suffix in ([""] if i in self._numbers else [f"={level}" for level in levels[f"levels_{i}"]])
        )
