"""The two ways from cells to values: one cast where a program wrote them, and otherwise shape by shape."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays.types import Array
from fairrank.sources.tabular import dates, numbers
from fairrank.sources.tabular.shapes import LONGEST, Meaning
from fairrank.sources.tabular.strings import utf8_of

FORMS = [*numbers.FORMS, *dates.FORMS]
_GAPS_OF_PROGRAMS = ["NA", "N/A", "NULL", "null"]
_TRIAL_CELLS = 20


def meaning_of(shape: str, digits: Array) -> Meaning | None:
    """Reads the cells of one shape as dates, or else as numbers. Returns None if they are neither."""
    return dates.date(shape, digits) or numbers.number(shape, digits)


def plain_floats(cells: pa.Array) -> pa.Array | None:
    """Returns the column as floats, or None unless it holds only such numbers and gaps as programs write."""
    if cells.type == pa.float64():
        return cells
    if cells.type != pa.string():
        return None
    data, offsets = utf8_of(cells)
    # Spaces, brackets, `$` and `%` all come before `+` in ASCII.
    if data.min(initial=ord("0")) < ord("+") or np.diff(offsets).max() > LONGEST:
        return None
    has_letters = data.max(initial=0) > ord("9")
    try:
        _cast(cells[:_TRIAL_CELLS], has_letters)  # A failing cast is slow, so a few cells go first.
        return _cast(cells, has_letters)
    except pa.ArrowInvalid:
        return None


def _cast(cells: pa.Array, has_letters: bool) -> pa.Array:
    if has_letters:
        cells = pc.if_else(pc.is_in(cells, pa.array(_GAPS_OF_PROGRAMS)), None, cells)
    return cells.cast(pa.float64())
