"""The XING profiles of Zehlike et al.: one JSON file a query."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from fairrank.engines import Engine, Rows, Tables
from fairrank.errors import InputError
from fairrank.sources.base import Identity, Reader, Record, content_of, derived, table_of
from fairrank.sources.inputs import File, Inputs

RAW = ("occupation", "gender", "profile")
DERIVED = ("occupation", "gender", "education_months", "work_months", "hits", "score")
LARGEST_FILE = 64_000_000
SECONDS_A_MONTH = 2_629_743.83
UNDATED_MONTHS = 3
"""What a job or course without dates counts for."""
SAME_YEAR_MONTHS = 6
"""What one such as `2010 - 2010` counts for."""
SPAN = re.compile(r"(?:(\d\d?)/)?(\d{4})\s*[-–]\s*(?:(\d\d?)/)?(\d{4})")


class Features(NamedTuple):
    education_months: int
    work_months: int
    hits: int
    """How often the profile was viewed."""


class XingReader(Reader):
    raw_table = "raw_xing_profiles"

    def fingerprints(self, inputs: Inputs) -> dict[str, str]:
        return inputs.fingerprints(self._files(inputs))

    def read(self, inputs: Inputs, recorded: Mapping[str, str]) -> Rows:
        return inputs.read_files(self._files(inputs), parse, ())["rows"]

    def identity(self) -> Identity:
        return Identity(content=["occupation", "profile"], sensitive=["gender"])

    def derive(self, engine: Engine, raw: Rows) -> Rows:
        return engine.apply(partial(derived, reads=RAW, writes=DERIVED, derive=_derive_row), rows=raw)["rows"]

    def _files(self, inputs: Inputs) -> Sequence[File]:
        """Returns the files of the queries. A clone of the data set also holds its README and code."""
        files = inputs.files(self.source.path)
        files = [file for file in files if file.name.lower().endswith(".json")] or files
        for file in files:
            if file.size > LARGEST_FILE:
                raise InputError(f"{file.name}: a XING file may hold at most {LARGEST_FILE // 10**6} MB")
        return files


def _derive_row(occupation: str, gender: str | None, profile: str) -> Record:
    """Returns the `DERIVED` cells of one profile."""
    try:
        education_months, work_months, hits = features(json.loads(profile))
    except (ValueError, TypeError, AttributeError):
        return Record(problem="a date or the count of hits is unreadable")
    score = (work_months + education_months) * hits
    return Record([occupation, gender, str(education_months), str(work_months), str(hits), str(score)])


def parse(name: str, file: bytes | Path) -> Iterator[Tables]:
    """Yields the profiles of one query's file as a table, with the cells `RAW`."""
    try:
        query = json.loads(content_of(file))
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {error.lineno}: not JSON: {error.msg}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{name}: not JSON in UTF-8 or UTF-16, or nested too deeply") from None
    match query:
        case {"category": str(category), "profiles": list(entries)}:
            records = [_record(category.strip() or None, entry) for entry in entries]
            yield {"rows": table_of(name, range(1, len(records) + 1), records, RAW)}
        case _:
            raise InputError(f"{name}: a XING file is an object with a category and a list of profiles")


def _record(occupation: str | None, entry: Any) -> Record:
    match entry:
        case {"profile": [dict() as person]}:
            # The gender has a cell of its own, and must not stay in the profile too.
            sex = person.pop("sex", None)
            entry.pop("sex", None)
            gender = sex if isinstance(sex, str) else None
            return Record([occupation, gender, json.dumps(entry, sort_keys=True)])
    return Record(problem="the entry holds no profile")


def features(entry: dict[str, Any]) -> Features:
    """Returns the paper's three features of one entry in a query's list of profiles."""
    person = entry["profile"][0]
    _member_since, slash, hits = (person.get("memberSince_Hits") or "").partition("/")
    return Features(
        education_months=sum(months(course.get("eduDuration")) for course in entry.get("education") or ()),
        work_months=sum(months(job.get("jobDates")) for job in person.get("jobs") or ()),
        hits=int(hits) if slash else 1,
    )


def months(span: str | None) -> int:
    """Returns the length of a span such as `03/2013 - 01/2017`, rounded up. Raises a ValueError for other text."""
    span = " ".join((span or "").lower().split())
    if span in ("", "bis heute"):
        return UNDATED_MONTHS
    if not (parts := SPAN.fullmatch(span)):
        raise ValueError("not a span of dates")
    first_month, first_year, last_month, last_year = parts.groups()
    if first_year == last_year and not first_month and not last_month:
        return SAME_YEAR_MONTHS
    length = date(int(last_year), int(last_month or 1), 1) - date(int(first_year), int(first_month or 1), 1)
    return math.ceil(length.total_seconds() / SECONDS_A_MONTH)
