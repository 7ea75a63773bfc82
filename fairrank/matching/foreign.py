"""The short phrases of a text that are not in the job's language."""

from collections.abc import Iterator
from typing import NamedTuple

from fairrank.matching.language import Language, any_language
from fairrank.matching.sentences import Sentence, Word
from fairrank.matching.texts import Text

MOST_WORDS = 3
MOST_PHRASES = 2000
"""Of one text."""


class Stretch(NamedTuple):
    """Up to MOST_WORDS neighbours in a sentence, in lower case."""

    text: str
    words: tuple[str, ...]
    """Without the function words between them."""
    sentence: Sentence
    position: int


def foreign_stretches(text: Text) -> list[Stretch]:
    """Returns the stretches of a text that may translate a skill, each once. None of them is denied."""
    if text.language is text.job_language and not text.is_list:
        return []
    is_native = text.job_language.has_word
    stretches: dict[str, Stretch] = {}
    for sentence in text.sentences:
        if all(map(is_native, sentence.written)):
            continue
        denied = text.denied(sentence)
        for run in runs(sentence, text.language):
            for words in _parts_of(run):
                if not all(is_native(word.written) for word in words) and words[-1].start not in denied:
                    stretch = stretch_of(sentence, words)
                    stretches.setdefault(stretch.text, stretch)
        if len(stretches) > MOST_PHRASES:
            break
    return list(stretches.values())


def stretch_of(sentence: Sentence, words: list[Word]) -> Stretch:
    text = sentence.text[words[0].start : words[-1].end].lower()
    return Stretch(text, tuple(word.written.lower() for word in words), sentence, words[0].start)


def runs(sentence: Sentence, language: Language | None) -> Iterator[list[Word]]:
    """Yields the runs of words between commas and function words. `de` and its like may stand inside one."""
    function = language["function"] if language else any_language("function")
    links = language["links"] if language else any_language("links")
    knowing = any_language("knowing")
    run: list[Word] = []
    for word in sentence.words:
        is_content = word.written.isalpha() and word.folded not in function and word.folded not in knowing
        if run and (word.item != run[-1].item or not (is_content or word.folded in links)):
            yield run
            run = []
        if is_content:
            run.append(word)
    if run:
        yield run


def _parts_of(run: list[Word]) -> Iterator[list[Word]]:
    for length in range(min(len(run), MOST_WORDS), 0, -1):
        for start in range(len(run) - length + 1):
            yield run[start : start + length]
