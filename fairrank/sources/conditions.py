"""Applies a source's conditions to its raw rows: `where` picks rows, and `requires` marks them."""

from collections.abc import Iterable, Mapping

import pyarrow as pa

from fairrank.columns import blanked, fields_of, packed, unpacked, with_columns
from fairrank.config.sources import TableSource, condition_cell
from fairrank.errors import UsageError
from fairrank.sources import where
from fairrank.sources.tabular import header_key


def conditions_of(source: TableSource) -> dict[str, str]:
    """Each condition under its key in the configuration."""
    conditions = {where.WHERE: source.where} if source.where else {}
    return conditions | {_setting(name): condition for name, condition in source.requires.items()}


def tested_columns(source: TableSource) -> list[str]:
    """The columns that the conditions test, in the spelling of the source's other settings if those name them."""
    spellings = {header_key(name): name for name in (*source.text_columns, *source.value_columns)}
    tested = []
    for setting, condition in conditions_of(source).items():
        for name in where.columns_in(condition, setting):
            column = spellings.setdefault(header_key(name), name)
            _refuse_if_barred(column, setting, source)
            tested.append(column)
    return list(dict.fromkeys(tested))


def _refuse_if_barred(column: str, setting: str, source: TableSource) -> None:
    if column in source.documents:
        raise UsageError(f"{setting} cannot test the document {column!r}. List what it must show in source.job.")
    if setting == where.WHERE:
        return
    if column in source.sensitive:
        raise UsageError(f"{setting} cannot test {column!r}, which is sensitive: a ranking would then depend on it")
    if column in (source.score, *source.status_columns, *source.criteria):
        raise UsageError(f"{setting} cannot test {column!r}, which is known only after the judgement")


def without_opening(column: str) -> str:
    """The name of the cell that is filled where the joined file of openings, which gives `column`, has no row."""
    return f"(no opening) {column}"


def with_written(respelt: pa.Table, written: pa.Table, tested: Iterable[str]) -> pa.Table:
    """Keeps the tested cells as they were written, beside the respelt ones."""
    cells = fields_of(respelt["cells"])
    cells |= {where.as_written(name): column for name, column in unpacked(written["cells"], tested).items()}
    return with_columns(respelt, cells=packed(cells, len(respelt)))


def applied(rows: pa.Table, source: TableSource, readings: where.Readings) -> pa.Table:
    """Returns the rows that meet `where`, with a cell for each of `requires`.

    A column that was read only for a condition or a join goes no further.
    """
    tested = {header_key(column): column for column in tested_columns(source)}

    def cell_names(condition: str) -> Mapping[str, str]:
        return {name: tested[header_key(name)] for name in where.columns_in(condition)}

    if source.where:
        rows = where.kept(rows, source.where, cell_names(source.where), readings)
    present = rows["cells"].type.names
    cells = unpacked(rows["cells"], [name for name in (*source.text_columns, *source.value_columns) if name in present])
    for name, condition in source.requires.items():
        is_met = where.met(rows, condition, cell_names(condition), readings, _setting(name))
        for marker in set(map(without_opening, cell_names(condition).values())).intersection(present):
            # What the opening needs is then not known. A blank would read as "it needs nothing".
            is_met = blanked(is_met, unpacked(rows["cells"], [marker])[marker].is_valid())
        cells[condition_cell(name)] = is_met.cast(pa.string())
    return with_columns(rows, cells=packed(cells, len(rows)))


def _setting(name: str) -> str:
    return f"source.requires.{name}"
