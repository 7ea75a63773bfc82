"""What a column's cells show about how they are spelt. Each thing that they can show is a **sign**:

| Sign | The column has |
|---|---|
| `decimal .`, `decimal ,`, `day_first True`, `day_first False` | a cell that makes sense only under that setting |
| `decimal ?.`, `decimal ?,`, `day_first ?` | a cell with two readings, such as `52.000`, `52,000` or `1/2/24` |
| `unit EUR`, `unit years`, ... | a number in that unit. `unit ` marks a bare number |
| `k` | a number such as `50k` |
| `large`, `small` | a number without a k that is at least 1,000, or below it |
"""

from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np
import pyarrow as pa

from fairrank.arrays.types import Array
from fairrank.sources.tabular.rows import Wanted
from fairrank.sources.tabular.shapes import Meaning, by_shape
from fairrank.sources.tabular.strings import utf8_of
from fairrank.sources.tabular.values import FORMS, meaning_of, plain_floats

_WHOLE_PIECE = np.array([0])
"""A sign that belongs to no cell in particular is placed at the first."""


class ColumnEvidence(TypedDict):
    """A `_Tally` and where it is from, in a form that can travel as JSON."""

    source_file: str
    column: str
    separator: str
    filled: int
    exact: int
    loose: int
    signs: dict[str, int]


@dataclass
class _Tally:
    """What one column shows in one piece of the input."""

    row_numbers: pa.Array
    filled: int
    """How many cells are neither blank nor a spelling of a gap."""
    exact: int = 0
    """How many are a number or a date."""
    loose: int = 0
    """How many are a number only among numbers, as `10+` is."""
    signs: dict[str, int] = field(default_factory=dict)
    """The first row that shows each sign, or 0 if the rows have no numbers."""

    def note(self, sign: str, positions: Array) -> None:
        """Records that the cells at these positions, if there are any, show the sign."""
        if len(positions):
            row = self.row_numbers[positions[0]].as_py() or 0
            self.signs[sign] = min(row, self.signs.get(sign, row))


def evidence(rows: pa.Table, wanted: Wanted) -> list[ColumnEvidence]:
    """Returns what `settle` needs: a record for each batch and column of values."""
    metadata = rows.schema.metadata or {}
    separator = metadata.get(b"separator", b"").decode()
    records = []
    for batch in rows.to_batches():
        if not len(batch):
            continue
        value_fields = batch["cells"].flatten()[len(wanted.text) :]
        for column, cells in zip(wanted.values, value_fields, strict=True):
            tally = _tally(cells, batch["row_number"])
            records.append(
                ColumnEvidence(
                    source_file=batch["source_file"][0].as_py(),
                    column=column,
                    separator=separator,
                    filled=tally.filled,
                    exact=tally.exact,
                    loose=tally.loose,
                    signs=tally.signs,
                )
            )
    return records


def _tally(cells: pa.Array, row_numbers: pa.Array) -> _Tally:
    tally = _Tally(row_numbers, filled=len(cells) - cells.null_count)
    floats = plain_floats(cells)
    if floats is not None:
        _note_plain_numbers(tally, floats.to_numpy(zero_copy_only=False))
        if cells.type == pa.string():
            _note_points(tally, cells)
    elif cells.type != pa.string():
        tally.exact = tally.filled  # The file stores them as dates.
    else:
        for shape, positions, digits in by_shape(cells, FORMS):
            if shape is None:
                tally.filled -= len(positions)
            elif meaning := meaning_of(shape, digits):
                _note_shape(tally, shape, positions, meaning)
    return tally


def _note_plain_numbers(tally: _Tally, values: Array) -> None:
    is_finite = np.isfinite(values)
    tally.exact = int(np.count_nonzero(is_finite))
    tally.filled = tally.exact
    if tally.exact:
        tally.note("unit ", is_finite.argmax(axis=0, keepdims=True))
    _note_sizes(tally, values)


def _note_shape(tally: _Tally, shape: str, positions: Array, meaning: Meaning) -> None:
    """Counts the cells of one shape, and notes under which of a setting's two choices they make sense."""
    first_choice, second_choice = meaning.values
    first_values, second_values = meaning.values.values()
    fits_first = ~np.isnan(first_values)
    fits_second = ~np.isnan(second_values)
    is_readable = fits_first | fits_second
    if meaning.loose:
        tally.loose += int(np.count_nonzero(is_readable))
    else:
        tally.exact += int(np.count_nonzero(is_readable))

    tally.note(f"{meaning.setting} {first_choice}", positions[fits_first & ~fits_second])
    tally.note(f"{meaning.setting} {second_choice}", positions[fits_second & ~fits_first])
    doubtful = positions[fits_first & fits_second & (first_values != second_values)]
    if meaning.setting == "day_first":
        tally.note("day_first ?", doubtful)
        return
    tally.note("decimal ?," if "9,9" in shape else "decimal ?.", doubtful)
    tally.note(f"unit {meaning.unit}", positions[is_readable])
    if "9k" in shape.replace(" ", ""):
        tally.note("k", positions)
    else:
        _note_sizes(tally, np.fmax(first_values, second_values))


def _note_sizes(tally: _Tally, values: Array) -> None:
    if np.fmax.reduce(values) >= 1000:
        tally.note("large", _WHOLE_PIECE)
    if np.fmin.reduce(values) < 1000:
        tally.note("small", _WHOLE_PIECE)


def _note_points(tally: _Tally, cells: pa.Array) -> None:
    """Notes what the points in plain numbers show. One is a decimal mark unless it is last, or as in `52.000`."""
    data, offsets = utf8_of(cells)
    point_count = np.count_nonzero(data == ord("."))
    if not point_count:
        return
    starts = offsets[:-1]
    ends = offsets[1:]
    doubtful = _like_thousands(data, starts, ends)
    tally.note("decimal ?.", doubtful)
    ends_in_point = (data[ends - 1] == ord(".")) & (ends > starts)
    if point_count > len(doubtful) + np.count_nonzero(ends_in_point):
        tally.note("decimal .", _WHOLE_PIECE)


def _like_thousands(data: Array, starts: Array, ends: Array) -> Array:
    """Returns the positions of the plain numbers from `1.000` to `999.999`, whose point may group thousands."""
    candidates = np.flatnonzero(data.take(ends - len(".000"), mode="clip") == ord("."))
    starts = starts[candidates]
    ends = ends[candidates]
    has_sign = data.take(starts, mode="clip") < ord(".")  # `+` and `-` come before the point in ASCII.
    first_digits = starts + has_sign
    lengths = ends - first_digits
    fits_length = (lengths >= len("1.000")) & (lengths <= len("999.999"))
    starts_with_zero = data.take(first_digits, mode="clip") == ord("0")
    has_exponent = data.take(ends[:, None] - [2, 3], mode="clip").max(axis=1) > ord("9")
    return candidates[fits_length & ~starts_with_zero & ~has_exponent]
