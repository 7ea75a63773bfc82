"""The reader for each kind of source."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pyspark.sql import DataFrame, SparkSession

from fairrank.sources import bios, demo, table, xing


class Reader(NamedTuple):
    raw_table: str
    inputs: Callable[[SparkSession, Any], dict[str, str]]
    """Each file or table that `read` would open, with its digest or version."""
    read: Callable[[SparkSession, Any, Mapping[str, str]], DataFrame]
    """Also given what `inputs` returned."""
    derive: Callable[[DataFrame, Any], DataFrame] = lambda raw, source: raw
    """Turns raw cells into the columns that the source's settings name."""


READERS = {
    "table": Reader("raw_applicants", table.inputs, table.read),
    "demo": Reader("raw_applicants", lambda spark, source: {}, demo.read),
    "xing": Reader("raw_xing_profiles", xing.inputs, xing.read, xing.derive),
    "bios": Reader("raw_biographies", bios.inputs, bios.read, bios.derive),
}
