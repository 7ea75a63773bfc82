"""From raw cells to typed columns: one spelling for each occupation and group, one kind for each feature."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import blanked, each_value, packed, records, single, unpacked, with_columns
from fairrank.config.names import fold, groups_of, is_gender
from fairrank.config.sources import Source
from fairrank.engines import Tables
from fairrank.errors import InputError, place
from fairrank.features import KINDS
from fairrank.features.items import kind_of, looks_like
from fairrank.privacy import rare_names
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.sources.tabular import as_text
from fairrank.steps.intake import missing
from fairrank.trained import Conventions

GRADES = ("f", "e", "d-", "d", "d+", "c-", "c", "c+", "b-", "b", "b+", "a-", "a", "a+")
MOST_OCCUPATIONS = 100_000
MOST_VALUES = 1000
TALLIES = ("values", "signs", "ends", "unreadable", "pools")
Records = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Profile:
    """What one pass over the input says about how to read it."""

    kinds: dict[str, str]
    """For each feature and the score."""
    codes: dict[str, list[float]]
    """For each column of numbers or dates, the values that mean "unknown"."""
    occupations: dict[str, str]
    """For each spelling of an occupation, the commonest."""
    sizes: dict[str, int]
    groups: dict[str, dict[str, str | None]]
    """For each attribute, the group that each cell names."""
    rare: dict[str, list[str]]
    """For each attribute, the groups of only a few people."""
    largest_pool: int
    """A lower bound, by which a pool that is too large is refused before it is gathered."""
    remarks: list[str]
    """The codes, the stages that are in no list, and the statuses that count as decided."""


def tally(rows: pa.Table, source: Source, known: Mapping[str, str]) -> Tables:
    """What `profile` needs to know of one piece of the input."""
    cells, people = _cells(rows, source), single(rows["candidate_id"])
    values = []
    for name in dict.fromkeys([source.occupation, *source.sensitive, *_stage_columns(source)]):
        texts = cells[name].cast(pa.string())
        counts = pc.value_counts(texts.drop_null())
        _check_count(name, len(counts), source)
        holders = {} if name == source.occupation else rare_names.holders_to_count(texts, people)
        for value, count in zip(*(field.to_pylist() for field in counts.flatten()), strict=True):
            values.append({"column": name, "value": value, "rows": count, "holders": holders.get(value, [])})

    signs, ends, unreadable = [], [], []
    declared = _declared_kinds(source)
    for name in source.value_columns:
        if name in declared:
            readings = {declared[name]: _parsed(cells[name], declared[name])}
            unreadable.append({"column": name} | _unreadable(rows, cells[name], readings[declared[name]]))
        elif name not in known:
            readings = _readings(cells[name], _options(name, source))
            signs += [{"column": name, "sign": sign, "rows": count} for sign, count in _signs(cells[name], readings)]
        else:
            continue
        for kind in readings.keys() & {"number", "date"} if _has_codes_sought(name, source) else ():
            ends += [{"column": name, "kind": kind} | end for end in missing.ends(readings[kind], people)]

    pools = pa.table({"occupation": cells[source.occupation], "pool": cells[source.pool or source.occupation]})
    sizes = pools.drop_null().group_by(["occupation", "pool"], use_threads=False).aggregate([([], "count_all")])
    return {
        "values": records(values),
        "signs": records(signs),
        "ends": records(ends),
        "unreadable": records(unreadable),
        "pools": sizes.filter(pc.field("count_all") >= len(rows) // 20),
    }


def profile(tallies: Mapping[str, Records], source: Source, known: Mapping[str, str], trained: Conventions) -> Profile:
    """`known` has the kinds that need no inferring. `trained` is empty, unless the input is to be scored."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    holders: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for row in tallies["values"]:
        counts[row["column"]][row["value"]] += row["rows"]
        holders[row["column"]][row["value"]].update(row["holders"])
    for name in (source.occupation, *source.sensitive):
        _check_count(name, len(counts[name]), source)
    _check_readable(tallies["unreadable"], source)

    signs: dict[str, Counter[str]] = defaultdict(Counter)
    for row in tallies["signs"]:
        signs[row["column"]][row["sign"]] += row["rows"]
    kinds = {name: _kind(signs[name], _options(name, source)) for name in source.value_columns}
    kinds |= _declared_kinds(source) | dict(known)

    ends = defaultdict(list)
    for row in tallies["ends"]:
        if row["kind"] == kinds[row["column"]]:
            ends[row["column"]].append(row)
    codes, remarks = dict(trained.codes), list(_remarks(holders, source))
    for name, pieces in sorted(ends.items()):
        codes[name], said = missing.codes(name, kinds[name], pieces, is_score=name == source.score)
        remarks += said

    groups = {name: _groups(name, set(counts[name]), source, trained) for name in source.sensitive}
    spellings = counts[source.occupation]
    commonest, sizes = dict[str, str](), Counter[str]()
    for spelling in sorted(spellings, key=lambda spelling: (-spellings[spelling], spelling)):
        sizes[commonest.setdefault(fold(spelling), spelling)] += spellings[spelling]
    pool_sizes = Counter[Any]()
    for row in tallies["pools"]:
        pool_sizes[row["occupation"], row["pool"]] += row["count_all"]
    return Profile(
        kinds=kinds,
        codes=codes,
        occupations={spelling: commonest[fold(spelling)] for spelling in spellings},
        sizes=dict(sizes),
        groups=groups,
        rare={name: _rare(groups[name], holders[name]) for name in source.sensitive},
        largest_pool=max(pool_sizes.values(), default=0),
        remarks=remarks,
    )


