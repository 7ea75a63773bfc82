"""Limits on what is held in memory at once."""

from fairrank.errors import InputError

MB = 2**20
BLOCK_BYTES = 4 * MB
TABLE_ROWS = 100_000
TABLE_BYTES = 32 * MB
LINE_BYTES = 64 * MB
JSON_DOCUMENT_BYTES = 64 * MB
WORKBOOK_BYTES = 200 * MB
SHEET_TEXT_BYTES = 400 * MB
SHEET_CELLS = 8_000_000


def check(place: str, what: str, size: int, limit: int) -> None:
    """Refuses the input if the size is above the limit. `what` names the size in the message."""
    if size > limit:
        raise InputError(f"{place}: {what} is above the limit of {limit:,}. Split the file, or use CSV or Parquet.")


def rows_per_table(row_count: int, byte_count: int) -> int:
    """Returns how many rows fit in one table, given that `row_count` of them take `byte_count` bytes."""
    return min(TABLE_ROWS, TABLE_BYTES * row_count // (byte_count + 1) + 1)
