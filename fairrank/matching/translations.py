"""Finds a job's skills in text of another language, by the encoder.

Text in the job's own language is left to the words. There the encoder would mostly add neighbours: to it, `critical
care` is nearly `wound care`.

Single words are encoded first, since they repeat. A longer stretch is encoded only if it has a counterpart for each
word of some skill.
"""

from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fairrank.arrays.types import Array
from fairrank.matching.encoder import Encoder
from fairrank.matching.foreign import MOST_WORDS, Stretch, foreign_stretches, runs, stretch_of
from fairrank.matching.language import folded
from fairrank.matching.requirements import Job, Requirement
from fairrank.matching.sentences import Sentence
from fairrank.matching.texts import Text

NEAR = 0.7
"""The cosine from which one word is taken for a translation."""
NEAR_TOGETHER = 0.63
"""The same for several words: the mean of their cosine and their alignment."""
LEAST_ALIGNMENT = 0.4
LEAST_FOR_A_COGNATE = 0.3
COGNATE = 0.75
"""The likeness in spelling from which two words are cognates, as `phlebotomy` and `flebotomía` are."""
LEAST_COGNATE_LETTERS = 5
RESPELLINGS = (("ph", "f"), ("th", "t"), ("ch", "c"), ("k", "c"), ("y", "i"), ("z", "s"), ("ll", "l"), ("tio", "cio"))
LEAST_LENGTH = 0.7
"""Of one word that translates several, as a share of their letters. `riesgos` is not `risk management`."""
DECIMALS = 3
"""Cosines are rounded, since their last bits depend on which phrases were encoded together."""

Vectors = Mapping[str, Array]


class Target(NamedTuple):
    """A skill or title, or some words of a statement, that a stretch may translate."""

    text: str
    words: tuple[str, ...]
    stems: frozenset[str]
    requirement: Requirement


class Translation(NamedTuple):
    target: Target
    stretch: Stretch


class Candidate(NamedTuple):
    translation: Translation
    alignment: float
    """How near the stretch comes to that word of the target which it covers worst."""


def translated(jobs: Sequence[Job], texts: Sequence[Sequence[Text]], encoder: Encoder) -> list[list[Translation]]:
    """For each applicant, who has a job and some texts: what their words in other languages hold of the job."""
    targets_of = {job: _targets(job) for job in set(jobs)}
    foreign = {}
    words: set[str] = set()
    for applicant, (job, their_texts) in enumerate(zip(jobs, texts, strict=True)):
        if stretches := [stretch for text in their_texts if targets_of[job] for stretch in foreign_stretches(text)]:
            foreign[applicant] = stretches
            words.update(word for stretch in stretches for word in stretch.words)
            words.update(word for target in targets_of[job] for word in (target.text, *target.words))
    vectors = encoder.vectors(words)

    candidates = {
        applicant: list(_candidates(stretches, targets_of[jobs[applicant]], vectors))
        for applicant, stretches in foreign.items()
    }
    vectors |= encoder.vectors(found.translation.stretch.text for theirs in candidates.values() for found in theirs)
    return [_accepted(candidates.get(applicant, ()), vectors) for applicant in range(len(jobs))]


def _targets(job: Job) -> list[Target]:
    targets = []
    for requirement in job.requirements:
        if requirement.kind == "statement":
            sentence = Sentence(requirement.text, job.language)
            for run in runs(sentence, job.language):
                stretch = stretch_of(sentence, run)
                targets.append(Target(stretch.text, stretch.words, frozenset(word.stem for word in run), requirement))
        for phrase in requirement.phrases if requirement.kind != "statement" else ():
            if phrase.is_translated:
                words = tuple(word.written.lower() for word in phrase.words)
                targets.append(Target(phrase.text.lower(), words, phrase.stems, requirement))
    return targets


