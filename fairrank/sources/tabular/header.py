"""Find the header among a file's first rows, and take the wanted columns from the rows below it."""

import difflib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fairrank.errors import InputError

SEARCHED_ROWS = 100
INVISIBLE = "\x00\x1a\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_REMOVE_INVISIBLE = dict.fromkeys(map(ord, INVISIBLE))
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt"}

# A row's number, then its cells, or a string that says why it has none.
Row = tuple[int, list[Any] | str]


def header_key(name: str) -> str:
    """The form under which headers are matched."""
    if not (name.isascii() and name.isprintable()):
        name = unicodedata.normalize("NFKC", name.translate(_REMOVE_INVISIBLE))
    return " ".join(name.casefold().split())


@dataclass(frozen=True)
class Header:
    """The row that holds the most wanted names. It is the header if none is missing."""

    number: int
    cells: list[str]
    missing: list[str]
    certain: bool

    def positions(self, name: str, wanted: Sequence[str]) -> list[int]:
        if self.missing and self.certain:
            raise missing_columns(f"{name}, row {self.number}", self.missing, wanted, self.cells)
        if self.missing:
            raise InputError(
                f"{name}: none of the first {SEARCHED_ROWS} rows is a header with the columns "
                f"{', '.join(map(repr, wanted))}. Check the names, and for text source.separator and source.encoding."
            )
        keys = [header_key(cell) for cell in self.cells]
        for column in wanted:
            if keys.count(header_key(column)) > 1:
                raise InputError(f"{name}, row {self.number}: the header has the column {column!r} more than once.")
        return [keys.index(header_key(column)) for column in wanted]


def missing_columns(place: str, missing: Sequence[str], wanted: Sequence[str], present: Iterable[str]) -> InputError:
    taken = {header_key(column) for column in wanted}
    spare = {header_key(cell): cell.strip() for cell in present if header_key(cell) not in taken}
    parts = []
    for column in missing:
        near = difflib.get_close_matches(header_key(column), spare, n=1)
        parts.append(f"no column {column!r}" + (f" (did you mean {spare[near[0]]!r}?)" if near else ""))
    return InputError(f"{place}: {', '.join(parts)}.")


def find_header(top: Iterable[Row], wanted: Sequence[str]) -> Header:
    best = Header(0, [], list(wanted), certain=False)
    for index, (number, row) in enumerate(top):
        cells = [] if isinstance(row, str) else [native_text(cell) for cell in row]
        keys = {header_key(cell) for cell in cells}
        missing = [column for column in wanted if header_key(column) not in keys]
        if len(missing) < len(best.missing):
            # One name further down may be an applicant's value, and that row must not reach a message.
            best = Header(number, cells, missing, certain=index == 0 or len(wanted) - len(missing) > 1)
        if not missing:
            break
    return best


def native_text(cell: Any) -> str:
    """A cell of any type as a spreadsheet shows it."""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def below(name: str, rows: Iterable[Row], header: Header, wanted: Sequence[str], width: int) -> Iterator[Row]:
    """The wanted cells of each row after the header. A sound row is as long as the header, or `width` long."""
    positions = header.positions(name, wanted)
    names = {header_key(cell) for cell in header.cells} - {""}
    size = len(header.cells)
    held: Row | None = None
    last: list[Any] | str = ""
    for number, row in rows:
        if number <= header.number:
            continue
        taken: list[Any] | str
        if isinstance(row, str):
            taken = row
        elif len(row) != size and (len(row) != width or any(cell.strip() for cell in row[size:])):
            taken = "more cells than the header" if len(row) > size else "fewer cells than the header"
        elif header_key(str(row[positions[0]])) in names and {header_key(native_text(c)) for c in row} >= names:
            # Exports pasted one under another need not agree on the order of their columns.
            positions = Header(number, [native_text(cell) for cell in row], [], True).positions(name, wanted)
            continue
        else:
            taken = [row[position] if position < len(row) else "" for position in positions]
        if held:
            yield held
        held, last = (number, taken), row
    if held:
        yield (held[0], "a row of totals") if _is_totals(last) else held


def _is_totals(row: list[Any] | str) -> bool:
    if isinstance(row, str):
        return False
    label, *rest = [cell for cell in map(str, row) if cell.strip()]
    return header_key(label).rstrip(":") in _TOTALS and not any(map(str.isalpha, "".join(rest)))
