"""Values that only mean "not given": those that the user names, and codes such as 999 that lie far outside the others.

A study finds the codes, and its models keep them, so that scoring does not depend on who else is in the file.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import blanked
from fairrank.features import KINDS
from fairrank.privacy.rare_names import holders_to_count
from fairrank.privacy.rule import LEAST_PEOPLE

END_VALUES = 12
"""So many of the lowest distinct values are looked at, and as many of the highest."""
MANY_VALUES = 10
"""With fewer, a column may be a scale such as 10, 100 and 10,000, whose gaps mean nothing."""
FAR = 5
"""A value is far outside the others if the gap to them is this many times their range."""
LOOKS_LIKE_A_CODE = re.compile(r"-?(9+(\.9+)?|9+[78]|77+|88+)|-1")
NINES = [value for digits in range(2, 11) for value in (1 - 10.0**digits, 10.0**digits - 2, 10.0**digits - 1)]
EPOCH = date(1970, 1, 1)
REAL_DAYS = ((date(1901, 1, 1) - EPOCH).days, (date(2099, 1, 1) - EPOCH).days)
"""Databases write an unknown date as one outside these, or as the first moment of 1970."""
LEAST_GAP_DAYS = 3650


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
    if codes and kind in ("number", "date"):
        values = blanked(values, pc.is_in(values, pa.array(codes, pa.float64())))
    if kind == "date":
        values = blanked(values, _is_no_date(values.to_numpy(zero_copy_only=False)))
    return values


def ends(values: pa.Array, people: pa.Array) -> Iterator[dict[str, Any]]:
    """For one piece of a column: its lowest and highest values, each with some of those who have it."""
    numbers = values.to_numpy(zero_copy_only=False)
    distinct = np.unique(numbers[~np.isnan(numbers)])
    outer = np.union1d(distinct[:END_VALUES], distinct[-END_VALUES:])
    rows = pc.is_in(values, pa.array(outer))
    for value, holders in holders_to_count(values.filter(rows), people.filter(rows)).items():
        yield {"number": value, "holders": holders}


def codes(
    column: str, kind: str, pieces: Sequence[Mapping[str, Any]], is_score: bool = False
) -> tuple[list[float], list[str]]:
    """A column's codes for "unknown", and what to say of them, from the `ends` of all its pieces."""
    holders = defaultdict(set)
    for piece in pieces:
        holders[piece["number"]].update(piece["holders"])
    values = sorted(holders)
    values = sorted({*values[:END_VALUES], *values[-END_VALUES:]})
    repeated = {value for value in values if len(holders[value]) >= LEAST_PEOPLE}

    remarks = []
    if kind == "date":
        real = [value for value in values if not _is_no_date(value)]
        if real != values:
            remarks.append(f"  {column}: dates such as 1900-01-01 or 9999-12-31 count as missing")
        far = _far_dates(real, repeated)
        spelt = [str(EPOCH + timedelta(value)) for value in far]
    else:
        far = _far_numbers(values, repeated, is_score)
        spelt = [f"{value:.15g}" for value in far if value in holders]
    if spelt:
        remarks.append(
            f"  {column}: {', '.join(spelt)} lies far outside the other values, and counts as missing. "
            f"To keep it, set source.missing to {{{column}: []}}"
        )
    return far, remarks


def _far_dates(days: Sequence[float], repeated: set[float]) -> list[float]:
    if len(days) < MANY_VALUES:
        return []
    low, high = _inner_range(days)
    far = []
    for day in sorted(days, key=lambda day: _gap(day, low, high)):
        if day in repeated and _gap(day, low, high) >= max(LEAST_GAP_DAYS, high - low):
            far.append(day)
        elif _gap(day, low, high) <= FAR * (high - low):
            low, high = min(low, day), max(high, day)
    return sorted(far)


def _far_numbers(values: Sequence[float], repeated: set[float], is_score: bool) -> list[float]:
    """The range of the real values grows from the inside, so that one wild typing error hides no code."""
    ordinary = [value for value in values if not _looks_like_a_code(value)]
    has_many = len(ordinary) >= MANY_VALUES
    if len(ordinary) < 2:
        return []
    low, high = _inner_range(ordinary) if has_many else (ordinary[0], ordinary[-1])
    far = []
    for value in sorted(values, key=lambda value: _gap(value, low, high)):
        widths = _gap(value, low, high) / (high - low)
        if not _looks_like_a_code(value):
            # The best or the worst judgement may well stand apart.
            is_code = has_many and widths >= FAR and value != 0 and not is_score
        elif is_score:
            is_code = widths >= FAR  # Whoever has no score leaves the figures, so that takes more than a guess.
        elif has_many:
            is_code = widths >= 0.5 or value < 0 <= ordinary[0]
        else:
            is_code = widths >= FAR or _is_off_the_scale(value, ordinary)
        if is_code and value in repeated:
            far.append(value)
        elif widths < FAR:
            low, high = min(low, value), max(high, value)
    # These need not occur yet: the first 999 may come in a file to score, and would top its pool.
    lowest, highest = min(low, ordinary[0]), max(high, ordinary[-1])
    unmistakable = [value for value in NINES if _gap(value, lowest, highest) >= FAR * (highest - lowest)]
    return sorted({*far, *unmistakable})


def _is_off_the_scale(value: float, steps: Sequence[float]) -> bool:
    """As 9 or -1 beside a scale of 1 to 5. Among 1, 3 and 9, the 9 is just the next step."""
    is_scale = len(steps) >= 3 and all(np.diff(steps) == 1)
    return is_scale and (value < 0 < steps[0] or value - steps[-1] > max(len(steps) - 2, 2))


def _inner_range(values: Sequence[float]) -> tuple[float, float]:
    outer = len(values) // 4
    return values[outer], values[-1 - outer]


def _gap(value: float, low: float, high: float) -> float:
    return max(low - value, value - high, 0)


def _looks_like_a_code(value: float) -> bool:
    return bool(LOOKS_LIKE_A_CODE.fullmatch(f"{value:.15g}"))


def _is_no_date(days: Any) -> Any:
    return (days < REAL_DAYS[0]) | (days >= REAL_DAYS[1]) | (days == 0)
