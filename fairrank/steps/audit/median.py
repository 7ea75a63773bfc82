"""Where a real outcome divides the selected from the rest. The median is exact, though few values reach the driver."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import records
from fairrank.errors import InputError, place

STRAY_SHARE = 0.1
"""An outcome with so few values besides 0 and 1 is more likely a yes or no with slips than a score."""
Sketches = Sequence[Mapping[str, Any]]


def sketch(rows: pa.Table) -> pa.Table:
    """About a thousand evenly spaced outcomes, and the first that is neither 0 nor 1."""
    values, step = np.sort(rows["score"].to_numpy()), len(rows) // 1000 + 1
    others = rows.filter(~pc.field("score").isin([0, 1])).select(["source_file", "row_number"])
    first = others.sort_by([(name, "ascending") for name in others.column_names])[:1].to_pylist()
    counts = {"rows": len(rows), "others": len(others), "highest": values[-1], "step": step, "marks": values[::step]}
    return records([counts | (first[0] if first else {})])


def size(sketches: Sketches) -> int:
    return sum(piece["rows"] for piece in sketches)


def is_score(sketches: Sketches, column: str) -> bool:
    """False for an outcome of 0 and 1."""
    count, others = size(sketches), sum(piece["others"] for piece in sketches)
    if 0 < others <= count * STRAY_SHARE:
        first = min((own["source_file"], own["row_number"] or 0) for own in sketches if own["others"])
        raise InputError(
            f"{place(*first)}: the outcome {column!r} is 0 or 1 in all but {others:,} of {count:,} rows, "
            "and this is the first of those. Make them 0, 1 or blank."
        )
    return others > 0


def bracket(sketches: Sketches) -> tuple[float, float]:
    """Two values between which the median lies."""
    count, error = size(sketches), sum(piece["step"] for piece in sketches)
    marks = np.concatenate([[-np.inf, np.inf], *(own["marks"] for own in sketches)])
    steps = np.concatenate([[0, 0], *(np.full(len(own["marks"]), own["step"]) for own in sketches)])
    order = np.argsort(marks)
    low, high = np.searchsorted(np.cumsum(steps[order]), [count / 2 - error, count / 2 + 2 * error])
    return marks[order][max(low - 1, 0)], marks[order][min(high, len(marks) - 1)]


def near(rows: pa.Table, low: float, high: float) -> pa.Table:
    """How often each outcome in the bracket occurs. Those below it count as one."""
    values = rows["score"].to_numpy()
    found, times = np.unique(np.where(values < low, -np.inf, values)[values <= high], return_counts=True)
    return pa.table({"value": found, "times": times})


def lower_median(counts: pa.Table, sketches: Sketches, column: str) -> float:
    """No outcome lies between the two middle ones, so above the lower of them is above the median."""
    median = at_place(counts, (size(sketches) + 1) // 2)
    if median == max(own["highest"] for own in sketches):
        raise InputError(f"Nobody's outcome {column!r} is above its median, so nobody is selected. Code it as 0 or 1.")
    return median


def at_place(counts: pa.Table, place: int) -> float:
    """The outcome in this place from the lowest, which is 1, by the counts that `near` gave."""
    counts = counts.sort_by("value")
    return counts["value"][np.searchsorted(np.cumsum(counts["times"].to_numpy()), place)].as_py()
