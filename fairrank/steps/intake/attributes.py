"""Joins a second file of sensitive attributes to the applications, and accounts for the rows of both."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import blanked, packed, records, single, stacked, unpacked, with_columns
from fairrank.config.names import ALTERNATIVES
from fairrank.config.sources import TableSource
from fairrank.engines import Tables
from fairrank.errors import InputError, place
from fairrank.sources.base import with_ids
from fairrank.steps.buckets import by_key
from fairrank.steps.intake.identify import with_text_cells

COUNTS = ("applicants", "applicants_unmatched", "answers", "answers_unmatched", "rows", "bad_rows", "misspelt")
LEAST_MATCHED = 0.1
MOST_MISSPELT = 0.05
"""Of the ids without a match. A few can look alike by chance, as where ids differ by letter case."""


def by_loose_id(rows: pa.Table, column: str, count: int) -> pa.Table:
    """Ids that differ only in spelling meet too, so that they can be noticed."""
    rows = with_ids(with_text_cells(rows), column)
    return by_key(rows, _loose(rows["candidate_id"]), count)


def join(rows: pa.Table | None, answers: pa.Table | None, sensitive: Sequence[str], columns: Sequence[str]) -> Tables:
    """`columns` are the main file's. Someone who is absent from the second file is of unknown group."""
    rows, answers = (_empty(names) if own is None else own for own, names in ((rows, columns), (answers, sensitive)))
    problem = pc.coalesce(
        answers["problem"], blanked(pa.repeat("the id is missing", len(answers)), answers["candidate_id"].is_valid())
    )
    bad, sound = with_columns(answers, problem=problem).filter(problem.is_valid()), answers.filter(problem.is_null())

    cells = unpacked(rows["cells"], columns)
    for name, column in unpacked(sound["cells"], sensitive).items():
        given = pa.table({"id": sound["candidate_id"], "answer": column}).drop_null().sort_by("answer")
        distinct = given.group_by("id", use_threads=False).aggregate([("answer", "distinct")])
        joined = pc.binary_join(distinct["answer_distinct"], ALTERNATIVES)
        cells[name] = joined.take(pc.index_in(rows["candidate_id"], single(distinct["id"])))
    set_aside = with_columns(bad, cells=packed({name: pa.nulls(len(bad), pa.string()) for name in cells}, len(bad)))

    main, second = (own["candidate_id"].drop_null().unique() for own in (rows, sound))
    main_alone, second_alone = (a.filter(pc.invert(pc.is_in(a, b))) for a, b in ((main, second), (second, main)))
    misspelt = second_alone.filter(pc.is_in(_loose(second_alone), _loose(main_alone)))
    counts = (main, main_alone, second, second_alone, answers, bad, misspelt)
    first = sound.filter(pc.is_in(sound["candidate_id"], misspelt)).select(["source_file", "row_number"])
    return {
        "rows": stacked([with_columns(rows, cells=packed(cells, len(rows))), set_aside]),
        "counts": records([dict(zip(COUNTS, map(len, counts), strict=True))]),
        "misspelt": first.sort_by([("source_file", "ascending"), ("row_number", "ascending")])[:1],
    }


def checked_match(
    counts: Sequence[Mapping[str, int]], misspelt: Sequence[Mapping[str, Any]], source: TableSource
) -> dict[str, int]:
    """The counts of all buckets, unless they show that the two files do not belong together."""
    total = {name: sum(own[name] for own in counts) for name in COUNTS}
    main, unmatched = source.path or source.table, min(total["applicants_unmatched"], total["answers_unmatched"])
    if total["misspelt"] > MOST_MISSPELT * unmatched:
        first = min(misspelt, key=lambda row: (row["source_file"], row["row_number"] or 0))
        raise InputError(
            f"{place(**first)}: this id, and {total['misspelt'] - 1:,} more, match one in {main} but for their "
            "spelling (a decimal point, leading zeros, punctuation or letter case). Export the ids alike in both files."
        )
    matched = total["applicants"] - total["applicants_unmatched"]
    # A file that is all broken rows gets the better message of the check on bad rows.
    if (
        total["applicants"]
        and matched <= LEAST_MATCHED * min(total["applicants"], total["answers"])
        and (total["answers"] or not total["bad_rows"])
    ):
        raise InputError(
            f"{source.sensitive_path}: only {matched:,} of its {total['answers']:,} ids are among the "
            f"{total['applicants']:,} of {main}. Check source.id and source.sensitive_id."
        )
    return total


def findings(match: Mapping[str, int], max_bad_share: float) -> list[dict[str, Any]]:
    """Rows for `validation_results`, from what `checked_match` gave."""
    checks = (
        ("rows", "bad_rows", "stop", "too many rows of the second file are bad"),
        ("applicants", "applicants_unmatched", "note", "the applicant is not in the second file"),
        ("answers", "answers_unmatched", "note", "the id in the second file is no applicant's"),
    )
    return [
        {"expectation": f"second_file_{failed}", "column_name": "sensitive_path", "action": action, "meaning": meaning}
        | {"checked_rows": match[checked], "failed_rows": match[failed]}
        | {"success": match[failed] <= (max_bad_share * match[checked] if action == "stop" else 0)}
        for checked, failed, action, meaning in (checks if match else ())
    ]


def _loose(ids: Any) -> pa.Array:
    """`1281`, `001281`, `1,281` and `1281.0` are all one."""
    whole = pc.replace_substring_regex(pc.utf8_lower(single(ids)), r"[.,]0{1,2}$", "")
    return pc.utf8_ltrim(pc.replace_substring_regex(whole, r"[^\pL\pN]", ""), "0")


def _empty(columns: Sequence[str]) -> pa.Table:
    text = pa.array([], pa.string())
    named = dict.fromkeys(("source_file", "problem", "candidate_id"), text) | {"row_number": pa.array([], pa.int64())}
    return pa.table(named | {"cells": packed(dict.fromkeys(columns, text), 0)})
