"""Find the header among a file's first rows, and take the wanted columns from the rows below it."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Any, NamedTuple

from fairrank.errors import InputError
from fairrank.sources.tabular.rows import Row, shown
from fairrank.sources.tabular.strings import BLANKS, INVISIBLE

SEARCHED_ROWS = 100
TOTALS = r"(?:(?:grand |sub-? ?)?totals?|sum|summe|gesamt(?:summe|ergebnis)?|average|mean)(?: ?\([^)\n]*\))?:?"
_TOTALS = re.compile(TOTALS, re.IGNORECASE)
_REMOVE_INVISIBLE = dict.fromkeys(map(ord, INVISIBLE))
_WORD = re.compile(r"[^\W\d]{4}")
_NUMBER = re.compile(r"[-\d., ]*\d *")


def header_key(name: str) -> str:
    """Returns the form under which headers are matched: without case, invisible characters or extra spaces."""
    if not (name.isascii() and name.isprintable()):
        name = unicodedata.normalize("NFKC", name.translate(_REMOVE_INVISIBLE))
    return " ".join(name.casefold().split())


cached_key = lru_cache(maxsize=4096)(header_key)


def positions(place: str, present: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Returns the index in `present` of each wanted column. One that is absent or repeated refuses the file."""
    keys = [header_key(name) for name in present]
    wanted_keys = [header_key(column) for column in wanted]
    unwanted = {key: name.strip() for key, name in zip(keys, present, strict=True) if key not in wanted_keys}
    faults = []
    absent: dict[str, str | None] = {}
    for column, key in zip(wanted, wanted_keys, strict=True):
        if keys.count(key) > 1:
            faults.append(f"the header has the column {column!r} more than once")
        elif key not in keys:
            similar = difflib.get_close_matches(key, unwanted, n=1)
            absent[column] = unwanted[similar[0]] if similar else None
            hint = f" (did you mean {absent[column]!r}?)" if similar else ""
            faults.append(f"no column {column!r}{hint}")
    if faults:
        error = InputError(f"{place}: {', '.join(faults)}.")
        error.absent_columns = absent
        raise error
    return [keys.index(key) for key in wanted_keys]


class Header(NamedTuple):
    """The row that holds the most wanted names."""

    matches: int
    """How many of the wanted names it holds."""
    row_number: int
    cells: list[str]
    certain: bool
    """If not, it may be an applicant's row, which no message may quote."""


def find_header(top: Iterable[Row], wanted: Sequence[str]) -> Header:
    """Returns the likeliest header among a file's first rows. Of equally likely rows, it is the first."""
    wanted_keys = [header_key(column) for column in wanted]

    def count_matches(cells: list[str]) -> int:
        keys = set(map(header_key, cells))
        return sum(key in keys for key in wanted_keys)

    best = Header(matches=0, row_number=0, cells=[], certain=False)
    row_above: list[str] = []
    for index, (number, row) in enumerate(top):
        cells = [] if isinstance(row, str) else [shown(cell) for cell in row]
        matches = count_matches(cells)
        if matches > best.matches:
            best = Header(matches, number, cells, certain=index == 0 or matches > 1 or matches == len(wanted))
        if best.matches == len(wanted):
            break
        # A header of two rows leaves blanks under the names that span both.
        joined = [cell.strip() or upper for cell, upper in zip_longest(cells, row_above, fillvalue="")]
        if count_matches(joined) == len(wanted):
            return Header(len(wanted), number, joined, certain=True)
        row_above = cells
    return best


class Body:
    """Takes the wanted columns from the rows under a header, and tells applicants from totals and further headers.

    A sound row is as long as the header, or `row_width` long with blanks beyond the header's end.
    """

    def __init__(self, place: str, header: Header, wanted: Sequence[str], row_width: int) -> None:
        if not header.certain:
            raise InputError(
                f"{place}: none of the first {SEARCHED_ROWS} rows is a header with the columns "
                f"{', '.join(map(repr, wanted))}. Check the names, and for text source.separator and source.encoding."
            )
        self.place = place
        self.wanted = wanted
        self.keys = [header_key(column) for column in wanted]
        self.header_row = header.row_number
        self.header_width = len(header.cells)
        self.row_width = row_width
        self.positions = positions(f"{place}, row {header.row_number}", header.cells, wanted)
        self.under_totals = False
        """Whether a footer may come next: the last rows were totals, or a footer under them."""
        # These two spare most rows a close look at whether they are a header.
        self._first_words = re.compile("|".join(re.escape(key.partition(" ")[0]) for key in self.keys))
        self._longest_name = 2 * max(map(len, wanted)) + 20

    def take(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Yields the wanted cells of each row under the header, or its problem. Passes over empty rows and headers."""
        for number, row in rows:
            if number <= self.header_row:
                continue
            if isinstance(row, str):
                yield number, row
            elif self._is_header(row):
                self._adopt_header(number, row)
            elif filled := [cell for cell in row if not isinstance(cell, str) or cell.strip(BLANKS)]:
                problem = self._problem(number, row, filled)
                yield number, problem or [row[position] for position in self.positions]

    def _adopt_header(self, number: int, row: list[Any]) -> None:
        """Reads on under a further header. Exports pasted one under another need not agree on their columns."""
        self.positions = positions(f"{self.place}, row {number}", [shown(cell) for cell in row], self.wanted)
        if len(row) != self.header_width:
            self.row_width = len(row)
        self.header_row = number
        self.header_width = len(row)
        self.under_totals = False

    def _is_header(self, row: list[Any]) -> bool:
        line = "".join([cell for cell in row if type(cell) is str]).lower()
        if line.isascii() and not self._first_words.search(line):
            return False
        row_keys = [cached_key(cell) if type(cell) is str and len(cell) < self._longest_name else "" for cell in row]
        named = set(self.keys).intersection(row_keys)
        if not named:
            return False
        if len(named) > 1 and len(named) == len(self.keys):
            return True
        # A ticked box may hold its own column's name, but not another's, and not the first wanted one's.
        moved_count = 0
        for key, position in zip(self.keys, self.positions, strict=True):
            is_in_place = position < len(row_keys) and row_keys[position] == key
            if key in named and not is_in_place:
                moved_count += 1
        if self.keys[0] not in named and moved_count <= 1:
            return False
        return not any(_NUMBER.fullmatch(str(cell)) for cell in row)

    def _problem(self, number: int, row: list[Any], filled: list[Any]) -> str | None:
        """Returns why the row is no applicant's, or None. `filled` are its cells that are not blank."""
        if _TOTALS.fullmatch(str(filled[0]).strip()) and not _WORD.search(_joined(filled[1:])):
            self.under_totals = True
            return "a row of totals"
        if self.under_totals:
            is_sparse = len(filled) < self.header_width and len(filled) <= max(2, self.header_width // 2)
            if is_sparse:
                return "a footer under the totals"
            self.under_totals = False
        if len(row) != self.header_width:
            is_usual = len(row) == self.row_width and not "".join(row[self.header_width :]).strip()
            if not is_usual:
                return "more cells than the header" if len(row) > self.header_width else "fewer cells than the header"
        if number == self.header_row + 1 and row[self.positions[0]] == "" and not re.search(r"\d", _joined(row)):
            return "a second row of the header"
        return None


def _joined(cells: list[Any]) -> str:
    return " ".join(map(str, cells))
