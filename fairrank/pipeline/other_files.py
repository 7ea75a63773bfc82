"""Brings in what lies outside the main input: the joined files, and each applicant's documents."""

from collections.abc import Mapping
from functools import partial
from typing import Any, TypedDict

from fairrank.columns import sum_of
from fairrank.config.documents import PathPattern
from fairrank.config.sources import Source
from fairrank.engines import Engine, Rows
from fairrank.sources.base import Cells
from fairrank.sources.documents import attach, folder
from fairrank.sources.layout import JoinedInput
from fairrank.steps.buckets import TEXT_WEIGHT, bucket_count
from fairrank.steps.intake import joins, keys
from fairrank.steps.intake.expectations import Finding

DOCUMENTS_A_BUCKET = 5000
LEAST_DOCUMENTS_A_CORE = 500
"""Fewer are read before a second process would have started."""

DocumentAccounts = dict[str, dict[str, int]]
"""For each document's column, the counts of `attach`."""


class JoinAccount(TypedDict):
    """What the run log keeps of one join."""

    path: str
    name: str
    supplied: list[str]
    match: dict[str, int]


class Joiner:
    """Carries a reader's joins out, and keeps their `accounts`."""

    def __init__(self, engine: Engine, source: Source) -> None:
        self._engine = engine
        self._source = source
        self.accounts: list[JoinAccount] = []

    def join(self, applications: Cells, theirs: Cells, joined: JoinedInput) -> Cells:
        # Each application may get a job's whole description.
        count = bucket_count(TEXT_WEIGHT * (applications.rows.count or 0) + (theirs.rows.count or 0))
        name = joins.file_name(joined.join)
        markers = joins.markers(joined.join, theirs.names, self._source)
        result = self._engine.apply(
            partial(joins.join, columns=applications.names, added=theirs.names, file=joined.join, source=self._source),
            merge=joins.MERGES,
            rows=applications.rows.by(partial(keys.by_loose_key, columns=joined.join.key, count=count)),
            theirs=theirs.rows.by(partial(keys.by_loose_key, columns=joined.join.their_key, count=count)),
        )
        match = joins.checked_match(result.records("match"), result.records("misspelt"), joined.join, self._source)
        self.accounts.append(
            JoinAccount(path=joined.join.path, name=name, supplied=joined.supplied, match=match._asdict())
        )
        return Cells(result["rows"], [*applications.names, *theirs.names, *markers])


def with_documents(engine: Engine, rows: Rows, source: Source) -> tuple[Rows, DocumentAccounts]:
    """Has the workers read each application's documents. A folder is listed once, by one task."""
    accounts = {}
    for column, path in source.documents.items():
        pattern = PathPattern(path)
        count = document_buckets(engine, rows.count or 0)
        files = engine.produce([pattern], folder.listed)["files"]
        attached = engine.apply(
            partial(attach.attach, column=column),
            heavy=True,
            merge={"counts": sum_of(*attach.COUNTS)},
            rows=rows.by(partial(keys.by_loose_key, columns=pattern.columns, count=count)),
            files=files.by(partial(keys.with_key_routed, count=count)),
        )
        rows = attached["rows"]
        [accounts[column]] = attached.records("counts") or [dict.fromkeys(attach.COUNTS, 0)]
    return rows, accounts


def document_buckets(engine: Engine, documents: int) -> int:
    """Into how many buckets so many documents are dealt. If they are worth a process for each core, those start."""
    if documents < LEAST_DOCUMENTS_A_CORE * engine.cores:
        return 1
    engine.warm_up()
    rounds = documents // (DOCUMENTS_A_BUCKET * engine.cores) + 1
    return rounds * engine.cores


def findings_of(reading: Mapping[str, Any]) -> list[Finding]:
    """What `validation_results` says of the joins and documents, from the accounts in the run log."""
    findings = []
    for account in reading.get("joins", ()):
        findings += joins.findings(account["name"], joins.Match(**account["match"]))
    for column, counts in reading.get("documents", {}).items():
        applications = counts["applications"]
        missing = applications - counts["with_file"]
        unread = counts["to_check"] - missing
        findings.append(Finding.note("document_missing", column, "the application has no file", applications, missing))
        meaning = "the file could not be read whole: it is scanned, locked, damaged or too large"
        findings.append(Finding.note("document_unread", column, meaning, applications, unread))
    return findings
