"""Packing occupations into units of work. A unit follows from the data alone, never from the cores at hand."""

from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairrank.config import Config
from fairrank.config.names import fold
from fairrank.errors import InputError

UNIT_ROWS = 100_000
LEAST_WEIGHT = 200
"""Even a tiny occupation brings its models along, so it counts as this many rows."""
LARGEST_POOL = 2_000_000


@dataclass(frozen=True)
class Plan:
    """What the later jobs need of `group_sizes`."""

    sizes: dict[str, int]
    skipped: dict[str, str]
    whole_pools: frozenset[str]
    protected: dict[tuple[int, str], frozenset[str]]
    """The protected groups of each split and occupation."""

    @classmethod
    def of(cls, group_sizes: DataFrame, config: Config) -> "Plan":
        rows = group_sizes.where(
            (F.col("attribute") == config.protected_attribute) & ((F.col("split") == 0) | F.col("protected"))
        )
        sizes: dict[str, int] = {}
        skipped: dict[str, str] = {}
        whole, protected = set(), dict[tuple[int, str], frozenset[str]]()
        for row in rows.toArrow().to_pylist():
            key = row["split"], row["occupation"]
            if row["protected"]:
                protected[key] = protected.get(key, frozenset()) | {row["group_name"]}
            if row["split"] == 0:
                sizes[row["occupation"]] = sizes.get(row["occupation"], 0) + row["train_rows"]
                skipped |= {row["occupation"]: row["skipped"]} if row["skipped"] else {}
                whole |= {row["occupation"]} if row["whole_pools"] else set()
        return cls(sizes, skipped, frozenset(whole), protected)

    @property
    def studied(self) -> dict[str, int]:
        return {name: size for name, size in self.sizes.items() if name not in self.skipped}


class Units:
    """Small occupations share a unit. One too large for a unit has its pools spread over several."""

    def __init__(self, sizes: Mapping[str, int], rows: int = UNIT_ROWS) -> None:
        self._places: dict[str, tuple[int, int]] = {}
        self.count, room = 0, 0
        for name in sorted(sizes, key=lambda name: (-sizes[name], fold(name))):
            weight = max(sizes[name], LEAST_WEIGHT)
            span = -(-weight // rows)
            if weight > room:
                self.count, room = self.count + span, rows if span == 1 else weight
            self._places[name] = self.count - span, span
            room -= weight

    def of_pools(self, rows: DataFrame) -> DataFrame:
        """Adds `unit`, and drops the rows of other occupations."""
        unit = F.col("first_unit") + F.pmod(F.xxhash64("pool"), F.col("span"))
        return self._joined(rows).withColumn("unit", unit.cast("int")).drop("first_unit", "span")

    def of_occupations(self, rows: DataFrame) -> DataFrame:
        """Repeats each row for every unit that its occupation is in."""
        units = F.sequence("first_unit", F.col("first_unit") + F.col("span") - 1)
        return self._joined(rows).withColumn("unit", F.explode(units.cast("array<int>"))).drop("first_unit", "span")

    def _joined(self, rows: DataFrame) -> DataFrame:
        places = pa.table(
            [list(self._places), *([place[i] for place in self._places.values()] for i in (0, 1))],
            pa.schema([("occupation", pa.string()), ("first_unit", pa.int64()), ("span", pa.int64())]),
        )
        return rows.join(F.broadcast(rows.sparkSession.createDataFrame(places)), "occupation")


def spread(rows: DataFrame, groups: int, *keys: str) -> DataFrame:
    """Partitions for `groups` groups: enough to keep the cores busy and each sort small, but a task has its price."""
    cores = int(str(rows.sparkSession.conf.get("spark.sql.shuffle.partitions")))
    return rows.repartition(max(1, min(groups, 3 * cores), groups // 8), *keys)


def check_pool_size(largest: int) -> None:
    if largest > LARGEST_POOL:
        raise InputError(f"A pool has {largest:,} applicants, and the limit is {LARGEST_POOL:,}; give source.pool")
