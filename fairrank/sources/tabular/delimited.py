"""CSV and its relatives. Arrow parses each regular block, and any other is read row by row."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import pyarrow as pa

from fairrank.sources.tabular import limits
from fairrank.sources.tabular.header import SEARCHED_ROWS, Body, Header, find_header
from fairrank.sources.tabular.regular import read_regular
from fairrank.sources.tabular.rows import Row, Wanted, gather
from fairrank.sources.tabular.splitter import Splitter

_USUAL_SEPARATORS = ",;\t|"
_DECLARED_SEPARATOR = re.compile(rb'"?sep=(.)"?\W*\n', re.IGNORECASE)
"""Excel's convention for a first line."""
_HABIT_SHARE = 0.8
"""A spare blank cell in a smaller share of the rows is no habit: an unquoted comma has shifted their cells."""


class _Trial(NamedTuple):
    """How the top of a file looks under one separator."""

    splitter: Splitter
    top: list[Row]
    header: Header


def read_delimited(
    name: str, first_block: bytes, later_blocks: Iterator[bytes], wanted: Wanted, separator: str | None
) -> Iterator[pa.Table]:
    """Yields a file's rows in tables, whose metadata names the separator.

    Without `separator`, it is the one under which some row holds the most wanted names.
    """
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LINE_BYTES))
    trials = [_try(candidate, first_block, wanted) for candidate in separator or _possible_separators(first_block)]
    best = max(trials, key=lambda trial: (trial.header.matches, len(trial.header.cells)))
    is_blank_so_far = not best.top and best.splitter.offset == len(first_block)
    if is_blank_so_far and next(later_blocks, None) is None:
        return
    body = Body(name, best.header, wanted.columns, _row_width(best.top, best.header))
    splitter = best.splitter.over(first_block, line_number=1)
    for table in _tables(name, splitter, later_blocks, body, wanted):
        yield table.replace_schema_metadata({"separator": splitter.separator})


def _possible_separators(first_block: bytes) -> str:
    declared = _DECLARED_SEPARATOR.match(first_block)
    return declared[1].decode() if declared else _USUAL_SEPARATORS


def _try(separator: str, first_block: bytes, wanted: Wanted) -> _Trial:
    splitter = Splitter(separator, first_block)
    top = list(islice(splitter.rows(), SEARCHED_ROWS))
    return _Trial(splitter, top, find_header(top, wanted.columns))


def _row_width(top: list[Row], header: Header) -> int:
    """Returns the usual number of cells in a row. Some exporters end only rows, or only the header, in a separator."""
    rows = [row for number, row in top if number > header.row_number and not isinstance(row, str)]
    named_width = max((index + 1 for index, cell in enumerate(header.cells) if cell.strip()), default=0)
    widths = Counter(len(row) for row in rows if not "".join(row[named_width:]).strip())
    if widths:
        [(width, count)] = widths.most_common(1)
        if width >= named_width and count >= _HABIT_SHARE * len(rows):
            return width
    return len(header.cells)


def _tables(
    name: str, splitter: Splitter, later_blocks: Iterator[bytes], body: Body, wanted: Wanted
) -> Iterator[pa.Table]:
    """Reads the top row by row, since the header lies in it, and then each block in the fastest way that is safe."""
    top = islice(splitter.rows(body.row_width), SEARCHED_ROWS)
    yield from gather(name, wanted, body.take(top))
    # The empty block is a turn for the rest of the first one, and None is one for whatever is left at the end.
    for block in chain([b""], later_blocks, [None]):
        splitter.feed(block)
        # A footer or a header's second row may come next, which only `Body` can tell.
        needs_judgement = body.under_totals or splitter.line_number == body.header_row + 1
        table = None if needs_judgement else read_regular(name, splitter, body, wanted)
        if table is None:
            yield from gather(name, wanted, body.take(splitter.rows(body.row_width)))
        else:
            yield table
