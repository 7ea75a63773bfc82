"""Whether an application meets each requirement of its job, and the quote that shows it."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from fairrank.matching.encoder import Encoder
from fairrank.matching.phrases import Phrase, places_of, spelt_out_in
from fairrank.matching.requirements import Job, Requirement
from fairrank.matching.sentences import Sentence
from fairrank.matching.texts import Cell, Text, sentences_of
from fairrank.matching.translations import Translation, translated
from fairrank.matching.years import years_shown

MET_FROM = 2 / 3
"""A statement is met if one sentence holds this much of its words, each weighted by its rarity."""
APPLICANTS_AT_A_TIME = 100
"""Their foreign phrases are encoded together."""


class Applicant(NamedTuple):
    """What is read of one application."""

    job: Job
    cells: Sequence[Cell]
    numbers: Mapping[str, float | None]
    """The features that the job's minimums are about."""
    year: int
    """The year of the application, which is when a résumé's present job ends."""


class Evidence(NamedTuple):
    requirement: Requirement
    met: bool | None
    """None if there is nothing to tell by: no text, or no value."""
    credit: float | None
    """From 0 to 1. A statement, a title or a minimum can be met in part."""
    quote: str | None = None


def assess(applicants: Sequence[Applicant], encoder: Encoder | None) -> Iterator[list[Evidence]]:
    """Yields for each applicant the evidence on each requirement. It depends on no other applicant."""
    for start in range(0, len(applicants), APPLICANTS_AT_A_TIME):
        with _collector_paused():
            evidence = _assess_together(applicants[start : start + APPLICANTS_AT_A_TIME], encoder)
        yield from evidence


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Sentences form no cycles, and the garbage collector's search for some would take half of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _assess_together(applicants: Sequence[Applicant], encoder: Encoder | None) -> list[list[Evidence]]:
    texts = [[Text(cell, applicant.job.language) for cell in applicant.cells] for applicant in applicants]
    jobs = [applicant.job for applicant in applicants]
    translations = translated(jobs, texts, encoder) if encoder else [[] for _ in applicants]
    return [
        [_evidence(requirement, applicant, their_texts, found) for requirement in applicant.job.requirements]
        for applicant, their_texts, found in zip(applicants, texts, translations, strict=True)
    ]


def _evidence(
    requirement: Requirement, applicant: Applicant, texts: Sequence[Text], translations: Sequence[Translation]
) -> Evidence:
    if requirement.feature:
        value = applicant.numbers[requirement.feature]
        if value is None:
            return Evidence(requirement, None, None)
        return _of_minimum(requirement, value, f"{requirement.feature}: {value:g}")
    if not texts:
        return Evidence(requirement, None, None)
    if requirement.kind == "years":
        years = years_shown(sentences_of(texts), applicant.year)
        return _of_minimum(requirement, *years) if years else Evidence(requirement, False, 0.0)
    for phrase in requirement.phrases:
        for text in texts:
            if quote := _quote_of(phrase, text):
                return Evidence(requirement, True, 1.0, quote)
    its_translations = [found for found in translations if found.target.requirement is requirement]
    if its_translations and requirement.kind != "statement":
        stretch = its_translations[0].stretch
        return Evidence(requirement, True, 1.0, stretch.sentence.quote(stretch.position))
    if requirement.kind == "skill":
        return Evidence(requirement, False, 0.0)
    return _in_part(requirement, applicant.job, texts, its_translations)


def _of_minimum(requirement: Requirement, value: float, quote: str) -> Evidence:
    """More than the minimum earns nothing more, and less earns its share."""
    if value >= requirement.least:
        return Evidence(requirement, True, 1.0, quote)
    return Evidence(requirement, False, max(value, 0) / requirement.least if requirement.least > 0 else 0.0, quote)


def _quote_of(phrase: Phrase, text: Text) -> str | None:
    """The first sentence that holds the phrase and does not deny it."""
    for sentence in text.holding(phrase.stems):
        for word in places_of(phrase, sentence, text.is_list):
            if word.start not in text.denied(sentence):
                return sentence.quote(word.start)
    if phrase.is_acronym and not phrase.as_initials:
        for sentence in text.with_initials(phrase.text):
            for word in spelt_out_in(phrase, sentence):
                if word.start not in text.denied(sentence):
                    return sentence.quote(word.start)
    return None


def _in_part(
    requirement: Requirement, job: Job, texts: Sequence[Text], translations: Sequence[Translation]
) -> Evidence:
    """Credits the words of a statement or title that the applicant has, each once, by their rarity."""
    weights = job.weights[requirement]
    held: dict[Sentence, set[str]] = {}
    for text in texts:
        for sentence in text.sentences:
            if stems := sentence.stems.intersection(weights):
                if denied := text.denied(sentence):
                    stems &= {word.stem for word in sentence.words if word.start not in denied}
                held[sentence] = stems
    for target, stretch in translations:
        held.setdefault(stretch.sentence, set()).update(target.stems.intersection(weights))

    def share_of(stems: set[str]) -> float:
        # In the job's order, since a sum's last bits depend on it.
        return sum(weight for stem, weight in weights.items() if stem in stems)

    credit = share_of(set().union(*held.values()))
    if not credit:
        return Evidence(requirement, False, 0.0)
    best = max(held, key=lambda sentence: share_of(held[sentence]))
    if requirement.kind == "title":
        # Words that are scattered over a résumé are no title, and even side by side they may be another.
        return Evidence(requirement, False, share_of(held[best]) / 2, best.quote())
    return Evidence(requirement, share_of(held[best]) >= MET_FROM, min(credit, 1.0), best.quote())