def parse(rows: pa.Table, source: Source, found: Profile) -> pa.Table:
    """One row for each raw row, with the columns of `candidates` and `sensitive_attributes`."""
    cells = _cells(rows, source)

    def measured(name: str, kind: str) -> pa.Array:
        return missing.without_codes(_parsed(cells[name], kind), kind, found.codes.get(name, ()))

    occupation = each_value(cells[source.occupation], found.occupations.get, pa.string())
    values = {name: _parsed(cells[name], found.kinds[name]) for name in source.features}
    numeric = [name for name in values if KINDS[found.kinds[name]].numeric]
    unreadable = {
        name: blanked(cells[name].is_valid(), pc.or_(cells[name].is_null(), values[name].is_valid()))
        for name in numeric
    }
    values |= {
        name: missing.without_codes(values[name], found.kinds[name], found.codes.get(name, ())) for name in numeric
    }
    groups = {name: each_value(cells[name], found.groups[name].get, pa.string()) for name in source.sensitive}
    score = pa.nulls(len(rows), pa.float64())
    if source.score:
        order = source.score_order
        score = _place_in(order, cells[source.score]) if order else measured(source.score, found.kinds[source.score])
    nothing, unjudged = pa.nulls(len(rows), pa.float64()), pa.nulls(len(rows), pa.string())
    if source.status_column:
        states = pa.array(["undecided"] * len(source.undecided) + ["withdrawn"] * len(source.withdrawn))
        unjudged = states.take(
            _place_in((*source.undecided, *source.withdrawn), cells[source.status_column]).cast(pa.int64())
        )
    stores = {
        store: packed(
            {name: own for name, own in values.items() if KINDS[found.kinds[name]].stored_in == store}, len(rows)
        )
        for store in ("features", "categories", "texts")
    }
    return with_columns(
        rows.select(["candidate_id", "source_file", "row_number", "problem"]),
        occupation=occupation,
        pool=occupation if source.pool in (None, source.occupation) else cells[source.pool],
        score=score,
        unjudged=unjudged,
        date=measured(source.date, "date") if source.date else nothing,
        given=measured(source.given, "number") if source.given else nothing,
        attributes=packed(groups, len(rows)),
        unreadable=packed(unreadable, len(rows)),
        **stores,
        **({"kept": packed({name: as_text(cells[name]) for name in source.kept}, len(rows))} if source.kept else {}),
    )


def _check_count(column: str, values: int, source: Source) -> None:
    if column == source.occupation and values > MOST_OCCUPATIONS:
        raise InputError(f"The input has over {MOST_OCCUPATIONS:,} occupations. Is {column!r} the right column?")
    if column != source.occupation and values > MOST_VALUES:
        advice = "put them in bands first" if column in source.sensitive else "is it the right column?"
        raise InputError(f"The column {column!r} has over {MOST_VALUES:,} values; {advice}")


def _cells(rows: pa.Table, source: Source) -> dict[str, pa.Array]:
    cells = unpacked(rows["cells"], [*source.text_columns, *source.value_columns])
    return cells | {name: missing.without_named(cells[name], named) for name, named in source.missing.items()}


def _declared_kinds(source: Source) -> dict[str, str]:
    """Of the columns that the configuration says are numbers, dates or booleans."""
    declared: dict[str | None, str] = {source.given: "number", source.date: "date"}
    declared |= {name: kind for name, kind in source.kinds.items() if KINDS[kind].numeric}
    return {name: kind for name, kind in declared.items() if name}


def _has_codes_sought(column: str, source: Source) -> bool:
    """Not in an input to score, which has no judgement, nor where `source.missing` gives the column an empty list."""
    return bool(source.score) and not source.paper_protocol and source.missing.get(column) != ()


