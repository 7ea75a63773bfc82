"""Cuts a sentence of a description where its wording turns: `Python required, Java preferred` asks in two ways."""

import re
from collections.abc import Iterator
from itertools import pairwise

from fairrank.matching.language import Language, folded

PARENTHESIS = re.compile(r"\(([^()]*)\)")


def clauses_of(sentence: str, language: Language) -> list[str]:
    """Only a sentence that prefers or waives something is cut."""
    text = folded(sentence)
    if not language["may"].search(text) and not is_waived(text, language):
        return [sentence]
    asides = [aside for aside in PARENTHESIS.finditer(sentence) if _prefers_something(aside[1], language)]
    for aside in asides:
        sentence = sentence.replace(aside[0], ",")
    cuts = [0, *sorted(_cuts(folded(sentence), language)), len(sentence)]
    clauses = [sentence[start:end].strip(" ,;") for start, end in pairwise(cuts)]
    return [*filter(None, clauses), *(aside[1] for aside in asides)]


def is_waived(text: str, language: Language) -> bool:
    """Whether a folded text is like `No experience of SQL is needed`."""
    negation = language["negations"].search(text.replace("t-sql", "  sql"))
    rest = text[negation.end() :] if negation else ""
    return bool(language["must"].search(rest) or language["knowing"].search(rest))


def _prefers_something(aside: str, language: Language) -> bool:
    """`(dbt a plus)` does. A bare `(preferred)` is about what stands before it."""
    text = folded(aside)
    rest = language["filler"].blanked_in(language["may"].blanked_in(text))
    return bool(language["may"].search(text)) and not language.function_words.issuperset(re.findall(r"\w+", rest))


def _cuts(text: str, language: Language) -> Iterator[int]:
    may = language["may"].pattern
    must = language["must"].pattern
    yield from (mark.start() for mark in re.finditer(rf";| but |, (?:{may})\b", text))
    # A comma after `required` or `preferred` ends what that word is about.
    yield from (cue.end() for cue in re.finditer(rf"\b(?:{must}|{may})(?=,| and )", text) if cue.start())
    # In `at least 2 years, 5 preferred`, the last comma between the two words divides them.
    for turn in re.finditer(rf"\b(?:{must})\b(?!,| and )[^;]*(,)[^,;]*\b(?:{may})\b", text):
        yield turn.start(1)
