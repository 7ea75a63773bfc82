"""JSON Lines, and JSON documents that hold an array or a run of objects."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from fairrank.errors import InputError
from fairrank.sources.tabular import limits
from fairrank.sources.tabular.decoding import Text
from fairrank.sources.tabular.header import SEARCHED_ROWS, Row, header_key, missing_columns, native_text
from fairrank.sources.tabular.numbers import native_number

_DOCUMENT = re.compile(r"\s*(\[\s*[{\]]|\{ *\n)")
# The first line may be a comment, or cut short.
_LINES = re.compile(r'\s*(.*\n\s*)?\{\s*["}]')
_BETWEEN = re.compile(r"[\s,]*")
_ABSENT, _REPEATED = object(), object()
_key = lru_cache(maxsize=4096)(header_key)


class _Fraction(str):
    """A JSON number with a point or an exponent, digit for digit."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for name, value in pairs:
        key = _key(name)
        record[key] = _REPEATED if key in record else value
    return record


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_int=str, parse_float=_Fraction, parse_constant=lambda _: None, strict=False
)


def is_json(start: str) -> bool:
    return bool(_DOCUMENT.match(start) or _LINES.match(start))


def read_json(source: Text, text: Sequence[str], values: Sequence[str]) -> Iterator[Row]:
    wanted = [*text, *values]
    keys = [header_key(column) for column in wanted]
    unseen = set(range(len(keys)))
    present: set[str] = set()
    for number, record in _document(source) if _DOCUMENT.match(source.read(4096)) else _lines(source):
        if not isinstance(record, dict):
            yield number, "not a valid JSON object"
        elif record:
            cells = [_find(record, key) for key in keys]
            if unseen:
                unseen = {index for index in unseen if cells[index] is _ABSENT}
                present.update(record if len(present) < SEARCHED_ROWS else ())
            yield number, _spell(cells, len(text))
    if unseen and present:
        # Without one known key, the keys may be ids or names.
        hints = present if len(unseen) < len(keys) else ()
        raise missing_columns(source.name, [wanted[index] for index in sorted(unseen)], wanted, hints)


def _find(record: dict[str, Any], key: str) -> Any:
    if key in record:
        return record[key]
    for dot in re.finditer(r"\.", key):
        inner = record.get(key[: dot.start()])
        if inner is _REPEATED:
            return inner
        if isinstance(inner, dict) and (found := _find(inner, key[dot.end() :])) is not _ABSENT:
            return found
    return _ABSENT


def _spell(cells: list[Any], text_columns: int) -> list[Any] | str:
    for index, cell in enumerate(cells):
        if isinstance(cell, _Fraction):
            cells[index] = str(cell) if index < text_columns else native_number(cell)
        elif isinstance(cell, str):
            if not cell.isascii() and re.search("[\ud800-\udfff]", cell):
                return "half of a Unicode character"
        elif cell is None or cell is _ABSENT:
            cells[index] = ""
        elif isinstance(cell, bool):
            cells[index] = native_text(cell)
        else:
            return "a key that is repeated" if cell is _REPEATED else "a list or object in place of a value"
    return cells


def _lines(source: Text) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(source.lines(), 1):
        if line := line.strip().removesuffix(","):
            try:
                yield number, _DECODER.decode(line)
            except (ValueError, RecursionError):
                yield number, None


def _document(source: Text) -> Iterator[tuple[int, Any]]:
    """Here a fault refuses the file, since nothing shows where the next record starts."""
    if len(source.data) > limits.JSON_DOCUMENT_BYTES:
        limit = limits.JSON_DOCUMENT_BYTES // limits.MB
        raise limits.too_large(source.name, f"JSON that is not one object a line is limited to {limit} MB")
    body = source.read().rstrip()
    start, end, stop, number = 0, 0, len(body), 1
    if body.lstrip().startswith("["):
        if not body.endswith("]"):
            raise InputError(f"{source.name}: the JSON array is not closed at the end of the file.")
        end, stop = body.index("[") + 1, stop - 1
    while (gap := _BETWEEN.match(body, end)) and gap.end() < stop:
        number += body.count("\n", start, gap.end())
        start = gap.end()
        try:
            record, end = _DECODER.raw_decode(body, start)
        except (ValueError, RecursionError):
            raise InputError(f"{source.name}, row {number}: the record is not valid JSON, or nests too deep.") from None
        if end - start > limits.RECORD_CHARACTERS:
            limit = limits.RECORD_CHARACTERS
            raise InputError(f"{source.name}, row {number}: longer than the limit of {limit:,} characters.")
        yield number, record
