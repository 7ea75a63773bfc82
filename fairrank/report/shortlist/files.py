"""A shortlist as a page, a workbook or CSV."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairrank.errors import UsageError
from fairrank.progress import showing
from fairrank.report import destination, template
from fairrank.report.run import Row
from fairrank.report.shortlist.content import LIMITS, Person, Pool, Shortlist

WIDTHS = {
    **{"rank": 7, "candidate_id": 22, "pool": 14, "occupation": 20, "score": 8, "tied": 6, "check": 30},
    **{"knock_out": 24, "reasons": 70, "met": 50, "in_part": 30, "not_found": 50, "quotes": 100},
    **{"requirement": 50, "kind": 10, "verdict": 10, "quote": 110},
}
"""Of our own columns, in a workbook."""
KEPT_WIDTH = 20
IN_EVERY_CSV = {"rank", "candidate_id", "tied", "check", "met", "in_part", "not_found"}
SHEETS = ["Shortlist", "Evidence"]
MOST_ON_A_PAGE = 20_000
MOST_IN_A_TABLE = 200_000
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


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
        header = lines.readline(100_000).strip()
    return bool(header) and not IN_EVERY_CSV.issubset(header.split(","))


def most_people(target: Path) -> int:
    return MOST_ON_A_PAGE if target.suffix.lower() in destination.PAGES else MOST_IN_A_TABLE


@showing("shortlist")
def write(shortlist: Shortlist, target: Path) -> None:
    """Only its owner can read the file, since it quotes applicants."""
    writer = {".csv": _as_csv, ".xlsx": _as_workbook}.get(target.suffix.lower(), _as_page)
    destination.replace(target, writer(shortlist), restricted=True)


def rows_of(shortlist: Shortlist) -> list[Row]:
    """A row for each person. Only a scoring run has pools, kept columns, knock-outs and reasons."""
    rows = []
    for pool, person in shortlist.people:
        row = _names(pool, person)
        # A kept column must not take the place of one of ours.
        row |= {f"{name} (kept)" if name.lower() in WIDTHS else name: value for name, value in person.kept.items()}
        score = None if person.score is None else round(person.score, 2)
        row |= {"score": score, "tied": person.tied, "check": person.check}
        if pool.name is not None:
            row["knock_out"] = person.knock_out
            row["reasons"] = "; ".join(reason.ending_in_points() for reason in person.reasons)
        for verdict in ("met", "in part", "not found"):
            named = [entry.requirement for entry in person.evidence if entry.verdict == verdict]
            row[verdict.replace(" ", "_")] = "; ".join(named)
        row["quotes"] = "; ".join(f"{entry.requirement}: “{entry.quote}”" for entry in person.evidence if entry.quote)
        rows.append(row)
    return rows


def _names(pool: Pool, person: Person) -> Row:
    names: Row = {"rank": person.rank, "candidate_id": person.candidate_id}
    return names if pool.name is None else names | {"pool": pool.name, "occupation": pool.occupation}


def _as_page(shortlist: Shortlist) -> bytes:
    return template("shortlist.html").render(shortlist=shortlist, limits=LIMITS).encode()


def _as_csv(shortlist: Shortlist) -> bytes:
    rows = rows_of(shortlist)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_as_text, rows[0]))
    writer.writerows(map(_as_text, row.values()) for row in rows)
    return text.getvalue().encode()


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a file's name such as `=1+1` as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def _as_workbook(shortlist: Shortlist) -> bytes:
    from openpyxl import Workbook

    from fairrank.report.sheets import SHEET_ROWS, add_sheet

    if sum(len(person.evidence) for _, person in shortlist.people) > SHEET_ROWS:
        raise UsageError("The evidence has more rows than a sheet holds. Name one --pool, or write a .csv file.")
    book = Workbook(write_only=True)
    rows = rows_of(shortlist)
    columns = [name for name in rows[0] if name != "quotes"]  # They have a sheet of their own.
    add_sheet(book, SHEETS[0], columns, ([row[name] for name in columns] for row in rows), _widths(columns))

    columns = [*_names(*next(shortlist.people)), "requirement", "kind", "verdict", "quote"]
    add_sheet(book, SHEETS[1], columns, _evidence_rows(shortlist), _widths(columns))
    add_sheet(book, "Notes", ["note"], ([note] for note in shortlist.all_notes()), widths=[150])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _evidence_rows(shortlist: Shortlist) -> Iterator[list[Any]]:
    for pool, person in shortlist.people:
        names = _names(pool, person).values()
        for entry in person.evidence:
            yield [*names, entry.requirement, "required" if entry.required else "preferred", entry.verdict, entry.quote]


def _widths(columns: list[str]) -> list[int]:
    return [WIDTHS.get(name, KEPT_WIDTH) for name in columns]
