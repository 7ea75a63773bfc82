"""Impact ratios for each month or quarter, and for all of them together."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pyarrow as pa

from fairrank import chance
from fairrank.applications import Applications
from fairrank.arrays.segments import segments
from fairrank.arrays.types import Array
from fairrank.columns import combined, encode, firsts, map_distinct, stacked, with_columns
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps import impact

Period = Literal["month", "quarter"]
UNDATED = "undated"


def names(days: Array, period: Period) -> pa.Array:
    """Names the period of each day since 1970, as `2026-03` or `2026-Q1`."""

    def name(day: float) -> str:
        year_and_month = str(np.datetime64(int(day), "D").astype("datetime64[M]"))
        if period == "month":
            return year_and_month
        year, _, month = year_and_month.rpartition("-")
        return f"{year}-Q{(int(month) + 2) // 3}"

    return map_distinct(pa.array(np.floor(days), from_pandas=True), name, pa.string()).fill_null(UNDATED)


def outcomes(people: Applications, outcome: Array, period: Period | None, buckets: int) -> pa.Table:
    """Sends the applications that count to `buckets` buckets by person, as `impact.outcomes` does, with their period.

    `outcome` has a row for each application, and in each column 1, 0 or NOT_COUNTED.
    """
    person = chance.digests(people.table["candidate_id"])
    if people.source.id is None:
        # The noise is keyed by these digests. Made-up ids could be guessed from the counts, and the order of rows not.
        person = chance.extend(person, people.table["row_number"])
    rows = impact.outcomes(people, person, outcome, buckets)
    if not period:
        return rows
    is_counted = (outcome != impact.NOT_COUNTED).any(axis=1)
    return with_columns(rows, period=names(people.table["date"].to_numpy()[is_counted], period))


def count(rows: pa.Table, attributes: Iterable[str]) -> pa.Table:
    """Counts each group's `outcomes` as `impact.count` does, for each period and, with a null period, for all."""
    counts = [with_columns(impact.count(rows, attributes), period=pa.scalar(None, pa.string()))]
    if "period" in rows.column_names:
        period_codes, period_names = encode(rows["period"])
        for name, rows_of_period in zip(period_names, segments(period_codes), strict=True):
            counts.append(with_columns(impact.count(rows.take(rows_of_period), attributes), period=name))
    return stacked(counts)


def ratios(counts: pa.Table) -> pa.Table:
    """The impact ratios for each `period` and each `column` of outcomes, from the counts of all buckets.

    A group of under five is compared with nobody: as the reference, every ratio would give its rate away.
    """
    # `impact_ratios` compares within a subject, and labels each with a `subject` and a `k`. Here a subject is one
    # column in one period, so those two labels carry the period and the column.
    period_codes, _ = encode(counts["period"])
    subject = combined(counts["subject"].to_numpy(), period_codes)
    labels = counts.select(["period", "subject"]).take(firsts(subject)).rename_columns(["subject", "k"])
    counts = with_columns(counts.drop_columns("period"), subject=subject)
    labelled = impact.impact_ratios(counts, labels.to_pylist(), least_people=LEAST_PEOPLE)
    period = labelled["subject"].cast(pa.string())
    return with_columns(labelled.drop_columns(["subject", "k"]), period=period, column=labelled["k"])
