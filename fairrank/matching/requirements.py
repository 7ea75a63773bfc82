"""What one opening asks for: its listed skills, minimums and title, and what its description says."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from fairrank.config.spelling import plain
from fairrank.features.items import SEPARATORS
from fairrank.matching import description as prose
from fairrank.matching.language import ENGLISH, Language, folded, language, language_of
from fairrank.matching.phrases import Phrase, spellings
from fairrank.matching.sentences import WORD, Sentence, Word, without_bullet
from fairrank.matching.traits import names_a_trait
from fairrank.matching.years import count_in, stated_years

Kind = Literal["skill", "statement", "title", "years", "minimum"]
"""A skill is met or not. A statement is a longer wish, and like a title it earns credit for each of its words."""
Origin = Literal["skills", "description", "title", "minimums"]
Synonyms = Mapping[str, Sequence[str]]

MOST_REQUIREMENTS = 100
LONGEST_DESCRIPTION = 50_000
MOST_SKILL_WORDS = 3
BETWEEN_SKILLS = re.compile(rf"{SEPARATORS}|,(?![^()]*\))")
BETWEEN_ALTERNATIVES = re.compile(r"[(),]|(?<=[^\W\d]{4}) ?/ ?(?=[^\W\d]{3})")
"""As in `Amazon Web Services (AWS)` and `Java/Kotlin`, but not in `CI/CD`."""
CERTIFIED = re.compile(r"Certified $")
AFTER_A_TITLE = re.compile(r"[,(|]| [-–—/] ")


@dataclass(frozen=True, eq=False)
class Requirement:
    text: str
    kind: Kind
    required: bool
    origin: Origin
    phrases: tuple[Phrase, ...] = ()
    """Any one of these meets it."""
    least: float = 0
    """For years or a minimum."""
    feature: str | None = None
    """The applicant's column that a minimum is about."""

    @cached_property
    def stems(self) -> frozenset[str]:
        return self.phrases[0].stems if self.phrases else frozenset()

    @property
    def identity(self) -> tuple[str | None, frozenset[str]]:
        """Two requirements with the same identity are one."""
        label = self.feature or (self.kind if self.kind in ("years", "title") else None)
        return label, self.stems


class Opening(NamedTuple):
    """The cells that describe one opening."""

    title: str | None = None
    description: str | None = None
    skills: str | None = None
    minimums: tuple[tuple[str, float | None], ...] = ()
    """The name of each feature, with the least that it should be."""


