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
WORK_HEADING = re.compile(r"experien|esperienz|erfahrung|ervaring|employment|history|career|professional|positions")
SCHOOLING_HEADING = re.compile(r"\W*(?:educa|forma[ctz]|ausbildung|studi[iu]|opleiding|istruzione|academic b)")
OF_AN_EMPLOYER = re.compile(r"(?:firm|company|business|team) with (?:over )?$")
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()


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
    """The most years that a résumé states, or the whole years that the dates of its jobs add up to."""
    shown = []
    months: set[int] = set()
    periods = []
    for sentence, text, may_date_a_job in _outside_schooling(sentences):
        for stated in stated_years().finditer(text):
            if any_language("knowing").search(text) and not OF_AN_EMPLOYER.search(text, 0, stated.start()):
                shown.append(Years(count_in(stated), sentence.quote(stated.start())))
        for period in _period().finditer(text) if may_date_a_job else ():
            its_months = _months_of(period, this_year)
            if 0 < len(its_months) <= 12 * LONGEST_CAREER:
                months.update(its_months)
                periods.append(sentence.text[period.start() : period.end()])
    if periods:
        shown.append(Years(len(months) // 12, "; ".join(dict.fromkeys(periods))))
    return max(shown, default=None)


@cache
def _period() -> re.Pattern[str]:
    month = r"[a-z]{3,10}\.? |\d\d?[/.]"
    until = r" ?(?:-|–|—|to|bis|a|until) ?"
    year = r"(?:19|20)\d\d"
    start = rf"(?P<since>(?:since|seit|desde|depuis) )?(?P<first_month>{month})?(?P<first>{year})"
    end = rf"{until}(?:(?P<last_month>{month})?(?P<last>{year})|{any_language('present').pattern})"
    return re.compile(rf"\b{start}(?:{end}|(?(since)|(?!)))\b")


def _months_of(period: re.Match[str], this_year: int) -> range:
    """Months count from the year 0. Unless both ends name theirs, a period runs from January to January."""
    first = 12 * int(period["first"])
    last = 12 * min(int(period["last"] or this_year), this_year)
    first_month = _month_in(period["first_month"] or "")
    last_month = _month_in(period["last_month"] or "")
    if first_month and last_month:
        return range(first + first_month - 1, last + last_month)
    return range(first, last)


def _month_in(text: str) -> int | None:
    """From 1 to 12."""
    number = MONTHS.index(text[:3]) + 1 if text[:3] in MONTHS else int(re.sub(r"\D", "", text) or 0)
    return number if 1 <= number <= 12 else None


def _outside_schooling(sentences: Sequence[Sentence]) -> Iterator[tuple[Sentence, str, bool]]:
    """Yields the sentences under any other heading, each with its folded text and whether its dates may be a job's.

    Under a heading for work they all may: a university is an employer too.
    """
    section = None
    for sentence in sentences:
        text = folded(sentence.text)
        is_short = len(sentence.written) <= MOST_HEADING_WORDS and not any(map(str.isdigit, text))
        if SCHOOLING_HEADING.match(text) and (is_short or ":" in text):
            section = "schooling"
        elif is_short and WORK_HEADING.search(text):
            section = "work"
        if section != "schooling":
            yield sentence, text, section == "work" or not any_language("schooling").search(text)
