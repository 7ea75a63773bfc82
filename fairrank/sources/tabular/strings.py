"""Fast operations on whole columns of strings."""

import unicodedata
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays.types import Array

INVISIBLE = "\x00\x1a\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
BLANKS = INVISIBLE + "".join(chr(code) for code in range(0x3001) if chr(code).isspace())
# NFC leaves Latin and Cyrillic letters, punctuation, currency signs and Han characters alone.
_MAY_COMPOSE = r"[^\x00-\x{2ff}\x{400}-\x{482}\x{2010}-\x{20cf}\x{4e00}-\x{9fff}]"

LAST_ASCII = 127


class Utf8(NamedTuple):
    """A column of strings as Arrow holds it."""

    data: Array
    """The bytes of all cells, one after another."""
    offsets: Array
    """Where in `data` each cell starts, and where the last one ends."""


def utf8_of(cells: pa.Array) -> Utf8:
    """Returns the bytes of a column of strings, without copying them."""
    _validity, offset_buffer, data_buffer = cells.buffers()
    if len(cells):
        offsets = np.frombuffer(offset_buffer, np.int32, count=len(cells) + 1, offset=4 * cells.offset)
    else:
        offsets = np.zeros(1, np.int32)
    data = np.frombuffer(data_buffer or b"", np.uint8)
    return Utf8(data[offsets[0] : offsets[-1]], offsets - offsets[0])


def contains(text: bytes, pattern: str) -> bool:
    """Says whether the pattern occurs in UTF-8 text. One search of much text is faster than a search of each cell."""
    as_one_cell = pa.array([text], pa.binary()).view(pa.string())
    return bool(pc.match_substring_regex(as_one_cell, pattern).true_count)


def trimmed(cells: pa.Array) -> pa.Array:
    """Returns the cells as strings, trimmed and NFC-normalised, with null for a blank."""
    if isinstance(cells, pa.ChunkedArray):
        return pa.chunked_array(map(trimmed, cells.chunks), pa.string())
    cells = cells.cast(pa.string())
    # A look at the bytes spares most columns the slower steps.
    data = utf8_of(cells).data
    beyond_ascii = data.max(initial=0) > LAST_ASCII
    if beyond_ascii or data.min(initial=LAST_ASCII) <= ord(" "):
        cells = pc.utf8_trim(cells, BLANKS)
    if beyond_ascii and contains(data.tobytes(), _MAY_COMPOSE):
        may_compose = pc.match_substring_regex(cells, _MAY_COMPOSE).fill_null(False)
        composed = [unicodedata.normalize("NFC", cell) for cell in cells.filter(may_compose).to_pylist()]
        cells = pc.replace_with_mask(cells, may_compose, pa.array(composed, pa.string()))
    is_blank = pc.equal(pc.binary_length(cells), 0)
    return pc.if_else(is_blank, None, cells) if is_blank.true_count else cells


def as_text(cells: pa.Array) -> pa.Array:
    """Returns the cells as strings, with one spelling for each number and date."""
    if pa.types.is_timestamp(cells.type):
        # ISO 8601 has a T between the date and the time, where Arrow writes a space.
        return pc.binary_replace_slice(cells.cast(pa.string()), start=10, stop=11, replacement="T")
    if pa.types.is_floating(cells.type):
        cells = pc.add(cells, 0.0)  # Removes the sign of -0.
    return cells.cast(pa.string())
