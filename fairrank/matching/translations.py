"""Finds a job's skills in text of another language, by the encoder.

Text in the job's own language is left to the words. There the encoder would mostly add neighbours: to it, `critical
care` is nearly `wound care`.
"""

from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from fairrank.arrays.types import Array
from fairrank.matching.language import Language, any_language, folded
from fairrank.matching.phrases import Phrase
from fairrank.matching.requirements import Job, Requirement
from fairrank.matching.sentences import Sentence, Word
from fairrank.matching.texts import Text

NEAR = 0.7
"""The cosine from which a phrase is taken for a translation."""
NEAR_FOR_A_COGNATE = 0.4
COGNATE = 0.75
"""The likeness in spelling from which two words are cognates, as `phlebotomy` and `flebotomía` are."""
DECIMALS = 3
"""Cosines are rounded, since their last bits depend on which phrases were encoded together."""
MOST_WORDS = 3
MOST_PHRASES = 400
"""Of one text."""
LEAST_LENGTH = 0.7
"""Of a translation of several words, as a share of their letters. `riesgos` is not `risk management`."""
RESPELLINGS = (("ph", "f"), ("th", "t"), ("ch", "c"), ("k", "c"), ("y", "i"), ("z", "s"))


class Foreign(NamedTuple):
    """A short phrase of an applicant's that is not in the job's language."""

    text: str
    sentence: Sentence
    position: int


class Target(NamedTuple):
    """A skill, or some words of a statement or title, that a foreign phrase may translate."""

    text: str
    requirement: Requirement
    stems: frozenset[str]


class Translation(NamedTuple):
    target: Target
    foreign: Foreign


def targets_of(job: Job) -> list[Target]:
    targets = []
    for requirement in job.requirements:
        if requirement.kind == "statement":
            sentence = Sentence(requirement.text, job.language)
            phrases = [Phrase.of(_text_of(sentence, run), job.language) for run in _runs(sentence, job.language)]
        else:
            phrases = [phrase for phrase in requirement.phrases if not phrase.is_name_of_a_tool]
        targets += [Target(phrase.text.lower(), requirement, phrase.stems) for phrase in phrases]
    return targets


def foreign_phrases(text: Text) -> list[Foreign]:
    """Returns the short phrases of a text that may be translations, each once. None of them is denied."""
    if text.language is text.job_language and not text.is_list:
        return []
    phrases: dict[str, Foreign] = {}
    for sentence in text.sentences:
        if all(map(text.job_language.has_word, sentence.written)):
            continue
        for run in _runs(sentence, text.language):
            is_foreign = not all(text.job_language.has_word(word.written) for word in run)
            if is_foreign and run[0].start not in text.denied(sentence):
                words = _text_of(sentence, run).lower()
                phrases.setdefault(words, Foreign(words, sentence, run[0].start))
    # The last sentences of a résumé are as likely to list skills as the first, so the shortest ones are kept.
    return sorted(phrases.values(), key=lambda phrase: len(phrase.sentence.text))[:MOST_PHRASES]


def translations(
    phrases: Sequence[Foreign], targets: Sequence[Target], vectors: Mapping[str, Array]
) -> Iterator[Translation]:
    """Yields the targets that some phrase translates. Of a job's skills, a phrase can only be the nearest."""
    phrase_vectors = np.array([vectors[phrase.text] for phrase in phrases], float)
    target_vectors = np.array([vectors[target.text] for target in targets], float)
    cosines = (phrase_vectors @ target_vectors.T).round(DECIMALS)
    is_skill = np.array([target.requirement.kind == "skill" for target in targets])
    nearest_skill = np.where(is_skill, cosines, -1).max(axis=1, keepdims=True)
    may_translate = (cosines >= NEAR_FOR_A_COGNATE) & (~is_skill | (cosines == nearest_skill))
    for row, column in zip(*np.nonzero(may_translate), strict=True):
        if _translates(phrases[row].text, targets[column], cosines[row, column]):
            yield Translation(targets[column], phrases[row])


def _translates(phrase: str, target: Target, cosine: float) -> bool:
    if cosine < NEAR:
        is_one_word = " " not in phrase and " " not in target.text
        return is_one_word and SequenceMatcher(None, _by_sound(phrase), _by_sound(target.text)).ratio() >= COGNATE
    is_in_latin_letters = folded(phrase).isascii()
    is_only_a_part = len(target.stems) > 1 and " " not in phrase and len(phrase) < LEAST_LENGTH * len(target.text)
    return not (is_in_latin_letters and is_only_a_part)


def _by_sound(word: str) -> str:
    word = folded(word)
    for letters, sound in RESPELLINGS:
        word = word.replace(letters, sound)
    return word


def _runs(sentence: Sentence, language: Language | None) -> Iterator[list[Word]]:
    """Yields the short runs of words between commas and function words. `de` and its like may stand inside one."""
    function = language["function"] if language else any_language("function")
    links = language["links"] if language else any_language("links")
    knowing = any_language("knowing")
    run: list[Word] = []
    for word in sentence.words:
        is_content = word.written.isalpha() and word.folded not in function and word.folded not in knowing
        if run and (word.item != run[-1].item or not (is_content or word.folded in links)):
            yield from _short_stretches(run)
            run = []
        if is_content:
            run.append(word)
    if run:
        yield from _short_stretches(run)


def _short_stretches(run: list[Word]) -> Iterator[list[Word]]:
    """Yields a run if it is short, and each two neighbours of a longer one."""
    if len(run) <= MOST_WORDS:
        yield run
    if len(run) > 2:
        yield from (run[start : start + 2] for start in range(len(run) - 1))


def _text_of(sentence: Sentence, run: Sequence[Word]) -> str:
    return sentence.text[run[0].start : run[-1].end]
