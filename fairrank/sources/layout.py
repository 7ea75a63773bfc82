"""Which of the main input and the joined ones gives each column. The first that has it does."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from fairrank.config.sources import Join
from fairrank.errors import InputError
from fairrank.sources.tabular import Wanted, header_key

Absent = Mapping[str, str | None]
"""The columns that an input lacks, each with a similar one that it has, if any."""


class JoinedInput(NamedTuple):
    join: Join
    number: int
    """Its place in `source.join`, from 0."""
    wanted: Wanted
    """What is read of it, with its key."""
    supplied: list[str]
    """The columns that it adds to the applications."""


class Layout(NamedTuple):
    main: Wanted
    joined: list[JoinedInput]
    """Without those that add no column."""


def layout(
    wanted: Wanted, main_name: str, joins: Sequence[Join], absent_from: Callable[[Join | None, list[str]], Absent]
) -> Layout:
    """`absent_from` looks at the header of a joined input, or with None at that of the main one."""
    all_keys = [key for join in joins for key in join.key]
    sought = _each_once([*wanted.columns, *all_keys])
    absent = dict(absent_from(None, sought))
    owned = [[column for column in sought if column not in absent]]
    for join in joins:
        # No file is opened for nothing: tonight's export may hold what the study had to join.
        is_needed = any(column in absent for column in wanted.columns)
        lacking = absent_from(join, _each_once([*join.their_key, *absent])) if is_needed else absent
        if is_needed:
            _require_keys(join, lacking, absent, main_name)
        owned.append([column for column in absent if column not in lacking])
        absent = {column: hint or lacking.get(column) for column, hint in absent.items() if column not in owned[-1]}
    _require_columns([column for column in wanted.columns if column in absent], absent, main_name, joins)

    needed = set(map(header_key, wanted.columns))
    joined: list[JoinedInput] = []
    for number, join in reversed(list(enumerate(joins))):
        if supplied := [column for column in owned[number + 1] if header_key(column) in needed]:
            needed.update(map(header_key, join.key))
            joined.insert(0, _joined_input(join, number, supplied, wanted))
    main_columns = [column for column in owned[0] if header_key(column) in needed]
    return Layout(_part_of(wanted, main_columns, keys=all_keys), joined)


def _joined_input(join: Join, number: int, supplied: list[str], wanted: Wanted) -> JoinedInput:
    # A key that is also a feature is read as a value on both sides, so that both spell it alike.
    value_keys = [theirs for ours, theirs in zip(join.key, join.their_key, strict=True) if ours in wanted.values]
    with_key = wanted._replace(values=[*wanted.values, *value_keys])
    return JoinedInput(
        join, number, _part_of(with_key, _each_once([*join.their_key, *supplied]), join.their_key), supplied
    )


def _part_of(wanted: Wanted, columns: Sequence[str], keys: Sequence[str]) -> Wanted:
    text = [column for column in columns if column not in wanted.values]
    ids = [column for column in text if column in (*wanted.ids, *keys)]
    return Wanted(text, [column for column in columns if column in wanted.values], ids)


def _each_once(columns: Sequence[str]) -> list[str]:
    """Keeps the first spelling of each column."""
    spellings: dict[str, str] = {}
    for column in columns:
        spellings.setdefault(header_key(column), column)
    return list(spellings.values())


def _require_keys(join: Join, lacking: Absent, absent_so_far: Absent, main_name: str) -> None:
    for key in join.their_key:
        if key in lacking:
            raise InputError(f"{join.path}: no column {_with_hint(key, lacking)}, by which it is to be joined.")
    for key in join.key:
        if key in absent_so_far:
            raise InputError(f"{main_name}: no column {_with_hint(key, absent_so_far)}, by which to join {join.path}.")


def _require_columns(columns: Sequence[str], absent: Absent, main_name: str, joins: Sequence[Join]) -> None:
    if columns:
        named = ", ".join(_with_hint(column, absent) for column in columns)
        raise InputError(f"{main_name}: no column {named}, here or in {', '.join(join.path for join in joins)}.")


def _with_hint(column: str, absent: Absent) -> str:
    return f"{column!r} (did you mean {absent[column]!r}?)" if absent[column] else repr(column)
