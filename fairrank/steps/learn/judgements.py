"""Tells cases from controls. A control has its pool's commonest judgement, as a rejection usually is."""

import numpy as np

from fairrank.arrays.types import Array
from fairrank.columns import combined, firsts


class Judgements:
    """The judgements of some rows. `pool` numbers their pools from 0, without gaps."""

    def __init__(self, pool: Array, score: Array) -> None:
        self._pool = pool
        # A cell is the rows of one pool that have one judgement.
        self._cell = combined(pool, np.unique(score, return_inverse=True)[1])
        self._pool_of_cell = pool[firsts(self._cell)]

    def controls(self, is_counted: Array) -> Array:
        """Marks the rows whose judgement is commonest among their pool's counted rows. A tie goes to the lowest."""
        cell_rows = np.bincount(self._cell[is_counted], minlength=len(self._pool_of_cell))
        most_rows = np.zeros(self._pool.max() + 1, np.int64)
        np.maximum.at(most_rows, self._pool_of_cell, cell_rows)
        commonest_cells = np.flatnonzero(cell_rows == most_rows[self._pool_of_cell])
        control_cell = commonest_cells[firsts(self._pool_of_cell[commonest_cells])]
        return self._cell == control_cell[self._pool]
