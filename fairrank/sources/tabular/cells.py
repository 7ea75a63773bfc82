"""One spelling for each number, date and gap in a column."""

import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.config.options import FileOptions
from fairrank.errors import InputError
from fairrank.sources.tabular.dates import date_readings
from fairrank.sources.tabular.header import INVISIBLE
from fairrank.sources.tabular.numbers import number_readings

# A value of `decimal`, or of `day_first`.
Choice = str | bool
CHOICES: dict[str, set[Choice]] = {"decimal": {".", ","}, "day_first": {True, False}}
_QUESTIONS = {
    "decimal": "a number's mark may be a decimal or a thousands mark. Set source.decimal to '.' or ','",
    "day_first": "a date may have its day or its month first. Set source.day_first to true or false",
}
_BLANKS = INVISIBLE + "".join(chr(code) for code in range(0x3001) if chr(code).isspace())
_MISSING = (
    r"(?i)^(n/?a|n\.a\.?|[-+]?nan|nat|null|\(null\)|<na>|\\n|[-–—]+|[?.]|[-+]?(inf|infinity|∞)|#+|err:\d+"
    r"|#(n/a|na|nv|div/0|value|wert|ref|name|num|null|spill|calc|error)[!?]?)$"
)
_PLAIN = r"^[-+]?\d+([.,]\d+)?([eE][-+]?\d{1,3})?$"
_AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_SHORT_WITH_DIGIT = r"^.{0,30}\p{Nd}.{0,30}$"
_NULL = pa.scalar(None, pa.string())


def trimmed(cells: pa.Array) -> pa.Array:
    """Trimmed and NFC-normalised, with null for a blank."""
    cells = pc.utf8_trim(cells, _BLANKS)
    foreign = pc.invert(pc.string_is_ascii(cells)).fill_null(False)
    if foreign.true_count:
        composed = [unicodedata.normalize("NFC", cell) for cell in cells.filter(foreign).to_pylist()]
        cells = pc.replace_with_mask(cells, foreign, pa.array(composed, pa.string()))
    return pc.if_else(pc.equal(cells, ""), _NULL, cells)


def canonical(cells: pa.Array, options: FileOptions, place: str) -> pa.Array:
    """Respell one batch of a table's string column. No cell's result depends on another cell."""

    def settle(setting: str, cell: str) -> Choice:
        if (choice := getattr(options, setting)) is not None:
            return choice
        if setting == "decimal" and "," not in cell:
            return "."
        raise ambiguous(place, setting)

    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    return respell(trimmed(cells.cast(pa.string())), settle)


def ambiguous(place: str, setting: str) -> InputError:
    return InputError(f"{place}: {_QUESTIONS[setting]}.")


def respell(cells: pa.Array, settle: Callable[[str, str], Choice]) -> pa.Array:
    """Respell trimmed cells. `settle(setting, cell)` chooses between the two readings of an ambiguous one."""
    encoded = cells.dictionary_encode()
    distinct = encoded.dictionary
    plain, unusual = _classify(distinct)
    numbers, others = [], []
    for cell in distinct.filter(unusual).to_pylist():
        setting, readings = _readings(cell)
        spellings = set(readings.values())
        spelling = readings[settle(setting, cell)] if len(spellings) > 1 else next(iter(spellings), cell)
        numbers.append(spelling if setting == "decimal" else None)
        others.append(spelling)
    literals = pc.if_else(plain, pc.replace_substring(distinct, ",", "."), _NULL)
    doubles = pc.replace_with_mask(literals, unusual, pa.array(numbers, pa.string())).cast(pa.float64())
    # Through a double, so that 1, 1.0 and 1e0 are one value in every format. Adding zero removes the sign of -0.
    spelt = pc.coalesce(
        pc.add(doubles, 0.0).cast(pa.string()), pc.replace_with_mask(distinct, unusual, pa.array(others, pa.string()))
    )
    return pc.if_else(pc.match_substring_regex(spelt, _MISSING), _NULL, spelt).take(encoded.indices)


def evidence(batches: Iterable[pa.Array]) -> set[Choice]:
    """The choices that some cell of a column forces, since it has no other reading."""
    found: set[Choice] = set()
    for cells in batches:
        distinct = cells.drop_null().unique()
        plain, unusual = _classify(distinct)
        numbers = distinct.filter(plain)
        found.update(mark for mark in ".," if pc.match_substring_regex(numbers, rf"[{mark}]\d+$").true_count)
        for cell in distinct.filter(unusual).to_pylist():
            if len(readings := _readings(cell)[1]) == 1:
                found.update(readings)
    return found


def _classify(distinct: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Masks of the numbers that Arrow can convert alone, and of the other cells that may be numbers or dates."""
    plain = pc.and_not(pc.match_substring_regex(distinct, _PLAIN), pc.match_substring_regex(distinct, _AMBIGUOUS))
    return plain, pc.and_not(pc.match_substring_regex(distinct, _SHORT_WITH_DIGIT), plain)


@lru_cache(maxsize=2**16)
def _readings(cell: str) -> tuple[str, dict[Choice, str]]:
    if not cell.isascii():
        # Full-width digits and odd spaces, but no superscripts: 10² is not 102.
        cell = "".join(c if unicodedata.category(c) == "No" else unicodedata.normalize("NFKC", c) for c in cell)
    if readings := number_readings(cell):
        return "decimal", readings
    return "day_first", date_readings(cell)
