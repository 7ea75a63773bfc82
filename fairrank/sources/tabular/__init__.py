"""Delimited text, workbooks and JSON Lines, read into columns of strings without Spark."""

from fairrank.sources.tabular.cells import canonical
from fairrank.sources.tabular.header import header_key
from fairrank.sources.tabular.limits import check_size
from fairrank.sources.tabular.reader import read_file

__all__ = ["canonical", "check_size", "header_key", "read_file"]
