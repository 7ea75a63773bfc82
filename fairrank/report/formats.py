"""How numbers and names are printed. Rounding never hides a sign or carries a ratio over four-fifths."""

import re
from collections.abc import Callable
from typing import Any

UNDEFINED = "n/a"


def number(value: float | None, places: int = 3, signed: bool = False) -> str:
    if value is None:
        return UNDEFINED
    digits = f"{abs(value):.{places}f}"
    if value != 0 and float(digits) == 0:
        digits = f"{abs(value):.{places + 1}f}"
        if value > 0 and not signed and float(digits) == 0:
            return f"<{digits[:-1]}1"
    return ("−" if value < 0 else "+" if signed and value > 0 else "") + digits


def points(share: float | None, signed: bool = False) -> str:
    return number(None if share is None else 100 * share, 1, signed)


def percent(share: float | None, signed: bool = False) -> str:
    return UNDEFINED if share is None else points(share, signed) + "%"


def amount(value: float | None, metric: str, signed: bool = False) -> str:
    return points(value, signed) if metric in ("protected_share", "parity_gap") else number(value, signed=signed)


def ratio(value: float | None) -> str:
    return "<0.80" if value is not None and 0.795 <= value < 0.8 else number(value, 2)


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else number(value)


def counted(count: int, noun: str = "") -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}" if noun else f"{count:,}"


def short(name: str, most: int = 80) -> str:
    name = " ".join(name.split())
    # The end stays, since long names often differ only there.
    return name if len(name) <= most else f"{name[: most - 1 - most // 3]}…{name[-(most // 3) :]}"


def readable(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if value == 0 or abs(value) >= 0.001 else f"{value:.1e}"
    # Control characters in a name would be commands to the terminal.
    return "" if value is None else re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], str(value))


FILTERS: dict[str, Callable[..., str]] = {
    "number": number,
    "points": points,
    "percent": percent,
    "amount": amount,
    "ratio": ratio,
    "p_value": p_value,
    "counted": counted,
    "short": short,
}
