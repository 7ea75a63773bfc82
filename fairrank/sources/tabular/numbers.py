"""The ways in which people spell a number."""

import re

_CURRENCY = r"(?:US\$|R\$|[$€£¥₹₽₩₪₺]|USD|EUR|GBP|CHF|CAD|AUD|INR|JPY|PLN|SEK|NOK|DKK)"
_NUMBER = re.compile(
    rf"(?P<before>[-+(]?) ?(?:{_CURRENCY} ?)?(?P<inside>[-+(]?)(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?)\.?"
    rf"(?:e(?P<exponent>[-+]?[0-9]{{1,3}}))? ?(?:(?P<percent>%)|{_CURRENCY})?(?P<after>[-)]?)(?: ?{_CURRENCY})?",
    re.IGNORECASE,
)
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_PLAIN_MARKS = str.maketrans("−–‐’", "---'")
# Thousands come in threes, or in the Indian twos and a last three.
_DIGITS = {
    mark: re.compile(
        rf"([0-9]*|[1-9][0-9]{{0,2}}([{other}' ])(?:(?:[0-9]{{3}}\2)*|(?:[0-9]{{2}}\2)+)[0-9]{{3}})"
        rf"(?:[{mark}]([0-9]+))?"
    )
    for mark, other in (".,", ",.")
}


def native_number(literal: str) -> str:
    """A number that the file stores as one. An exponent keeps it from being ambiguous, or evidence about text."""
    return literal if "e" in literal.lower() else literal + "e0"


def number_readings(cell: str) -> dict[str | bool, str]:
    """The number under each decimal mark that makes it one."""
    match = _NUMBER.fullmatch(cell if cell.isascii() else cell.translate(_PLAIN_MARKS))
    if not match or (sign := _SIGNS.get(match["before"] + match["inside"] + match["after"])) is None:
        return {}
    exponent = int(match["exponent"] or 0) - (2 if match["percent"] else 0)
    readings: dict[str | bool, str] = {}
    for mark, pattern in _DIGITS.items():
        if (parts := pattern.fullmatch(match["digits"])) and not (parts[2] and match["exponent"]):
            whole = parts[1].replace(parts[2] or " ", "")
            readings[mark] = f"{sign}{whole or 0}.{parts[3] or 0}e{exponent}"
    return readings
