"""The fast way through delimited text: Arrow parses a whole block at once, if nothing in it needs judgement."""

import re
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from fairrank.arrays.types import Array
from fairrank.sources.tabular import limits
from fairrank.sources.tabular.header import TOTALS, Body
from fairrank.sources.tabular.rows import Wanted, assemble, gather
from fairrank.sources.tabular.splitter import Splitter
from fairrank.sources.tabular.strings import contains, trimmed


class _Parsed(NamedTuple):
    fields: dict[int, pa.Array]
    """The trimmed cells of the records that Arrow has read, by the column's position."""
    is_ragged: Array
    """For every record, whether Arrow has skipped it for its number of cells."""


def read_regular(name: str, splitter: Splitter, body: Body, wanted: Wanted) -> pa.Table | None:
    """Reads all the whole records that the splitter was just fed, and moves it past them.

    Returns None, and reads nothing, unless they are valid RFC 4180 and none may be a header or totals.
    """
    data = np.frombuffer(splitter.data, np.uint8)
    line_ends = np.flatnonzero(data == ord("\n")) + 1
    quotes = np.flatnonzero(data == ord('"'))
    # A line end after an odd number of quotes is inside a cell.
    ends_record = np.searchsorted(quotes, line_ends) % 2 == 0
    # These three have an entry for each whole record, and one for what follows the last.
    lines_before = np.append(0, np.flatnonzero(ends_record) + 1)
    starts = np.append(0, line_ends)[lines_before]
    row_numbers = splitter.line_number + lines_before

    block = splitter.data[: starts[-1]]
    longest_open_quote = 0 if splitter.ended else limits.BLOCK_BYTES
    if not block or len(data) - len(block) > longest_open_quote:
        return None
    quotes = quotes[: np.searchsorted(quotes, len(block))]
    if not splitter.separator.isascii() or not _is_well_quoted(block, quotes, splitter.separator):
        return None
    if _may_hold_header_or_totals(block, splitter.separator, body, has_quotes=len(quotes) > 0):
        return None

    beyond_header = range(body.header_width, body.row_width)
    fields, is_ragged = _parse(block, splitter, body.row_width, [*body.positions, *beyond_header], len(starts) - 1)
    wanted_fields = [fields[position] for position in body.positions]
    table = assemble(name, wanted, pa.array(row_numbers[:-1][~is_ragged]), wanted_fields)

    # Ragged rows, empty ones and those with a cell beyond the header are judged one by one.
    is_sound = reduce(pc.or_, map(pc.is_valid, wanted_fields))
    for position in beyond_header:
        is_sound = pc.and_(is_sound, fields[position].is_null())
    is_odd = is_ragged.copy()
    is_odd[~is_ragged] = ~is_sound.to_numpy(zero_copy_only=False)
    if is_odd.any():
        odd_rows = chain.from_iterable(
            splitter.over(block[starts[index] : starts[index + 1]], int(row_numbers[index])).rows(body.row_width)
            for index in np.flatnonzero(is_odd)
        )
        judged = gather(name, wanted, body.take(odd_rows))
        table = pa.concat_tables([table.filter(is_sound), *judged]).sort_by("row_number")

    splitter.offset = len(block)
    splitter.line_number = int(row_numbers[-1])
    return table


def _parse(block: bytes, splitter: Splitter, row_width: int, positions: list[int], record_count: int) -> _Parsed:
    """Has Arrow read the columns at these positions, as strings."""
    is_ragged = np.zeros(record_count, bool)

    def skip(row: Any) -> str:
        is_ragged[row.number - 1] = True
        return "skip"

    names = [str(position) for position in range(row_width)]
    types = {str(position): pa.string() for position in positions}
    table = arrow_csv.read_csv(
        pa.BufferReader(block),
        arrow_csv.ReadOptions(column_names=names, block_size=len(splitter.data) + 1, use_threads=False),
        arrow_csv.ParseOptions(delimiter=splitter.separator, ignore_empty_lines=False, invalid_row_handler=skip),
        arrow_csv.ConvertOptions(column_types=types, include_columns=list(types), check_utf8=False),
    )
    return _Parsed({int(name): trimmed(table[name].combine_chunks()) for name in types}, is_ragged)


def _is_well_quoted(block: bytes, quotes: Array, separator: str) -> bool:
    """Says whether every quote opens a cell, closes one, or is one of a doubled pair."""
    opening = quotes[::2]
    closing = quotes[1::2]
    # Before the first byte, at index -1, comes the last line feed.
    neighbours = np.frombuffer(block, np.uint8)[np.append(opening - 1, closing + 1)]
    unexpected = neighbours.tobytes().translate(None, delete=f'"\n{separator}'.encode())
    return not unexpected


def _may_hold_header_or_totals(block: bytes, separator: str, body: Body, has_quotes: bool) -> bool:
    """Says whether any cell is a wanted column's name, or a word such as `Total`."""
    names = [r"[\pZ\s]+".join(map(re.escape, column.split())) for column in {*body.keys, *body.wanted}]
    label = "|".join([*names, TOTALS])
    cell_edge = rf"[\n\x{{{ord(separator):x}}}]"
    padding = r"[\pZ\t\p{Cf}]*"
    outside_quotes = '^[^"]*(?:"[^"]*"[^"]*)*' if has_quotes else ""
    return contains(b"\n" + block, rf'(?i){outside_quotes}{cell_edge}"?{padding}(?:{label}){padding}"?{cell_edge}')
