"""Yes or no."""

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.features.base import ColumnKind

WORDS = {
    **dict.fromkeys(("true", "yes", "y", "t", "ja", "wahr", "1", "1.0"), 1.0),
    **dict.fromkeys(("false", "no", "n", "f", "nein", "falsch", "0", "0.0"), 0.0),
}
COMPARED_CHARACTERS = 8
"""More than the longest of the words has, so a long text costs nothing and matches none."""


class Boolean(ColumnKind):
    def parse(self, cells: pa.Array) -> pa.Array:
        if pa.types.is_floating(cells.type):
            return pc.if_else(pc.is_in(cells, pa.array([0.0, 1.0])), cells, None)
        words = pc.ascii_lower(pc.utf8_slice_codeunits(cells.cast(pa.string()), 0, COMPARED_CHARACTERS))
        return pa.array(WORDS.values()).take(pc.index_in(words, pa.array(WORDS.keys())))
