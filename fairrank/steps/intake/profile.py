"""Decides from the tallies how to read the input: a kind for each feature, a spelling for each occupation and group."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fairrank.config.names import fold, groups_of, is_gender, occupation_key
from fairrank.config.sources import Source
from fairrank.errors import InputError
from fairrank.features.items import kind_of
from fairrank.privacy import rare_names
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps.intake import first_place, missing, never
from fairrank.steps.intake.cells import GRADE, declared_kinds, kinds_to_try, stage_columns
from fairrank.steps.intake.stages import Repeats
from fairrank.steps.intake.tally import FILLED, check_value_count
from fairrank.trained import Conventions

EXAMPLES = {"date": "2026-03-31", "number": "12.5", "boolean": "yes and no"}
LONGEST_STAGE = 40
"""In letters. A longer value is more likely a note about someone, so no message repeats it."""
MOST_STAGES_NAMED = 20
MOST_UNREADABLE_CRITERIA = 0.02
"""A share that stray cells can make up."""
Records = Sequence[Mapping[str, Any]]
Holders = Mapping[str, Collection[str]]
"""For each value of a column, up to five people who have it."""


@dataclass(frozen=True)
class Profile:
    """What one pass over the input says about how to read it."""

    kinds: dict[str, str]
    """The kind of each feature and of the score."""
    codes: dict[str, list[float]]
    """For each column of numbers or dates, the values that mean "unknown"."""
    occupations: dict[str, str]
    """For each spelling of an occupation, the commonest."""
    sizes: dict[str, int]
    """The number of rows of each occupation."""
    groups: dict[str, dict[str, str | None]]
    """For each attribute, the group that each cell names."""
    rare: dict[str, list[str]]
    """For each attribute, the groups of only a few people."""
    largest_pool: int
    """A lower bound, by which a pool that is too large is refused before it is gathered."""
    repeats: Repeats
    """What several rows of one application are taken for."""
    remarks: list[str]
    """Lines for the user on `never`, the codes, the stages that are in no list, and the statuses."""


def profile(
    tallies: Mapping[str, Records], source: Source, known_kinds: Mapping[str, str], trained: Conventions
) -> Profile:
    """Makes the profile from the merged tables of `tally`, or refuses an input that cannot be read as configured.

    `known_kinds` need no inferring. `trained` says how a model's study read its input; it is empty except in scoring.
    """
    values = _counts_by_column(tallies["values"], "value")
    signs = _counts_by_column(tallies["signs"], "sign")
    holders: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for row in tallies["holders"]:
        holders[row["column"]][row["value"]] = row["holders"]

    for column in (source.occupation, *source.sensitive):
        check_value_count(column, len(values[column]), source)
    _check_readable(tallies["unreadable"], signs, source)

    kinds = {column: _kind(signs[column], kinds_to_try(column, source)) for column in source.value_columns}
    kinds |= declared_kinds(source) | dict(known_kinds)
    codes = _codes(tallies["ends"], kinds, source)
    _check_criteria(kinds, signs, source)
    remarks = never.remarks(tallies["barred"], kinds, source)
    for column in stage_columns(source):
        remarks += _remarks_on_stages(column, values[column], holders[column], source)
    for column_codes in codes.values():
        remarks += column_codes.remarks

    groups = {name: _groups(name, set(values[name]), source, trained) for name in source.sensitive}
    spellings = values[source.occupation]
    occupations = _commonest_spellings(spellings)
    sizes: Counter[str] = Counter()
    for spelling, occupation in occupations.items():
        sizes[occupation] += spellings[spelling]
    return Profile(
        kinds=kinds,
        codes=dict(trained.codes) | {column: codes[column].values for column in codes},
        occupations=occupations,
        sizes=dict(sizes),
        groups=groups,
        rare={name: _rare_groups(groups[name], holders[name]) for name in source.sensitive},
        largest_pool=max((row["rows"] for row in tallies["pools"]), default=0),
        repeats=_repeats(source, trained),
        remarks=remarks,
    )


def _repeats(source: Source, trained: Conventions) -> Repeats:
    if trained.has_stage_rows:
        return "merged"
    return "stages" if source.score_order and source.id else "duplicates"


def _counts_by_column(tallied: Records, label: str) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in tallied:
        counts[row["column"]][row[label]] = row["rows"]
    return counts


def _check_readable(unreadable: Records, signs: Mapping[str, Counter[str]], source: Source) -> None:
    """Refuses a column that is mostly not of its declared kind.

    Going on without the dates, say, would give another result than the one that was asked for.
    """
    faults = {row["column"]: row for row in unreadable}
    for column, kind in declared_kinds(source).items():
        if column not in faults:
            continue
        count = faults[column]["rows"]
        filled = signs[column][FILLED]
        if count >= LEAST_PEOPLE and count > filled / 2:
            raise InputError(
                f"{first_place.spelt(faults[column])}, column {column!r}: this cell is no {kind}, nor are "
                f"{count - 1:,} more of the {filled:,} that are filled. Write them like {EXAMPLES[kind]}, "
                "or take the column out of the configuration."
            )


def _check_criteria(kinds: Mapping[str, str], signs: Mapping[str, Counter[str]], source: Source) -> None:
    """Refuses a criterion with cells that cannot be read. Leaving out all who have `Exceeds` would bend the result."""
    for column in source.criteria:
        unreadable = signs[column][FILLED] - signs[column][kinds[column]]
        if unreadable > signs[column][FILLED] * MOST_UNREADABLE_CRITERIA:
            raise InputError(
                f"source.criteria: {unreadable:,} of the {signs[column][FILLED]:,} cells of {column!r} are no number, "
                "yes or no, or letter grade. Code them as numbers, with higher for better, or list those that mean "
                "'not rated' in source.missing."
            )


def _kind(signs: Counter[str], numeric_kinds: Sequence[str]) -> str:
    """The numeric kind that reads most cells, if that is over half of them, or else a kind of string.

    A score is always numeric.
    """
    best = max(numeric_kinds, key=lambda kind: signs[kind])
    if GRADE in numeric_kinds or signs[FILLED] == 0:
        return best
    if best == "boolean":
        # `Yes`, `No` and `Maybe` are three categories.
        return best if signs[best] == signs[FILLED] else kind_of(signs)
    return best if 2 * signs[best] > signs[FILLED] else kind_of(signs)


def _codes(ends: Records, kinds: Mapping[str, str], source: Source) -> dict[str, missing.Codes]:
    """Each column's codes for "unknown", from its ends as read by the kind that it turned out to have."""
    ends_of = defaultdict(list)
    for row in ends:
        if row["kind"] == kinds[row["column"]]:
            ends_of[row["column"]].append(row)
    return {
        column: missing.codes(column, kinds[column], ends_of[column], is_score=column == source.score)
        for column in sorted(ends_of)
    }


