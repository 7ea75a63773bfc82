"""xlsx workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fairrank.errors import InputError
from fairrank.sources.tabular import limits
from fairrank.sources.tabular.header import SEARCHED_ROWS, Row, below, find_header, header_key, native_text
from fairrank.sources.tabular.numbers import native_number

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>/]*>')
_BARE_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
_UNCALCULATED: Any = object()


def read_workbook(
    name: str, data: bytes, text: Sequence[str], values: Sequence[str], sheet: str | None
) -> Iterator[Row]:
    wanted = [*text, *values]
    try:
        formulas = _inspect(name, data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        headers = {}
        for title in _titles(name, book, sheet):
            if top := list(islice(_rows(_load(book, title), set()), SEARCHED_ROWS)):
                headers[title] = find_header(top, wanted)
        if not headers:
            return
        if len(complete := [title for title, header in headers.items() if not header.missing]) > 1:
            raise InputError(f"{name}: the sheets {complete} all have the wanted columns. Set source.sheet.")
        title = min(headers, key=lambda title: len(headers[title].missing))
        rows = _rows(_load(book, title), formulas)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise InputError(f"{name}: the workbook is damaged or protected. Save it again as xlsx or CSV.") from None
    place, header = f"{name}, sheet {title!r}", headers[title]
    for number, row in below(place, rows, header, wanted, len(header.cells)):
        if not isinstance(row, str):
            try:
                for index, cell in enumerate(row):
                    row[index] = _spell(cell, as_text=index < len(text))
            except ValueError as cause:
                raise InputError(f"{place}, row {number}, column {wanted[index]!r}: {cause}") from None
        yield number, row


def _spell(cell: Any, as_text: bool) -> str:
    if cell is _UNCALCULATED:
        raise ValueError("a formula has no stored result. Open the workbook in a spreadsheet program and save it.")
    if isinstance(cell, float) and not as_text:
        return native_number(repr(cell))
    if isinstance(cell, float) and abs(cell) >= 2**53:
        raise ValueError("a number this long loses digits in a workbook. Export the column as text.")
    return native_text(cell)


def _inspect(name: str, data: bytes) -> set[tuple[int, int]]:
    """Bound what the parser will allocate, and list formulas without a result, which it would read as blank."""
    formulas: set[tuple[int, int]] = set()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(f"{name}: a zip archive that is not an xlsx workbook. Unpack it, or save as xlsx or CSV.")
        limits.check_size(f"{name}, unpacked", sum(part.file_size for part in archive.infolist()))
        for part in archive.namelist():
            if not part.startswith("xl/worksheets/"):
                continue
            xml, height, columns = archive.read(part), 0, set()
            for cell in _FILLED_CELL.finditer(xml):
                columns.add(cell[1])
                height = max(height, int(cell[2]))
            # The parser fills the whole rectangle, so one stray cell far away can take gigabytes.
            if height * max(map(_column_number, columns), default=0) > limits.SHEET_CELLS:
                raise limits.too_large(name, f"a sheet spans more than {limits.SHEET_CELLS:,} cells, blanks included")
            formulas.update((int(cell[2]), _column_number(cell[1])) for cell in _BARE_FORMULA.finditer(xml))
    return formulas


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _titles(name: str, book: CalamineWorkbook, sheet: str | None) -> list[str]:
    sheets = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    if sheet is None:
        return [about.name for about in sheets if about.visible == SheetVisibleEnum.Visible]
    if named := [about.name for about in sheets if header_key(about.name) == header_key(sheet)]:
        return named
    raise InputError(f"{name}: no sheet {sheet!r}. Set source.sheet to one of {[about.name for about in sheets]}.")


def _load(book: CalamineWorkbook, title: str) -> CalamineSheet:
    return book.get_sheet_by_name(title, load_merged_cells=True)


def _rows(sheet: CalamineSheet, formulas: set[tuple[int, int]]) -> Iterator[Row]:
    """Rows that are not empty. A cell merged downwards counts in each of its rows."""
    if sheet.start is None:
        return
    left = sheet.start[1]
    merges = {(top + 1, column - left): bottom + 1 for (top, column), (bottom, _) in sheet.merged_cell_ranges}
    carried: dict[int, tuple[int, Any]] = {}
    row: list[Any]
    # The iterator starts at the sheet's first row, but at the first column that is in use.
    for number, row in enumerate(sheet.iter_rows(), 1):
        if not any(str(cell).strip() for cell in row):
            continue
        for index, cell in enumerate(row) if merges or formulas else ():
            if (number, index) in merges:
                carried[index] = merges[number, index], cell
            elif index in carried and number <= carried[index][0]:
                row[index] = carried[index][1]
            elif cell == "" and (number, left + index + 1) in formulas:
                row[index] = _UNCALCULATED
        yield number, row
