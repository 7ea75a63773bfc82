"""Finds a job's skills in text of another language, by the encoder.

Text in the job's own language is left to the words. There the encoder would mostly add neighbours: to it, `critical
care` is nearly `wound care`.

The encoder is slow, so it sees little. Rough vectors pick the stretches that may have a counterpart for each word of
some skill. Their single words are encoded next, since those repeat, and last the stretches that still look right.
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

NEAR = 0.75
"""The cosine from which one word is taken for a translation."""
NEAR_TOGETHER = 0.68
"""The same for several words: the mean of their cosine and their alignment."""
LEAST_ALIGNMENT = 0.5
NEAREST_WORDS = 4
"""So many of one applicant's words are considered as the counterpart of a job's word."""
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
    suspects = []
    for job, their_texts in zip(jobs, texts, strict=True):
        stretches = [stretch for text in their_texts if targets_of[job] for stretch in foreign_stretches(text)]
        suspects.append(list(_suspects(stretches, targets_of[job], encoder)) if stretches else [])
    vectors = encoder.vectors(
        word
        for theirs in suspects
        for target, stretch in theirs
        for word in (target.text, *target.words, *stretch.words)
    )
    candidates = [list(_candidates(theirs, vectors)) for theirs in suspects]
    vectors |= encoder.vectors(found.translation.stretch.text for theirs in candidates for found in theirs)
    return [_accepted(theirs, vectors) for theirs in candidates]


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


def _suspects(stretches: Sequence[Stretch], targets: Sequence[Target], encoder: Encoder) -> Iterator[Translation]:
    """Yields the pairs of a stretch and a target that are worth the encoder's time."""
    words = sorted({word for stretch in stretches for word in stretch.words})
    wanted = sorted({word for target in targets for word in (target.text, *target.words)})
    may_translate = _may_translate(words, wanted, encoder.rough_vectors([*words, *wanted]))
    row_of = {word: row for row, word in enumerate(words)}
    column_of = {word: column for column, word in enumerate(wanted)}
    # Stretches × wanted words. A short stretch repeats its last word.
    rows = [
        [row_of[stretch.words[min(place, len(stretch.words) - 1)]] for place in range(MOST_WORDS)]
        for stretch in stretches
    ]
    is_covered = may_translate[rows].max(axis=1)
    lengths = np.array([len(stretch.words) for stretch in stretches])
    for target in targets:
        word_by_word = is_covered[:, [column_of[word] for word in target.words]].all(axis=1)
        is_suspect = np.where(lengths == 1, is_covered[:, column_of[target.text]], word_by_word)
        for number in np.flatnonzero(is_suspect & (lengths <= len(target.words) + 1)).tolist():
            if not _is_only_a_part(stretches[number], target):
                yield Translation(target, stretches[number])


def _may_translate(words: Sequence[str], wanted: Sequence[str], rough: Vectors) -> Array:
    """Words × wanted: whether the word is among the NEAREST_WORDS to the wanted one, or is its cognate."""
    word_vectors = np.array([rough[word] for word in words], float)
    cosines = (word_vectors @ np.array([rough[word] for word in wanted], float).T).round(DECIMALS)
    is_near = cosines >= np.sort(cosines, axis=0)[-NEAREST_WORDS:][0]
    # Cognates start alike, which spares comparing most pairs.
    starts_alike = np.equal.outer([_by_sound(word)[:2] for word in words], [_by_sound(word)[:2] for word in wanted])
    for row, column in zip(*np.nonzero(starts_alike & ~is_near), strict=True):
        is_near[row, column] = _as_cognates(words[row], wanted[column]) > 0
    return is_near


def _candidates(suspects: Sequence[Translation], vectors: Vectors) -> Iterator[Candidate]:
    """Yields those of the pairs whose single words are near enough."""
    for target, stretch in suspects:
        is_one_word = len(stretch.words) == 1
        wanted = [target.text] if is_one_word else target.words
        alignment = min(max(_likeness(word, other, vectors) for word in stretch.words) for other in wanted)
        if alignment >= (NEAR if is_one_word else LEAST_ALIGNMENT):
            yield Candidate(Translation(target, stretch), alignment)


def _likeness(word: str, other: str, vectors: Vectors) -> float:
    """The cosine of two words or, for cognates, their likeness in spelling if that is more."""
    cosine = _cosine(word, other, vectors)
    return max(cosine, _as_cognates(word, other)) if cosine >= LEAST_FOR_A_COGNATE else cosine


def _cosine(text: str, other: str, vectors: Vectors) -> float:
    return round(float(vectors[text].astype(float) @ vectors[other]), DECIMALS)


def _accepted(candidates: Sequence[Candidate], vectors: Vectors) -> list[Translation]:
    """The candidates that are near enough, the nearest first. Of a job's skills, a stretch can only be one."""
    nearness = {}
    for number, ((target, stretch), alignment) in enumerate(candidates):
        if len(stretch.words) > 1:
            cosine = _cosine(stretch.text, target.text, vectors)
            if (cosine + alignment) / 2 >= NEAR_TOGETHER:
                nearness[number] = (cosine + alignment) / 2
        else:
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


def _is_only_a_part(stretch: Stretch, target: Target) -> bool:
    is_one_for_several = len(stretch.words) == 1 < len(target.words)
    is_in_latin_letters = folded(stretch.text).isascii()
    return is_one_for_several and is_in_latin_letters and len(stretch.text) < LEAST_LENGTH * len(target.text)


@lru_cache(100_000)
def _as_cognates(word: str, other: str) -> float:
    """The likeness in spelling of two cognates, and 0 for other words."""
    if (
        min(len(word), len(other)) < LEAST_COGNATE_LETTERS
        or " " in other
        or _by_sound(word)[:2] != _by_sound(other)[:2]
    ):
        return 0
    likeness = SequenceMatcher(None, _by_sound(word), _by_sound(other)).ratio()
    return likeness if likeness >= COGNATE else 0


@lru_cache(100_000)
def _by_sound(word: str) -> str:
    word = folded(word)
    for letters, sound in RESPELLINGS:
        word = word.replace(letters, sound)
    return word
