"""Decides how each column of each file is read, from the signs that `signs.evidence` has gathered."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fairrank.config.options import FileOptions
from fairrank.errors import InputError, row_location
from fairrank.sources.tabular.numbers import DECIMAL_MARKS
from fairrank.sources.tabular.signs import ColumnEvidence
from fairrank.sources.tabular.units import currencies_in, settle_unit

Signs = dict[str, int]
"""The first row that shows each sign."""


class _Setting(NamedTuple):
    """A question that cells can leave open, and the key of `source` that answers it."""

    name: str
    choices: tuple[Any, Any]
    doubt: str
    answers: str


_DECIMAL = _Setting("decimal", DECIMAL_MARKS, "a number's mark may be a decimal or a thousands mark", "'.' or ','")
_DAY_FIRST = _Setting("day_first", (True, False), "a date may have its day or its month first", "true or false")
_POINT_CURRENCIES = {"USD", "GBP", "CAD", "AUD", "CHF", "INR", "JPY"}
"""These are written with a decimal point."""
_SEPARATORS_WITH_DECIMAL_COMMAS = (";", "\t", "|")
_LEAST_SHARE_WITH_BANDS = 0.9
"""Bands and units alone make a column of numbers only if hardly anything else is in it."""


@dataclass(frozen=True)
class Readings:
    """How each column is read."""

    columns: dict[str, dict[str, Any]]
    """Each column's `kind` (numbers or text), `unit`, `decimal` and `day_first` ("both" if files differ)."""
    files: dict[tuple[str, str], dict[str, Any]]
    """The `decimal` and `day_first` of each file and column."""

    def to_store(self) -> dict[str, dict[str, str | bool | None]]:
        """Returns a copy of `columns`, for a model to keep."""
        return {column: dict(reading) for column, reading in self.columns.items()}


@dataclass
class _FileEvidence:
    name: str
    separator: str
    signs: dict[str, Signs] = field(default_factory=dict)
    """By column."""


def settle(records: Sequence[ColumnEvidence], options: FileOptions, trained: Mapping[str, dict] = {}) -> Readings:
    """Decides how to read each column, from the evidence of a whole input. Refuses an input that leaves it open.

    `trained` is what `Readings.to_store` gave in training.
    """
    counts = _counts_by_column(records)
    kinds = {column: trained.get(column, {}).get("kind") or _kind(counts[column]) for column in sorted(counts)}
    # What a column of text holds is no evidence of how numbers are written.
    files = _evidence_by_file(record for record in records if kinds[record["column"]] == "numbers")

    readings = Readings(columns={}, files={})
    for column, kind in kinds.items():
        readings.columns[column] = {"kind": kind, "unit": None, "decimal": None, "day_first": None}
        if kind == "numbers":
            holders = [file for file in files if column in file.signs]
            _settle_numbers(readings, column, holders, options, trained)
    return readings


def _counts_by_column(records: Iterable[ColumnEvidence]) -> dict[str, Counter[str]]:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for record in records:
        counts[record["column"]].update(filled=record["filled"], exact=record["exact"], loose=record["loose"])
    return counts


def _evidence_by_file(records: Iterable[ColumnEvidence]) -> list[_FileEvidence]:
    """Merges the signs of each file's pieces, and returns the files in the order of their names."""
    files: dict[str, _FileEvidence] = {}
    for record in records:
        name = record["source_file"]
        file = files.setdefault(name, _FileEvidence(name, record["separator"]))
        signs = file.signs.setdefault(record["column"], {})
        for sign, row in record["signs"].items():
            signs[sign] = min(row, signs.get(sign, row))
    return [files[name] for name in sorted(files)]


def _settle_numbers(
    readings: Readings, column: str, holders: Sequence[_FileEvidence], options: FileOptions, trained: Mapping[str, dict]
) -> None:
    """Fills in the unit, decimal mark and order of dates of one column, which the files in `holders` have."""
    reading = readings.columns[column]
    signs_by_file = {file.name: file.signs[column] for file in holders}
    reading["unit"] = settle_unit(column, signs_by_file, trained.get(column, {}).get("unit"))
    for setting in (_DECIMAL, _DAY_FIRST):
        for file in holders:
            choice = _choose(setting, file, column, getattr(options, setting.name), trained)
            readings.files.setdefault((file.name, column), {})[setting.name] = choice
            if choice is not None:
                files_agree = reading[setting.name] in (None, choice)
                reading[setting.name] = choice if files_agree else "both"


