"""Dates, as days since 1970."""

from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import blanked, map_distinct
from fairrank.features.base import ColumnKind
from fairrank.features.number import Number

ISO_DATE = r"^\d{4}-\d\d-\d\d([T ][\d:.]{5,18})?$"
SECONDS_A_DAY = 86_400
# A spreadsheet stores a date as a serial number of days.
SERIAL_OF_1927 = 10_000
SERIAL_OF_1970 = 25_569
SERIAL_OF_2100 = 73_051
FIRST_AND_LAST_SERIAL = (1, 2_958_465)
"""1900-01-01 and 9999-12-31, which stand for an unknown date."""


class Date(ColumnKind):
    def parse(self, cells: pa.Array) -> pa.Array:
        """Returns days since 1970. In a column that is known to hold dates, `46127` and `20260415` are dates too."""
        days = self.parse_unmistakable(cells)
        if days.null_count == cells.null_count:
            return days
        days_of_numbers = map_distinct(Number().parse(cells), _days_of_number, pa.float64())
        return pc.coalesce(days, days_of_numbers)

    def parse_unmistakable(self, cells: pa.Array) -> pa.Array:
        if not pa.types.is_string(cells.type):
            return pa.nulls(len(cells), pa.float64())
        is_date = pc.match_substring_regex(cells, ISO_DATE)
        return map_distinct(blanked(cells, pc.invert(is_date)), _days_of_text, pa.float64())


def _days_of_number(number: float) -> float | None:
    """Reads a spreadsheet's serial number, or a date written as YYYYMMDD."""
    if SERIAL_OF_1927 <= number < SERIAL_OF_2100 or number in FIRST_AND_LAST_SERIAL:
        return number - SERIAL_OF_1970
    if 1900_01_01 <= number <= 9999_12_31 and number.is_integer():
        return _days_of_text(str(int(number)))
    return None


def _days_of_text(text: str) -> float | None:
    try:
        return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() / SECONDS_A_DAY
    except ValueError:
        return None