class Job:
    """An opening's requirements.

    Attributes:
        language: The language that it is written in.
        requirements: The required ones first.
        left_out: The wording that named a protected trait.
    """

    def __init__(self, opening: Opening, synonyms: Synonyms) -> None:
        description = prose.without_markup(plain((opening.description or "")[:LONGEST_DESCRIPTION]))
        all_words = WORD.findall(f"{opening.title or ''} {opening.skills or ''} {description}")
        self.language = language_of(all_words) or language(ENGLISH)
        self.left_out: list[str] = []
        self._synonyms = _synonyms_by_stems(synonyms, self.language)

        own_title, description = prose.title_and_rest(description, self.language)
        title = list(self._title(plain(opening.title or own_title or "")))
        title = title if opening.title else [replace(found, origin="description") for found in title]
        minimums = list(_minimums(opening.minimums))
        described = list(self._described(description, with_years=not _has_years(minimums)))
        # A description often repeats the title, and may ask for several numbers of years.
        described = [found for found in described if not (title and found.stems == title[0].stems)]
        described.sort(key=lambda found: (not found.required, -found.least))
        requirements = _each_once([*self._listed(plain(opening.skills or "")), *minimums, *described, *title])
        self.requirements = sorted(requirements, key=lambda found: not found.required)[:MOST_REQUIREMENTS]

    @cached_property
    def weights(self) -> dict[Requirement, dict[str, float]]:
        """For each statement and title, the share that each of its stems has in it."""
        weights = {}
        for requirement in self.requirements:
            if requirement.kind in ("statement", "title"):
                rarities = {word.stem: self.language.rarity(word.written) for word in requirement.phrases[0].words}
                total = sum(rarities.values())
                weights[requirement] = {stem: rarity / total for stem, rarity in rarities.items()}
        return weights

    def _listed(self, skills: str) -> Iterator[Requirement]:
        for item in BETWEEN_SKILLS.split(skills):
            item = without_bullet(item).strip(" '").removesuffix(".")
            if WORD.search(item) and self._is_allowed(item):
                alternatives = _split(item, self.language["or"].pattern)
                names = [self._without_filler(name) or name for name in alternatives]
                yield Requirement(item, "skill", True, "skills", self._phrases([item, *names]))

    def _title(self, title: str) -> Iterator[Requirement]:
        sentence = Sentence(AFTER_A_TITLE.split(title)[0], self.language)
        kept = [
            word.written
            for word in sentence.words
            if word.folded not in self.language["seniority"] and self._is_allowed(word.written)
        ]
        if phrases := self._phrases([" ".join(kept)]):
            yield Requirement(f"Has worked as {' '.join(kept)}", "title", False, "title", phrases)

    def _described(self, description: str, with_years: bool) -> Iterator[Requirement]:
        for sentence, part, label in prose.asked_in(description, self.language):
            if names_a_trait(label, self.language):
                self.left_out.append(f"{label}: {sentence}")
                continue
            required = part in ("must", "seeking")
            if part == "duties":
                if self._is_allowed(sentence):
                    yield from self._wish([sentence.rstrip(".;")], required)
                continue
            stated = stated_years().search(folded(sentence))
            if stated and with_years and not names_a_trait(sentence[stated.start() :][:30], self.language):
                least = count_in(stated)
                if least:
                    unit = "year" if least == 1 else "years"
                    yield Requirement(f"{least} {unit} of experience", "years", required, "description", least=least)
            if stated:
                sentence = f"{sentence[: stated.start()]}, {sentence[stated.end() :]}"
            if part == "seeking":
                sentence = self._sought(sentence)
            for alternatives in self._items(sentence):
                # The long parts of `We are looking for a nurse to join our team` ask for nothing.
                wishes = self._wish(alternatives, required)
                yield from (wish for wish in wishes if part != "seeking" or wish.kind == "skill")

    def _sought(self, sentence: str) -> str:
        """Turns `We are looking for a nurse with triage` into the list `a nurse; triage`."""
        seeking = self.language["seeking"].search(folded(sentence))
        pieces = []
        for piece in _split(sentence[seeking.end() if seeking else 0 :], self.language["having"].pattern):
            purpose = self.language["purposes"].search(folded(piece))
            pieces.append(piece[: purpose.start()] if purpose else piece)
        return "; ".join(pieces)

    def _wish(self, alternatives: list[str], required: bool) -> Iterator[Requirement]:
        with_letters = [name for name in alternatives if any(map(str.isalpha, name))]
        if phrases := self._phrases(with_letters):
            is_long = len(phrases[0].words) > MOST_SKILL_WORDS
            yield Requirement(
                " or ".join(with_letters), "statement" if is_long else "skill", required, "description", phrases
            )

    def _items(self, sentence: str) -> Iterator[list[str]]:
        """Yields the things that a sentence asks for, each with its alternatives: `SQL, and R or Python` asks two."""
        words = self.language
        for clause in _split(sentence, words["and"].pattern, marks=";"):
            has_choice = words["or"].search(folded(clause)) is not None
            names: list[str] = []
            for piece in _split(clause, words["or"].pattern, marks=",()"):
                if self._is_allowed(piece):
                    pieces = self._around_knowing(self._before_a_negation(piece))
                    names += filter(None, map(self._without_filler, pieces))
            if has_choice and names:
                yield names
            else:
                yield from ([name] for name in names)

    def _before_a_negation(self, piece: str) -> str:
        """No quote can show the end of `Kafka without supervision`, or any of `no criminal record`."""
        for word in Sentence(piece, self.language).words:
            is_part_of_a_name = word.folded in ("t", "zero") or piece[word.end : word.end + 1] == "-"
            if word.folded in self.language["negations"] and not is_part_of_a_name:
                return piece[: word.start]
        return piece

    def _around_knowing(self, piece: str) -> list[str]:
        """Cuts `an engineer with experience in Python` in two, and leaves `user experience design` whole."""
        knowing = self.language["knowing"].pattern
        function = "|".join(self.language.function_words)
        return _split(piece, rf"(?:{function}) (?:{knowing})|(?:{knowing}) (?:{function})", marks="")

    def _without_filler(self, text: str) -> str:
        """Returns what is left of `strong working knowledge of SQL is required`."""
        lists = [self.language[name] for name in ("filler", "knowing", "must", "may")]
        folded_text = folded(text)
        for cues in lists:
            folded_text = cues.blanked_in(folded_text)
        kept = [word for word in Sentence(text, self.language).content if folded_text[word.start] != " "]
        # The first word of `Certified Public Accountant` is part of its name.
        title = CERTIFIED.search(text, 0, kept[0].start) if kept else None
        return (title[0] if title else "") + _spanned(text, kept)

    def _phrases(self, names: Iterable[str]) -> tuple[Phrase, ...]:
        phrases: dict[frozenset[str], Phrase] = {}
        for name in names:
            is_short = len(Phrase.of(name, self.language).words) <= MOST_SKILL_WORDS + 1
            for alternative in (name, *BETWEEN_ALTERNATIVES.split(name)) if is_short else [name]:
                alternative = alternative.strip()
                synonyms = self._synonyms.get(Phrase.of(alternative, self.language).stems, ())
                for spelling in (alternative, *synonyms):
                    # A synonym is often jargon, of which the encoder makes nonsense.
                    may_be_translated = spelling == alternative or " " in spelling
                    for phrase in spellings(spelling, self.language, may_be_translated):
                        phrases.setdefault(phrase.stems, phrase)
        return tuple(phrases.values())

    def _is_allowed(self, text: str) -> bool:
        if names_a_trait(text, self.language):
            self.left_out.append(text.strip(" ."))
            return False
        return True


