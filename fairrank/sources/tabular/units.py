"""The unit of a column of numbers: a currency, a period, per cent, or none."""

import re
from collections.abc import Iterable, Mapping

from fairrank.errors import InputError, row_location
from fairrank.sources.tabular.numbers import PERIODS

_UNIT_SIGN = "unit "
_PER_YEAR = {"years": 1, "months": 12, "weeks": 365.25 / 7, "days": 365.25}
_NOT_CURRENCIES = {"", "%", "h:mm", "h:mm:ss", *PERIODS}


def settle_unit(column: str, signs_by_file: Mapping[str, Mapping[str, int]], trained_unit: str | None) -> str | None:
    """Returns the column's one unit, which is "" for bare numbers and None without any. Refuses a mix of units."""
    first_places = {} if trained_unit is None else {_UNIT_SIGN + trained_unit: "training"}
    for file, signs in signs_by_file.items():
        for sign, row in signs.items():
            first_places.setdefault(sign, row_location(file, row))
    units = sorted(_units_in(first_places))
    named_units = [unit for unit in units if unit]

    has_unclear_bare_numbers = "" in units and not all(_goes_without_saying(unit, column) for unit in named_units)
    if len(named_units) > 1 or has_unclear_bare_numbers:
        listed = " and ".join(f"{unit or 'bare numbers'} ({first_places[_UNIT_SIGN + unit]})" for unit in units)
        raise InputError(f"The column {column!r} mixes units: {listed}. Write all its cells in one unit.")
    if "k" in first_places and "small" in first_places and "large" not in first_places:
        raise InputError(
            f"{first_places['k']}, column {column!r}: only some cells have a k for thousands. Write them out."
        )

    if not units:
        return None
    # A period that the column's name gives is no news, and later files may leave it out.
    if not named_units or _follows_name(named_units[0], column):
        return ""
    return named_units[0]


def currencies_in(signs: Iterable[str]) -> set[str]:
    return _units_in(signs) - _NOT_CURRENCIES


def period_factor(unit: str, column: str) -> float:
    """Returns what converts a period to the one in the column's name: `3 months` under `years_abroad` is 0.25."""
    if unit not in _PER_YEAR:
        return 1
    period = _period_in_name(column)
    return _PER_YEAR[period] / _PER_YEAR[unit] if period in _PER_YEAR else 1


def _units_in(signs: Iterable[str]) -> set[str]:
    return {sign.removeprefix(_UNIT_SIGN) for sign in signs if sign.startswith(_UNIT_SIGN)}


def _goes_without_saying(unit: str, column: str) -> bool:
    """Says whether a bare number beside this unit is clear. Beside `3 months`, a bare 2 may well be years."""
    if unit in PERIODS:
        return unit == "years" or _follows_name(unit, column)
    return unit != "%"


def _follows_name(unit: str, column: str) -> bool:
    """Says whether the unit is the period in the column's name, or is converted to it."""
    return unit == _period_in_name(column) or period_factor(unit, column) != 1


def _period_in_name(column: str) -> str | None:
    """Returns the one period that a column's name gives. That of `hours_per_week` is hours."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])|per.[a-z]+", " ", column)
    words = [word for word in re.findall("[a-z]+", spaced.lower()) if len(word) > 1]
    periods = [period for period, forms in PERIODS.items() if any(re.fullmatch(forms, word) for word in words)]
    return periods[0] if len(periods) == 1 else None
