"""Values that only mean "not given": those that the user names, and codes such as 999 that lie far outside the others.

A study finds the codes, and its models keep them, so that scoring does not depend on who else is in the file.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import blanked
from fairrank.features import KINDS
from fairrank.privacy.rare_names import holders_to_count
from fairrank.privacy.rule import LEAST_PEOPLE

KINDS_WITH_CODES = frozenset({"number", "date"})
END_VALUES = 12
"""So many of the lowest distinct values are looked at, and as many of the highest."""
MANY_VALUES = 10
"""With fewer, a column may be a scale such as 10, 100 and 10,000, whose gaps mean nothing."""
FAR = 5
"""A value is far outside the others if the gap to them is this many times their range."""
FAR_FOR_A_CODE = 0.5
"""Among many values, this is enough for one that also looks like a code."""
LOOKS_LIKE_A_CODE = re.compile(r"-?(9+(\.9+)?|9+[78]|77+|88+)|-1")
NINES = [value for digits in range(2, 11) for value in (1 - 10.0**digits, 10.0**digits - 2, 10.0**digits - 1)]
"""-99, 98, 99, -999, 998, 999 and so on."""
EPOCH = date(1970, 1, 1)
FIRST_REAL_DAY = (date(1901, 1, 1) - EPOCH).days
END_OF_REAL_DAYS = (date(2099, 1, 1) - EPOCH).days
LEAST_GAP_DAYS = 3650
"""A date must lie ten years from the others to be a code."""
Entry = TypeVar("Entry")


class Codes(NamedTuple):
    """A column's codes for "unknown"."""

    values: list[float]
    remarks: list[str]
    """Lines that tell the user of them."""


class Range(NamedTuple):
    """From the lowest to the highest of the values that are taken for real."""

    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low

    def gap_to(self, value: float) -> float:
        return max(self.low - value, value - self.high, 0)

    def including(self, value: float) -> "Range":
        return Range(min(self.low, value), max(self.high, value))


def without_named(cells: pa.Array, named: Sequence[str]) -> pa.Array:
    """Blanks the cells that `source.missing` names, however the file spells that number, date or word."""
    if not named:
        return cells
    is_named = pa.repeat(False, len(cells))
    for kind in (KINDS["number"], KINDS["date"], KINDS["category"]):
        values = kind.parse_unmistakable(pa.array(named)).drop_null()
        is_named = pc.or_(is_named, pc.is_in(kind.parse_unmistakable(cells), values))
    return blanked(cells, is_named)


def without_codes(values: pa.Array, kind: str, codes: Sequence[float]) -> pa.Array:
    """Blanks a column's codes, and the dates that databases write for an unknown one."""
    if codes and kind in KINDS_WITH_CODES and values.null_count < len(values):
        # Most codes lie beyond all the values, and need no search.
        extent = pc.min_max(values).as_py()
        if near_codes := [code for code in codes if extent["min"] <= code <= extent["max"]]:
            values = blanked(values, pc.is_in(values, pa.array(near_codes, pa.float64())))
    if kind == "date":
        values = blanked(values, _is_no_date(values.to_numpy(zero_copy_only=False)))
    return values


def ends(values: pa.Array, people: pa.Array) -> Iterator[dict[str, Any]]:
    """For one piece of a column: its lowest and highest values, each with some of those who have it."""
    numbers = values.to_numpy(zero_copy_only=False)
    ascending = np.unique(numbers[~np.isnan(numbers)])
    is_at_an_end = pc.is_in(values, pa.array(outermost(ascending), pa.float64()))
    for value, holders in holders_to_count(values.filter(is_at_an_end), people.filter(is_at_an_end)).items():
        yield {"number": value, "holders": holders}


def outermost(ascending: Sequence[Entry] | np.ndarray) -> list[Entry]:
    """The first and the last END_VALUES, or all if there are no more than that."""
    if len(ascending) <= 2 * END_VALUES:
        return list(ascending)
    return [*ascending[:END_VALUES], *ascending[-END_VALUES:]]


