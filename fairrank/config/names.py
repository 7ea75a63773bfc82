"""When two spellings are one name."""

import re
import unicodedata
from collections.abc import Mapping

INTERSECTION = " × "
ALTERNATIVES = "\x1f"
"""Joins the answers of a person who is in the file of sensitive attributes more than once."""

GENDERS = {
    **dict.fromkeys(("f", "w", "female", "woman", "women", "weiblich"), "female"),
    **dict.fromkeys(("m", "male", "man", "men", "männlich"), "male"),
}
REFUSAL = re.compile(
    r"|unknown|unspecified|undisclosed|undeclared|missing|null|nan|n ?a|no (answer|response|selection)|withheld"
    r"|keine angabe|(i )?(do not|don ?t) know"
    r"|not (specified|disclosed|provided|stated|given|reported|indicated|known|available|applicable|answered|declared"
    r"|collected|selected|recorded|asked|identified)"
    r"|(i )?(would |d )?(declined?|refused?|opt(ed)? out"
    r"|(declined?s?|refused?|prefer(s|red)? not|prefers? to not|rather not|cho+ses? not|did not|wish not"
    r"|(do not|does not|don ?t) (wish|want))"
    r"( to)? (self )?(say|answer|identify|disclose|state|respond|specify|provide|report|share)"
    r"( this| that)?( information| question)?( at this time)?)"
)


def fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def is_gender(attribute: str, values: set[str]) -> bool:
    """`W` is a woman in one column and white in another, so letters count as genders only in a gender's column."""
    words = set(re.split(r"[\W_]+", fold(attribute)))
    named = bool(words & {"sex", "geschlecht"}) or "gender" in fold(attribute)
    return named or any(len(value) > 1 and fold(value) in GENDERS for value in values)


def group_of(value: str, gender: bool, mapping: Mapping[str, str | None]) -> str | None:
    """The group that a whole cell names, or None if it is blank, a refusal, or answers that disagree."""
    renames = {_plain(old): new for old, new in mapping.items()}
    groups = set()
    for answer in map(_plain, value.split(ALTERNATIVES)):
        answer = _plain(renames.get(answer, answer) or "")
        if not _refuses(answer, gender) and not all(_refuses(part, gender) for part in answer.split("/")):
            groups.add(GENDERS.get(answer, answer) if gender else answer)
    return groups.pop() if len(groups) == 1 else None


def _refuses(answer: str, gender: bool) -> bool:
    # Workday adds the country in brackets, and database dumps write a null as \N.
    words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=\w) \(.*\)$|^\\n$", "", answer)).strip()
    return bool(REFUSAL.fullmatch(words)) or (gender and words == "none")


def _plain(value: str) -> str:
    # A column of codes with gaps comes out of pandas as 1.0 and 2.0.
    return re.sub(r"^(\d+)[.,]0+$", r"\1", fold(value))
