"""The applications of one bucket, as arrays."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays.segments import segments
from fairrank.arrays.types import UNKNOWN, Array
from fairrank.columns import APPLICATION, combined, encode, firsts, joined, single, unpacked
from fairrank.config.names import INTERSECTION
from fairrank.config.sources import Source
from fairrank.errors import UsageError
from fairrank.features.encoder import Features
from fairrank.metrics.base import Grouping

MEETS = 0
UNCONFIRMED = 1
FAILS = 2
"""The tiers of a pool. Whatever the scores, everyone of one ranks above everyone of the next."""


class Applications:
    """A table of applications, with a number for each row's occupation and pool.

    The table has the columns of `candidates`, or of `sensitive_attributes`, or of both. `kinds` gives the kind of
    each feature that is to be read.
    """

    def __init__(self, table: pa.Table, source: Source, kinds: Mapping[str, str]):
        self.table = table
        self.source = source
        self.kinds = kinds
        self.occupation, self.occupations = encode(table["occupation"])
        self.pool_name, self.pool_names = encode(table["pool"])
        # Two occupations may each have a pool of one name.
        self.pool = combined(self.occupation, self.pool_name)

    def with_table(self, table: pa.Table) -> Self:
        """The same rows with more columns. It spares numbering them again."""
        widened = copy(self)
        widened.table = table
        return widened

    def __len__(self) -> int:
        return len(self.table)

    def by_occupation(self, rows: Array | None = None) -> dict[str, Array]:
        """The row numbers of each occupation, among all rows or among these."""
        rows = np.arange(len(self)) if rows is None else rows
        rows_of_occupations = [rows[places] for places in segments(self.occupation[rows])]
        return {self.occupations[self.occupation[its_rows[0]]]: its_rows for its_rows in rows_of_occupations}

    def named(self, rows: Array) -> pa.Table:
        """The keys of these rows. A study names each application many times, so the texts are not copied."""
        indices = pa.array(rows, pa.int32())
        return pa.table(
            {name: pa.DictionaryArray.from_arrays(indices, self._names[name], safe=False) for name in APPLICATION}
        )

    def find(self, other: pa.Table) -> Array:
        """For each row of another table, the row of the same application here."""
        if pa.types.is_dictionary(other["pool"].type):
            return self._find_named(other)
        if all(other[name].equals(self.table[name]) for name in APPLICATION):
            return np.arange(len(self))
        rows = pc.index_in(joined(other, APPLICATION), self._keys)
        if rows.null_count:
            raise UsageError("The tables of this run disagree on its people; if an erase was cut short, repeat it")
        return rows.to_numpy()

    def _find_named(self, other: pa.Table) -> Array:
        """As `find`, for keys that `named` made. Each application is looked up once, however often it is named."""
        parts = [np.zeros(0, int)]
        known_names = pa.table({})
        known_rows = np.zeros(0, int)
        for batch in other.select(APPLICATION).to_batches():
            names = pa.table([column.dictionary for column in batch.columns], APPLICATION)
            if names != known_names:
                known_names = names
                known_rows = self.find(names)
            parts.append(known_rows[batch["pool"].indices.to_numpy()])
        return np.concatenate(parts)

    @cached_property
    def pools(self) -> pa.Table:
        """The `occupation` and `pool` of each pool, in the order of their numbers."""
        return self.table.select(["occupation", "pool"]).take(firsts(self.pool))

    @cached_property
    def tier(self) -> Array:
        """For each row MEETS, UNCONFIRMED or FAILS, by the conditions of `source.requires`."""
        if not self.source.requires:
            return np.full(len(self), MEETS, np.int8)
        return pc.if_else(self.table["eligible"], MEETS, FAILS).fill_null(UNCONFIRMED).to_numpy().astype(np.int8)

    @property
    def fails(self) -> Array:
        return self.tier == FAILS

    @cached_property
    def features(self) -> Features:
        return Features(self.table, self.kinds, ages=bool(self.source.date))

    @cached_property
    def groups(self) -> dict[str, pa.Array]:
        """Each person's group under every attribute and intersection. An intersection is null if any part is."""
        answers = unpacked(self.table["attributes"], self.source.sensitive)
        return {
            attribute: pc.binary_join_element_wise(*(answers[name].cast(pa.string()) for name in parts), INTERSECTION)
            for attribute, parts in self.source.attributes.items()
        }

    @cached_property
    def groupings(self) -> dict[str, Grouping]:
        return {attribute: Grouping(attribute, *encode(groups)) for attribute, groups in self.groups.items()}

    @property
    def finest(self) -> Grouping:
        """The intersection of all attributes."""
        return list(self.groupings.values())[-1]

    def protected(self, rows: Array, attribute: str, groups: Sequence[str]) -> Array:
        """1, 0 or UNKNOWN for each of these rows."""
        grouping = self.groupings[attribute]
        return np.array([*(int(name in groups) for name in grouping.names), UNKNOWN])[grouping.codes[rows]]

    @cached_property
    def _names(self) -> dict[str, pa.Array]:
        return {name: single(self.table[name]) for name in APPLICATION}

    @cached_property
    def _keys(self) -> pa.Array:
        return joined(self.table, APPLICATION)
