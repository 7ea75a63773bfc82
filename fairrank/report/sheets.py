"""A sheet of a workbook, in which users' text stays text."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter

SHEET_ROWS = 1_048_575
"""What Excel can hold under a header."""
BOLD = Font(bold=True)
WRAPPED = Alignment(wrap_text=True, vertical="top")
LINE_HEIGHT = 15
MOST_LINES = 10
LONGEST_TEXT = 255
"""Excel may show a longer cell in the text format as ####."""


def add_sheet(
    book: Workbook, title: str, header: Sequence[str], rows: Iterable[Iterable[Any]], widths: list[int]
) -> None:
    """Adds a sheet with a bold header that stays in view. No text in it can become a formula."""
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "A2"
    for place, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(place)].width = width

    def cell(value: Any, width: int, bold: bool = False) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
        # Left to itself, openpyxl takes `=1+1` for a formula. The format keeps it text when someone edits the cell.
        text.data_type = "s"
        text.number_format = "@" if len(value) <= LONGEST_TEXT else "General"
        if bold:
            text.font = BOLD
        if len(value) > width:
            text.alignment = WRAPPED
        return text

    sheet.append([cell(name, width, bold=True) for name, width in zip(header, widths, strict=True)])
    for number, row in enumerate(map(list, rows), 2):
        # Not every spreadsheet fits a row to its wrapped cells by itself.
        if (lines := max(map(_lines, row, widths))) > 1:
            sheet.row_dimensions[number].height = LINE_HEIGHT * min(lines, MOST_LINES)
        sheet.append(list(map(cell, row, widths)))


def _lines(value: Any, width: int) -> int:
    return len(textwrap.wrap(value, width)) if isinstance(value, str) and len(value) > width else 1
