"""The contract of a kind of column.

A feature becomes **columns**, which are imputed, scaled and pre-processed, or **flags**: one 0 or 1 for each of many
items, words or rare values, which go to the ranker as they are.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from fairrank.arrays.types import Array
from fairrank.config.spelling import plain
from fairrank.privacy.rule import LEAST_PEOPLE


def as_level(text: str) -> str:
    """Returns the one spelling of a category's value or a list's item."""
    return " ".join(plain(text).lower().split())


class ColumnKind(ABC):
    """How one kind of feature is parsed and encoded. The defaults are those of a kind whose cell is one number."""

    stored_in = "features"
    """`features` or `categories` of the table `candidates`, or the table `texts`."""
    most_columns = 0
    """How many of its commonest values get a column."""
    most_flags = 0
    """How many further values get a flag."""
    least_people = LEAST_PEOPLE
    """How many people must have a value for it to be learnt."""

    @property
    def numeric(self) -> bool:
        return self.stored_in == "features"

    @abstractmethod
    def parse(self, cells: pa.Array) -> pa.Array:
        """Parses cells that are in their one spelling. A cell of another kind gives null, never an error."""

    def parse_unmistakable(self, cells: pa.Array) -> pa.Array:
        """As `parse`, for the cells that show by themselves that they are of this kind."""
        return self.parse(cells)

    def without(self, values: pa.Array, barred: Sequence[str]) -> pa.Array:
        """Returns the parsed cells as if these levels, items or terms had not been given. A number has none."""
        raise NotImplementedError

    def holds(self, values: pa.Array, barred: Sequence[str]) -> list[str]:
        """Returns those of the levels, items or terms that `without` would take from any of the parsed cells."""
        # Only the cells that lose something need a closer look.
        is_same = pc.equal(self.without(values, barred), values).fill_null(False)
        changed = values.filter(pc.invert(is_same))
        return [value for value in barred if not self.without(changed, [value]).equals(changed)]

    def prepare(self, values: pa.Array) -> Any:
        """Returns the parsed cells in the form from which `columns` is quickest."""
        return values.cast(pa.float64()).to_numpy(zero_copy_only=False) if self.numeric else None

    def columns(self, prepared: Any, rows: Array, levels: Sequence[str]) -> list[Array]:
        """Returns the columns that the ranker reads for these rows. A gap is NaN."""
        return [prepared[rows]] if self.numeric else []

    def uses(self, values: pa.Array) -> tuple[Array, pa.Array]:
        """Returns row numbers, and beside each a value of that row's that all occupations may learn."""
        return np.zeros(0, int), pa.array([], pa.string())

    def flags(self, values: pa.Array, levels: Sequence[str]) -> csr_array:
        """Returns rows × levels, true where the row has the level."""
        rows, used = self.uses(values)
        level = pc.index_in(used, pa.array(levels, pa.string())).fill_null(-1).to_numpy()
        is_learnt = level >= 0
        cells = (rows[is_learnt], level[is_learnt])
        return csr_array((np.ones(is_learnt.sum(), bool), cells), shape=(len(values), len(levels)))

    def chosen_terms(
        self, values: pa.Array, person: Array, score: Array, pool: Array, groupings: Sequence[Array]
    ) -> list[str]:
        """Returns the flags that one occupation chooses for itself, from its training rows."""
        return []

    def as_seen(self, values: pa.Array, score: Array, pool: Array, groupings: Sequence[Array]) -> csr_array | None:
        """Returns rows × the items or terms that a ranker would be given, or None if it is given the whole cell."""
        return None
