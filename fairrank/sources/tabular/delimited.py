"""CSV and its relatives."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import islice

from fairrank.sources.tabular import limits
from fairrank.sources.tabular.decoding import Text
from fairrank.sources.tabular.header import INVISIBLE, SEARCHED_ROWS, Header, Row, below, find_header

_BAD_QUOTE = "a quote that is not closed"
_BLANK = INVISIBLE + " \t\n\xa0"


def read_delimited(text: Text, wanted: Sequence[str], separator: str | None) -> tuple[Iterator[Row], str]:
    """The rows, and the separator: the one under which some row holds the wanted names."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.RECORD_CHARACTERS))
    declared = re.match(r'"?sep=(.)"?\W*\n', text.read(200), re.IGNORECASE)
    candidates = separator or (declared[1] if declared else ",;\t|")
    tops = {mark: list(islice(_split(text, mark), SEARCHED_ROWS)) for mark in candidates}
    headers = {mark: find_header(top, wanted) for mark, top in tops.items()}
    mark = min(candidates, key=lambda mark: (len(headers[mark].missing), -len(headers[mark].cells)))
    if not tops[mark]:
        return iter(()), mark
    return below(text.name, _split(text, mark), headers[mark], wanted, _width(tops[mark], headers[mark])), mark


def _width(top: list[Row], header: Header) -> int:
    """The rows' length, where the exporter ends only them, or only the header, with a separator.

    A spare blank cell in just a few rows is no such habit: an unquoted comma has shifted their cells.
    """
    rows = [row for number, row in top if number > header.number and not isinstance(row, str)]
    named = max((index + 1 for index, cell in enumerate(header.cells) if cell.strip()), default=0)
    for width, count in Counter(len(row) for row in rows if not "".join(row[named:]).strip()).most_common(1):
        if width >= named and count >= 0.8 * len(rows):
            return width
    return len(header.cells)


def _split(text: Text, separator: str) -> Iterator[Row]:
    """Rows that are not empty. A broken quote costs its own line, and the lines after it are read again."""
    source = text.lines()
    again: deque[str] = deque()
    lines: list[str] = []

    def feed() -> Iterator[str]:
        size = 0
        while (line := again.popleft() if again else next(source, None)) is not None:
            size = size + len(line) if lines else len(line)
            lines.append(line)
            if size > limits.RECORD_CHARACTERS:
                return
            yield line

    number = 1
    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True):
                if len(lines) > 1 and _are_whole_rows(lines, separator, len(cells)):
                    break
                if "".join(cells).strip(_BLANK):
                    yield number, cells
                number += len(lines)
                lines.clear()
        except csv.Error:
            pass
        if not lines:
            return
        # Text after a closing quote, as in `"Big" Joe`, is harmless while the line's quotes pair up.
        loose = next(csv.reader([lines[0]], delimiter=separator, skipinitialspace=True), [])
        yield number, loose if len(lines) == 1 and lines[0].count('"') % 2 == 0 else _BAD_QUOTE
        again.extendleft(reversed(lines[1:]))
        number += 1
        lines.clear()


def _are_whole_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether two stray quotes made one valid record of several rows. Two narrow lines match too often by chance."""
    counts = [line.count(separator) for line in lines if line.strip()]
    return (len(counts) > 2 or width > 3) and set(counts) == {width - 1}
