"""One way to write a skill, and where a sentence holds it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from fairrank.features.word_lists import names
from fairrank.matching.language import ENGLISH, Language
from fairrank.matching.sentences import Sentence, Word

TOOLS_THAT_ARE_WORDS = frozenset(
    """access amplitude ant apex assembly basic bash chef dart eclipse elm ember excel express flask flutter gin go
    hive lean looker make notion office outlook pig processing project puppet react ruby rust sage salt scheme segment
    shell sketch slack snowflake spark spring square storm stripe swift teams unity vault word workday zoom""".split()
)
"""These count only where they are written as names, and are never translated."""
NOT_INITIALS = frozenset("USA GPA MBA CEO CFO CTO LLC INC LTD".split())
"""A résumé holds these for other reasons."""
SPELT_OUT = {
    "AI": "artificial intelligence",
    "AWS": "Amazon Web Services",
    "BI": "business intelligence",
    "BLS": "basic life support",
    "CPA": "certified public accountant",
    "CRM": "customer relationship management",
    "ERP": "enterprise resource planning",
    "HR": "human resources",
    "ICU": "intensive care unit",
    "IT": "information technology",
    "ML": "machine learning",
    "NLP": "natural language processing",
    "PR": "public relations",
    "QA": "quality assurance",
    "RN": "registered nurse",
    "SEO": "search engine optimization",
    "UI": "user interface",
    "UX": "user experience",
}
"""These are found spelt out anywhere. Other initials need three letters, since `AP` and `CS` fit too many phrases."""
CERTIFICATES = frozenset("ACLS BLS CCNA CDL CFA CISSP CNA CPA CPR PALS PMP".split())
"""Naming one of these is claiming the certificate. Naming `AWS` is not."""
LEAST_INITIALS = 3
MOST_INITIALS = 5
BEFORE_A_TOOL = frozenset("in with using and or en con y mit und avec et".split())
AFTER_A_VERB = frozenset("to at in into the a an on through beyond above".split())
ACTIVITIES = ("ing", "ion")
INNER_CAPITAL = re.compile(r"(?<=[A-Za-z][a-z]{3})(?=[A-Z])")
YEAR = re.compile(r"(19|20)\d\d")


@dataclass(frozen=True)
class Phrase:
    """Words that name a skill when they stand together."""

    text: str
    words: tuple[Word, ...]
    """Without the function words."""
    as_initials: bool = False
    """Whether it only stands for a longer phrase, and so must be written in capitals."""
    is_translated: bool = False
    """Whether it is looked for in other languages too."""

    @classmethod
    def of(cls, text: str, language: Language, as_initials: bool = False) -> "Phrase":
        sentence = Sentence(text, language)
        return cls(text, tuple(sentence.content or sentence.words), as_initials)

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(word.stem for word in self.words)

    @cached_property
    def is_acronym(self) -> bool:
        return self.text.isupper() and self.text.isalpha() and LEAST_INITIALS <= len(self.text) <= MOST_INITIALS

    @cached_property
    def is_name_of_a_tool(self) -> bool:
        """Whether it is spelt the same in every language, as `SQL`, `C++`, `JavaScript` and `Excel` are."""
        if len(self.words) > 1:
            return False
        [word] = self.words
        has_inner_capital = not word.written[1:].islower() and not word.written.isupper()
        is_short = len(word.written) <= 4
        return is_short or has_inner_capital or word.folded in TOOLS_THAT_ARE_WORDS or not word.written.isalpha()


def spellings(text: str, language: Language, may_be_translated: bool) -> Iterator[Phrase]:
    """Yields a skill as it is written, and then as one word or two, as its initials, or spelt out."""
    phrase = Phrase.of(text, language)
    if not phrase.words:
        return
    yield replace(phrase, is_translated=may_be_translated and not phrase.is_name_of_a_tool)
    if len(phrase.words) == 2:
        yield Phrase.of("".join(word.written for word in phrase.words), language)
    if len(phrase.words) == 2 and phrase.words[0].written in CERTIFICATES and phrase.words[1].folded == "certified":
        yield from spellings(phrase.words[0].written, language, may_be_translated)
    if len(phrase.words) == 1 and INNER_CAPITAL.search(text):
        yield Phrase.of(INNER_CAPITAL.sub(" ", text), language)
    initials = _initials(phrase.words)
    is_known = initials in SPELT_OUT and Phrase.of(SPELT_OUT[initials], language).stems == phrase.stems
    has_long_words = all(len(word.written) > 2 for word in phrase.words)
    if is_known or (
        LEAST_INITIALS <= len(initials) <= MOST_INITIALS and initials not in NOT_INITIALS and has_long_words
    ):
        yield Phrase.of(initials, language, as_initials=True)
    if text.upper() in SPELT_OUT:
        yield replace(Phrase.of(SPELT_OUT[text.upper()], language), is_translated=True)


def places_of(phrase: Phrase, sentence: Sentence, is_list: bool) -> Iterator[Word]:
    """Yields the first word of each place where the sentence holds the phrase. A list has lost its capitals."""
    if len(phrase.words) == 1:
        stem = phrase.words[0].stem
        for place, word in enumerate(sentence.words):
            if word.stem == stem and _is_the_word(phrase, sentence, place, is_list):
                yield word
        return
    wanted = [word.stem for word in phrase.words]
    words = sentence.content
    for start, first in enumerate(words):
        if first.stem not in wanted:
            continue
        run = [word.stem for word in words[start : start + len(wanted) + 1] if word.item == first.item]
        # `management of projects` is `project management`, and `wound and ostomy care` is `wound care`.
        is_reordered = sorted(run[: len(wanted)]) == sorted(wanted)
        has_one_more = run[0] == wanted[0] and [stem for stem in run if stem in wanted] == wanted
        if is_reordered or (has_one_more and _joins_a_pair(sentence, first, words[start + len(run) - 1])):
            yield first


def spelt_out_in(acronym: Phrase, sentence: Sentence) -> Iterator[Word]:
    """Yields the first word of each whole item of a list whose initials are the acronym."""
    if YEAR.search(sentence.text):
        return  # A line with dates names an employer, and `American Water Services` is no AWS.
    items: dict[int, list[Word]] = {}
    for word in sentence.content:
        items.setdefault(word.item, []).append(word)
    for words in items.values():
        if _initials(words) == acronym.text and not any(word.folded in names() for word in words):
            yield words[0]


def _initials(words: Sequence[Word]) -> str:
    return "".join(word.folded[0] for word in words).upper()


def _joins_a_pair(sentence: Sentence, first: Word, last: Word) -> bool:
    between = sentence.text[first.end : last.start]
    return "&" in between or "/" in between or sentence.language["and"].search(between) is not None


def _is_the_word(phrase: Phrase, sentence: Sentence, place: int, is_list: bool) -> bool:
    """Whether a word with the right stem really names a skill of one word."""
    [wanted] = phrase.words
    word = sentence.words[place]
    if phrase.as_initials:
        follows_a_number = place > 0 and sentence.words[place - 1].written.isdigit()
        is_whole_item = is_list and _stands_alone(sentence, place)
        return word.folded == wanted.folded and (word.written.isupper() or is_whole_item) and not follows_a_number
    # For one word, English stems join too much: `audits` shows `Auditing`, but `market` does not show `Marketing`.
    must_be_exact = phrase.is_name_of_a_tool
    if sentence.language.code == ENGLISH:
        must_be_exact |= not wanted.folded.endswith(ACTIVITIES) or sentence.language.is_everyday(word.written)
    is_plural = len(wanted.folded) > 2 and word.folded.removesuffix("s") == wanted.folded.removesuffix("s")
    if must_be_exact and word.folded != wanted.folded and not is_plural:
        return False
    if len(wanted.folded) <= 2 or wanted.folded in TOOLS_THAT_ARE_WORDS:
        return word.folded == wanted.folded and _is_used_as_tool(sentence, place)
    return True


def _stands_alone(sentence: Sentence, place: int) -> bool:
    item = sentence.words[place].item
    return sum(word.item == item for word in sentence.words[max(0, place - 1) : place + 2]) == 1


def _is_used_as_tool(sentence: Sentence, place: int) -> bool:
    """Tells `in Go` and `R, SQL` from `go to market`, `Series C` and `Spring 2020`."""
    words = sentence.words
    word = words[place]
    before = words[place - 1] if place and words[place - 1].item == word.item else None
    after = words[place + 1] if place + 1 < len(words) and words[place + 1].item == word.item else None
    is_hyphenated = "-" in (sentence.text[word.start - 1 : word.start], sentence.text[word.end : word.end + 1])
    if is_hyphenated and len(word.written) <= 2:
        return False
    if after and YEAR.fullmatch(after.written) and word.folded == "spring":
        return False
    ends_its_item = after is None or after.folded in BEFORE_A_TOOL - {"in", "with"}
    if not word.written[0].isupper():
        is_called_a_skill = after is not None and after.folded in ("skills", "experience")
        return is_called_a_skill or (ends_its_item and (before is None or before.folded in BEFORE_A_TOOL))
    if before is None:
        is_initial = len(word.written) == 1 and after is not None and sentence.text[word.end] == "."
        return not is_initial and (after is None or after.written not in AFTER_A_VERB)
    follows_a_name = before.written.istitle() and sentence.text[before.end : word.start] == " "
    is_labelled = follows_a_name and not (place == 1 and before.folded.endswith(("ed", "ing")))
    return not (len(word.written) == 1 and is_labelled and before.folded not in BEFORE_A_TOOL)
