"""Tells a file's format by its content, and hands it to the reader of that format."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import ParseError

import pyarrow as pa

from fairrank.config.options import FileOptions
from fairrank.errors import InputError
from fairrank.sources.tabular import limits
from fairrank.sources.tabular.decoding import blocks
from fairrank.sources.tabular.delimited import read_delimited
from fairrank.sources.tabular.jsonlines import is_json, read_json
from fairrank.sources.tabular.rows import Wanted, gather
from fairrank.sources.tabular.typed import read_parquet
from fairrank.sources.tabular.workbook import read_workbook

_DAMAGE = OSError, EOFError, LookupError, RuntimeError, ParseError, zlib.error, zipfile.BadZipFile, pa.ArrowException

# The bytes with which each format starts.
_GZIP = b"\x1f\x8b"
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_XLS = b"\xd0\xcf\x11\xe0"
_PARQUET = b"PAR1\x15"
_PDF = b"%PDF-"
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
"""A zip archive that holds one of these is xlsx or ods."""


def read_file(name: str, content: bytes | Path, wanted: Wanted, options: FileOptions) -> Iterator[pa.Table]:
    """Yields a file's rows in tables of `source_file`, `row_number`, `problem` and `cells`.

    `cells` is a struct of the wanted columns. `problem` says why a row could not be read, and is null otherwise.
    """
    with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as stream:
        try:
            for table in _read_stream(name, stream, wanted, options):
                step = limits.rows_per_table(len(table), table.nbytes)
                for start in range(0, len(table), step):
                    yield table.slice(start, step)
        except _DAMAGE:
            # The libraries' own messages can quote a cell.
            raise InputError(f"{name}: the file is damaged, cut short or has a password. Export it again.") from None


def _read_stream(name: str, stream: IO[bytes] | Any, wanted: Wanted, options: FileOptions) -> Iterator[pa.Table]:
    start = stream.read(len(_PARQUET))
    stream.seek(0)
    if start.startswith(_GZIP):
        return _read_stream(name, gzip.GzipFile(fileobj=stream), wanted, options)
    if start.startswith(_ZIP):
        return _read_archive(name, stream, wanted, options)
    if start.startswith(_XLS):
        return _read_workbook(name, stream, wanted, options)
    if start == _PARQUET:
        return read_parquet(name, stream, wanted)
    if start == _PDF:
        raise InputError(f"{name}: this is a PDF document. Export the table as CSV or xlsx.")
    text_blocks = blocks(name, stream, options.encoding)
    first_block = next(text_blocks, b"")
    if is_json(first_block):
        return gather(name, wanted, read_json(name, first_block, text_blocks, wanted))
    return read_delimited(name, first_block, text_blocks, wanted, options.separator)


def _read_archive(name: str, stream: IO[bytes], wanted: Wanted, options: FileOptions) -> Iterator[pa.Table]:
    """Reads a zip archive, which is a workbook or else must hold one file."""
    archive = zipfile.ZipFile(stream)
    parts = archive.namelist()
    if _WORKBOOK_PARTS.intersection(parts):
        yield from _read_workbook(name, stream, wanted, options)
        return
    files = [part for part in parts if not part.endswith("/") and not Path(part).name.startswith(".")]
    if len(files) != 1:
        raise InputError(f"{name}: the zip archive holds {len(files)} files, not one. Unpack it into a folder.")
    yield from _read_stream(name, archive.open(files[0]), wanted, options)


def _read_workbook(name: str, stream: IO[bytes], wanted: Wanted, options: FileOptions) -> Iterator[pa.Table]:
    stream.seek(0)
    data = stream.read(limits.WORKBOOK_BYTES + 1)
    limits.check(name, "the workbook's size", len(data), limits.WORKBOOK_BYTES)
    return gather(name, wanted, read_workbook(name, data, wanted, options.sheet))
