"""The ways in which people spell a number. Patterns match shapes, in which every digit is a 9."""

import re

import numpy as np
import pyarrow as pa

from fairrank.arrays.types import Array
from fairrank.sources.tabular.rows import STORED
from fairrank.sources.tabular.shapes import Meaning, digits_of, integers

_CURRENCY_CODES = {"us$": "usd", "r$": "brl", "$": "usd", "€": "eur", "£": "gbp", "¥": "jpy", "₹": "inr"}
_CURRENCY = r"(?:us\$|r\$|[$€£¥₹₽₩₪₺]|usd|eur|gbp|chf|cad|aud|inr|jpy|pln|sek|nok|dkk|brl)"
PERIODS = {
    "years": "years?|yrs?|y|jahre?",
    "months": "months?|mos?|monate?",
    "weeks": "weeks?|wks?|wochen?",
    "days": "days?|tage?",
    "hours": "hours?|hrs?|h",
    "minutes": "minutes?|mins?",
}
_PERIOD = "|".join(PERIODS.values())
_DIGITS = "[.,]?9(?:[9.,' ]*9)?"
_EXACT = re.compile(
    rf"['{STORED}]?(?P<before>[-+(]?) ?(?:{_CURRENCY} ?)?(?P<inside>[-+(]?)(?P<low>{_DIGITS})(?:\.|[.,]-)?"
    rf"(?:(?P<exponent>e[-+]?9{{1,3}})| ?%| ?{_CURRENCY})?(?P<after>[-)]?)(?: ?{_CURRENCY})?"
)
"""One number, such as `-$1,234.50`, `(0.25)` or `25%`."""
_LOOSE = re.compile(
    rf"'?(?:(?P<under><=?|≤|up to|under|below|less than|at most)|(?P<over>>=?|≥|over|above|more than|at least)"
    rf"|~|about|approx\.?|ca\.?)? ?(?:{_CURRENCY} ?)?(?P<low>{_DIGITS})"
    rf"(?:(?: ?(?:k|%|{_CURRENCY}))? ?(?:-|—|to) ?(?:{_CURRENCY} ?)?(?P<high>{_DIGITS}))? ?(?P<thousands>k)?"
    rf" ?(?P<plus>\+|or more)? ?(?:%|{_CURRENCY}|(?P<period>{_PERIOD})\.?)?"
    r" ?(?:(?P<more>\+|or more|and above|and over)|(?P<less>or less|or fewer))?"
)
"""A band or a rough number, such as `3-5 years`, `10+` or `50k`."""
_CLOCK = re.compile(r"(?P<hours>9{1,4}):(?P<minutes>99)(?::(?P<seconds>99))?")
FORMS = [_EXACT, _LOOSE, _CLOCK]

DECIMAL_MARKS = (".", ",")
_SIGN_FACTORS = {"": 1, "+": 1, "-": -1, "()": -1}
"""Accountants put a negative number in brackets."""


def _grouped_digits(decimal_mark: str, thousands_mark: str) -> re.Pattern[str]:
    """Thousands come in threes, or in the Indian twos and a last three."""
    grouped = rf"9{{1,3}}(?P<grouping>[{thousands_mark}' ])(?:(?:999(?P=grouping))*|(?:99(?P=grouping))+)999"
    return re.compile(rf"(?P<whole>9*|{grouped})(?:[{decimal_mark}](?P<fraction>9+))?")


_DIGITS_BY_MARK = {".": _grouped_digits(".", ","), ",": _grouped_digits(",", ".")}


def number(shape: str, digits: Array) -> Meaning | None:
    """Reads the cells of one shape as numbers, under each decimal mark. Returns None if they are no numbers."""
    if match := _CLOCK.fullmatch(shape):
        unit = "h:mm:ss" if match["seconds"] else "h:mm"
        return Meaning("decimal", dict.fromkeys(DECIMAL_MARKS, _hours(match, digits)), unit, loose=True)

    units = {_CURRENCY_CODES.get(unit, unit).upper() for unit in re.findall(f"%|{_CURRENCY}", shape)}
    power = -2 if "%" in units else 0
    if match := _EXACT.fullmatch(shape):
        values = {mark: _signed_amount(match, digits, mark, power) for mark in DECIMAL_MARKS}
    elif match := _LOOSE.fullmatch(shape):
        units.update(unit for unit, words in PERIODS.items() if re.fullmatch(words, match["period"] or ""))
        if match["thousands"]:
            power += 3
        values = {mark: _band(match, digits, mark, power) for mark in DECIMAL_MARKS}
    else:
        return None
    if len(units) > 1:
        return None
    return Meaning("decimal", values, unit="".join(units), loose=match.re is _LOOSE)


def _hours(match: re.Match[str], digits: Array) -> Array:
    minutes = integers(match, "hours", digits) * 60 + integers(match, "minutes", digits)
    seconds = minutes * 60 + integers(match, "seconds", digits)
    return seconds / 3600


def _signed_amount(match: re.Match[str], digits: Array, mark: str, power: int) -> Array:
    """Reads an exact number. Signs that make no sense, as in `(5`, give NaN."""
    sign = _SIGN_FACTORS.get(match["before"] + match["inside"] + match["after"], np.nan)
    if match.string.startswith(STORED):
        mark = "."
    return sign * _amount(match, "low", digits, mark, power)


def _band(match: re.Match[str], digits: Array, mark: str, power: int) -> Array:
    """Reads a band as one number.

    A range is its middle. An open end lies half a last digit beyond its bound: `<1` is 0.5, and `10+` is 10.5.
    """
    low = _amount(match, "low", digits, mark, power)
    if match["high"]:
        high = _amount(match, "high", digits, mark, power)
        return np.where(low < high, (low + high) / 2, np.nan)
    is_open_above = any(match.group("over", "plus", "more"))
    is_open_below = any(match.group("under", "less"))
    direction = int(is_open_above) - int(is_open_below)
    _, _, decimals = match["low"].partition(mark)
    return low + direction * 0.5 * 10.0 ** (power - len(decimals))


def _amount(match: re.Match[str], group: str, digits: Array, mark: str, power: int) -> Array:
    """Reads a group of the shape with `mark` as the decimal mark, times ten to the `power`. NaN if it cannot be."""
    parts = _DIGITS_BY_MARK[mark].fullmatch(match[group])
    exponent = match.groupdict().get("exponent")
    if not parts or (parts["grouping"] and exponent):
        return np.full(len(digits), np.nan)
    group_digits = digits_of(match, group, digits)
    whole = "9" * parts["whole"].count("9")
    fraction = parts["fraction"] or ""
    if exponent:
        values = _as_floats(f"{whole}.{fraction}{exponent}", digits)
    else:
        values = _as_floats(f"{whole}.{fraction}e{power}", group_digits)
    if parts["grouping"]:
        # Nobody groups the thousands of a number that starts with 0, so `0,250` is a quarter.
        return np.where(group_digits[:, 0] == ord("0"), np.nan, values)
    return values


def _as_floats(layout: str, digits: Array) -> Array:
    """Fills each cell's digits into the nines of a literal such as `99.9e0`. Arrow then rounds it only once."""
    template = np.frombuffer(layout.encode(), np.uint8)
    literals = np.tile(template, (len(digits), 1))
    literals[:, template == ord("9")] = digits
    cells = pa.Array.from_buffers(pa.binary(len(template)), len(digits), [None, pa.py_buffer(literals)])
    return cells.cast(pa.binary()).cast(pa.float64()).to_numpy()
