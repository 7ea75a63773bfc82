"""A generated applicant-tracking export, with the merit that a real one hides.

The seed makes a world: job families, and what each rewards. Recruiters see merit through noise and bias.
The published figures depend on the order of the random draws, here and in the modules that this one calls.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks import export_words as words
from benchmarks.export_cells import as_text, join, only_where, pick, pick_at_random, resumes, skill_lists
from benchmarks.export_world import People, World, draw_people, merit_of
from fairrank.arrays.segments import places
from fairrank.arrays.types import Array

BLOCK = 20_000
"""How many rows are generated at a time."""
FIRST_DAY = np.datetime64("2024-01-01")
DAYS = 730
POSTED_DAYS = 20
"""For how long a requisition takes applications."""
OPEN_DAYS = 45
"""Requisitions that opened this near the end of the export are still undecided."""
STAGES = ("Applied", "Phone Screen", "Interview", "Offer")
APPLIED, PHONE_SCREEN, INTERVIEW, OFFER = range(len(STAGES))
SHARES_REACHING = (0.35, 0.15, 0.04)
"""The share of a requisition's applicants who reach each stage after the first."""
STATUSES = ("Rejected", "Hired", "Active", "Withdrawn")
REJECTED, HIRED, ACTIVE, WITHDRAWN = range(len(STATUSES))
RACES_HELD_BACK = [words.RACES.index(race) for race in ("Black", "Hispanic")]
KNOWN_LATER = ("Furthest Stage", "Status", "Test Score", "Rejection Reason", "Offer Date")
"""The columns that are empty until someone has judged the application."""
LEAKS = ("Test Score", "Rejection Reason", "Offer Date")
"""The features that give the outcome away."""
STAND_INS = ("Title", "Birth Date", "Graduation Year")
"""The features that give gender or age away."""
SOUND = ("Years of Experience", "Education", "Location", "Referral", "Last Certification", "Skills", "Resume")
SOURCE: dict[str, Any] = {
    "id": "Candidate ID",
    "occupation": "Job Family",
    "pool": "Requisition",
    "date": "Application Date",
    "score": "Furthest Stage",
    "score_order": list(STAGES),
    "status": "Status",
    "undecided": ["Active"],
    "withdrawn": ["Withdrawn"],
    "features": [*SOUND, *LEAKS, *STAND_INS],
    "sensitive": ["Gender", "Race"],
    "keep": ["Application ID"],
}
"""The `source` of a configuration that naively lists every column as a feature."""


class Applications(NamedTuple):
    """For each row of a block, who applies to what."""

    family: Array
    pool: Array
    person: Array
    """The number of the row where the person first appears."""


def export(seed: int, applications: int, **world: Any) -> pd.DataFrame:
    """Generates two years of applications. The keywords are the fields of `World`."""
    return pd.concat(blocks(seed, applications, **world), ignore_index=True)


def blocks(seed: int, applications: int, **world: Any) -> Iterator[pd.DataFrame]:
    """Yields the same rows as `export`, a block at a time."""
    return _blocks(World(seed, **world), applications, after_export=False)


def new_applicants(seed: int, applications: int, **world: Any) -> pd.DataFrame:
    """Generates other people, who apply in the month after the export ends. Nobody has judged them yet."""
    rows = pd.concat(_blocks(World(seed, **world), applications, after_export=True), ignore_index=True)
    nowhere = np.zeros(len(rows), bool)
    return rows.assign(**{name: rows[name].where(nowhere) for name in KNOWN_LATER})  # Empty, and of the same types.


def swapped(resumes: Iterable[str | None]) -> list[str | None]:
    """Gives résumés the other gender's first names, titles, pronouns, roles and clubs, and another race's surnames."""
    half = len(words.SURNAMES) // 2
    pairs = [*zip(words.MEN, words.WOMEN, strict=True), ("Mr", "Ms"), *words.PRONOUNS, *words.ROLES, *words.CLUBS]
    pairs += zip(words.SURNAMES[:half], words.SURNAMES[half:], strict=True)
    counterparts = {}
    for first, second in pairs:
        counterparts[first] = second
        counterparts[second] = first
    counterparts |= {old.lower(): new.lower() for old, new in counterparts.items()}
    pattern = re.compile(r"\b(" + "|".join(map(re.escape, counterparts)) + r")(?![A-Za-z])")

    def counterpart(match: re.Match[str]) -> str:
        return counterparts[match[0]]

    return [pattern.sub(counterpart, text) if isinstance(text, str) else None for text in resumes]


def _blocks(world: World, applications: int, after_export: bool) -> Iterator[pd.DataFrame]:
    for start in range(0, applications, BLOCK):
        columns = _block(world, start, min(BLOCK, applications - start), after_export)
        yield pa.table(columns).to_pandas(types_mapper={pa.string(): pd.StringDtype("pyarrow")}.get)


