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
from fairrank.steps.intake import first_place, keys
from fairrank.steps.intake.expectations import Finding

LEAST_MATCHED = 0.1
"""If no more than this share of the smaller file's ids is in the other, the two do not belong together."""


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


def join(rows: pa.Table | None, answers: pa.Table | None, sensitive: Sequence[str], columns: Sequence[str]) -> Tables:
    """Adds the `sensitive` cells of the second file's `answers` to the main file's `rows`, which have `columns`.

    Both have the id as their `key`. Someone who is absent from the second file is of unknown group. That file's bad
    rows join the result with blank cells, on their way to the quarantine.
    """
    rows = keys.without_rows(columns) if rows is None else rows
    answers = keys.without_rows(sensitive) if answers is None else answers
    lacks_id = blanked(pa.repeat("the id is missing", len(answers)), answers["key"].is_valid())
    problem = pc.coalesce(answers["problem"], lacks_id)
    bad = with_columns(answers, problem=problem).filter(problem.is_valid())
    sound = answers.filter(problem.is_null())

    cells = unpacked(rows["cells"], columns)
    for name, answer_cells in unpacked(sound["cells"], sensitive).items():
        cells[name] = answers_of(rows["key"], sound["key"], answer_cells)
    blank_cells = packed({name: pa.nulls(len(bad), pa.string()) for name in cells}, len(bad))

    applicant_ids = rows["key"].drop_null().unique()
    answer_ids = sound["key"].drop_null().unique()
    unmatched_applicants = keys.unmatched(applicant_ids, answer_ids)
    unmatched_answers = keys.unmatched(answer_ids, applicant_ids)
    misspelt = keys.misspelt(unmatched_answers, unmatched_applicants)
    match = Match(
        applicants=len(applicant_ids),
        applicants_unmatched=len(unmatched_applicants),
        answers=len(answer_ids),
        answers_unmatched=len(unmatched_answers),
        rows=len(answers),
        bad_rows=len(bad),
        misspelt=len(misspelt),
    )
    all_rows = stacked([with_columns(rows, cells=packed(cells, len(rows))), with_columns(bad, cells=blank_cells)])
    return {
        "rows": with_columns(all_rows.drop_columns("key"), candidate_id=all_rows["key"]),
        "match": records([match._asdict()]),
        "misspelt": first_place.count(sound.filter(pc.is_in(sound["key"], misspelt))),
    }


def checked_match(
    counts: Sequence[Mapping[str, int]], misspelt: Sequence[Mapping[str, Any]], source: TableSource
) -> Match:
    """Returns how well the files match, or refuses two that do not belong together.

    The arguments are the merged tables of `join`, each with one row or none.
    """
    match = Match(**counts[0]) if counts else Match()
    main_file = source.path or source.table
    if match.misspelt > keys.MOST_MISSPELT * min(match.applicants_unmatched, match.answers_unmatched):
        raise keys.misspelt_error(misspelt[0], match.misspelt, str(main_file))
    matched = match.applicants - match.applicants_unmatched
    few_match = match.applicants > 0 and matched <= LEAST_MATCHED * min(match.applicants, match.answers)
    # Such a file gets the better message of the check on bad rows.
    has_only_bad_rows = match.bad_rows > 0 and match.answers == 0
    if few_match and not (match.answers or match.bad_rows):
        raise InputError(f"{source.sensitive_path}: the input has no rows")
    if few_match and not has_only_bad_rows:
        raise InputError(
            f"{source.sensitive_path}: only {matched:,} of its {match.answers:,} ids are among the "
            f"{match.applicants:,} of {main_file}. Check source.id and source.sensitive_id."
        )
    return match


def findings(match: Match, max_bad_share: float) -> list[Finding]:
    """What `validation_results` says of the second file."""

    column = "sensitive_path"
    few_are_bad = match.bad_rows <= max_bad_share * match.rows
    too_many_bad = "too many rows of the second file are bad"
    no_answer = "the applicant is not in the second file"
    no_applicant = "the id in the second file matches no applicant"
    return [
        Finding("second_file_bad_rows", column, "stop", too_many_bad, few_are_bad, match.rows, match.bad_rows),
        Finding.note(
            "second_file_applicants_unmatched", column, no_answer, match.applicants, match.applicants_unmatched
        ),
        Finding.note("second_file_answers_unmatched", column, no_applicant, match.answers, match.answers_unmatched),
    ]


def answers_of(people: Any, answer_ids: Any, answer_cells: pa.Array) -> pa.Array:
    """Each person's answer to one question. Several different ones are listed as alternatives."""
    answers = pa.table({"id": answer_ids, "answer": answer_cells}).drop_null().sort_by("answer")
    by_person = answers.group_by("id", use_threads=False).aggregate([("answer", "distinct")])
    listed = pc.binary_join(by_person["answer_distinct"], ALTERNATIVES)
    return single(listed.take(pc.index_in(people, single(by_person["id"]))))
