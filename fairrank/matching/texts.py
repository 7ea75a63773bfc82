"""One applicant's texts and lists, ready to be searched for one job."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from fairrank.config.spelling import plain
from fairrank.features.listed import SEPARATOR
from fairrank.matching.denials import denied_words
from fairrank.matching.identity import without_identity
from fairrank.matching.language import Language, any_language, folded, language_of
from fairrank.matching.sentences import Sentence, lines_of, sentences_in

LONGEST_TEXT = 200_000
"""So many characters of a text are searched."""


class Cell(NamedTuple):
    """One of an applicant's features."""

    text: str
    is_list: bool = False


class Text:
    """One cell, cut into sentences. Each item of a list is a sentence."""

    def __init__(self, cell: Cell, job_language: Language) -> None:
        self.is_list = cell.is_list
        self.job_language = job_language
        text = plain(cell.text[:LONGEST_TEXT])
        if cell.is_list:
            pieces = text.split(SEPARATOR)
        else:
            pieces = list(chain.from_iterable(map(sentences_in, lines_of(without_identity(text)))))
        self.sentences = [Sentence(piece, job_language) for piece in pieces]
        self.stems = set().union(*(sentence.stems for sentence in self.sentences))
        self._denied: dict[Sentence, set[int]] = {}

    @cached_property
    def language(self) -> Language | None:
        """The language that it is written in, if its function words show that."""
        return language_of(chain.from_iterable(sentence.written for sentence in self.sentences))

    def holding(self, stems: frozenset[str]) -> Iterator[Sentence]:
        """Yields the sentences that hold all of these stems."""
        if stems <= self.stems:
            yield from (sentence for sentence in self.sentences if stems <= sentence.stems)

    def with_initials(self, letters: str) -> Iterator[Sentence]:
        """Yields the sentences in which some words in a row start with these capitals."""
        for sentence, initials in zip(self.sentences, self._initials, strict=True):
            if letters in initials:
                yield sentence

    @cached_property
    def _initials(self) -> list[str]:
        initial_of = self.job_language.initials.__getitem__
        return ["".join(map(initial_of, sentence.written)) for sentence in self.sentences]

    def denied(self, sentence: Sentence) -> set[int]:
        """Where each word starts that the sentence denies."""
        if sentence not in self._denied:
            # Finding the text's language is slow, and few sentences need it.
            text = folded(sentence.text)
            may_deny = any_language("negations").search(text) or any_language("wishing").search(text)
            self._denied[sentence] = denied_words(sentence, self.language) if may_deny else set()
        return self._denied[sentence]


def sentences_of(texts: Sequence[Text]) -> list[Sentence]:
    return [sentence for text in texts for sentence in text.sentences]
