"""Joins a second file of sensitive attributes to the applications, and accounts for the rows of both."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import blanked, packed, records, single, stacked, sum_of, unpacked, with_columns
from fairrank.config.names import ALTERNATIVES
from fairrank.config.sources import TableSource
from fairrank.engines import Merge, Tables
from fairrank.errors import InputError
from fairrank.sources.base import with_ids
from fairrank.steps.buckets import by_key
from fairrank.steps.intake import first_place
from fairrank.steps.intake.expectations import Finding
from fairrank.steps.intake.identify import with_text_cells

LEAST_MATCHED = 0.1
"""If no more than this share of the smaller file's ids is in the other, the two do not belong together."""
MOST_MISSPELT = 0.05
"""Of the ids without a match. A few can look alike by chance, as where ids differ by letter case."""


class Match(NamedTuple):
    """How well the two files match. The run log stores it under these names."""

    applicants: int = 0
    """The distinct ids of the main file."""
    applicants_unmatched: int = 0
    answers: int = 0
    """The distinct ids of the second file's sound rows."""
    answers_unmatched: int = 0
    rows: int = 0
    """All rows of the second file."""
    bad_rows: int = 0
    misspelt: int = 0
    """The ids of the second file that would have a match but for their spelling."""


MERGES: Mapping[str, Merge] = {"match": sum_of(*Match._fields), "misspelt": first_place.merge}


def by_loose_id(rows: pa.Table, column: str, count: int) -> pa.Table:
    """Sends rows to `count` buckets by the id in `column`. Ids that differ only in spelling meet, to be noticed."""
    rows = with_ids(with_text_cells(rows), column)
    return by_key(rows, _loose(rows["candidate_id"]), count)


def join(rows: pa.Table | None, answers: pa.Table | None, sensitive: Sequence[str], columns: Sequence[str]) -> Tables:
    """Adds the `sensitive` cells of the second file's `answers` to the main file's `rows`, which have `columns`.

    Someone who is absent from the second file is of unknown group. That file's bad rows join the result with blank
    cells, on their way to the quarantine.
    """
    rows = _without_rows(columns) if rows is None else rows
    answers = _without_rows(sensitive) if answers is None else answers
    lacks_id = blanked(pa.repeat("the id is missing", len(answers)), answers["candidate_id"].is_valid())
    problem = pc.coalesce(answers["problem"], lacks_id)
    bad = with_columns(answers, problem=problem).filter(problem.is_valid())
    sound = answers.filter(problem.is_null())

    cells = unpacked(rows["cells"], columns)
    for name, answer_cells in unpacked(sound["cells"], sensitive).items():
        cells[name] = _answers_of(rows["candidate_id"], sound["candidate_id"], answer_cells)
    blank_cells = packed({name: pa.nulls(len(bad), pa.string()) for name in cells}, len(bad))

    applicant_ids = rows["candidate_id"].drop_null().unique()
    answer_ids = sound["candidate_id"].drop_null().unique()
    unmatched_applicants = applicant_ids.filter(pc.invert(pc.is_in(applicant_ids, answer_ids)))
    unmatched_answers = answer_ids.filter(pc.invert(pc.is_in(answer_ids, applicant_ids)))
    misspelt = unmatched_answers.filter(pc.is_in(_loose(unmatched_answers), _loose(unmatched_applicants)))
    match = Match(
        applicants=len(applicant_ids),
        applicants_unmatched=len(unmatched_applicants),
        answers=len(answer_ids),
        answers_unmatched=len(unmatched_answers),
        rows=len(answers),
        bad_rows=len(bad),
        misspelt=len(misspelt),
    )
    return {
        "rows": stacked([with_columns(rows, cells=packed(cells, len(rows))), with_columns(bad, cells=blank_cells)]),
        "match": records([match._asdict()]),
        "misspelt": first_place.count(sound.filter(pc.is_in(sound["candidate_id"], misspelt))),
    }


def checked_match(
    counts: Sequence[Mapping[str, int]], misspelt: Sequence[Mapping[str, Any]], source: TableSource
) -> Match:
    """Returns how well the files match, or refuses two that do not belong together.

    The arguments are the merged tables of `join`, each with one row or none.
    """
    match = Match(**counts[0]) if counts else Match()
    main_file = source.path or source.table
    if match.misspelt > MOST_MISSPELT * min(match.applicants_unmatched, match.answers_unmatched):
        raise InputError(
            f"{first_place.spelt(misspelt[0])}: this id, and {match.misspelt - 1:,} more, match one in {main_file} "
            "but for their spelling (a decimal point, leading zeros, punctuation or letter case). "
            "Export the ids alike in both files."
        )
    matched = match.applicants - match.applicants_unmatched
    few_match = match.applicants > 0 and matched <= LEAST_MATCHED * min(match.applicants, match.answers)
    # Such a file gets the better message of the check on bad rows.
    has_only_bad_rows = match.bad_rows > 0 and match.answers == 0
    if few_match and not has_only_bad_rows:
        raise InputError(
            f"{source.sensitive_path}: only {matched:,} of its {match.answers:,} ids are among the "
            f"{match.applicants:,} of {main_file}. Check source.id and source.sensitive_id."
        )
    return match


def findings(match: Match, max_bad_share: float) -> list[Finding]:
    """What `validation_results` says of the second file."""

    def finding(name: str, action: str, meaning: str, checked: int, failed: int) -> Finding:
        allowed = max_bad_share * checked if action == "stop" else 0
        return Finding(f"second_file_{name}", "sensitive_path", action, meaning, failed <= allowed, checked, failed)

    too_many_bad = "too many rows of the second file are bad"
    no_answer = "the applicant is not in the second file"
    no_applicant = "the id in the second file is no applicant's"
    return [
        finding("bad_rows", "stop", too_many_bad, match.rows, match.bad_rows),
        finding("applicants_unmatched", "note", no_answer, match.applicants, match.applicants_unmatched),
        finding("answers_unmatched", "note", no_applicant, match.answers, match.answers_unmatched),
    ]


def _answers_of(people: pa.ChunkedArray, answer_ids: pa.ChunkedArray, answer_cells: pa.Array) -> pa.Array:
    """Each person's answer to one question. Several different ones are listed as alternatives."""
    answers = pa.table({"id": answer_ids, "answer": answer_cells}).drop_null().sort_by("answer")
    by_person = answers.group_by("id", use_threads=False).aggregate([("answer", "distinct")])
    listed = pc.binary_join(by_person["answer_distinct"], ALTERNATIVES)
    return listed.take(pc.index_in(people, single(by_person["id"])))


def _loose(ids: Any) -> pa.Array:
    """The ids without their spelling: `1281`, `001281`, `1,281` and `1281.0` are all one."""
    without_decimals = pc.replace_substring_regex(pc.utf8_lower(single(ids)), r"[.,]0{1,2}$", "")
    without_punctuation = pc.replace_substring_regex(without_decimals, r"[^\pL\pN]", "")
    return pc.utf8_ltrim(without_punctuation, "0")


def _without_rows(columns: Sequence[str]) -> pa.Table:
    """Stands for a file that has no rows in this bucket."""
    no_text = pa.array([], pa.string())
    return pa.table(
        {
            "source_file": no_text,
            "problem": no_text,
            "candidate_id": no_text,
            "row_number": pa.array([], pa.int64()),
            "cells": packed(dict.fromkeys(columns, no_text), 0),
        }
    )
