"""Reads one column of raw cells as one kind of value. Tallying and parsing share it, so that they agree."""

from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import unpacked
from fairrank.config.sources import Source
from fairrank.features import KINDS
from fairrank.steps.intake import missing

GRADE = "grade"
"""A kind that only the score and a criterion can have."""
GRADES = ("f", "e", "d-", "d", "d+", "c-", "c", "c+", "b-", "b", "b+", "a-", "a", "a+")
UNKNOWN_STAGE = float("inf")
"""It may be further than any other. So it wins in a history, and the application is left without a score."""


def cells_of(rows: pa.Table, source: Source) -> dict[str, pa.Array]:
    """Each column of the raw rows by its name, with the values that `source.missing` names blanked."""
    cells = unpacked(rows["cells"], [*source.text_columns, *source.value_columns, *source.made_cells])
    return cells | {name: missing.without_named(cells[name], named) for name, named in source.missing.items()}


def read_as(cells: pa.Array, kind: str) -> pa.Array:
    """The cells as values of this kind. One that cannot be read so is null."""
    if kind != GRADE:
        return KINDS[kind].parse(cells)
    if pa.types.is_string(cells.type):
        return place_in(GRADES, cells)
    return pa.nulls(len(cells), pa.float64())


def place_in(order: Sequence[str], cells: pa.Array) -> pa.Array:
    """Each cell's place in a list of names, from 0, whatever its letter case. Null if it is not listed."""
    as_category = KINDS["category"].parse
    return pc.index_in(as_category(cells), as_category(pa.array(order))).cast(pa.float64())


def stage_of(cells: pa.Array, source: Source) -> pa.Array:
    """Each cell's place in `score_order`. It is UNKNOWN_STAGE if no setting lists it, and null if it is no stage."""
    is_stage = cells.is_valid()
    if source.score in source.status_columns:
        is_stage = pc.and_(is_stage, unjudged_of({str(source.score): cells}, source, len(cells)).is_null())
    return pc.coalesce(place_in(source.score_order, cells), pc.if_else(is_stage, UNKNOWN_STAGE, None))


def unjudged_of(cells: Mapping[str, pa.Array], source: Source, row_count: int) -> pa.Array:
    """For each row `withdrawn`, `unread` or `undecided`, by those of its status columns that are among the cells.

    It is null for a row that has been decided.
    """
    unjudged = pa.nulls(row_count, pa.string())
    for status, values in source.unjudged_values.items():
        for column in cells.keys() & source.status_columns:
            has_status = place_in(values, cells[column]).is_valid()
            unjudged = pc.coalesce(unjudged, pc.if_else(has_status, status, None))
    return unjudged


def declared_kinds(source: Source) -> dict[str, str]:
    """The kinds of the columns that the configuration says are numbers, dates or booleans."""
    declared: dict[str | None, str] = {source.given: "number", source.date: "date"}
    declared |= dict.fromkeys(source.job.minimums.values() if source.job else (), "number")
    declared |= {name: kind for name, kind in source.kinds.items() if KINDS[kind].numeric}
    return {name: kind for name, kind in declared.items() if name}


def kinds_to_try(column: str, source: Source) -> tuple[str, ...]:
    """The numeric kinds that an undeclared column may have. Of two that read as many cells, the first wins."""
    if column in (source.score, *source.criteria):
        return "number", "boolean", GRADE
    return "number", "boolean", "date"


def stage_columns(source: Source) -> list[str]:
    """The columns that say how far an application got: a score that is a stage, and the status."""
    staged_score = source.score if source.score_order else None
    return list(dict.fromkeys(name for name in (staged_score, *source.named_statuses) if name))
