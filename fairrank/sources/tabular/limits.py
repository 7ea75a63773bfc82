"""Limits that keep one file within the memory of one Python worker."""

from fairrank.errors import InputError

MB = 2**20
FILE_BYTES = 200 * MB
JSON_DOCUMENT_BYTES = 64 * MB
RECORD_CHARACTERS = 1_000_000
ROWS = 5_000_000
WANTED_CELLS = 40_000_000
SHEET_CELLS = 8_000_000


def too_large(name: str, cause: str) -> InputError:
    return InputError(f"{name}: {cause}. Split the file or use Parquet.")


def check_size(name: str, size: int) -> None:
    """Refuse a file whose size in bytes, packed or unpacked, is above the limit."""
    if size > FILE_BYTES:
        raise too_large(name, f"the content is above the limit of {FILE_BYTES // MB} MB")
