"""A ranked pool with each person's evidence, as a page, a workbook or CSV."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairrank.errors import UsageError
from fairrank.matching.summary import most_points
from fairrank.pipeline.match import Person, Shortlist
from fairrank.report import destination, template
from fairrank.report.formats import counted, verdict_on
from fairrank.report.run import Row

COLUMNS = ["rank", "candidate_id", "score", "tied", "check", "met", "in_part", "not_found"]
EVIDENCE_COLUMNS = ["requirement", "required", "met", "credit", "quote"]
SHEETS = ["Shortlist", "Evidence"]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
OPEN_AT_FIRST = 10
"""How many people's evidence a page shows unfolded."""


def checked_target(out: Path) -> Path:
    """Returns the real file behind `out`. Refuses one that is the user's own, such as an export."""
    suffixes = (*destination.PAGES, *destination.WORKBOOKS, ".csv")
    target = destination.with_suffix_in(out, suffixes, "a shortlist is written to .html, .xlsx or .csv")
    if not target.parent.is_dir():
        raise UsageError(f"{out}: there is no such folder")
    if destination.is_other_workbook(target, SHEETS) or _is_other_csv(target):
        raise UsageError(f"{out}: this file is no shortlist of fairrank's; choose another name, or remove it first")
    return target


def _is_other_csv(file: Path) -> bool:
    if not (file.is_file() and file.suffix.lower() == ".csv"):
        return False
    with file.open(encoding="utf-8-sig", errors="replace") as lines:
        return lines.readline(1000).strip() not in ("", ",".join(COLUMNS))


def write(shortlist: Shortlist, target: Path) -> None:
    """Only its owner can read the file, since it quotes applicants."""
    writer = {".csv": _as_csv, ".xlsx": _as_workbook}.get(target.suffix.lower(), _as_page)
    destination.replace(target, writer(shortlist), restricted=True)


def summary(shortlist: Shortlist) -> Iterator[str]:
    """Lines for the terminal and the top of the page."""
    requirements = shortlist.job.requirements
    required = sum(requirement.required for requirement in requirements)
    people = counted(len(shortlist.people), "applicant")
    yield f"Ranked {people} by {required} required and {len(requirements) - required} preferred items."
    if to_check := sum(person.check is not None for person in shortlist.people):
        yield f"A person must read {counted(to_check, 'file')} that could not be read whole."
    if not any(person.score for person in shortlist.people):
        yield "Nobody shows any of them, so the order is a lottery."


def rows_of(shortlist: Shortlist) -> list[Row]:
    """A row of COLUMNS for each person."""
    rows = []
    for person in shortlist.people:
        row: Row = {name: getattr(person, name) for name in ("rank", "candidate_id", "score", "tied", "check")}
        row["score"] = round(person.score, 2)
        for verdict in ("met", "in part", "not found"):
            named = [entry for entry in person.evidence if verdict_on(entry.met, entry.credit) == verdict]
            row[verdict.replace(" ", "_")] = "; ".join(entry.requirement.text for entry in named)
        rows.append(row)
    return rows


def evidence_of(person: Person) -> list[Row]:
    """A row of EVIDENCE_COLUMNS for each requirement."""
    return [
        entry._asdict() | {"requirement": entry.requirement.text, "required": entry.requirement.required}
        for entry in person.evidence
    ]


def _as_page(shortlist: Shortlist) -> bytes:
    page = template("shortlist.html").render(
        shortlist=shortlist,
        summary=list(summary(shortlist)),
        most_points=most_points(shortlist.job.requirements),
        verdict_on=verdict_on,
        open_at_first=OPEN_AT_FIRST,
    )
    return page.encode()


def _as_csv(shortlist: Shortlist) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(COLUMNS)
    writer.writerows([_as_text(row[name]) for name in COLUMNS] for row in rows_of(shortlist))
    return text.getvalue().encode()


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a file's name such as `=1+1` as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def _as_workbook(shortlist: Shortlist) -> bytes:
    from openpyxl import Workbook

    from fairrank.report.sheets import add_sheet

    book = Workbook(write_only=True)
    people = ([row[name] for name in COLUMNS] for row in rows_of(shortlist))
    add_sheet(book, SHEETS[0], COLUMNS, people, widths=[7, 26, 8, 6, 30, 60, 40, 60])
    evidence = (
        [person.rank, person.candidate_id, *(row[name] for name in EVIDENCE_COLUMNS)]
        for person in shortlist.people
        for row in evidence_of(person)
    )
    add_sheet(book, SHEETS[1], ["rank", "candidate_id", *EVIDENCE_COLUMNS], evidence, widths=[7, 26, 50, 10, 8, 8, 110])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