def _candidates(stretches: Sequence[Stretch], targets: Sequence[Target], vectors: Vectors) -> Iterator[Candidate]:
    """Yields the pairs of a stretch and a target that are worth a closer look."""
    words = list(dict.fromkeys(word for stretch in stretches for word in stretch.words))
    wanted = list(dict.fromkeys(word for target in targets for word in (target.text, *target.words)))
    likeness = _likeness(words, wanted, vectors)
    row_of = {word: row for row, word in enumerate(words)}
    column_of = {word: column for column, word in enumerate(wanted)}
    # Stretches × wanted words. A short stretch repeats its last word.
    rows = [
        [row_of[stretch.words[min(place, len(stretch.words) - 1)]] for place in range(MOST_WORDS)]
        for stretch in stretches
    ]
    covered = likeness[rows].max(axis=1)
    is_one_word = np.array([len(stretch.words) == 1 for stretch in stretches])
    for target in targets:
        word_by_word = covered[:, [column_of[word] for word in target.words]].min(axis=1)
        alignment = np.where(is_one_word, covered[:, column_of[target.text]], word_by_word)
        for number in np.flatnonzero(alignment >= np.where(is_one_word, NEAR, LEAST_ALIGNMENT)).tolist():
            yield Candidate(Translation(target, stretches[number]), alignment[number])


def _likeness(words: Sequence[str], wanted: Sequence[str], vectors: Vectors) -> Array:
    """Words × wanted: the cosine or, for cognates, the likeness in spelling if that is more."""
    word_vectors = np.array([vectors[word] for word in words], float)
    likeness = (word_vectors @ np.array([vectors[word] for word in wanted], float).T).round(DECIMALS)
    # Cognates start alike, which spares comparing most pairs.
    starts_alike = np.equal.outer([_by_sound(word)[:2] for word in words], [_by_sound(word)[:2] for word in wanted])
    for row, column in zip(*np.nonzero(starts_alike & (likeness >= LEAST_FOR_A_COGNATE)), strict=True):
        likeness[row, column] = max(likeness[row, column], _as_cognates(words[row], wanted[column]))
    return likeness


def _accepted(candidates: Sequence[Candidate], vectors: Vectors) -> list[Translation]:
    """The candidates that are near enough, the nearest first. Of a job's skills, a stretch can only be one."""
    nearness = {}
    for number, ((target, stretch), alignment) in enumerate(candidates):
        if len(stretch.words) > 1:
            cosine = round(float(vectors[stretch.text].astype(float) @ vectors[target.text]), DECIMALS)
            if (cosine + alignment) / 2 >= NEAR_TOGETHER:
                nearness[number] = (cosine + alignment) / 2
        elif not _is_only_a_part(stretch.text, target):
            nearness[number] = alignment
    translations = []
    taken_words: set[tuple[Sentence, str]] = set()
    for number in sorted(nearness, key=lambda number: -nearness[number]):
        target, stretch = candidates[number].translation
        if target.requirement.kind == "skill":
            its_words = {(stretch.sentence, word) for word in stretch.words}
            if its_words <= taken_words:
                continue
            taken_words |= its_words
        translations.append(candidates[number].translation)
    return translations


def _is_only_a_part(word: str, target: Target) -> bool:
    is_in_latin_letters = folded(word).isascii()
    return is_in_latin_letters and len(target.words) > 1 and len(word) < LEAST_LENGTH * len(target.text)


@lru_cache(100_000)
def _as_cognates(word: str, other: str) -> float:
    """The likeness in spelling of two cognates, and 0 for other words."""
    if min(len(word), len(other)) < LEAST_COGNATE_LETTERS or " " in other:
        return 0
    likeness = SequenceMatcher(None, _by_sound(word), _by_sound(other)).ratio()
    return likeness if likeness >= COGNATE else 0


@lru_cache(100_000)
def _by_sound(word: str) -> str:
    word = folded(word)
    for letters, sound in RESPELLINGS:
        word = word.replace(letters, sound)
    return word