def _readings(cells: pa.Array, options: Sequence[str]) -> dict[str, pa.Array]:
    if not pa.types.is_floating(cells.type):
        # No number or date is long, and looking for one in a résumé would be slow.
        cells = blanked(cells, pc.greater_equal(pc.binary_length(cells), 400))
    return {kind: KINDS[kind].parse_unmistakable(cells) if kind in KINDS else _parsed(cells, kind) for kind in options}


def _signs(cells: pa.Array, readings: Mapping[str, pa.Array]) -> Iterator[tuple[str, int]]:
    """How many cells each kind could read, and what the strings look like."""
    for kind, values in {**readings, "any": cells}.items():
        yield kind, len(values) - values.null_count
    if not pa.types.is_floating(cells.type):
        yield from looks_like(cells).items()


def _unreadable(rows: pa.Table, cells: pa.Array, values: pa.Array) -> dict[str, Any]:
    bad = rows.select(["source_file", "row_number"]).filter(pc.and_(cells.is_valid(), values.is_null()))
    return {"filled": len(cells) - cells.null_count, "unreadable": len(bad), **next(iter(bad[:1].to_pylist()), {})}


def _check_readable(pieces: Records, source: Source) -> None:
    """Going on without the dates, say, would give another result than the one that was asked for."""
    for column, kind in _declared_kinds(source).items():
        of_column = [piece for piece in pieces if piece["column"] == column]
        filled, unreadable = (sum(piece[count] for piece in of_column) for count in ("filled", "unreadable"))
        if unreadable >= LEAST_PEOPLE and unreadable > filled / 2:
            first = min((piece["source_file"], piece["row_number"] or 0) for piece in of_column if piece["unreadable"])
            example = {"date": "2026-03-31", "number": "12.5", "boolean": "yes and no"}[kind]
            raise InputError(
                f"{place(*first)}, column {column!r}: this cell is no {kind}, nor are {unreadable - 1:,} more of the "
                f"{filled:,} that are filled. Write them like {example}, or take the column out of the configuration."
            )


def _groups(attribute: str, cells: set[str], source: Source, trained: Conventions) -> dict[str, str | None]:
    gender, renames = is_gender(attribute, cells), source.values.get(attribute, {})
    groups = groups_of(cells, gender, renames, trained.groups.get(attribute, ()))
    renamed = trained.renamed.get(attribute, {})
    return {cell: name and renamed.get(rare_names.digest(name), name) for cell, name in groups.items()}


def _rare(groups: Mapping[str, str | None], holders: Mapping[str, set[str]]) -> list[str]:
    people = defaultdict(set)
    for cell, name in groups.items():
        people[name].update(holders[cell])
    return sorted(name for name in people if name and len(people[name]) < LEAST_PEOPLE)


def _stage_columns(source: Source) -> list[str]:
    return [name for name in (source.score if source.score_order else None, source.status) if name]


def _remarks(holders: Mapping[str, Mapping[str, set[str]]], source: Source) -> Iterator[str]:
    """Without counts, which from one night to the next would show one person's outcome."""
    for column in dict.fromkeys(_stage_columns(source)):
        listed = (
            *(source.score_order if column == source.score else ()),
            *((*source.undecided, *source.withdrawn) if column == source.status_column else ()),
        )
        others = sorted(value for value in holders[column] if fold(value) not in map(fold, listed))
        # What only a few people have may be a stray cell of their own.
        common = [value for value in others if len(value) <= 40 and len(holders[column][value]) >= LEAST_PEOPLE]
        named = [repr(value) for value in common[:20]]
        meaning = (
            "are in neither score_order, undecided nor withdrawn" if column == source.score else "count as decided"
        )
        if others:
            rest = ["rarer ones"] if len(named) < len(others) else []
            yield f"  these values of {column} {meaning}: {', '.join([*named, *rest])}"


def _options(column: str, source: Source) -> tuple[str, ...]:
    return "number", "boolean", "grade" if column == source.score else "date"


def _parsed(cells: pa.Array, kind: str) -> pa.Array:
    if kind != "grade":
        return KINDS[kind].parse(cells)
    return _place_in(GRADES, cells) if pa.types.is_string(cells.type) else pa.nulls(len(cells), pa.float64())


def _place_in(order: Sequence[str], cells: pa.Array) -> pa.Array:
    return pc.index_in(KINDS["category"].parse(cells), KINDS["category"].parse(pa.array(order))).cast(pa.float64())


def _kind(readable: Counter[str], options: Sequence[str]) -> str:
    """The kind that reads most of the cells, if that is over half of them. A score always gets the best."""
    best = max(options, key=lambda kind: readable[kind])
    if "grade" in options or readable["any"] == 0:
        return best
    # `Yes`, `No` and `Maybe` are three categories.
    enough = readable[best] == readable["any"] if best == "boolean" else 2 * readable[best] > readable["any"]
    return best if enough else kind_of(readable)
