"""A group's name is data: one person may type a sentence into the column of genders.

Names that only a few people have are merged under one label. An audit's restricted tables keep them, and the table
`rare_groups` says whose they are, so that `erase` can take them out.
"""

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh64_hexdigest

from fairrank.arrays.segments import segments
from fairrank.columns import distinct, map_distinct, packed, single, stacked, unpacked, with_columns
from fairrank.config.names import INTERSECTION, RARE
from fairrank.privacy.rule import LEAST_PEOPLE

Renames = Mapping[str, Mapping[str, str]]
"""For each sensitive column, the names to replace, each with its replacement."""
ROWS_SEARCHED = 1000
"""How many of a value's rows, in one piece of the input, are searched for five different people."""


def some_holders(values: pa.Array, people: pa.Array) -> dict[Any, list[str]]:
    """For each value, the ids of up to five people who have it.

    Five are enough: put together over all pieces of the input, they show whether the value is rare.
    """
    is_filled = pc.and_(values.is_valid(), people.is_valid())
    encoded = single(values).filter(is_filled).dictionary_encode()
    people = people.filter(is_filled)
    holders_of = {}
    for value, rows in zip(encoded.dictionary.to_pylist(), segments(encoded.indices.to_numpy()), strict=True):
        ids = people.take(rows[:ROWS_SEARCHED]).unique()
        holders_of[value] = ids[:LEAST_PEOPLE].to_pylist()
    return holders_of


def holders_to_count(values: pa.Array, people: pa.Array) -> dict[Any, list[str]]:
    """As `some_holders`, with a hash in place of each id, since these go to the driver."""
    holders_of = some_holders(values, people)
    return {value: [xxh64_hexdigest(person.encode()) for person in ids] for value, ids in holders_of.items()}


def digest(name: str) -> str:
    """What a model keeps of a rare name, to know it again in a file to score."""
    return hashlib.sha256(f"fairrank:{name}".encode()).hexdigest()[:16]


def with_rare_merged(applications: pa.Table, sensitive: Sequence[str], rare: Mapping[str, Sequence[str]]) -> pa.Table:
    """The applications, with RARE in place of each rare name in their `attributes`."""
    if not any(rare.values()):
        return applications
    groups = unpacked(applications["attributes"], sensitive)
    for column, names in rare.items():
        is_rare = pc.is_in(groups[column], pa.array(names, pa.string()))
        groups[column] = pc.if_else(is_rare, RARE, groups[column])
    return with_columns(applications, attributes=packed(groups, len(applications)))


def by_column(rare_groups: Iterable[Mapping[str, Any]]) -> dict[str, list[str]]:
    """The sorted rare names of each sensitive column, from rows of `rare_groups`."""
    names: dict[str, set[str]] = {}
    for row in rare_groups:
        names.setdefault(row["attribute"], set()).add(row["group_name"])
    return {column: sorted(names[column]) for column in sorted(names)}


def merging(rare: Mapping[str, Collection[str]]) -> Renames:
    """The renames that turn every rare name into RARE."""
    return {column: dict.fromkeys(names, RARE) for column, names in rare.items()}


def renamed_group(attribute: str, group_name: str, renames: Renames) -> str:
    """The name of a group or an intersection, with each of its parts replaced."""
    columns = attribute.split(INTERSECTION)
    parts = group_name.split(INTERSECTION, len(columns) - 1)
    new_parts = [renames.get(column, {}).get(part, part) for column, part in zip(columns, parts, strict=False)]
    return INTERSECTION.join(new_parts)


def renamed(rows: pa.Table, renames: Renames, group_names: Iterable[tuple[str, str]] = ()) -> pa.Table:
    """Applies the renames to the column `group_name` of a table that also has `attribute`.

    The metrics of the protected group list several groups in one cell, with commas between them. A name may hold a
    comma too, so such a table needs `group_names`: every pair of an attribute and a group.
    """
    patterns: dict[str, list[str]] = {}
    longest_first = sorted(group_names, key=lambda pair: -len(pair[1]))
    for attribute, name in longest_first:
        patterns.setdefault(attribute, []).append(re.escape(name))

    def renamed_cell(key: str) -> str:
        attribute, _, cell = key.partition("\0")
        # Where no known name fits, the rest of the cell is one name.
        any_name = "|".join([*patterns.get(attribute, ()), ".+"])
        names = re.findall(f"(?:^|, )({any_name})(?=$|, )", cell)
        new_names = [renamed_group(attribute, name, renames) for name in names]
        return ", ".join(dict.fromkeys(new_names))

    keys = pc.binary_join_element_wise(rows["attribute"], rows["group_name"], "\0")
    return with_columns(rows, group_name=map_distinct(keys, renamed_cell, pa.string()))


def rare_group_rows(applications: pa.Table, rare: Mapping[str, Sequence[str]]) -> pa.Table:
    """Makes the rows of `rare_groups`, which say who has each rare name, from applications with their `attributes`."""
    tables = []
    for column, groups in unpacked(applications["attributes"], rare).items():
        rows = pa.table({"candidate_id": applications["candidate_id"], "group_name": groups})
        rows = rows.filter(pc.is_in(groups, pa.array(rare[column], pa.string())))
        tables.append(with_columns(rows, attribute=column))
    return distinct(stacked(tables))
