"""Cells grouped by shape, such as `$99,999`, so that a spelling is worked out once for all its cells."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays.types import Array
from fairrank.sources.tabular.strings import LAST_ASCII, utf8_of

LONGEST = 64
"""No number or date takes more bytes, so long text costs nothing."""
_FULL_WIDTH_LEAD_BYTE = 0xEF
"""Every full-width digit starts with it."""
_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_GAP = (
    r"^(n/?a|n\.a\.?|[-+]?nan|nat|null|\(null\)|<na>|\\n|[-—]+|[?.]|\x{2060}?[-+]?(inf|infinity|∞)|#+|err:9+"
    r"|#(n/a|na|nv|div/9|value|wert|ref|name|num|null|spill|calc|error)[!?]?)$"
)
_LOOK_ALIKES = {
    "-": "[−–‐－]",
    "'": "’",
    " ": r"\pZ+",
    ".": "．",
    ",": "，",
    "%": "％",
    "/": "／",
    ":": "：",
    "¥": "￥",
}


class Meaning(NamedTuple):
    """What the cells of one shape may mean."""

    setting: str
    """`decimal` for numbers, and `day_first` for dates, which are seconds since 1970."""
    values: dict[Any, Array]
    """The cells under each value of the setting, with NaN where they make no sense."""
    unit: str = ""
    loose: bool = False
    """Whether this is a number only among numbers, as `10+` is."""


class ShapeGroup(NamedTuple):
    """The cells of a column that have one shape."""

    shape: str | None
    """In lower case, with a 9 for every digit. None stands for all the spellings of a gap, such as `N/A`."""
    positions: Array
    digits: Array
    """The cells' digits as ASCII codes, with a row for each cell."""


def by_shape(cells: pa.Array, forms: Sequence[re.Pattern[str]]) -> Iterator[ShapeGroup]:
    """Yields the gaps first, and then a group for each shape that fits one of the forms."""
    is_short = pc.less_equal(pc.binary_length(cells), LONGEST)
    positions = pc.indices_nonzero(is_short).to_numpy()
    cells = _with_ascii_digits(cells.filter(is_short))

    data, offsets = utf8_of(cells)
    nines = data.tobytes().translate(_NINES)
    encoded = pa.StringArray.from_buffers(len(cells), pa.py_buffer(offsets), pa.py_buffer(nines)).dictionary_encode()
    shape_codes = encoded.indices.to_numpy()
    shapes = _plain_shapes(encoded.dictionary, is_ascii=data.max(initial=0) <= LAST_ASCII)

    is_gap = pc.match_substring_regex(shapes, _GAP).to_numpy(zero_copy_only=False)
    yield ShapeGroup(None, positions[is_gap[shape_codes]], digits=data[:0])

    fitting_codes = _fitting(shapes, forms)
    if not fitting_codes:
        return
    # numpy sorts small integers much faster.
    in_shape_order = np.argsort(shape_codes.astype(np.min_scalar_type(len(shapes))), kind="stable")
    starts = np.append(0, np.bincount(shape_codes).cumsum())
    for code in fitting_codes:
        members = in_shape_order[starts[code] : starts[code + 1]]
        is_digit = np.frombuffer(encoded.dictionary[code].as_buffer(), np.uint8) == ord("9")
        # Cells of one shape are equally long, so their bytes form a matrix.
        matrix = utf8_of(cells.take(members)).data.reshape(len(members), -1)
        yield ShapeGroup(shapes[code].as_py(), positions[members], matrix[:, is_digit])


def _with_ascii_digits(cells: pa.Array) -> pa.Array:
    if _FULL_WIDTH_LEAD_BYTE in utf8_of(cells).data:
        for digit in range(10):
            cells = pc.replace_substring(cells, chr(ord("０") + digit), str(digit))
    return cells


def _plain_shapes(shapes: pa.Array, is_ascii: bool) -> pa.Array:
    """Returns the shapes in lower case, with single spaces, and with the usual character for each look-alike."""
    shapes = pc.utf8_lower(shapes)
    replacements = {" ": " +"} if is_ascii else _LOOK_ALIKES
    for usual, look_alikes in replacements.items():
        shapes = pc.replace_substring_regex(shapes, look_alikes, usual)
    return shapes


def _fitting(shapes: pa.Array, forms: Sequence[re.Pattern[str]]) -> list[int]:
    """Returns the indexes of the shapes that fit any form."""
    # The forms share the names of their groups, which one pattern may not repeat.
    any_form = re.sub(r"\?P<\w+>", "?:", "|".join(form.pattern for form in forms))
    return pc.indices_nonzero(pc.match_substring_regex(shapes, f"^(?:{any_form})$")).to_pylist()


def digits_of(match: re.Match[str], group: str, digits: Array) -> Array:
    """Returns the columns of `digits` that a group of the matched shape covers."""
    # A group that took no part in the match spans from -1 to -1.
    first = match.string.count("9", 0, max(match.start(group), 0))
    end = match.string.count("9", 0, max(match.end(group), 0))
    return digits[:, first:end]


def integers(match: re.Match[str], group: str, digits: Array) -> Array:
    """Returns a group of the matched shape as a whole number for each cell, or 0 where the shape lacks the group."""
    total = np.zeros(len(digits), np.int64)
    for column in digits_of(match, group, digits).T:
        total = total * 10 + (column - ord("0"))
    return total