def _commonest_spellings(spellings: Counter[str]) -> dict[str, str]:
    """For each spelling of a name, the one that most rows have. Of two as common, it is the first in the alphabet."""
    commonest: dict[str, str] = {}
    chosen = {}
    for spelling in sorted(spellings, key=lambda spelling: (-spellings[spelling], spelling)):
        chosen[spelling] = commonest.setdefault(occupation_key(spelling), spelling)
    return chosen


def _groups(attribute: str, cells: set[str], source: Source, trained: Conventions) -> dict[str, str | None]:
    """The group that each cell names, under the name that the model knows it by, if there is one."""
    renames = source.values.get(attribute, {})
    groups = groups_of(cells, is_gender(attribute, cells), renames, trained.groups.get(attribute, ()))
    renamed_in_study = trained.renamed.get(attribute, {})
    for cell, name in groups.items():
        if name:
            groups[cell] = renamed_in_study.get(rare_names.digest(name), name)
    return groups


def _rare_groups(groups: Mapping[str, str | None], holders: Holders) -> list[str]:
    """The groups that fewer than five people are in, under all their spellings together."""
    people: dict[str, set[str]] = defaultdict(set)
    for cell, name in groups.items():
        if name:
            people[name].update(holders.get(cell, ()))
    return sorted(name for name in people if len(people[name]) < LEAST_PEOPLE)


def _remarks_on_stages(column: str, values: Collection[str], holders: Holders, source: Source) -> Iterator[str]:
    """Names the stages or statuses that the configuration does not list.

    It gives no counts, which from one night to the next would show one person's outcome.
    """
    listed: list[str] = []
    if column == source.score:
        listed += source.score_order
    if column in source.status_columns:
        listed += [*source.undecided, *source.withdrawn, *source.unread]
    unlisted = sorted(value for value in values if fold(value) not in map(fold, listed))
    if not unlisted:
        return
    # What only a few people have may be a stray cell of their own.
    common = [value for value in unlisted if len(holders.get(value, ())) >= LEAST_PEOPLE]
    named = [repr(value) for value in common if len(value) <= LONGEST_STAGE][:MOST_STAGES_NAMED]
    if len(named) < len(unlisted):
        named.append("rarer ones")
    meaning = "are in neither score_order, undecided nor withdrawn" if column == source.score else "count as decided"
    yield f"  these values of {column} {meaning}: {', '.join(named)}"
