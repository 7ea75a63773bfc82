"""JSON Lines, and JSON documents that hold an array or a run of objects."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from fairrank.errors import InputError
from fairrank.sources.tabular import limits
from fairrank.sources.tabular.header import SEARCHED_ROWS, cached_key, positions
from fairrank.sources.tabular.rows import LIST_END, LIST_SEPARATOR, LIST_START, Row, Wanted

_DOCUMENT = re.compile(rb'\s*(\[\s*[{\]]|\{ *\n|\{[^\n]*[\[{] *\n|\{[^\n]*, *\n\s*")')
"""The start of an array, or of an object that spans lines."""
_LINES = re.compile(rb'\s*(.*\n\s*)?\{\s*["}]')
"""An object on the first line or the second, since the first may be a comment, or cut short."""
_BETWEEN_RECORDS = re.compile(r"[\s,]*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ABSENT = object()
"""Stands for the value of a key that an object lacks."""
_REPEATED = object()
"""Stands for the value of a key that an object has twice."""


class _Fraction(str):
    """A JSON number with a point or an exponent, digit for digit."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Builds a JSON object, with its keys in the form under which headers are matched."""
    record: dict[str, Any] = {}
    for name, value in pairs:
        key = cached_key(name)
        record[key] = _REPEATED if key in record else value
    return record


# Numbers stay text, so that a long id loses no digit.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_int=str, parse_float=_Fraction, parse_constant=lambda _: None, strict=False
)


def is_json(start: bytes) -> bool:
    return bool(_DOCUMENT.match(start) or _LINES.match(start))


def read_json(name: str, first_block: bytes, later_blocks: Iterator[bytes], wanted: Wanted) -> Iterator[Row]:
    """Yields the wanted cells of each record, or its problem. Refuses a file in which some wanted key never occurs."""
    keys = [cached_key(column) for column in wanted.columns]
    blocks = chain([first_block], later_blocks)
    values = _document_values(name, blocks) if _DOCUMENT.match(first_block) else _line_values(blocks)
    unseen_keys = set(keys)
    present_keys: set[str] = set()  # Some of the file's own, for a hint at what was meant.
    for number, record in _records(name, values, keys):
        if not isinstance(record, dict):
            yield number, "not a valid JSON object"
        elif record:
            cells = [_find(record, key) for key in keys]
            if unseen_keys:
                unseen_keys -= {key for key, cell in zip(keys, cells, strict=True) if cell is not _ABSENT}
                if len(present_keys) < SEARCHED_ROWS:
                    present_keys.update(record)
            yield number, _as_row(cells, wanted)
    if unseen_keys and present_keys:
        # Without one known key, the keys may be ids or names, which no message may show.
        seen_keys = set(keys) - unseen_keys
        safe_to_show = sorted(present_keys | seen_keys) if seen_keys else []
        positions(name, safe_to_show, wanted.columns)  # Raises the error that names the missing ones.


def _records(name: str, values: Iterator[tuple[int, Any]], keys: list[str]) -> Iterator[tuple[int, Any]]:
    """Yields each applicant's record with its number. A value is a record, or an envelope around a list of them."""
    for line_number, value in values:
        lists = list(_lists_of_applicants(value, keys))
        if len(lists) > 1:
            raise InputError(f"{name}, row {line_number}: several lists hold the wanted columns. Export only one.")
        if lists:
            yield from enumerate(lists[0], line_number)
        else:
            yield line_number, value


def _lists_of_applicants(value: Any, keys: list[str]) -> Iterator[list[Any]]:
    """Yields the lists of applicants inside an envelope such as {"data": [...]}."""
    if isinstance(value, dict) and not _has_any(value, keys):
        for inner in value.values():
            yield from _lists_of_applicants(inner, keys)
    elif isinstance(value, list) and any(isinstance(record, dict) and _has_any(record, keys) for record in value):
        yield value


def _has_any(record: dict[str, Any], keys: list[str]) -> bool:
    return any(_find(record, key) is not _ABSENT for key in keys)


def _find(record: dict[str, Any], key: str) -> Any:
    """Returns the value under a key, or `_ABSENT`. A key such as `job.title` may lead into nested objects."""
    if key in record:
        return record[key]
    for dot in re.finditer(r"\.", key):
        inner = record.get(key[: dot.start()])
        if inner is _REPEATED:
            return inner
        if isinstance(inner, dict):
            value = _find(inner, key[dot.end() :])
            if value is not _ABSENT:
                return value
    return _ABSENT


def _as_row(cells: list[Any], wanted: Wanted) -> list[Any] | str:
    """Turns a record's JSON values into cells, in place. Returns them, or the problem with one of them."""
    text_count = len(wanted.text)
    for index, cell in enumerate(cells):
        if isinstance(cell, list) and wanted.columns[index] not in wanted.ids:
            cell = _list_as_text(cell)
            cells[index] = cell
        if isinstance(cell, _Fraction):
            cells[index] = str(cell) if index < text_count else float(cell)
        elif cell is None or cell is _ABSENT:
            cells[index] = ""
        elif cell is _REPEATED:
            return "a key that is repeated"
        elif not isinstance(cell, str | bool):
            return "a list or object in place of a value"
        elif isinstance(cell, str) and not cell.isascii() and _SURROGATE.search(cell):
            return "half of a Unicode character"
    return cells


def _list_as_text(items: list[Any]) -> Any:
    """Spells a list of single values as one cell. Any other list stays one, and is refused."""
    filled = [item for item in items if item not in (None, "")]
    if not all(isinstance(item, str) for item in filled):
        return items
    return LIST_START + LIST_SEPARATOR.join(filled) + LIST_END if filled else ""


def _line_values(blocks: Iterator[bytes]) -> Iterator[tuple[int, Any]]:
    """Yields the number and value of each line that is not blank. The value of a broken line is None."""
    lines = chain.from_iterable(map(bytes.splitlines, blocks))
    for number, line in enumerate(lines, 1):
        if text := line.decode().strip().removesuffix(","):
            try:
                yield number, _DECODER.decode(text)
            except (ValueError, RecursionError):
                yield number, None


def _document_values(name: str, blocks: Iterator[bytes]) -> Iterator[tuple[int, Any]]:
    """Yields each value of an array or of a run of objects, with the line on which it starts.

    Here a fault refuses the file, since nothing shows where the next record starts.
    """
    data = bytearray()
    for block in blocks:
        data += block
        limits.check(name, "the size of JSON that is not one object a line", len(data), limits.JSON_DOCUMENT_BYTES)
    text = data.decode().rstrip()
    read_up_to = 0
    stop = len(text)
    if text.lstrip().startswith("["):
        if not text.endswith("]"):
            raise InputError(f"{name}: the JSON array is not closed at the end of the file.")
        read_up_to = text.index("[") + 1
        stop -= 1
    line_number = 1
    start = 0
    while (gap := _BETWEEN_RECORDS.match(text, read_up_to)) and gap.end() < stop:
        line_number += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, read_up_to = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            raise InputError(f"{name}, row {line_number}: the record is not valid JSON, or nests too deep.") from None
        yield line_number, value
