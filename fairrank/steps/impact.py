"""Impact ratios, for a method's top k and for real outcomes.

A subject is one way of being selected: by a method at some k, or by reaching some stage.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fairrank.applications import Applications
from fairrank.arrays.types import UNKNOWN, Array
from fairrank.columns import (
    as_lists,
    as_matrix,
    combined,
    encode,
    firsts,
    packed,
    records,
    stacked,
    summed,
    unpacked,
    with_columns,
)
from fairrank.metrics.base import UNKNOWN_NAME
from fairrank.metrics.impact import FALSE_FINDINGS, design_effects, ratios

NOT_COUNTED = -1
"""The outcome of an application that is in no denominator of a subject."""


class _Sums(NamedTuple):
    """For each cell, sums over its people. A person may have several applications, and be selected several times."""

    applicants: Array
    selected: Array
    applications_squared: Array
    applications_by_selections: Array
    selections_squared: Array
    people: Array


SUMS = _Sums._fields
"""The columns of `count` that add up over buckets."""


def outcomes(people: Applications, person: Array, outcome: Array, buckets: int) -> pa.Table:
    """Makes the rows that `count` takes, and sends all those of one `person` to the same bucket.

    `outcome` is applications × subjects: 1 for selected, 0 for not, or NOT_COUNTED.
    """
    table = pa.table(
        {
            "person": person,
            "occupation": people.table["occupation"],
            "groups": packed(people.groups, len(people)),
            "outcome": as_lists(outcome),
            "bucket": person % buckets,
        }
    )
    return table.filter((outcome != NOT_COUNTED).any(axis=1))


def count(rows: pa.Table, attributes: Iterable[str]) -> pa.Table:
    """The SUMS for each subject and cell. A cell is a group in one occupation or, with a null occupation, in all."""
    person = np.unique(rows["person"].to_numpy(), return_inverse=True)[1]
    outcome = np.ascontiguousarray(as_matrix(rows["outcome"]).T)
    occupation_codes = encode(rows["occupation"])[0]
    no_occupation = pa.nulls(len(rows), pa.string())
    counts = []
    for attribute, groups in unpacked(rows["groups"], attributes).items():
        group_codes = encode(groups)[0]
        scopes = [(rows["occupation"], combined(occupation_codes, group_codes)), (no_occupation, combined(group_codes))]
        for occupation, cell in scopes:
            cells = pa.table({"occupation": occupation, "group_name": groups}).take(firsts(cell))
            cells = with_columns(cells, group_name=cells["group_name"].fill_null(UNKNOWN_NAME), attribute=attribute)
            for subject, sums in enumerate(_sums_by_subject(outcome, person, cell)):
                counts.append(with_columns(cells, subject=subject, **sums._asdict()).filter(sums.applicants > 0))
    return stacked(counts)


def impact_ratios(counts: pa.Table, subjects: Sequence[Mapping[str, Any]], least_people: int = 0) -> pa.Table:
    """Makes the exact impact ratios from what `count` gave in all buckets.

    `subjects` holds the `subject` and `k` of each column of outcomes. A group with fewer than `least_people` gets no
    ratio, and is never the reference.
    """
    if not len(counts):
        return counts
    keys = ["subject", "attribute", "occupation", "group_name"]
    rows = summed(counts, keys).sort_by([(name, "ascending") for name in keys])
    subject = encode(rows["subject"])[0]
    attribute = encode(rows["attribute"])[0]
    occupation = encode(rows["occupation"])[0]
    sums = _Sums(*(rows[name].to_numpy() for name in SUMS))

    # All of an attribute's cells within occupations share one correlation, and its overall cells another.
    family = combined(subject, attribute, occupation == UNKNOWN)
    squares = (sums.applications_squared, sums.applications_by_selections, sums.selections_squared)
    effect = design_effects(family, sums.applicants, sums.selected, squares)
    is_compared = (rows["group_name"].to_numpy() != UNKNOWN_NAME) & (sums.people >= least_people)
    scope = combined(subject, attribute, occupation)
    figures = ratios(scope, is_compared, sums.applicants, sums.selected, effect)

    # The reference is the luckiest group, so any two groups of an occupation could have shown a gap by chance.
    pairs = _pairs_of_groups(combined(subject, occupation), scope, is_compared)
    is_clear = figures.pop("p") * pairs < FALSE_FINDINGS
    figures["beyond_chance"] = figures["below_four_fifths"] * is_clear  # A product, so that NaN stays NaN.
    figures["effect"] = effect
    columns = {name: pa.array(values, from_pandas=True) for name, values in figures.items()}
    for flag in ("below_four_fifths", "beyond_chance"):
        columns[flag] = columns[flag].cast(pa.bool_())
    names = records(subjects).take(rows["subject"])
    rows = rows.drop_columns(["applications_squared", "applications_by_selections", "selections_squared"])
    return with_columns(rows, subject=names["subject"], k=names["k"], withheld=False, **columns)


def _sums_by_subject(outcome: Array, person: Array, cell: Array) -> Iterator[_Sums]:
    """`outcome` is subjects × applications. `person` and `cell` are codes from 0, for each application."""
    if person.max() + 1 == len(person):
        # Everyone applied once, so a person's counts are 0 or 1, and are their own squares.
        for of_subject in outcome:
            applicants = _whole_sums(cell, of_subject != NOT_COUNTED)
            selected = _whole_sums(cell, of_subject == 1)
            yield _Sums(
                applicants=applicants,
                selected=selected,
                applications_squared=applicants,
                applications_by_selections=selected,
                selections_squared=selected,
                people=applicants,
            )
        return

    member = combined(person, cell)
    cell_of_member = cell[firsts(member)]
    for of_subject in outcome:
        applications = np.bincount(member, of_subject != NOT_COUNTED)
        selections = np.bincount(member, of_subject == 1)
        yield _Sums(
            applicants=_whole_sums(cell_of_member, applications),
            selected=_whole_sums(cell_of_member, selections),
            applications_squared=_whole_sums(cell_of_member, applications * applications),
            applications_by_selections=_whole_sums(cell_of_member, applications * selections),
            selections_squared=_whole_sums(cell_of_member, selections * selections),
            people=_whole_sums(cell_of_member, applications > 0),
        )


def _whole_sums(codes: Array, values: Array) -> Array:
    return np.bincount(codes, values).astype(np.int64)


def _pairs_of_groups(occupation: Array, scope: Array, is_compared: Array) -> Array:
    """For each row, how many pairs of groups are compared in its `occupation`. A pair is within one `scope`."""
    others_in_scope = np.bincount(scope, is_compared)[scope] - 1
    return np.bincount(occupation, is_compared * others_in_scope / 2)[occupation]
