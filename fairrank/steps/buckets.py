"""Which rows meet in one bucket."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank import chance
from fairrank.arrays.types import Array
from fairrank.columns import joined, map_distinct, with_columns
from fairrank.config.names import fold, occupation_key
from fairrank.errors import InputError

BUCKET_ROWS = 100_000
LEAST_BUCKET_ROWS = 20_000
"""Fewer rows are not worth a second core."""
TEXT_WEIGHT = 4
"""A bucket holds this many times fewer rows if they have texts."""
NARROW_ROWS = 5
"""And this many times more if they are only a few numbers each."""
USUAL_COLUMNS = 40
"""It holds fewer rows, in proportion, if their features make more columns than this."""
COLUMNS_A_CATEGORY = 4
LEAST_WEIGHT = 200
"""Even a tiny occupation brings its models along, so it counts as this many rows."""
LARGEST_POOL = 2_000_000


class Buckets:
    """Small occupations share a bucket. One that is too large for a bucket has its pools spread over several."""

    def __init__(self, sizes: Mapping[str, int], bucket_rows: int = BUCKET_ROWS) -> None:
        """`sizes` holds the number of rows of each occupation."""
        names = sorted(sizes, key=lambda name: (-sizes[name], fold(name)))
        first_buckets = []
        spans = []
        self.count = 0
        room = 0
        for name in names:
            weight = max(sizes[name], LEAST_WEIGHT)
            span = -(-weight // bucket_rows)
            if weight > room:
                self.count += span
                room = bucket_rows if span == 1 else weight
            first_buckets.append(self.count - span)
            spans.append(span)
            room -= weight
        self.narrow_count = sum(sizes.values()) // (NARROW_ROWS * BUCKET_ROWS) + 1
        """How many buckets it takes to bring a few numbers for each application together, as by person."""
        self._names = pa.array(names, pa.string())
        # The last entry is for rows without an occupation.
        self._first_buckets = np.array([*first_buckets, 0])
        self._spans = np.array([*spans, 1])

    @classmethod
    def for_cores(cls, sizes: Mapping[str, int], cores: int, kinds: Mapping[str, str]) -> Self:
        """A layout that keeps the cores busy. It is for steps whose results do not depend on which occupations meet."""
        total = sum(max(size, LEAST_WEIGHT) for size in sizes.values())
        weight = max(width_weight(kinds), TEXT_WEIGHT if "text" in kinds.values() else 1)
        return cls(sizes, min(BUCKET_ROWS // weight, max(LEAST_BUCKET_ROWS // weight, total // cores + LEAST_WEIGHT)))

    @classmethod
    def of_whole_occupations(cls, sizes: Mapping[str, int], bucket_rows: int) -> Self:
        """A layout in which an occupation that is too large for a bucket has one to itself."""
        return cls({name: min(size, bucket_rows) for name, size in sizes.items()}, bucket_rows)

    def by_pool(self, rows: pa.Table) -> pa.Table:
        """Sends each row to the bucket of its pool."""
        return with_columns(rows, bucket=self.of_pools(rows))

    def by_occupation(self, rows: pa.Table) -> pa.Table:
        """Sends all rows of an occupation to its first bucket."""
        return with_columns(rows, bucket=self.first(rows))

    def to_its_pools(self, rows: pa.Table) -> pa.Table:
        """Copies each row to every bucket that holds a pool of its occupation. A row without one goes everywhere."""
        occupation = self._occupation_numbers(rows)
        copies = np.where(occupation < 0, self.count, self._spans[occupation])
        original = np.repeat(np.arange(len(rows)), copies)
        copy_number = np.arange(len(original)) - np.searchsorted(original, original)
        return with_columns(rows.take(original), bucket=self._first_buckets[occupation][original] + copy_number)

    def of_pools(self, rows: pa.Table) -> Array:
        """The bucket of each row's pool."""
        occupation = self._occupation_numbers(rows)
        first = self._first_buckets[occupation]
        spans = self._spans[occupation]
        if spans.max(initial=1) == 1:
            return first
        return first + chance.digests(rows["pool"]) % spans

    def first(self, rows: pa.Table) -> Array:
        """The first bucket of each row's occupation."""
        return self._first_buckets[self._occupation_numbers(rows)]

    def _occupation_numbers(self, rows: pa.Table) -> Array:
        return pc.index_in(rows["occupation"].cast(pa.string()), self._names).fill_null(-1).to_numpy()


KEYED_APPLICATION = ["key", "candidate_id"]
"""The columns that name an application among rows that `by_pool_name` sent."""


def width_weight(kinds: Mapping[str, str]) -> int:
    """How many rows of the usual width a row with features of these kinds counts as."""
    columns = sum(COLUMNS_A_CATEGORY if kind == "category" else 1 for kind in kinds.values())
    return columns // USUAL_COLUMNS + 1


def bucket_count(rows: int | None) -> int:
    return (rows or 0) // BUCKET_ROWS + 1


def by_key(rows: pa.Table, key: Any, count: int) -> pa.Table:
    """Sends the rows to `count` buckets, so that those with the same text in the column `key` meet."""
    return with_columns(rows, bucket=chance.digests(key) % count if count > 1 else 0)


def by_pool_name(rows: pa.Table, count: int) -> pa.Table:
    """Sends rows of different inputs to `count` buckets by a `key` of their pool, however each spelt its occupation."""
    occupation = map_distinct(rows["occupation"], occupation_key, pa.string())
    # Without a column of pools, the pool has the occupation's name, in that input's spelling.
    pool = pc.if_else(pc.equal(rows["pool"], rows["occupation"]), "", rows["pool"])
    key = joined(pa.table({"occupation": occupation, "pool": pool}), ["occupation", "pool"])
    return by_key(with_columns(rows, key=key), key, count)


def check_pool_size(largest: int) -> None:
    if largest > LARGEST_POOL:
        raise InputError(f"A pool has {largest:,} applicants, and the limit is {LARGEST_POOL:,}; give source.pool")
