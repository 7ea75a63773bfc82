"""The first pass over the input. It counts what `profile` needs to know, a piece at a time.

| Table        | A row for each                   | It holds                                        |
|--------------|----------------------------------|-------------------------------------------------|
| `values`     | occupation, group and stage      | its number of rows                              |
| `holders`    | group and stage                  | up to five people who have it                   |
| `signs`      | column and sign of a kind        | how many cells show that sign                   |
| `ends`       | very low or high value, by kind  | up to five people who have it                   |
| `unreadable` | column whose kind is declared    | how many cells are not of it, and the first one |
| `pools`      | one of the largest pools         | its number of rows, or a lower bound            |
| `barred`     | value of `never`, by kind        | in how many pieces of the input it occurs       |
"""

from collections import defaultdict
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import blanked, records, single, stacked, sum_of, summed, with_columns
from fairrank.config.sources import Source
from fairrank.engines import Merge, Tables
from fairrank.errors import InputError
from fairrank.features import KINDS
from fairrank.features.items import looks_like
from fairrank.privacy.rare_names import holders_to_count
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps.intake import first_place, missing, never
from fairrank.steps.intake.cells import GRADE, cells_of, declared_kinds, kinds_to_try, read_as, stage_columns

MOST_OCCUPATIONS = 100_000
MOST_VALUES = 1000
"""Of a column of groups or stages."""
FILLED = "filled"
"""The sign that every cell shows unless it is blank."""
LONG_CELL_BYTES = 400
"""No number or date is so long, and looking for one in a résumé would be slow."""
LARGE_POOLS = 20
"""So many of the largest pools are remembered. A pool that is too large to rank will be among them."""


def tally(rows: pa.Table, source: Source, known_kinds: Mapping[str, str]) -> Tables:
    """Makes the tables above for one piece of the input. The columns in `known_kinds` need no signs."""
    cells = cells_of(rows, source)
    return {
        **_tally_names(cells, single(rows["candidate_id"]), source),
        **_tally_kinds(cells, rows, source, known_kinds),
        "barred": never.occurrences(cells, source),
        "pools": _large_pools(cells[source.occupation], cells[source.pool or source.occupation]),
    }


def check_value_count(column: str, values: int, source: Source) -> None:
    """Refuses a column of occupations, groups or stages that has too many different values to be one."""
    if column == source.occupation and values > MOST_OCCUPATIONS:
        raise InputError(f"The input has over {MOST_OCCUPATIONS:,} occupations. Is {column!r} the right column?")
    if column != source.occupation and values > MOST_VALUES:
        advice = "put them in bands first" if column in source.sensitive else "is it the right column?"
        raise InputError(f"The column {column!r} has over {MOST_VALUES:,} values; {advice}")


def _tally_names(cells: Mapping[str, pa.Array], people: pa.Array, source: Source) -> Tables:
    """Makes `values` and `holders`."""
    values = []
    holders = []
    for column in dict.fromkeys([source.occupation, *source.sensitive, *stage_columns(source)]):
        texts = cells[column].cast(pa.string())
        names, counts = pc.value_counts(texts.drop_null()).flatten()
        check_value_count(column, len(names), source)
        values.append(with_columns(pa.table({"value": names, "rows": counts}), column=column))
        if column != source.occupation:
            for name, ids in holders_to_count(texts, people).items():
                holders.append({"column": column, "value": name, "holders": ids})
    return {"values": stacked(values), "holders": records(holders)}


def _tally_kinds(
    cells: Mapping[str, pa.Array], rows: pa.Table, source: Source, known_kinds: Mapping[str, str]
) -> Tables:
    """Makes `signs`, `ends` and `unreadable`."""
    declared = declared_kinds(source)
    people = single(rows["candidate_id"])
    signs = []
    ends = []
    unreadable = []
    for column in source.value_columns:
        sign_counts = {FILLED: _filled(cells[column])}
        if column in declared:
            values = read_as(cells[column], declared[column])
            readings = {declared[column]: values}
            is_unreadable = pc.and_(cells[column].is_valid(), values.is_null())
            unreadable.append(first_place.count(rows.select(first_place.PLACE).filter(is_unreadable), column=column))
        elif column not in known_kinds:
            readings = _trial_readings(cells[column], kinds_to_try(column, source))
            sign_counts |= _signs(cells[column], readings)
        else:
            continue
        signs += [{"column": column, "sign": sign, "rows": count} for sign, count in sign_counts.items()]
        if _has_codes_sought(column, source):
            for kind in readings.keys() & missing.KINDS_WITH_CODES:
                ends += [{"column": column, "kind": kind} | end for end in missing.ends(readings[kind], people)]
    return {"signs": records(signs), "ends": records(ends), "unreadable": stacked(unreadable)}


def _trial_readings(cells: pa.Array, kinds: tuple[str, ...]) -> dict[str, pa.Array]:
    """The cells as each of these kinds would read them, where that leaves no doubt."""
    if not pa.types.is_floating(cells.type):
        cells = blanked(cells, pc.greater_equal(pc.binary_length(cells), LONG_CELL_BYTES))
    return {kind: read_as(cells, kind) if kind == GRADE else KINDS[kind].parse_unmistakable(cells) for kind in kinds}


def _signs(cells: pa.Array, readings: Mapping[str, pa.Array]) -> dict[str, int]:
    """How many cells each kind could read, and what the strings look like."""
    signs = {kind: _filled(values) for kind, values in readings.items()}
    if not pa.types.is_floating(cells.type):
        signs |= looks_like(cells)
    return signs


def _filled(values: pa.Array) -> int:
    return len(values) - values.null_count


def _has_codes_sought(column: str, source: Source) -> bool:
    """Whether to look for codes such as 999 in this column.

    An input to score, which has no judgement, takes its model's codes. An empty list in `source.missing` says that
    the column has none.
    """
    is_of_applicants = column in source.measured
    return bool(source.score) and is_of_applicants and not source.paper_protocol and source.missing.get(column) != ()


def _large_pools(occupations: pa.Array, pools: pa.Array) -> pa.Table:
    names = pa.table({"occupation": occupations.cast(pa.string()), "pool": pools.cast(pa.string())})
    return _merge_pools(with_columns(names.drop_null(), rows=1))


def _merge_pools(sizes: pa.Table) -> pa.Table:
    sizes = summed(sizes, ["occupation", "pool"])
    return sizes.sort_by([("rows", "descending")])[:LARGE_POOLS]


def _merge_holders(holders: pa.Table) -> pa.Table:
    """Keeps five people for each value, which is enough to show that it is not rare."""
    labels = [name for name in holders.column_names if name != "holders"]
    people = defaultdict(set)
    for row in holders.to_pylist():
        people[tuple(row[name] for name in labels)].update(row["holders"])
    merged = []
    for key, ids in people.items():
        merged.append(dict(zip(labels, key, strict=True)) | {"holders": sorted(ids)[:LEAST_PEOPLE]})
    return records(merged)


def _merge_ends(ends: pa.Table) -> pa.Table:
    """Keeps the lowest and highest values of each column, for each kind that it may have."""
    by_reading = defaultdict(list)
    for row in _merge_holders(ends).sort_by("number").to_pylist():
        by_reading[row["column"], row["kind"]].append(row)
    return records([row for ascending in by_reading.values() for row in missing.outermost(ascending)])


MERGES: Mapping[str, Merge] = {
    "values": sum_of("rows"),
    "holders": _merge_holders,
    "signs": sum_of("rows"),
    "ends": _merge_ends,
    "unreadable": first_place.merge,
    "pools": _merge_pools,
    "barred": sum_of("pieces"),
}
