"""What calamine does not tell: how much memory a workbook will take, and which formulas have no result."""

import io
import re
import zipfile
from xml.etree import ElementTree

from fairrank.errors import InputError
from fairrank.sources.tabular import limits

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="(?P<column>[A-Z]+)(?P<row>\d+)"[^>/]*>')
_SHARED_TEXT_CELL = re.compile(rb't="s"[^>]*>\s*<(?:\w+:)?v>(?P<index>\d+)<')
_FORMULA_CELL = re.compile(
    _FILLED_CELL.pattern + rb"\s*<(?:\w+:)?f\b[^<]*(?:</(?:\w+:)?f>\s*)?(?:<(?:\w+:)?v\b[^>]*>(?P<result>[^<]*))?"
)


def check_and_find_formulas(name: str, data: bytes) -> dict[str, set[tuple[int, int]]]:
    """Refuses a workbook that is too large. Returns the row and column of each sheet's uncalculated formulas."""
    if not data.startswith(b"PK"):
        return {}  # xls is no archive.
    archive = zipfile.ZipFile(io.BytesIO(data))
    parts = archive.namelist()
    limits.check(name, "the unpacked size", sum(part.file_size for part in archive.infolist()), limits.WORKBOOK_BYTES)
    if "content.xml" in parts and re.search(rb'number-rows-spanned="(?!1")', archive.read("content.xml")):
        raise InputError(f"{name}: cells that are merged downwards cannot be read from ods. Save it as xlsx.")
    if "xl/workbook.xml" not in parts:
        return {}

    book = ElementTree.XML(archive.read("xl/workbook.xml"))
    links = ElementTree.XML(archive.read("xl/_rels/workbook.xml.rels"))
    paths = {link.get("Id"): "xl/" + link.get("Target", "").removeprefix("/").removeprefix("xl/") for link in links}
    shared_texts = b"".join(archive.read(part) for part in parts if part.lower() == "xl/sharedstrings.xml")
    shared_sizes = [len(text) for text in re.split(rb"<(?:\w+:)?si\b", shared_texts)[1:]]
    # Libraries that cannot calculate store 0, and ask for a calculation on opening.
    zeros_are_stale = any(setting.get("fullCalcOnLoad") in ("1", "true") for setting in book.findall("{*}calcPr"))

    uncalculated = {}
    for sheet in book.findall("{*}sheets/{*}sheet"):
        title = sheet.attrib["name"]
        link_id = next(value for key, value in sheet.items() if key.endswith("}id"))
        xml = archive.read(paths[link_id]) if paths.get(link_id) in parts else b""
        _check_size(f"{name}, sheet {title!r}", xml, shared_sizes)
        uncalculated[title] = _uncalculated_cells(xml, zeros_are_stale)
    return uncalculated


def _check_size(place: str, xml: bytes, shared_sizes: list[int]) -> None:
    """Refuses a sheet that would not fit in memory.

    calamine fills the whole rectangle, and copies a shared text into every cell that uses it.
    """
    height = 0
    column_letters = set()
    for cell in _FILLED_CELL.finditer(xml):
        column_letters.add(cell["column"])
        height = max(height, int(cell["row"]))
    width = max(map(_column_number, column_letters), default=0)
    limits.check(place, "the number of cells, blanks included,", height * width, limits.SHEET_CELLS)
    text_size = sum(shared_sizes[int(cell["index"])] for cell in _SHARED_TEXT_CELL.finditer(xml))
    limits.check(place, "the size of the text in all columns", text_size, limits.SHEET_TEXT_BYTES)


def _uncalculated_cells(xml: bytes, zeros_are_stale: bool) -> set[tuple[int, int]]:
    cells = set()
    for cell in _FORMULA_CELL.finditer(xml):
        is_stale = zeros_are_stale and cell["result"] == b"0"
        # The result of a formula for text may rightly be empty.
        has_result = bool(cell["result"]) or b't="str"' in cell[0]
        if is_stale or not has_result:
            cells.add((int(cell["row"]), _column_number(cell["column"])))
    return cells


def _column_number(letters: bytes) -> int:
    """`A` is 1, and `AA` is 27."""
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number