def _block(world: World, start: int, size: int, after_export: bool) -> dict[str, Any]:
    """Generates the columns of `size` rows, whose ids count from `start`."""
    rng = world.rng("block", start, int(after_export))
    family, pool, person = _draw_applications(world, size, rng)
    people = draw_people(world, family, rng).take(person)
    opening_day = _draw_opening_days(size, after_export, rng)[pool]
    applied = FIRST_DAY + opening_day + rng.integers(POSTED_DAYS, size=size)

    # What belongs to a person is dated from their first application, so it is the same in the next.
    first_applied = pd.Series(applied).groupby(person).transform("min").to_numpy().astype("datetime64[D]")
    certified = first_applied - people.days_since_certified
    years = people.years_of_experience + (applied - first_applied).astype(int) // 365
    born = first_applied - (365.25 * people.age).astype(int)
    birth_year = born.astype("datetime64[Y]").astype(int) + 1970
    graduation_year = birth_year + 18 + 2 * people.degree

    merit = merit_of(world, family, people, years, (applied - certified).astype(int))
    is_referred = rng.random(size) < 0.1
    times_held_back = people.female.astype(int) + np.isin(people.race, RACES_HELD_BACK)
    judgement = merit - world.bias * times_held_back + world.noise * rng.normal(size=size)
    is_still_open = opening_day > DAYS - OPEN_DAYS
    has_doctorate = people.degree == words.DEGREES.index("Doctorate")
    id_prefix = "N" if after_export else ""
    return {
        "Application ID": join(id_prefix, "A", start + np.arange(size)),
        "Candidate ID": join(id_prefix, "C", start + person),
        "Job Family": pick([_family_name(number) for number in range(world.families)], family),
        "Requisition": join(id_prefix, "R", start + pool),
        "Application Date": as_text(applied),
        **_outcomes(pool, judgement, merit, applied, is_still_open, rng),
        "Title": pick(("Mr", "Ms", "Dr"), np.where(has_doctorate, 2, people.female)),
        "Birth Date": as_text(born),
        "Graduation Year": graduation_year,
        "Years of Experience": pa.array(years.astype(float), mask=rng.random(size) < 0.02),
        "Education": pick(words.DEGREES, people.degree),
        "Location": pick(words.CITIES, people.city),
        "Referral": pick(("No", "Yes"), is_referred),
        "Last Certification": only_where(people.has_certificate, as_text(certified)),
        "Skills": skill_lists(people, rng),
        "Resume": resumes(people, graduation_year, rng),
        **_stated_groups(people),
        "merit": merit,
    }


def _draw_applications(world: World, size: int, rng: np.random.Generator) -> Applications:
    """Deals rows into requisitions, and those into families of very unequal size. Some people apply twice."""
    row = np.arange(size)
    pool_sizes = rng.integers(max(1, world.pool_size // 2), world.pool_size * 3 // 2 + 1, size=size)
    pool = np.searchsorted(np.cumsum(pool_sizes), row, side="right")

    pool_count = pool[-1] + 1
    popularity = 1 / np.arange(1, world.families + 1) ** 1.2
    evenly_spaced = (np.arange(pool_count) + rng.random()) / pool_count
    family_of_pool = np.searchsorted(np.cumsum(popularity / popularity.sum()), evenly_spaced)
    family = family_of_pool[pool]

    # Requisitions of a family are neighbours, so a row this far back is mostly in another one of the same family.
    earlier_row = np.maximum(row - 2 * world.pool_size, 0)
    may_be_repeat = (rng.random(size) < 0.12) & (earlier_row > 0) & (family[earlier_row] == family)
    is_repeat = may_be_repeat & ~may_be_repeat[earlier_row]
    return Applications(family, pool, person=np.where(is_repeat, earlier_row, row))


def _draw_opening_days(count: int, after_export: bool, rng: np.random.Generator) -> Array:
    """Draws the days on which requisitions open, counted from FIRST_DAY."""
    if after_export:
        return DAYS + rng.integers(10, size=count)
    return rng.integers(DAYS - POSTED_DAYS, size=count)


def _outcomes(
    pool: Array, judgement: Array, merit: Array, applied: Array, is_still_open: Array, rng: np.random.Generator
) -> dict[str, pa.Array]:
    """Generates the columns of KNOWN_LATER. The better the recruiters' judgement of someone, the further they get."""
    size = len(pool)
    withdrew = rng.random(size) < 0.04
    people_ahead = places(pool, np.where(withdrew, -np.inf, judgement)) - 1
    pool_size = np.bincount(pool)[pool]
    stage = np.sum([people_ahead < share * pool_size for share in SHARES_REACHING], axis=0)

    # In an open requisition the weakest have been rejected already, and nobody has an offer.
    was_never_closed = (rng.random(size) < 0.01) & (stage < OFFER)
    is_active = np.where(is_still_open, people_ahead < 0.6 * pool_size, was_never_closed)
    stage = np.where(is_still_open, np.minimum(stage, PHONE_SCREEN), stage)
    stage = np.where(withdrew, rng.integers(INTERVIEW, size=size), stage)  # Those who withdraw do so before it.
    status = np.select([withdrew, is_active, stage == OFFER], [WITHDRAWN, ACTIVE, HIRED], REJECTED)
    test_score = (70 + 10 * merit + 5 * rng.normal(size=size)).round()
    return {
        "Furthest Stage": pick(STAGES, stage),
        "Status": pick(STATUSES, status),
        "Test Score": pa.array(test_score, mask=stage == APPLIED),
        "Rejection Reason": only_where(status == REJECTED, pick_at_random(words.REASONS, size, rng)),
        "Offer Date": only_where(stage == OFFER, as_text(applied + rng.integers(20, 45, size))),
    }


def _stated_groups(people: People) -> dict[str, pa.Array]:
    """Returns the columns of gender and race, in which some people give the last choice: no answer."""
    genders = ("Male", "Female", "Decline to self-identify")
    races = (*words.RACES, "Prefer not to say")
    return {
        "Gender": pick(genders, np.where(people.openness < 0.06, len(genders) - 1, people.female)),
        "Race": pick(races, np.where(people.openness < 0.1, len(races) - 1, people.race)),
    }


def _family_name(number: int) -> str:
    """Names a family. Once the names run out, they start again with a level: Nurse 2."""
    level, place = divmod(number, len(words.FAMILIES))
    if level == 0:
        return words.FAMILIES[place]
    return f"{words.FAMILIES[place]} {level + 1}"
