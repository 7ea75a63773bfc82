"""How numbers and names are printed. Rounding never hides a sign or carries a ratio over four-fifths."""

import re
from collections.abc import Callable, Sequence
from typing import Any

UNDEFINED = "n/a"
PEOPLE = {"female": "women", "male": "men", "not protected": "applicants outside the protected group"}


def number(value: float | None, places: int = 3, signed: bool = False) -> str:
    """Prints a number. One that would round to 0 gets one more place. `signed` puts + before a positive one."""
    if value is None:
        return UNDEFINED
    digits = f"{abs(value):.{places}f}"
    if value != 0 and float(digits) == 0:
        digits = f"{abs(value):.{places + 1}f}"
        if value > 0 and not signed and float(digits) == 0:
            return f"<{digits[:-1]}1"
    if value < 0:
        return f"−{digits}"
    return f"+{digits}" if signed and value > 0 else digits


def points(share: float | None, signed: bool = False) -> str:
    """Prints a share in percentage points, without a unit."""
    return number(None if share is None else 100 * share, 1, signed)


def percent(share: float | None, signed: bool = False) -> str:
    return UNDEFINED if share is None else points(share, signed) + "%"


def amount(value: float | None, metric: str, signed: bool = False) -> str:
    """Prints a metric's value in that metric's unit."""
    return points(value, signed) if metric in ("protected_share", "parity_gap") else number(value, signed=signed)


def ratio(value: float | None) -> str:
    """Prints an impact ratio. One just under four-fifths is not rounded up to it."""
    return "<0.80" if value is not None and 0.795 <= value < 0.8 else number(value, 2)


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else number(value)


def counted(count: int, noun: str = "") -> str:
    """Prints a count, and the noun in the singular or plural: "1 row", "1,200 rows"."""
    if not noun:
        return f"{count:,}"
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Sequence[str]) -> str:
    """Joins names as in "a, b and c"."""
    *others, last = names or ["nothing"]
    return f"{', '.join(others)} and {last}" if others else last


def people_of(group_name: str) -> str:
    """What to call a group's people. Its name is the user's, and may be no adjective: "two or more races"."""
    return PEOPLE.get(group_name, f"applicants in the group “{short(group_name, 40)}”")


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The indented lines of a table of texts."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def short(name: str, most: int = 80) -> str:
    """Puts a name on one line of at most `most` characters. The end stays, since long names often differ only there."""
    name = " ".join(name.split())
    if len(name) <= most:
        return name
    end_length = most // 3
    return f"{name[: most - 1 - end_length]}…{name[-end_length:]}"


def verdict_on(met: bool | None, credit: float | None) -> str:
    """Says how far a requirement is met. What an application does not show, its writer may still have."""
    if met is None:
        return "unknown"
    if met:
        return "met"
    return "in part" if credit else "not found"


def readable(value: Any) -> str:
    """Prints any value for the terminal. Control characters are escaped, as they would be commands to it."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.3f}" if value == 0 or abs(value) >= 0.001 else f"{value:.1e}"
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], str(value))


FILTERS: dict[str, Callable[..., str]] = {
    "number": number,
    "points": points,
    "percent": percent,
    "amount": amount,
    "ratio": ratio,
    "p_value": p_value,
    "counted": counted,
    "short": short,
    "listed": listed,
}
