"""Reads exports of any format as Arrow tables.

One cell does not always show what it means: `1,234` may be above a thousand or just above one. So reading has four
steps:

1. `read_file` or `read_table` gives the wanted columns, with the cells as they were written.
2. `evidence` notes what each piece of the input shows about how its numbers and dates are spelt.
3. `settle` decides from all the evidence how each column is read.
4. `respell` turns each piece's cells into values.
"""

from fairrank.sources.tabular.header import header_key
from fairrank.sources.tabular.reader import read_file
from fairrank.sources.tabular.readings import Readings, settle
from fairrank.sources.tabular.respelling import respell
from fairrank.sources.tabular.rows import Wanted
from fairrank.sources.tabular.signs import evidence
from fairrank.sources.tabular.strings import as_text, trimmed
from fairrank.sources.tabular.typed import partitions, read_table

__all__ = [
    "Readings",
    "Wanted",
    "as_text",
    "evidence",
    "header_key",
    "partitions",
    "read_file",
    "read_table",
    "respell",
    "settle",
    "trimmed",
]
