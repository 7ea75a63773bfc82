"""The ways in which people spell a date. Patterns match shapes, in which every digit is a 9."""

import re

import numpy as np

from fairrank.arrays.types import Array
from fairrank.sources.tabular.shapes import Meaning, integers

# Not calendar.month_name, which follows the machine's locale.
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: number for number, name in enumerate(_NAMES.split(), 1) for size in (3, 4, 9)}
"""Each month's number, under its name and its abbreviations."""
_DAY = r"(?P<day>99?)(?:st|nd|rd|th|\.)?"
_MONTH = f"(?P<month>{'|'.join(_MONTHS)})"
_YEAR = "(?P<year>9999|99)"
_WEEKDAY = r"'?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:t|,? | at )(?P<hour>99?):(?P<minute>99)(?::(?P<second>99)(?:[.,]9+)?)? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:[-+]99?:?(?:99)?)?)?"
)
# The first day of every month since the year 0, counted from 1970.
_FIRST_DAYS = np.arange("0000-01", "10000-02", dtype="M8[M]").astype("M8[D]").astype(np.int64)
_CENTURY_TURNS = 50
"""Two-digit years below this lie after 2000, and the others before."""
_SECONDS_A_DAY = 86_400
# `one` and `two` are the day and the month, in either order.
FORMS = [
    re.compile(_WEEKDAY + form + _TIME)
    for form in (
        r"(?P<year>9999)[-/.](?P<month>99?)[-/.](?P<day>99?)",
        r"(?P<one>99?)[-/.] ?(?P<two>99?)[-/.] ?(?P<year>9999)",
        # A short year needs slashes or padding, or a version such as 3.9.12 would be a date.
        r"(?P<one>99?)/(?P<two>99?)/(?P<year>99)",
        r"(?P<one>99)[-.](?P<two>99)[-.](?P<year>99)",
        rf"{_DAY}[-/ ]?{_MONTH}\.?,?[-/ ]?{_YEAR}",
        rf"{_MONTH}\.?[- ]{_DAY},?[- ]{_YEAR}",
    )
]


def date(shape: str, digits: Array) -> Meaning | None:
    """Reads the cells of one shape as dates, with the day first and with the month first. None if they are no dates."""
    for form in FORMS:
        if match := form.fullmatch(shape):
            return Meaning("day_first", _moments(match, digits))
    return None


def _moments(match: re.Match[str], digits: Array) -> dict[bool, Array]:
    """Returns the seconds since 1970 under each value of `day_first`."""
    parts = {group: integers(match, group, digits) for group in match.re.groupindex}
    year = parts["year"]
    if len(match["year"]) == 2:
        year = year + np.where(year < _CENTURY_TURNS, 2000, 1900)
    hour = parts["hour"]
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] == "pm" else 0)
    # The offset is passed over: an evening in New York belongs to that day, though it is the next in UTC.
    seconds_into_day = (hour * 60 + parts["minute"]) * 60 + parts["second"]
    is_sound = (year > 0) & (hour < 24) & (parts["minute"] < 60) & (parts["second"] < 60)

    def moment(day: Array, month: Array | int) -> Array:
        months_since_year_0 = year * 12 + month - 1
        month_start = _FIRST_DAYS.take(months_since_year_0, mode="clip")
        month_length = _FIRST_DAYS.take(months_since_year_0 + 1, mode="clip") - month_start
        exists = is_sound & (month >= 1) & (month <= 12) & (day >= 1) & (day <= month_length)
        return np.where(exists, (month_start + day - 1) * _SECONDS_A_DAY + seconds_into_day, np.nan)

    if "day" in parts:
        only_reading = moment(parts["day"], _MONTHS.get(match["month"], parts["month"]))
        return {True: only_reading, False: only_reading}
    return {True: moment(day=parts["one"], month=parts["two"]), False: moment(day=parts["two"], month=parts["one"])}
