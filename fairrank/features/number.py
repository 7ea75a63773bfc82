"""Numbers."""

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import blanked
from fairrank.features.base import ColumnKind

PLAIN_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?$"
LARGEST = 1e100
"""Beyond this a number is unreadable, since its square would overflow."""


class Number(ColumnKind):
    def parse(self, cells: pa.Array) -> pa.Array:
        if not pa.types.is_floating(cells.type):
            cells = cells.cast(pa.string())
            is_number = pc.match_substring_regex(cells, PLAIN_NUMBER)
            cells = blanked(cells, pc.invert(is_number)).cast(pa.float64())
        is_in_range = pc.less_equal(pc.abs(cells), LARGEST)  # NaN is not.
        return blanked(cells, pc.invert(is_in_range))
