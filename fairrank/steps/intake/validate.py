"""Sorts parsed rows into the valid ones and the quarantine."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays.segments import places
from fairrank.arrays.types import Array
from fairrank.columns import APPLICATION, joined, records, single, sum_of, with_columns
from fairrank.engines import Merge, Tables
from fairrank.errors import InputError
from fairrank.steps.intake import expectations, first_place, stages
from fairrank.steps.intake.identify import position

MERGES: Mapping[str, Merge] = {
    "counts": sum_of("checked_rows", "failed_rows"),
    "reasons": first_place.merge,
    "stage_rows": sum_of("rows", "merged"),
}


def validate(rows: pa.Table, checks: Sequence[expectations.Check], repeats: stages.Repeats) -> Tables:
    """Makes `valid` and `quarantine` from whole pools, with the checks' `counts` and the quarantine's `reasons`.

    `stage_rows` counts the rows that were merged into another of the same application.
    """
    rows, extra_rows = stages.merge(rows, repeats)
    # An application that is undecided or withdrawn needs no score.
    score = pc.if_else(rows["unjudged"].is_valid(), 0.0, rows["score"])
    checked = expectations.validate(with_columns(rows, copy=copy_numbers_of(rows), score=score), checks)
    with_reasons = with_columns(rows.select(["candidate_id", *first_place.PLACE]), reason=checked.reasons)
    quarantine = first_place.in_input_order(with_reasons.filter(checked.reasons.is_valid()))
    valid = rows.filter(checked.reasons.is_null()) if len(quarantine) else rows
    return {
        "valid": valid.drop_columns(["problem", "unreadable"]),
        "quarantine": quarantine,
        "counts": checked.counts,
        "stage_rows": records([{"rows": len(rows) + extra_rows, "merged": extra_rows}]),
        "reasons": first_place.count(quarantine, reason=quarantine["reason"]),
    }


def require_sound(rows: pa.Table) -> None:
    """Refuses the input if any row is bad. It is for a ranking that has no quarantine to show."""
    # None stands for the row's own words.
    faults = {
        None: rows["problem"].is_valid(),
        "the occupation is missing": rows["occupation"].is_null(),
        "the pool is missing": rows["pool"].is_null(),
        "the id is missing": rows["candidate_id"].is_null(),
        "the id is already in this pool": copy_numbers_of(rows) > 1,
    }
    for fault, has_fault in faults.items():
        bad = rows.select([*first_place.PLACE, "problem"]).filter(has_fault)
        if len(bad):
            [first] = bad.sort_by("row_number")[:1].to_pylist()
            raise InputError(f"{first_place.spelt(first)}: {fault or first['problem']}")


def copy_numbers_of(rows: pa.Table) -> Array:
    """Numbers one id's rows in a pool from 1, in the order of `_preference`. Only the first is used."""
    copy_numbers = np.ones(len(rows), int)
    sharing_an_id = _repeats(single(rows["candidate_id"]).dictionary_encode())
    if len(sharing_an_id) == 0:
        return copy_numbers
    keys = joined(rows.select(APPLICATION).take(sharing_an_id), APPLICATION).dictionary_encode()
    copies = _repeats(keys)
    if len(copies):
        repeated = sharing_an_id[copies]
        copy_numbers[repeated] = places(keys.indices.take(copies).to_numpy(), -_preference(rows.take(repeated)))
    return copy_numbers


def _repeats(values: pa.DictionaryArray) -> Array:
    """The rows whose value another row has too. Null is no value."""
    null = len(values.dictionary)
    codes = values.indices.fill_null(null).to_numpy()
    return np.flatnonzero((np.bincount(codes)[codes] > 1) & (codes != null))


def _preference(rows: pa.Table) -> Array:
    """Each row's place when the sound and decided come first, then the best score, and then by content.

    The order of the input decides only between rows that are alike in everything.
    """
    keys = [rows["problem"].is_valid(), rows["unjudged"], rows["score"].is_null(), pc.negate(rows["score"])]
    return position([*keys, *stages.content_of(rows)])
