"""Cuts text into sentences, and a sentence into words and the items of its lists."""

import re
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from fairrank.matching.language import NEUTRAL, Language, Memo, any_language, folded

WORD = re.compile(r"[BM]\.[SA]c?\b|[^\W_]+(?:\+\+|#|&[A-Za-z]\b)?|\.(?:net|NET|Net)\b")
"""`C++`, `C#`, `R&D`, `.NET` and `B.Sc` are one word each."""
WORDS_OF_TOKEN = Memo(WORD.findall)
"""No word holds a space, and what stands between spaces repeats. Looking it up is quicker than searching."""
BULLET = re.compile(r"\s*(?:[-–—*•·▪◦●○■□➢►✓✔\uf000-\uf0ff]+|\d{1,2}[.)](?=\s))\s*")
NO_INITIAL = r"(?<!\b[A-Za-z]\.)|(?<=, [CR]\.)|(?<= (?:or|in) [CR]\.)|(?<= and [CR]\.)|(?<= with [CR]\.)"
"""One letter before a full stop is an initial, but for a language as in `SQL and R.`"""
SENTENCE_END = re.compile(rf"(?<=[.!?。])(?:{NO_INITIAL})(?<!\b[SJD]r\.)(?<!\bSt\.)(?<!\.Sc\.)\s+(?![a-z])")
ITEM_END = re.compile(r"[,;:|•·▪●()\[\]…，、；]|\s[-–—]\s|\t")
"""Between two words, this ends an item of a list."""

WRAPPED_FROM = 30
"""A shorter line was ended on purpose."""
FULL_FROM = 70
LISTED_FROM = 3
LONGEST_QUOTE = 200
LONGEST_SENTENCE = 2000
"""A longer run of text is cut, so that the work on one sentence is bounded."""
STRETCH = re.compile(rf".{{1,{LONGEST_SENTENCE}}}(?:\s|$)|.{{{LONGEST_SENTENCE}}}")


class Word(NamedTuple):
    written: str
    folded: str
    stem: str
    start: int
    end: int
    item: int
    """The number of the stretch between two commas or like marks that it is in."""


class Sentence:
    """One sentence or line. Most are never looked at closely, so all but their stems is worked out on demand."""

    def __init__(self, text: str, language: Language) -> None:
        self.text = text
        self.language = language
        self.written = list(chain.from_iterable(map(WORDS_OF_TOKEN.__getitem__, text.split())))
        self.stems = set(map(language.stems.__getitem__, self.written))

    @cached_property
    def words(self) -> list[Word]:
        words = []
        item = 0
        previous_end = 0
        for match in WORD.finditer(self.text):
            start, end = match.span()
            if ITEM_END.search(self.text, previous_end, start):
                item += 1
            words.append(Word(match[0], NEUTRAL[match[0]], self.language.stems[match[0]], start, end, item))
            previous_end = end
        return words

    @cached_property
    def content(self) -> list[Word]:
        """Its words without the function words."""
        return [word for word in self.words if not self._is_function_word(word)]

    def _is_function_word(self, word: Word) -> bool:
        """The `A` of `Class A` or `A/B testing` is none, although it is spelt like one."""
        if word.folded not in self.language.function_words:
            return False
        is_capital = len(word.written) == 1 and word.written.isupper() and word.written != "I"
        return not (is_capital and (word.start > 0 or self.text[1:2] == "/"))

    def quote(self, position: int = 0) -> str:
        """The sentence, or of a long one the words around a position in it."""
        if len(self.text) <= LONGEST_QUOTE:
            return " ".join(without_bullet(self.text).split())
        start = max(0, position - LONGEST_QUOTE // 2)
        end = start + LONGEST_QUOTE
        words = self.text[start:end].split()
        # The first and the last may be cut in two.
        first = 1 if start else 0
        last = -1 if end < len(self.text) else None
        return " ".join(words[first:last] or words)


def without_bullet(line: str) -> str:
    bullet = BULLET.match(line)
    return line[bullet.end() :] if bullet else line


def lines_of(text: str) -> list[str]:
    """Returns the lines that are not blank. Those that a page's width has broken are joined again."""
    lines: list[list[str]] = []
    previous = ""
    for line in map(str.strip, text.splitlines()):
        if line and _goes_on(previous, line):
            lines[-1].append(line)
        elif line:
            lines.append([line])
        previous = line
    return [" ".join(parts) for parts in lines]


def sentences_in(line: str) -> list[str]:
    sentences = SENTENCE_END.split(line) if ". " in line or "!" in line or "?" in line else [line]
    if len(line) <= LONGEST_SENTENCE:
        return sentences
    return [stretch for sentence in sentences for stretch in STRETCH.findall(sentence)]


def _goes_on(previous: str, line: str) -> bool:
    """Whether a line continues the sentence or the list of the one before it."""
    if previous.endswith((",", " with", " in", " of", " and", " or")):
        return not BULLET.match(line)
    if len(previous) < WRAPPED_FROM or previous.endswith((".", ":", "!")):
        return False
    if line[0].islower():
        return True
    if previous.count(",") < LISTED_FROM or ":" in line or BULLET.match(line):
        return False
    # The last line of a list may hold only the rest of one item.
    return "," in line or (len(previous) >= FULL_FROM and not _is_heading(line))


def _is_heading(line: str) -> bool:
    return line.isupper() or any(any_language(name).search(folded(line)) for name in ("must_heading", "schooling"))
