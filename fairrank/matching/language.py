"""The languages whose grammar is known, and the forms under which words are compared."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from importlib.resources import files
from threading import Lock
from typing import Any

import Stemmer
import yaml

from fairrank.features.word_lists import without_accents

ENGLISH = "en"
OWN_LISTS = ("function", "links", "negations")
"""The other lists also hold the English entries, since jobs are full of English words."""

SAME_WORDS = {
    "waitress": "waiter",
    "actress": "actor",
    "hostess": "host",
    "stewardess": "steward",
    "manageress": "manager",
    "headmistress": "headmaster",
    "seamstress": "seamster",
    "masseuse": "masseur",
    "landlady": "landlord",
    "licence": "license",
    **dict.fromkeys(("certificate", "certificates", "certification", "certifications"), "certified"),
    **{f"{tool}js": tool for tool in ("angular", "react", "vue")},
    **{f"{tool}{version}": tool for tool in ("css", "html", "python") for version in "2345"},
    **dict.fromkeys(("bs", "bsc", "b.s", "b.sc", "b.a", "beng"), "bachelor"),
    **dict.fromkeys(("msc", "m.s", "m.sc", "m.a"), "master"),
}
GENDERED_ENDING = re.compile(r"(?<=\w{3})(?:wom[ae]n|person)$")
BRITISH_ENDING = re.compile(r"(?<=\w{3}[iy])s(?=ations?$|ing$|ed$)")
LEAST_FUNCTION_WORDS = 2
MOST_REMEMBERED = 500_000
COMMONEST_ZIPF = 8
"""On the Zipf scale `the` has nearly 8, an everyday word 5, and a word of the trade 3 or less."""
EVERYDAY_ZIPF = 4.3
RAREST_ZIPF = 3
KNOWN_ZIPF = 2.5
"""A rarer word is taken not to belong to the language."""


class Memo(dict[str, Any]):
    """A function of one word, whose results are looked up at the speed of a dictionary."""

    def __init__(self, work: Callable[[str], Any]) -> None:
        self._work = work

    def __missing__(self, word: str) -> Any:
        if len(self) > MOST_REMEMBERED:
            self.clear()
        result = self[word] = self._work(word)
        return result


def folded(text: str) -> str:
    """Returns the text in lower case and without accents, letter for letter: a place in one is a place in the other."""
    return text.lower() if text.isascii() else "".join(map(_FOLDED_LETTERS.__getitem__, text))


def _folded_letter(letter: str) -> str:
    return "'" if letter == "’" else without_accents(letter.lower())[:1] or letter


_FOLDED_LETTERS = Memo(_folded_letter)


def _neutral(written: str) -> str:
    """Returns a folded word, in one form for both genders and both sides of the Atlantic."""
    word = folded(written)
    return SAME_WORDS.get(word) or BRITISH_ENDING.sub("z", GENDERED_ENDING.sub("man", word))


NEUTRAL = Memo(_neutral)


class Vocabulary:
    """One list of languages.yaml. `in` tests a folded word, and `search` a folded text."""

    def __init__(self, entries: Iterable[str]) -> None:
        longest_first = sorted(entries, key=len, reverse=True)
        self.pattern = "|".join(re.escape(entry).replace(r"\*", r"\w*") for entry in longest_first)
        self._anywhere = re.compile(rf"\b(?:{self.pattern})\b")
        self._holds = Memo(lambda word: bool(self._anywhere.fullmatch(word)))

    def __contains__(self, word: str) -> bool:
        return self._holds[word]

    def search(self, text: str) -> re.Match[str] | None:
        return self._anywhere.search(text)

    def blanked_in(self, text: str) -> str:
        """Returns a folded text with spaces in place of these words."""
        return self._anywhere.sub(lambda match: " " * len(match[0]), text)


class Language:
    """One language's lists of words, its stems, and how common its words are."""

    def __init__(self, code: str) -> None:
        self.code = code
        self.function_words = frozenset(_entries(code, "function"))
        self.stems = Memo(self._stem)
        """For a word as it is written, the form under which it is compared."""
        self.initials = Memo(lambda word: "" if NEUTRAL[word] in self.function_words else NEUTRAL[word][0].upper())
        """For a word as it is written, what it gives to an acronym."""
        self._stemmer = Stemmer.Stemmer(_lists()[code]["stemmer"])
        self._stemming = Lock()  # A stemmer serves one thread at a time.
        self._vocabularies = Memo(self._vocabulary)
        self._zipf = Memo(self._look_up)

    def __getitem__(self, name: str) -> Vocabulary:
        """One of the lists in languages.yaml."""
        return self._vocabularies[name]

    def rarity(self, written: str) -> float:
        """How much a word says. It comes from the language at large, so that no other applicant has a part in it."""
        return COMMONEST_ZIPF - max(self._zipf[written], RAREST_ZIPF)

    def is_everyday(self, written: str) -> bool:
        return max(self._zipf[written], self._zipf[written.removesuffix("s")]) >= EVERYDAY_ZIPF

    def has_word(self, written: str) -> bool:
        return self._zipf[written] >= KNOWN_ZIPF

    def _look_up(self, written: str) -> float:
        from wordfreq import zipf_frequency  # Slow to import, and a list of skills needs none.

        return zipf_frequency(written, self.code)

    def _stem(self, written: str) -> str:
        with self._stemming:
            return self._stemmer.stemWord(NEUTRAL[written])

    def _vocabulary(self, name: str) -> Vocabulary:
        english = [] if name in OWN_LISTS else _entries(ENGLISH, name)
        return Vocabulary({*_entries(self.code, name), *english})


@cache
def language(code: str) -> Language:
    return Language(code)


def language_of(words: Iterable[str]) -> Language | None:
    """Returns the language that has most of these words among its function words, or None if they are too few."""
    languages_of = _languages_of_words()
    uses: Counter[str] = Counter()
    different: Counter[str] = Counter()
    for word, count in Counter(words).items():
        # `Care` in a list of skills is no Romanian pronoun, and one letter may be anything.
        if len(word) > 1 and word.islower():
            for code in languages_of.get(NEUTRAL[word], ()):
                uses[code] += count
                different[code] += 1
    # Of equal counts the first in the file wins, which is English.
    best = max(_lists(), key=lambda code: (different[code] >= LEAST_FUNCTION_WORDS, uses[code]))
    return language(best) if different[best] >= LEAST_FUNCTION_WORDS else None


@cache
def any_language(name: str) -> Vocabulary:
    """One list of languages.yaml, with the entries of all languages."""
    return Vocabulary({entry for code in _lists() for entry in _entries(code, name)})


@cache
def _languages_of_words() -> dict[str, list[str]]:
    languages_of: dict[str, list[str]] = {}
    for code in _lists():
        for word in _entries(code, "function"):
            languages_of.setdefault(word, []).append(code)
    return languages_of


def _entries(code: str, name: str) -> list[str]:
    return [entry.strip() for entry in _lists()[code].get(name, "").split(",") if entry.strip()]


@cache
def _lists() -> dict[str, dict[str, str]]:
    # This loader leaves `no` and `on` as text.
    return yaml.load(files(__package__).joinpath("languages.yaml").read_bytes(), yaml.CBaseLoader)
