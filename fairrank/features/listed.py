"""Several items in one cell, such as skills."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from fairrank.arrays.types import Array
from fairrank.columns import blanked, map_distinct
from fairrank.features.base import ColumnKind
from fairrank.features.items import items
from fairrank.features.relevance import job_related
from fairrank.features.terms import LEAST_USERS
from fairrank.features.word_lists import names_a_group

SEPARATOR = "; "


class Listed(ColumnKind):
    stored_in = "texts"
    most_flags = 300
    least_people = LEAST_USERS

    def parse(self, cells: pa.Array) -> pa.Array:
        joined = pc.binary_join(items(cells), SEPARATOR)
        return blanked(joined, pc.equal(joined, ""))

    def without(self, values: pa.Array, barred: Sequence[str]) -> pa.Array:
        barred_items = set(items(pa.array(barred, pa.string())).flatten().to_pylist())

        def others(cell: str) -> str | None:
            return SEPARATOR.join(item for item in cell.split(SEPARATOR) if item not in barred_items) or None

        return map_distinct(values, others, pa.string())

    def uses(self, values: pa.Array) -> tuple[Array, pa.Array]:
        """Returns each item with its row. An item that names a group is null, so that nothing is learnt from it."""
        lists = pc.split_pattern(values, SEPARATOR)
        allowed = map_distinct(lists.flatten(), lambda item: None if names_a_group(item) else item, pa.string())
        return pc.list_parent_indices(lists).to_numpy(), allowed

    def as_seen(self, values: pa.Array, score: Array, pool: Array, groupings: Sequence[Array]) -> csr_array:
        _rows, used_items = self.uses(values)
        distinct, counts = pc.value_counts(used_items.drop_null()).flatten()
        common = sorted(distinct.filter(pc.greater_equal(counts, self.least_people)).to_pylist())
        present = self.flags(values, common)
        return present[:, job_related(present, common, score, pool, groupings)] if common else present
