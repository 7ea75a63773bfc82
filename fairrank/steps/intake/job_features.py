"""Matches each application to its job. That gives `evidence`, and a few more features for every ranker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import APPLICATION, fields_of, packed, single, unpacked, with_columns
from fairrank.config.job import JobColumns
from fairrank.errors import InputError
from fairrank.features.encoder import Features
from fairrank.matching.encoder import EncoderId, encoder_of
from fairrank.matching.evidence import Applicant, Evidence, assess
from fairrank.matching.requirements import Job, Opening, Requirement, Synonyms
from fairrank.matching.summary import feature_of, features_of
from fairrank.matching.texts import Cell
from fairrank.rankers.match import POINTS
from fairrank.steps.intake import standing

NO_REQUIREMENT = "no requirement was found for the job"
SEARCHED_KINDS = ("text", "list")
EVIDENCE = pa.schema(
    {"column_name": pa.string(), "requirement": pa.string(), "required": pa.bool_(), "met": pa.bool_()}
    | {"credit": pa.float64(), "quote": pa.string(), "feature": pa.string()}
)
ROWS_AT_A_TIME = 2000
"""So many applications are held as Python objects."""


@dataclass(frozen=True)
class Matcher:
    """All that decides how applications are matched, besides the applications themselves."""

    columns: JobColumns
    kinds: Mapping[str, str]
    """The applicants' features that may be used. One that was left out as a leak or a stand-in is not searched."""
    synonyms: Synonyms
    encoder: EncoderId | None
    this_year: int
    """For applications without a date."""

    @property
    def searched(self) -> dict[str, str]:
        return {name: kind for name, kind in self.kinds.items() if kind in SEARCHED_KINDS}

    @property
    def minimums(self) -> list[str]:
        return [feature for feature in self.columns.minimums if feature in self.kinds]

    def check(self) -> None:
        """Refuses a job that these features could never meet."""
        if self.columns.texts and not self.searched:
            raise InputError(
                "source.job needs a feature to search, and none is a document, a text or a list. "
                "Add one, or name its kind in source.kinds."
            )
        for feature in self.minimums:
            if self.kinds[feature] != "number":
                raise InputError(f"source.job.minimums: {feature!r} was read as a {self.kinds[feature]}, not a number")


class Matched(NamedTuple):
    rows: pa.Table
    """With the job's features among their `features`, and without the opening's cells."""
    evidence: pa.Table


def match_rows(rows: pa.Table, matcher: Matcher) -> Matched:
    """Matches valid rows, each to the job that its own cells describe."""
    jobs = _jobs_of(rows, matcher)
    encoder = encoder_of(matcher.encoder) if matcher.encoder else None
    shares: list[dict[str, float]] = []
    evidence_tables = []
    for start in range(0, len(rows), ROWS_AT_A_TIME):
        some_rows = rows.slice(start, ROWS_AT_A_TIME)
        evidence = list(assess(_applicants(some_rows, jobs[start : start + ROWS_AT_A_TIME], matcher), encoder))
        shares += map(features_of, evidence)
        evidence_tables.append(_evidence_table(some_rows, evidence, matcher.columns))

    check = pa.array([None if job.requirements else NO_REQUIREMENT for job in jobs], pa.string())
    if "check" in rows.column_names:
        check = standing.listed([single(rows["check"]), check])
    return Matched(with_columns(with_shares(rows, shares), check=check), pa.concat_tables(evidence_tables))


def with_shares(rows: pa.Table, shares: Sequence[Mapping[str, float]]) -> pa.Table:
    """Gives each row the features that say how well it meets its job, in place of the opening's cells."""
    features = fields_of(rows["features"])
    features |= {name: pa.array([share.get(name) for share in shares], pa.float64()) for name in POINTS}
    return with_columns(rows.drop_columns(["opening", "minimums"]), features=packed(features, len(rows)))


def _jobs_of(rows: pa.Table, matcher: Matcher) -> list[Job]:
    """Each row's job. Rows with the same cells share one, so a description is read once."""
    texts = {
        role: cells.dictionary_encode() for role, cells in unpacked(rows["opening"], matcher.columns.texts).items()
    }
    minimums = [cells.to_pylist() for cells in unpacked(rows["minimums"], matcher.minimums).values()]
    codes = [cells.indices.to_pylist() for cells in texts.values()]
    jobs: dict[tuple[object, ...], Job] = {}
    job_of_row = []
    for row in range(len(rows)):
        key = tuple(column[row] for column in (*codes, *minimums))
        if key not in jobs:
            least = tuple(zip(matcher.minimums, (column[row] for column in minimums), strict=True))
            cells = {role: column[row].as_py() for role, column in texts.items()}
            jobs[key] = Job(Opening(**cells, minimums=least), matcher.synonyms)
        job_of_row.append(jobs[key])
    return job_of_row


def _applicants(rows: pa.Table, jobs: Sequence[Job], matcher: Matcher) -> list[Applicant]:
    kinds = matcher.searched | dict.fromkeys(matcher.minimums, "number")
    values = {name: cells.to_pylist() for name, cells in Features(rows, kinds).values.items()}
    dates = pc.floor(rows["date"]).cast(pa.int32()).cast(pa.date32())
    years = pc.year(dates).fill_null(matcher.this_year).to_pylist()
    applicants = []
    for row, job in enumerate(jobs):
        cells = [
            Cell(values[name][row], kind == "list") for name, kind in matcher.searched.items() if values[name][row]
        ]
        applicants.append(Applicant(job, cells, {name: values[name][row] for name in matcher.minimums}, years[row]))
    return applicants


def _evidence_table(rows: pa.Table, evidence: Sequence[Sequence[Evidence]], columns: JobColumns) -> pa.Table:
    entries = [entry for of_row in evidence for entry in of_row]
    requirements = [entry.requirement for entry in entries]
    cells = [
        list(map(partial(_column_of, columns), requirements)),
        [requirement.text for requirement in requirements],
        [requirement.required for requirement in requirements],
        [entry.met for entry in entries],
        [entry.credit for entry in entries],
        [entry.quote for entry in entries],
        list(map(feature_of, requirements)),
    ]
    row_of_entry = np.repeat(np.arange(len(rows)), [len(of_row) for of_row in evidence])
    applications = rows.select([*APPLICATION, "source_file", "row_number"]).take(row_of_entry)
    return with_columns(
        applications, **{field.name: pa.array(cells[place], field.type) for place, field in enumerate(EVIDENCE)}
    )


def _column_of(columns: JobColumns, requirement: Requirement) -> str:
    """The job's column that asks for it."""
    return columns.minimums[requirement.feature] if requirement.feature else getattr(columns, requirement.origin)
