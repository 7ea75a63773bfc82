"""Takes the words that tell an applicant's gender or group out of what a recruiter is shown."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from fairrank.config.names import GENDERS
from fairrank.features.word_lists import GENDERED_ROLES, GROUP_WORDS, TITLES, names_a_group, without_accents
from fairrank.matching.identity import GAP

WORDS_OF_A_SENTENCE = 4
WORD = re.compile(r"[^\W\d_]+")
OTHER_LANGUAGES = frozenset(
    """él ella señor señora señorita mujer hombre madre esposa esposo sie ihr ihre ihren ihrem ihrer seine seinen seinem
    seiner frau herr mutter vater elle monsieur madame femme homme lui lei donna uomo ela ele mulher homem
    hij zij""".split()
)
SUBJECTS = frozenset({"Er", "er", "Il"})
"""In other spellings these are an emergency room and an article."""
HARMLESS = frozenset("host steward actor dr prof ms jr sr they them their theirs themselves".split())
"""A ranker may not learn from them, but in a sentence they are mostly neutral, or a part of a skill."""
KIN = GROUP_WORDS | GENDERED_ROLES
"""These count in the plural too."""
PHRASES = re.compile(
    r"\bMs\b\.?(?= [A-Z][a-z]| …)(?! (?:Access|Excel|Office|Outlook|Project|Teams|Word))"
    r"|(?i:\baged? \d\d\b|\b\d\d[ -]years?[ -]old\b)"
)
"""A title before a name, and an age."""
ANSWERS = frozenset({*GENDERS, *TITLES, "white", "black"})


def neutral(text: str | None, allowed: str = "") -> str | None:
    """The text with a gap for each such word. The words of `allowed`, a requirement, are the job's and stay."""
    if not text:
        return text

    def shown(word: re.Match[str]) -> str:
        is_hidden = _tells_a_group(word[0]) and word[0].lower() not in WORD.findall(allowed.lower())
        return GAP if is_hidden else word[0]

    return WORD.sub(shown, PHRASES.sub(GAP, text))


def mostly_tell_a_group(cells: Sequence[str]) -> bool:
    """Whether most of a column's cells are a gender, a race or a form of address, such as `F` or `Mrs.`"""
    answers = Counter(cell.lower().strip(" .") for cell in cells if len(cell.split()) < WORDS_OF_A_SENTENCE)
    telling = sum(count for answer, count in answers.items() if answer in ANSWERS or neutral(answer) != answer)
    return 2 * telling > len(cells)


def neutral_cell(cell: str | None) -> str | None:
    """A short cell stays, since it may be a name such as `Li He`."""
    return neutral(cell) if cell and len(cell.split()) >= WORDS_OF_A_SENTENCE else cell


@lru_cache(100_000)
def _tells_a_group(word: str) -> bool:
    if word in SUBJECTS or word.lower() in OTHER_LANGUAGES:
        return True
    word = without_accents(word.lower())
    return not HARMLESS & {word, word.removesuffix("s")} and (names_a_group(word) or word.removesuffix("s") in KIN)
