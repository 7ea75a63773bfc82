"""Wording in a job that names a protected trait. It is never a requirement."""

import re

from fairrank.features.column_names import POSTCODE, TRAITS
from fairrank.features.word_lists import GROUP_WORDS
from fairrank.matching.language import Language, folded

_WORDS = [*GROUP_WORDS, *(anywhere for trait, (anywhere, _alone) in TRAITS.items() if trait != POSTCODE)]
TRAIT = re.compile(
    rf"\b(?:{'|'.join(_WORDS)}|(?:under|over|below|younger than|older than) \d\d(?! ?(?:[%a-z]|\d))"
    r"|(?:white|black) (?:candidates?|applicants?|people|persons?)|(?:born|graduated) (?:after|before|in|since))\b"
)
ALONE = frozenset({"white", "black", "single", "healthy"})
"""These name a trait only by themselves."""
OF_THE_TRADE = re.compile(
    r"\b(?:(?:react|cloud|android|ios)[ -]native|native (?:apps?|mobile|android|ios|code)|race conditions?)\b"
)


def names_a_trait(text: str, language: Language) -> bool:
    text = OF_THE_TRADE.sub("", folded(text))
    return bool(TRAIT.search(text) or language["traits"].search(text)) or text.strip() in ALONE