def codes(column: str, kind: str, column_ends: Sequence[Mapping[str, Any]], is_score: bool = False) -> Codes:
    """Finds a column's codes for "unknown", from the `ends` of all its pieces."""
    holders = defaultdict(set)
    for end in column_ends:
        holders[end["number"]].update(end["holders"])
    values = outermost(sorted(holders))
    repeated = {value for value in values if len(holders[value]) >= LEAST_PEOPLE}

    remarks = []
    if kind == "date":
        real_days = [value for value in values if not _is_no_date(value)]
        if real_days != values:
            remarks.append(f"  {column}: dates such as 1900-01-01 or 9999-12-31 count as missing")
        far = _far_dates(real_days, repeated)
        spelt = [str(EPOCH + timedelta(value)) for value in far]
    else:
        far = _far_numbers(values, repeated, is_score)
        spelt = [f"{value:.15g}" for value in far if value in holders]
    if spelt:
        remarks.append(
            f"  {column}: {', '.join(spelt)} lies far outside the other values, and counts as missing. "
            f"To keep it, set source.missing to {{{column}: []}}"
        )
    return Codes(far, remarks)


def _far_dates(days: Sequence[float], repeated: set[float]) -> list[float]:
    """The codes among a column's sorted days. `repeated` are those that at least five people have."""
    if len(days) < MANY_VALUES:
        return []
    real = _middle_half(days)
    far = []
    for day in sorted(days, key=real.gap_to):
        if day in repeated and real.gap_to(day) >= max(LEAST_GAP_DAYS, real.width):
            far.append(day)
        elif real.gap_to(day) <= FAR * real.width:
            real = real.including(day)
    return sorted(far)


def _far_numbers(values: Sequence[float], repeated: set[float], is_score: bool) -> list[float]:
    """The codes among a column's sorted numbers, and those that would be codes if they came.

    The range of the real values grows from the inside, so that one wild typing error hides no code.
    """
    ordinary = [value for value in values if not _looks_like_a_code(value)]
    if len(ordinary) < 2:
        return []
    real = _middle_half(ordinary) if len(ordinary) >= MANY_VALUES else Range(ordinary[0], ordinary[-1])
    far = []
    for value in sorted(values, key=real.gap_to):
        widths = real.gap_to(value) / real.width
        if value in repeated and _is_code(value, widths, ordinary, is_score):
            far.append(value)
        elif widths < FAR:
            real = real.including(value)
    # These need not occur yet: the first 999 may come in a file to score, and would top its pool.
    widest = real.including(ordinary[0]).including(ordinary[-1])
    unmistakable = [value for value in NINES if widest.gap_to(value) >= FAR * widest.width]
    return sorted({*far, *unmistakable})


def _is_code(value: float, widths: float, ordinary: Sequence[float], is_score: bool) -> bool:
    """Judges a value that lies `widths` times the range of the real values outside them.

    `ordinary` are the column's sorted values that do not look like codes.
    """
    has_many = len(ordinary) >= MANY_VALUES
    if not _looks_like_a_code(value):
        # The best or the worst judgement may well stand apart.
        return has_many and widths >= FAR and value != 0 and not is_score
    if is_score:
        return widths >= FAR  # Whoever has no score leaves the figures, so that takes more than a guess.
    if has_many:
        return widths >= FAR_FOR_A_CODE or value < 0 <= ordinary[0]
    return widths >= FAR or _is_off_the_scale(value, ordinary)


def _is_off_the_scale(value: float, steps: Sequence[float]) -> bool:
    """Whether the value is like 9 or -1 beside a scale of 1 to 5. Among 1, 3 and 9, the 9 is just the next step."""
    is_scale = len(steps) >= 3 and all(np.diff(steps) == 1)
    is_below = value < 0 < steps[0]
    is_above = value - steps[-1] > max(len(steps) - 2, 2)
    return is_scale and (is_below or is_above)


def _middle_half(ascending: Sequence[float]) -> Range:
    quarter = len(ascending) // 4
    return Range(ascending[quarter], ascending[-1 - quarter])


def _looks_like_a_code(value: float) -> bool:
    return bool(LOOKS_LIKE_A_CODE.fullmatch(f"{value:.15g}"))


def _is_no_date(days: Any) -> Any:
    """Databases write an unknown date as one far in the past or the future, or as the first moment of 1970."""
    return (days < FIRST_REAL_DAY) | (days >= END_OF_REAL_DAYS) | (days == 0)
