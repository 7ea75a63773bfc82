"""Adds the columns of a joined input to the applications. No application is ever multiplied or dropped."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays.types import Array
from fairrank.columns import combined, encode, firsts, packed, records, single, stacked, sum_of, unpacked, with_columns
from fairrank.config.sources import Join, Source
from fairrank.engines import Merge, Tables
from fairrank.errors import InputError
from fairrank.sources import where
from fairrank.sources.conditions import without_opening
from fairrank.sources.tabular import header_key
from fairrank.steps.intake import first_place, keys, missing
from fairrank.steps.intake.attributes import answers_of
from fairrank.steps.intake.cells import read_as, stage_of, unjudged_of
from fairrank.steps.intake.expectations import Finding
from fairrank.steps.intake.stages import History


class Match(NamedTuple):
    """How well a joined input matches. The run log stores it under these names."""

    rows: int = 0
    """The sound rows of the applications."""
    rows_unmatched: int = 0
    keys_unmatched: int = 0
    """The distinct keys of those that have no match."""
    their_rows: int = 0
    their_rows_unmatched: int = 0
    their_keys_unmatched: int = 0
    misspelt: int = 0
    """The keys of the joined input that would have a match but for their spelling."""
    histories_shared: int = 0
    """The keys of a history of stages that match applications in several pools."""


MERGES: Mapping[str, Merge] = {"match": sum_of(*Match._fields), "misspelt": first_place.merge}


def file_name(join: Join) -> str:
    return PurePosixPath(join.path).name


def markers(file: Join, added: Sequence[str], source: Source) -> list[str]:
    """The cells that tell a knock-out that this input lacks an opening. Only one joined by the pool has them."""
    is_of_openings = [header_key(key) for key in file.key] == [header_key(source.pool or source.occupation)]
    return [without_opening(column) for column in added if is_of_openings and where.as_written(column) in added]


def join(
    rows: pa.Table | None,
    theirs: pa.Table | None,
    columns: Sequence[str],
    added: Sequence[str],
    file: Join,
    source: Source,
) -> Tables:
    """Adds the cells `added` of `theirs`, which is the input `file`, to `rows`, which have `columns`.

    Both have a `key`. An application without a match gets blanks. The joined input's bad rows join the result with
    blank cells, on their way to the quarantine.
    """
    rows = keys.without_rows(columns) if rows is None else rows
    theirs = keys.without_rows(added) if theirs is None else theirs
    bad = theirs.filter(theirs["problem"].is_valid())
    sound = theirs.filter(theirs["problem"].is_null())
    by_key = _one_row_a_key(sound.filter(sound["key"].is_valid()), added, file_name(file), source)

    matched = by_key.take(pc.index_in(rows["key"], single(by_key["key"])))
    cells = unpacked(rows["cells"], columns) | unpacked(matched["cells"], added)
    cells |= dict.fromkeys(markers(file, added, source), pc.if_else(matched["key"].is_null(), "true", None))
    widened = with_columns(
        rows, cells=packed(cells, len(rows)), problem=pc.coalesce(rows["problem"], matched["problem"])
    )
    blank_cells = packed({column: pa.nulls(len(bad), pa.string()) for column in cells}, len(bad))
    sound_rows = rows.filter(rows["problem"].is_null())
    shared = _keys_in_several_pools(sound_rows, by_key, source) if _is_history(added, source) else 0
    return {
        "rows": stacked([widened, with_columns(bad, cells=blank_cells)]).drop_columns("key"),
        **_accounts(sound_rows, sound, shared),
    }


def _is_history(added: Sequence[str], source: Source) -> bool:
    return bool(source.score_order) and source.score in added


def _keys_in_several_pools(rows: pa.Table, theirs: pa.Table, source: Source) -> int:
    pool = source.pool or source.occupation
    matched = rows.filter(pc.is_in(rows["key"], single(theirs["key"])))
    if not len(matched) or pool not in rows["cells"].type.names:
        return 0
    return int(_disagree(encode(matched["key"])[0], unpacked(matched["cells"], [pool])[pool]).sum())


def _one_row_a_key(theirs: pa.Table, added: Sequence[str], name: str, source: Source) -> pa.Table:
    """A table of `key`, `cells` and `problem`. Of a history of stages the furthest counts; other rows must agree."""
    if not len(theirs):
        return theirs.select(["key", "problem"]).append_column("cells", packed(unpacked(theirs["cells"], added), 0))
    key = encode(theirs["key"])[0]
    cells = unpacked(theirs["cells"], added)
    is_history = _is_history(added, source)
    stage = pa.nulls(len(key), pa.float64())
    if is_history:
        score = str(source.score)
        cells[score] = missing.without_named(cells[score], source.missing.get(score, ()))
        stage = stage_of(cells[score], source)
    history = History(key, stage, unjudged_of(cells, source, len(key)), list(cells.values()))
    distinct_keys = history.furthest(single(theirs["key"]))

    merged = {}
    problem = pa.nulls(len(distinct_keys), pa.string())
    for column, its_cells in cells.items():
        if column in source.sensitive:
            merged[column] = answers_of(distinct_keys, theirs["key"], its_cells)
        elif is_history and column in source.status_columns and column != source.score:
            merged[column] = history.furthest(its_cells)
        elif is_history and column == source.date:
            merged[column] = history.earliest(its_cells, read_as(its_cells, "date"))
        else:
            merged[column] = history.filled(its_cells)
            if not is_history and not where.is_as_written(column):
                fault = f"{name} has several rows for it, which differ in {column!r}"
                problem = pc.coalesce(problem, pc.if_else(_disagree(key, its_cells), fault, None))
    return pa.table({"key": distinct_keys, "problem": problem, "cells": packed(merged, len(distinct_keys))})


def _disagree(key: Array, cells: pa.Array) -> Array:
    """For each key, whether its filled cells differ."""
    key_count = key.max() + 1
    if key_count == len(key):
        return np.zeros(key_count, bool)
    value = encode(cells)[0]
    filled = np.flatnonzero(value >= 0)
    return np.bincount(key[filled][firsts(combined(key[filled], value[filled]))], minlength=key_count) > 1


def _accounts(rows: pa.Table, theirs: pa.Table, histories_shared: int) -> Tables:
    our_keys = single(rows["key"]).drop_null().unique()
    their_keys = single(theirs["key"]).drop_null().unique()
    ours_alone = keys.unmatched(our_keys, their_keys)
    theirs_alone = keys.unmatched(their_keys, our_keys)
    misspelt = keys.misspelt(theirs_alone, ours_alone)
    match = Match(
        rows=len(rows),
        rows_unmatched=len(keys.unmatched(single(rows["key"]), their_keys)),
        keys_unmatched=len(ours_alone),
        their_rows=len(theirs),
        their_rows_unmatched=len(keys.unmatched(single(theirs["key"]), our_keys)),
        their_keys_unmatched=len(theirs_alone),
        misspelt=len(misspelt),
        histories_shared=histories_shared,
    )
    return {
        "match": records([match._asdict()]),
        "misspelt": first_place.count(theirs.filter(pc.is_in(theirs["key"], misspelt))),
    }


def checked_match(
    counts: Sequence[Mapping[str, int]], misspelt: Sequence[Mapping[str, Any]], join: Join, source: Source
) -> Match:
    """Returns how well an input matches, or refuses it. The arguments are the merged tables of `join`.

    It may match few rows, as HR records do. But past applications of which none matches have the wrong file or key.
    """
    match = Match(**counts[0]) if counts else Match()
    if match.misspelt > keys.MOST_MISSPELT * min(match.keys_unmatched, match.their_keys_unmatched):
        raise keys.misspelt_error(misspelt[0], match.misspelt, "the applications")
    if source.score and 0 < match.rows == match.rows_unmatched:
        raise InputError(f"{join.path}: none of its rows matches an application by {', '.join(map(repr, join.key))}.")
    if match.histories_shared:
        raise InputError(
            f"{join.path}: by {', '.join(map(repr, join.key))}, one history of stages fits applications in several "
            f"pools. Join it by an application's own id, or add {source.pool or source.occupation!r} to its key."
        )
    return match


def findings(name: str, match: Match) -> list[Finding]:
    """What `validation_results` says of the joined input `name`."""
    no_row = "the application has no row in this joined file"
    no_application = "the row of this joined file matches no application"
    return [
        Finding.note("join_applications_unmatched", name, no_row, match.rows, match.rows_unmatched),
        Finding.note("join_rows_unmatched", name, no_application, match.their_rows, match.their_rows_unmatched),
    ]
