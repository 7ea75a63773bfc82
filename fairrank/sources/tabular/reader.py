"""Tell a file's format by its content, and turn its rows into Arrow batches."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import islice

import pyarrow as pa

from fairrank.config.options import FileOptions
from fairrank.errors import InputError
from fairrank.sources.tabular import limits
from fairrank.sources.tabular.cells import CHOICES, Choice, ambiguous, evidence, respell, trimmed
from fairrank.sources.tabular.decoding import Text, detect_encoding, gunzip
from fairrank.sources.tabular.delimited import read_delimited
from fairrank.sources.tabular.header import Row
from fairrank.sources.tabular.jsonlines import is_json, read_json
from fairrank.sources.tabular.workbook import read_workbook

_BATCH_ROWS, _BATCH_CELLS = 20_000, 500_000
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    b"PAR1\x15": "Parquet among files of another format",
    b"%PDF-": "a PDF document",
}


def read_file(
    name: str, data: bytes, text: Sequence[str], values: Sequence[str], options: FileOptions
) -> Iterator[pa.RecordBatch]:
    """Batches of `row_number`, `problem`, and `c0, c1, ...` for the columns `[*text, *values]`."""
    rows, separator = _rows(name, bytes(data), text, values, options)
    # The whole file is held, because its last row may settle how its first is read.
    batches = list(_batches(name, rows, len(text) + len(values)))
    columns = {f"c{len(text) + index}": column for index, column in enumerate(values)}

    @cache
    def shown(field: str) -> set[Choice]:
        return evidence(batch[field] for batch in batches)

    def settle(batch: pa.RecordBatch, field: str, setting: str, cell: str) -> Choice:
        if (choice := getattr(options, setting)) is not None:
            return choice
        found = shown(field) & CHOICES[setting] or set().union(*map(shown, columns)) & CHOICES[setting]
        if len(found) == 1:
            return found.pop()
        if not found and setting == "decimal" and "," not in cell and separator != ";":
            return "."
        number = batch["row_number"][batch[field].index(cell).as_py()]
        raise ambiguous(f"{name}, row {number}, column {columns[field]!r}", setting)

    for batch in batches:
        arrays = [
            respell(batch[field], partial(settle, batch, field)) if field in columns else batch[field]
            for field in batch.schema.names
        ]
        yield pa.record_batch(arrays, schema=batch.schema)


def _rows(
    name: str, data: bytes, text: Sequence[str], values: Sequence[str], options: FileOptions
) -> tuple[Iterator[Row], str | None]:
    limits.check_size(name, len(data))
    if data.startswith(b"\x1f\x8b"):
        data = gunzip(name, data)
    if data.startswith(b"PK\x03\x04"):
        return read_workbook(name, data, text, values, options.sheet), None
    for signature, kind in _UNREAD.items():
        if data.startswith(signature):
            raise InputError(f"{name}: this is {kind}. Save it as CSV, or as xlsx without a password.")
    source = Text(name, data, options.encoding or detect_encoding(name, data))
    if is_json(source.read(4096)):
        return read_json(source, text, values), None
    return read_delimited(source, [*text, *values], options.separator)


def _batches(name: str, rows: Iterator[Row], width: int) -> Iterator[pa.RecordBatch]:
    names = ["row_number", "problem", *(f"c{index}" for index in range(width))]
    nulls, count = [None] * width, 0
    while True:
        # Flat lists: keeping a list a row would spend much of the time in the garbage collector.
        numbers: list[int] = []
        problems: list[str | None] = []
        cells: list[str | None] = []
        for number, row in islice(rows, min(_BATCH_ROWS, _BATCH_CELLS // width + 1)):
            numbers.append(number)
            problems.append(row if isinstance(row, str) else None)
            cells += nulls if isinstance(row, str) else row
        if not numbers:
            return
        count += len(numbers)
        if count > limits.ROWS or count * width > limits.WANTED_CELLS:
            raise limits.too_large(name, f"more than {limits.ROWS:,} rows or {limits.WANTED_CELLS:,} wanted cells")
        columns = [trimmed(pa.array(cells[index::width], pa.string())) for index in range(width)]
        yield pa.record_batch([pa.array(numbers, pa.int64()), pa.array(problems, pa.string()), *columns], names)
