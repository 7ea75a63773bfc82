"""Free text, such as a résumé."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from fairrank.arrays.types import Array
from fairrank.features.base import ColumnKind
from fairrank.features.terms import choose_terms, presence


class Text(ColumnKind):
    stored_in = "texts"

    def parse(self, cells: pa.Array) -> pa.Array:
        return cells.cast(pa.string())

    def flags(self, values: pa.Array, levels: Sequence[str]) -> csr_array:
        return presence(values, levels)

    def chosen_terms(
        self, values: pa.Array, person: Array, score: Array, pool: Array, groupings: Sequence[Array]
    ) -> list[str]:
        return choose_terms(values, person, score, pool, groupings)

    def as_seen(self, values: pa.Array, score: Array, pool: Array, groupings: Sequence[Array]) -> csr_array:
        return presence(values, choose_terms(values, np.arange(len(values)), score, pool, groupings))