def _spanned(text: str, words: Sequence[Word]) -> str:
    return text[words[0].start : words[-1].end] if words else ""


def _split(text: str, words: str, marks: str = "") -> list[str]:
    """Cuts a text at these marks, and at the words of a pattern, which is about folded text."""
    pattern = rf"(?<![\w-])(?:{words})(?![\w-])" + "".join(f"|{re.escape(mark)}" for mark in marks)
    cuts = [0, *(end for match in re.finditer(pattern, folded(text)) for end in match.span()), len(text)]
    pieces = (text[start:end].strip() for start, end in zip(cuts[::2], cuts[1::2], strict=True))
    return [piece for piece in pieces if piece]


def _minimums(minimums: Iterable[tuple[str, float | None]]) -> Iterator[Requirement]:
    for feature, least in minimums:
        if least is not None:
            yield Requirement(
                f"{feature} of at least {least:g}", "minimum", True, "minimums", least=least, feature=feature
            )


def _has_years(minimums: Iterable[Requirement]) -> bool:
    return any(re.search(r"year|yrs|exp|jahre|anos", folded(str(minimum.feature))) for minimum in minimums)


def _each_once(requirements: Iterable[Requirement]) -> list[Requirement]:
    """Keeps the first of each, by its identity and by its text."""
    by_identity: dict[object, Requirement] = {}
    initials: set[frozenset[str]] = set()
    for requirement in requirements:
        # In `machine learning (ML)`, the second is no requirement of its own.
        if requirement.stems not in initials:
            by_identity.setdefault(requirement.identity, requirement)
        initials.update(phrase.stems for phrase in requirement.phrases if phrase.as_initials)
    return list({requirement.text: requirement for requirement in by_identity.values()}.values())


def _synonyms_by_stems(synonyms: Synonyms, language: Language) -> dict[frozenset[str], list[str]]:
    """For each name, all that mean the same. A job may use any of them."""
    by_stems: dict[frozenset[str], list[str]] = {}
    for name, others in synonyms.items():
        for member in (name, *others):
            by_stems.setdefault(Phrase.of(member, language).stems, []).extend([name, *others])
    return by_stems
