"""The ways in which people spell a date."""

import re
from datetime import datetime, timedelta

# Not calendar.month_name, which follows the machine's locale.
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: number for number, name in enumerate(_NAMES.split(), 1) for size in (3, 4, 9)}
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:t|,? | at )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?)?"
)
_FORMS = [
    re.compile(r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?" + form + _TIME, re.ASCII)
    for form in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        # A short year needs slashes or padding, or a version such as 3.9.12 would be a date.
        rf"(?=\d+/|\d\d.\d\d.|.*\d{{4}})(?P<one>\d\d?)(?P<mark>[-/.]) ?(?P<two>\d\d?)(?P=mark) ?{_YEAR}",
        rf"{_DAY}[-/ ]?(?P<month>[a-z]{{3,9}})\.?,?[-/ ]?{_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})\.?[- ]{_DAY},?[- ]{_YEAR}",
    )
]


def date_readings(cell: str) -> dict[str | bool, str]:
    """The timestamp under each value of `day_first` that makes it one."""
    cell = cell.lower()
    for form in _FORMS:
        if match := form.fullmatch(cell):
            parts = match.groupdict()
            if "day" in parts:
                stamp = _timestamp(parts, parts["day"], parts["month"])
                return {True: stamp, False: stamp} if stamp else {}
            orders = {True: (parts["one"], parts["two"]), False: (parts["two"], parts["one"])}
            return {first: stamp for first, order in orders.items() if (stamp := _timestamp(parts, *order))}
    return {}


def _timestamp(parts: dict[str, str], day: str, month: str) -> str | None:
    year, hour = int(parts["year"]), int(parts["hour"] or 0)
    if len(parts["year"]) == 2:
        year += 2000 if year < 50 else 1900
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"] == "pm" else 0)
    try:
        minute, second = int(parts["minute"] or 0), int(parts["second"] or 0)
        moment = datetime(year, int(_MONTHS.get(month, month)), int(day), hour, minute, second)
        if parts["sign"]:
            offset = timedelta(hours=int(parts["hours"]), minutes=int(parts["minutes"] or 0))
            moment += offset if parts["sign"] == "-" else -offset
    except (ValueError, OverflowError):
        return None
    return moment.isoformat()