def _kind(counts: Mapping[str, int]) -> str | None:
    """Returns `numbers` for a column of numbers or dates, `text` for another, and None for an empty one."""
    if not counts["filled"]:
        return None
    is_mostly_exact = counts["exact"] > counts["filled"] / 2
    is_nearly_all_readable = counts["exact"] + counts["loose"] >= _LEAST_SHARE_WITH_BANDS * counts["filled"]
    return "numbers" if is_mostly_exact or is_nearly_all_readable else "text"


def _choose(setting: _Setting, file: _FileEvidence, column: str, configured: Any, trained: Mapping[str, dict]) -> Any:
    """Returns the choice for one column of one file: "both" if its cells differ, and None if nothing depends on it.

    The configuration decides first, then the column's own cells, then the file's other columns, then training.
    """
    signs = file.signs[column]
    # The first row with two readings, under the mark that it holds.
    doubts = {sign[-1]: row for sign, row in signs.items() if sign.startswith(f"{setting.name} ?")}
    in_column = _proven(setting, signs)
    if setting is _DECIMAL and not in_column:
        in_column = _marks_of_pay(currencies_in(signs), doubts)
    in_training = trained.get(column, {}).get(setting.name)
    in_file = _proven_in_file(setting, file, {} if in_training is None else trained)
    doubt = f"{row_location(file.name, min(doubts.values(), default=0))}, column {column!r}: {setting.doubt}"

    if configured is not None:
        if not doubts:
            return in_column.pop() if len(in_column) == 1 else configured
        column_differs = bool(in_column - {configured})
        file_differs = not in_column and bool(in_file) and configured not in in_file
        if column_differs or file_differs:
            raise InputError(f"{doubt}, and other cells contradict source.{setting.name}. Correct it or them.")
        return configured

    # Where decimal commas are unusual, "1,2" in another column may well be a list.
    if in_file == {","} and in_training != "," and file.separator not in _SEPARATORS_WITH_DECIMAL_COMMAS:
        in_file = set(DECIMAL_MARKS) if doubts else set()
    choices = in_column or in_file or {in_training} - {None}
    if not choices and set(doubts) == {"."} and file.separator != ";":
        choices = {"."}
    if len(choices) == 1 and choices != {"both"}:
        return choices.pop()
    if not doubts:
        return "both" if in_column else None
    if len(in_column) > 1:
        raise InputError(f"{doubt}. Spell the column's cells alike.")
    raise InputError(f"{doubt}. Set source.{setting.name} to {setting.answers}.")


def _proven(setting: _Setting, signs: Signs) -> set[Any]:
    """Returns the choices under which alone some cell of a column makes sense."""
    return {choice for choice in setting.choices if f"{setting.name} {choice}" in signs}


def _proven_in_file(setting: _Setting, file: _FileEvidence, trained: Mapping[str, dict]) -> set[Any]:
    """Returns the choices that any column of the file proves, unless that column is spelt as in `trained`."""
    choices = set()
    for column, signs in file.signs.items():
        proven = _proven(setting, signs)
        # A column that is spelt as it was in training says nothing new about the others.
        if proven != {trained.get(column, {}).get(setting.name)}:
            choices |= proven
    return choices


def _marks_of_pay(currencies: set[str], doubtful_marks: Collection[str]) -> set[Any]:
    """Returns the decimal marks that amounts of money imply: with no third decimal, $52,000 and 52.000 € are large."""
    decimal_marks = set()
    if currencies and "," in doubtful_marks:
        decimal_marks.add(".")
    if currencies and "." in doubtful_marks and not currencies & _POINT_CURRENCIES:
        decimal_marks.add(",")
    return decimal_marks
