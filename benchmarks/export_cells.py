"""The text in the cells of a generated export. It is built in Arrow, a column at a time, which is quick."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks import export_words as words
from benchmarks.export_world import People
from fairrank.arrays.types import Array


def skill_lists(people: People, rng: np.random.Generator) -> pa.Array:
    """Writes each person's skills in any order, separator and case. Some add a club, which tells their gender."""
    size = len(people.female)
    names = [*words.SKILLS, "Wrestling", "Netball", "Women in Business"]
    may_join_club = np.column_stack([~people.female, people.female, people.female])
    lists_club = (rng.random(may_join_club.shape) < 0.12) & may_join_club

    # These arrays have an entry for each item that somebody lists.
    person, item = np.nonzero(np.column_stack([people.has_skill, lists_club]))
    shuffled_item = item[np.lexsort((rng.random(len(person)), person))]
    letter_case = rng.choice([0, 0, 1, 2], size)[person]
    spellings = [*names, *map(str.lower, names), *map(str.upper, names)]
    spelt_items = pick(spellings, shuffled_item + len(names) * letter_case)

    offsets = pa.array(np.searchsorted(person, np.arange(size + 1)), pa.int32())
    lists = pa.ListArray.from_arrays(offsets, spelt_items)
    separators = pick_at_random(("; ", ", ", " | ", ";", "\n"), size, rng)
    return only_where(np.diff(offsets) > 0, pc.binary_join(lists, separators))


def resumes(people: People, graduation_year: Array, rng: np.random.Generator) -> pa.Array:
    """Writes résumés whose topics bear on merit, and whose other words give away gender, race and age."""
    size = len(people.female)
    female = people.female.astype(int)
    start_of_race = words.NAMES_PER_RACE * people.race
    start_of_gender = len(words.MEN) * female
    first_name = pick(words.MEN + words.WOMEN, start_of_gender + start_of_race + people.first_name)
    surname = pick(words.SURNAMES, start_of_race + people.surname)
    he_or_she, his_or_her = (pick(pair, female) for pair in words.PRONOUNS)

    def gendered(pairs: Sequence[tuple[str, str]]) -> pa.Array:
        return pick(np.ravel(pairs), 2 * rng.integers(len(pairs), size=size) + female)

    address = pc.utf8_lower(join(first_name, ".", surname, people.phone, "@example.com"))
    parts = [join(first_name, " ", surname, "\n", address, " | (555) 555-", people.phone, "\n")]
    parts += [_sentences_about(topic, rng) for topic in people.topics.T]
    parts.append(join("\n", pick(("Mr", "Ms"), female), ". ", surname, " graduated in ", graduation_year, ". "))
    parts.append(join(he_or_she, " once worked as a ", gendered(words.ROLES), ". "))
    names_club = rng.random(size) < 0.5
    spare_time = join(his_or_her, " spare time goes to the ", gendered(words.CLUBS), ". ")
    parts.append(only_where(names_club, spare_time).fill_null(""))
    parts.append(join("References for ", first_name, " are available on request."))
    has_resume = rng.random(size) > 0.02
    return only_where(has_resume, join(*parts))


def _sentences_about(topic: Array, rng: np.random.Generator) -> pa.Array:
    verb = pick_at_random(words.VERBS, len(topic), rng)
    adjective = pick_at_random(words.ADJECTIVES, len(topic), rng)
    noun = pick_at_random(words.NOUNS, len(topic), rng)
    ending = pick_at_random(words.ENDINGS, len(topic), rng)
    return join(verb, " ", pick(words.TOPICS, topic), " for the ", adjective, " ", noun, " ", ending, ". ")


def pick(choices: Iterable[str], index: Array) -> pa.Array:
    return pa.array(list(choices), pa.string()).take(index.astype(int))


def pick_at_random(choices: Sequence[str], size: int, rng: np.random.Generator) -> pa.Array:
    return pick(choices, rng.integers(len(choices), size=size))


def as_text(values: Array) -> pa.Array:
    return pa.array(values).cast(pa.string())


def only_where(is_kept: Array, cells: pa.Array) -> pa.Array:
    """Returns the cells, with null in place of those that are not kept."""
    return pc.if_else(is_kept, cells, pa.scalar(None, pa.string()))


def join(*parts: Any) -> pa.Array:
    """Joins the parts row by row. Each is a column, in Arrow or NumPy, or one text for all rows."""
    texts = [as_text(part) if isinstance(part, np.ndarray) else part for part in parts]
    return pc.binary_join_element_wise(*texts, "")
