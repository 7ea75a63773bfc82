"""The exact median of an outcome. The engine finds it, so that only two values reach the driver."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fairrank.arrays.types import Array

COUNTS = pa.schema({"outcome": pa.float64(), "times": pa.int64()})
# Spark spills a window to disk, where `percentile` would hold every distinct outcome in memory.
MIDDLE_SQL = """
    WITH counted AS (
        SELECT outcome, SUM(times) AS times FROM {rows} GROUP BY outcome
    ), running AS (
        SELECT
            outcome,
            SUM(times) OVER (ORDER BY outcome ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS up_to_here,
            SUM(times) OVER (ORDER BY outcome ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS total
        FROM counted
    )
    SELECT
        MIN(CASE WHEN 2 * up_to_here >= total THEN outcome END) AS low,
        MIN(CASE WHEN 2 * up_to_here > total THEN outcome END) AS high
    FROM running
"""
"""Gives the fields of `Middle`, from the `counts` of all buckets."""


class Middle(NamedTuple):
    """The two outcomes in the middle. Of an odd number, they are the same one."""

    low: float
    high: float

    @property
    def median(self) -> float:
        return (self.low + self.high) / 2


def counts(outcomes: Array) -> pa.Table:
    """How often each outcome occurs in one bucket."""
    return pa.table(list(np.unique(outcomes, return_counts=True)), COUNTS)
