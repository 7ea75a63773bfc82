"""Impact ratios for each month or quarter, and for all of them together."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pyarrow as pa

from fairrank import chance
from fairrank.applications import Applications
from fairrank.arrays.segments import segments
from fairrank.arrays.types import Array
from fairrank.columns import combined, each_value, encode, firsts, stacked, with_columns
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps import impact

Period = Literal["month", "quarter"]
UNDATED = "undated"


def names(days: Array, period: Period) -> pa.Array:
    """`2026-03` or `2026-Q1`, from days since 1970."""

    def name(day: float) -> str:
        month = str(np.datetime64(int(day), "D").astype("datetime64[M]"))
        return month if period == "month" else f"{month[:-2]}Q{(int(month[-2:]) + 2) // 3}"

    return each_value(pa.array(np.floor(days), from_pandas=True), name, pa.string()).fill_null(UNDATED)


def outcomes(people: Applications, outcome: Array, period: Period | None, buckets: int) -> pa.Table:
    """As `impact.outcomes`, with each application's period."""
    person = chance.digests(people.table["candidate_id"])
    if people.source.id is None:
        # The noise is keyed by these digests. Made-up ids could be guessed from the counts, and the order of rows not.
        person = chance.extend(person, people.table["row_number"])
    rows = impact.outcomes(people, person, outcome, buckets)
    days = people.table["date"].to_numpy()[(outcome != impact.NOT_COUNTED).any(axis=1)]
    return with_columns(rows, period=names(days, period)) if period else rows


def count(rows: pa.Table, attributes: Iterable[str]) -> pa.Table:
    """As `impact.count`. The period is null on the counts of all periods."""
    found = [with_columns(impact.count(rows, attributes), period=pa.scalar(None, pa.string()))]
    for own in segments(encode(rows["period"])[0]) if "period" in rows.column_names else ():
        found.append(with_columns(impact.count(rows.take(own), attributes), period=rows["period"][own[0]]))
    return stacked(found)


def ratios(counts: pa.Table) -> pa.Table:
    """From the counts of all buckets. `column` is the number of the column of outcomes.

    A group of under five is compared with nobody: as the reference, every ratio would give its rate away.
    """
    subject = combined(counts["subject"].to_numpy(), encode(counts["period"])[0])
    subjects = counts.select(["period", "subject"]).take(firsts(subject)).rename_columns(["subject", "k"])
    counts = with_columns(counts.drop_columns("period"), subject=subject)
    found = impact.impact_ratios(counts, subjects.to_pylist(), least=LEAST_PEOPLE)
    return with_columns(
        found.drop_columns(["subject", "k"]), period=found["subject"].cast(pa.string()), column=found["k"]
    )
