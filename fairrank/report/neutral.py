"""Takes the words that tell an applicant's gender or group out of what a recruiter is shown."""

import re
from functools import lru_cache

from fairrank.features.word_lists import names_a_group, without_accents
from fairrank.matching.identity import GAP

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
AS_A_TITLE = re.compile(r"\bMs\b\.?(?= [A-Z][a-z]| …)(?! (?:Access|Excel|Office|Outlook|Project|Teams|Word))")


def neutral(text: str | None, allowed: str = "") -> str | None:
    """The text with a gap for each such word. The words of `allowed`, a requirement, are the job's and stay."""
    if not text:
        return text

    def shown(word: re.Match[str]) -> str:
        is_hidden = _tells_a_group(word[0]) and word[0].lower() not in WORD.findall(allowed.lower())
        return GAP if is_hidden else word[0]

    return WORD.sub(shown, AS_A_TITLE.sub(GAP, text))


@lru_cache(100_000)
def _tells_a_group(word: str) -> bool:
    if word in SUBJECTS or word.lower() in OTHER_LANGUAGES:
        return True
    return without_accents(word.lower()) not in HARMLESS and word.isascii() and names_a_group(word)
