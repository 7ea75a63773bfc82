"""xlsx, xls and ods, through calamine."""

import io
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from fairrank.errors import InputError
from fairrank.progress import say
from fairrank.sources.tabular.header import SEARCHED_ROWS, Body, Header, find_header, header_key
from fairrank.sources.tabular.rows import DAMAGED_ID, Row, Wanted
from fairrank.sources.tabular.strings import BLANKS
from fairrank.sources.tabular.workbook_xml import check_and_find_formulas

_UNCALCULATED = object()
"""Stands in a cell whose formula has no stored result."""
_NO_RESULT = "a formula has no stored result. Open the workbook in a spreadsheet program, recalculate and save."
_LEAST_ROUNDED = 1e15
"""A spreadsheet keeps 15 digits of a number."""


class _MergedCell(NamedTuple):
    last_row: int
    value: Any


def read_workbook(name: str, data: bytes, wanted: Wanted, chosen_sheet: str | None) -> Iterator[Row]:
    """Yields the wanted cells of each row, or its problem.

    Without `chosen_sheet`, it reads the one visible sheet that has the wanted columns.
    """
    import python_calamine as calamine

    uncalculated = check_and_find_formulas(name, data)
    is_ods = b"opendocument" in data[:100]

    def rows_of(title: str) -> Iterator[Row]:
        # calamine does not give the merged cells of ods.
        sheet = book.get_sheet_by_name(title, load_merged_cells=not is_ods)
        merged_ranges = [] if is_ods else sheet.merged_cell_ranges
        return _sheet_rows(sheet, merged_ranges, uncalculated.get(title, set()))

    headers = {}
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        for title in _titles_to_search(name, book, chosen_sheet):
            if top := list(islice(rows_of(title), SEARCHED_ROWS)):
                headers[title] = find_header(top, wanted.columns)
    except calamine.CalamineError:
        raise InputError(f"{name}: the workbook is damaged or has a password. Save it again as xlsx or CSV.") from None
    if not headers:
        return

    title = max(headers, key=lambda title: headers[title].matches)
    body = Body(f"{name}, sheet {title!r}", headers[title], wanted.columns, len(headers[title].cells))
    _account_for_other_sheets(name, title, headers, wanted)
    for number, row in body.take(rows_of(title)):
        if isinstance(row, list):
            _refuse_lost_values(body.place, number, row, wanted)
        yield number, row


def _titles_to_search(name: str, book: Any, chosen_sheet: str | None) -> list[str]:
    """Returns the title of the chosen sheet, or else those of all visible ones."""
    import python_calamine as calamine

    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    if not chosen_sheet:
        return [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
    titles = [sheet.name for sheet in sheets]
    matching = [title for title in titles if header_key(title) == header_key(chosen_sheet)]
    if not matching:
        raise InputError(f"{name}: no sheet {chosen_sheet!r}. Set source.sheet to one of {titles}.")
    return matching


def _account_for_other_sheets(name: str, read_title: str, headers: dict[str, Header], wanted: Wanted) -> None:
    """Refuses a workbook in which another sheet may hold applicants too, and otherwise says which are skipped."""
    likely = [title for title, header in headers.items() if header.matches > len(wanted.columns) / 2]
    if len(likely) > 1:
        raise InputError(f"{name}: the sheets {likely} each have all or most of the wanted columns. Set source.sheet.")
    skipped = [title for title in headers if title != read_title]
    if skipped:
        say(f"{name}: read the sheet {read_title!r} and skipped {skipped}, for lack of the wanted columns.")


def _refuse_lost_values(place: str, number: int, row: list[Any], wanted: Wanted) -> None:
    """Refuses a formula without a result, and an id that was stored as a number too long to be exact."""
    for column, cell in zip(wanted.columns, row, strict=True):
        if cell is _UNCALCULATED:
            raise InputError(f"{place}, row {number}, column {column!r}: {_NO_RESULT}")
        if isinstance(cell, float) and abs(cell) >= _LEAST_ROUNDED and column in wanted.text:
            raise InputError(f"{place}, row {number}, column {column!r}: {DAMAGED_ID}")


def _sheet_rows(sheet: Any, merged_ranges: list[Any], uncalculated: set[tuple[int, int]]) -> Iterator[Row]:
    """Yields the rows that are not empty. A cell that is merged downwards counts in each of its rows.

    `merged_ranges` count rows and columns from 0, and `uncalculated` counts them from 1.
    """
    if sheet.start is None:
        return
    # The iterator starts at the sheet's first row, but at the first column that is in use.
    _, first_column = sheet.start
    last_row_of_merge = {(top + 1, left - first_column): bottom + 1 for (top, left), (bottom, _) in merged_ranges}
    merged_above: dict[int, _MergedCell] = {}
    for number, row in enumerate(sheet.iter_rows(), 1):
        if not any(str(cell).strip(BLANKS) for cell in row):
            continue
        if last_row_of_merge or uncalculated:
            for index in range(len(row)):
                if (number, first_column + index + 1) in uncalculated:
                    row[index] = _UNCALCULATED
                if (number, index) in last_row_of_merge:
                    merged_above[index] = _MergedCell(last_row_of_merge[number, index], row[index])
                elif index in merged_above and number <= merged_above[index].last_row:
                    row[index] = merged_above[index].value
        yield number, row
