"""The exact median of each sample. The engine finds it, so that only two values of each reach the driver."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from fairrank.columns import conformed, summed, with_columns

ONLY_SAMPLE = ""
COUNTS = pa.schema({"sample_name": pa.string(), "outcome": pa.float64(), "times": pa.int64()})
# Spark spills a window to disk, where `percentile` would hold every distinct outcome in memory.
MIDDLE_SQL = """
    WITH counted AS (
        SELECT sample_name, outcome, SUM(times) AS times FROM {rows} GROUP BY sample_name, outcome
    ), running AS (
        SELECT
            sample_name,
            outcome,
            SUM(times) OVER (PARTITION BY sample_name ORDER BY outcome ROWS UNBOUNDED PRECEDING) AS up_to_here,
            SUM(times) OVER (PARTITION BY sample_name) AS total
        FROM counted
    )
    SELECT
        sample_name,
        MIN(CASE WHEN 2 * up_to_here >= total THEN outcome END) AS low,
        MIN(CASE WHEN 2 * up_to_here > total THEN outcome END) AS high
    FROM running
    GROUP BY sample_name
"""
"""Gives each sample's fields of `Middle`, from the `counts` of all buckets."""


class Middle(NamedTuple):
    """The two outcomes in the middle. Of an odd number, they are the same one."""

    low: float
    high: float

    @property
    def median(self) -> float:
        return (self.low + self.high) / 2


def counts(outcomes: Any, samples: Any = ONLY_SAMPLE) -> pa.Table:
    """How often each outcome occurs in each sample, in one bucket."""
    rows = with_columns(pa.table({"outcome": outcomes}), sample_name=samples, times=1)
    return conformed(summed(rows, ["sample_name", "outcome"]), COUNTS)


def middles(rows: Iterable[Mapping[str, Any]]) -> dict[str, Middle]:
    """Each sample's middle, from the rows of MIDDLE_SQL."""
    return {row["sample_name"]: Middle(row["low"], row["high"]) for row in rows}
