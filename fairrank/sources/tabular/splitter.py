"""Splits delimited text into rows, one by one. This is slow, but copes with stray quotes and ragged rows."""

import csv
import re
from collections.abc import Iterator
from copy import copy
from typing import Self

from fairrank.sources.tabular import limits
from fairrank.sources.tabular.rows import Row
from fairrank.sources.tabular.strings import BLANKS


class Splitter:
    """A reader's place in delimited text that arrives in blocks of whole lines."""

    def __init__(self, separator: str, data: bytes) -> None:
        self.separator = separator
        self.data = data
        self.offset = 0
        """Where in `data` the unread text starts."""
        self.line_number = 1
        """Of the first unread line."""
        self.ended = False
        """Whether the file has no more blocks."""

        escaped = re.escape(separator)
        bare = rf'[^"\n{escaped}]*+'
        quoted = r' *"(?:[^"]++|"")*+" *'

        def record_of(cell: str) -> re.Pattern[bytes]:
            return re.compile(rf"(?:{cell}|{bare})(?:{escaped}(?:{cell}|{bare}))*\n".encode(), re.DOTALL)

        self._rfc_4180 = record_of(quoted)
        self._backslashed = record_of(r' *"(?:[^"\\]++|\\.)*+" *')
        # As in `5" nail` or `"Big" Joe`.
        self._stray_quotes = record_of(rf'{quoted}| *"[^"\n]*"{bare}|(?! *")[^\n{escaped}]*+')

    def over(self, data: bytes, line_number: int) -> Self:
        """Returns a splitter with the same separator for other text, which starts at `line_number`."""
        other = copy(self)
        other.data = data
        other.offset = 0
        other.line_number = line_number
        return other

    def feed(self, block: bytes | None) -> None:
        """Drops the text that was read and adds the next block. None means that the file has ended."""
        self.data = self.data[self.offset :] + (block or b"")
        self.offset = 0
        self.ended = block is None

    def rows(self, row_width: int = 0) -> Iterator[Row]:
        """Reads on, and yields the rows that are not empty. A broken quote costs only its own line.

        With `row_width`, the usual number of cells, it also reports rows that lie between two stray quotes.
        """
        while self.offset < len(self.data):
            number = self.line_number
            record = self.data[self.offset : self.data.index(b"\n", self.offset) + 1]
            cells: list[str] | str
            if b'"' not in record:
                cells = record[:-1].decode().split(self.separator)
            elif match := self._match_quoted_record():
                record = match[0]
                cells = self._unquoted_cells(match)
            elif not self.ended and len(self.data) - self.offset < limits.BLOCK_BYTES:
                return  # The quote may close in the next block.
            else:
                cells = "a quote that is not closed"
            line_count = record.count(b"\n")
            self.offset += len(record)
            self.line_number += line_count
            if "".join(cells).strip(BLANKS):
                yield number, cells
            if line_count > 1 and row_width and len(cells) != row_width:
                yield from self._swallowed_rows(record, number, row_width)

    def _match_quoted_record(self) -> re.Match[bytes] | None:
        """Matches the next record, which may span lines, under the strictest way of quoting that fits it."""
        return (
            self._rfc_4180.match(self.data, self.offset)
            or self._backslashed.match(self.data, self.offset)
            or self._stray_quotes.match(self.data, self.offset)
        )

    def _unquoted_cells(self, match: re.Match[bytes]) -> list[str]:
        text = match[0].decode()
        if match.re is self._backslashed:
            text = re.sub(r'\\(["\\])', lambda escape: escape[1].replace('"', '""'), text)
        return next(csv.reader([text], delimiter=self.separator, skipinitialspace=True))

    def _swallowed_rows(self, record: bytes, first_number: int, row_width: int) -> Iterator[Row]:
        """Yields a problem for each later line of the record that looks like a row, since each must count as lost."""
        later_lines = record.decode().split("\n")[1:]
        for number, line in enumerate(later_lines, first_number + 1):
            if line.count(self.separator) >= row_width - 1:
                yield number, "inside a stray quote"
