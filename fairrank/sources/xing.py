"""The XING profiles of Zehlike et al.: one JSON file a query."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from fairrank.config.sources import XingSource
from fairrank.errors import InputError
from fairrank.sources.files import File, FileSystem, batch_of, derive_cells, fingerprints, parse_files
from fairrank.sources.identity import with_digest_ids

LARGEST_FILE = 64_000_000
SECONDS_A_MONTH = 2_629_743.83
UNDATED_MONTHS = 3
SAME_YEAR_MONTHS = 6
SPAN = re.compile(r"(?:(\d\d?)/)?(\d{4})\s*[-–]\s*(?:(\d\d?)/)?(\d{4})")


def inputs(spark: SparkSession, source: XingSource) -> dict[str, str]:
    return fingerprints(_files(spark, source))


def read(spark: SparkSession, source: XingSource, recorded: Mapping[str, str]) -> DataFrame:
    rows = parse_files(spark, _files(spark, source), parse, ["occupation", "gender", "profile"])
    return with_digest_ids(rows, ["occupation", "profile"], ["gender"])


def derive(raw: DataFrame, source: XingSource) -> DataFrame:
    def cells(occupation: str, gender: str | None, profile: str) -> list[str | None]:
        try:
            education, work, hits = features(json.loads(profile))
        except (ValueError, TypeError, AttributeError):
            return ["a date or the count of hits is unreadable", *[None] * 6]
        return [None, occupation, gender, *map(str, (education, work, hits, (work + education) * hits))]

    made = ["occupation", "gender", "education_months", "work_months", "hits", "score"]
    return derive_cells(raw, ["occupation", "gender", "profile"], made, cells)


def parse(name: str, content: bytes) -> Iterator[pa.RecordBatch]:
    try:
        query = json.loads(content)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {error.lineno}: not JSON: {error.msg}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{name}: not JSON in UTF-8 or UTF-16, or nested too deeply") from None
    if not (
        isinstance(query, dict) and isinstance(query.get("category"), str) and isinstance(query.get("profiles"), list)
    ):
        raise InputError(f"{name}: a XING file is an object with a category and a list of profiles")
    rows: list[tuple[Any, ...]] = []
    for position, entry in enumerate(query["profiles"], 1):
        match entry:
            case {"profile": [dict() as person]}:
                sex = person.pop("sex", None)
                entry.pop("sex", None)
                profile = json.dumps(entry, sort_keys=True)
                rows.append(
                    (position, None, query["category"].strip() or None, sex if isinstance(sex, str) else None, profile)
                )
            case _:
                rows.append((position, "the entry holds no profile", None, None, None))
    yield batch_of(rows, 3)


def features(entry: dict[str, Any]) -> tuple[int, int, int]:
    """Months of education, months of work, and profile hits."""
    person = entry["profile"][0]
    _, slash, hits = (person.get("memberSince_Hits") or "").partition("/")
    return (
        sum(months(course.get("eduDuration")) for course in entry.get("education") or ()),
        sum(months(job.get("jobDates")) for job in person.get("jobs") or ()),
        int(hits) if slash else 1,
    )


def months(span: str | None) -> int:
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


def _files(spark: SparkSession, source: XingSource) -> list[File]:
    """A clone of the data set also holds its README and code."""
    files = FileSystem(spark, source.path).files()
    files = [file for file in files if file.name.lower().endswith(".json")] or files
    for file in files:
        if file.size > LARGEST_FILE:
            raise InputError(f"{file.name}: a XING file may hold at most {LARGEST_FILE // 10**6} MB")
    return files
