"""Years of experience in prose: those that a description asks for, and those that a résumé shows."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from fairrank.matching.language import any_language, folded
from fairrank.matching.sentences import Sentence

NUMBER_WORDS = "one two three four five six seven eight nine ten".split()
LONGEST_CAREER = 50
MOST_HEADING_WORDS = 4
WORK_HEADING = re.compile(r"experien|esperienz|erfahrung|ervaring|employment|work history|career")


class Years(NamedTuple):
    years: int
    quote: str


@cache
def stated_years() -> re.Pattern[str]:
    """Finds `5+ years`, `3-5 years` and `two (2) years` in folded text. Its group is the first number."""
    number = rf"\d{{1,2}}|{'|'.join(NUMBER_WORDS)}"
    more = rf"(?: ?\(\d\d?\+?\))?(?: ?\+| or more| ?(?:-|–|to) ?(?:{number})\+?)?"
    an_age = r"(?!\W*(?:old|ago|of age|de edad|alt)\b)"
    return re.compile(rf"(?<![\d.,])\b({number})(?:[.,]\d)?{more}[ -]?(?:{any_language('years').pattern})\b{an_age}")


def count_in(stated: re.Match[str]) -> int:
    return int(stated[1]) if stated[1].isdigit() else NUMBER_WORDS.index(stated[1]) + 1


def years_shown(sentences: Sequence[Sentence], this_year: int) -> Years | None:
    """The most years that a résumé states, or that the dates of its jobs add up to. Months are not counted."""
    shown = []
    calendar_years: set[int] = set()
    periods = []
    for sentence, text in _about_work(sentences):
        stated = stated_years().search(text)
        if stated and any_language("knowing").search(text):
            shown.append(Years(count_in(stated), sentence.quote(stated.start())))
        for period in _period().finditer(text):
            first = int(period["first"])
            last = min(int(period["last"] or this_year), this_year)
            if 0 < last - first <= LONGEST_CAREER:
                calendar_years.update(range(first, last))
                periods.append(sentence.text[period.start() : period.end()])
    if periods:
        shown.append(Years(len(calendar_years), "; ".join(dict.fromkeys(periods))))
    return max(shown, default=None)


@cache
def _period() -> re.Pattern[str]:
    month = r"(?:[a-z]{3,10}\.? |\d\d?[/.])?"
    until = r" ?(?:-|–|—|to|bis|a|until) ?"
    year = r"(?:19|20)\d\d"
    return re.compile(rf"\b(?P<first>{year}){until}(?:{month}(?P<last>{year})|{any_language('present').pattern})\b")


def _about_work(sentences: Sequence[Sentence]) -> Iterator[tuple[Sentence, str]]:
    """Yields the sentences that may hold a number of years and are not about schooling, each with its folded text."""
    is_in_schooling = False
    for sentence in sentences:
        text = folded(sentence.text)
        names_schooling = any_language("schooling").search(text) is not None
        if len(sentence.written) <= MOST_HEADING_WORDS and WORK_HEADING.search(text):
            is_in_schooling = False
        elif len(sentence.written) <= 2 and names_schooling:
            is_in_schooling = True
        if not is_in_schooling and (not names_schooling or stated_years().search(text)):
            yield sentence, text
