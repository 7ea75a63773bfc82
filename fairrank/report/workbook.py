"""An audit's figures as a workbook."""

import io

from openpyxl import Workbook

from fairrank.errors import UsageError
from fairrank.lake.sql import Queries
from fairrank.lake.tables import tables
from fairrank.report import notices, summaries
from fairrank.report.run import Run, find_run
from fairrank.report.sheets import SHEET_ROWS, add_sheet

SHEETS = {
    "impact_ratios": "Impact ratios",
    "funnel": "Funnel",
    "knock_outs": "Knock-outs",
    "realised": "Realised NDCG",
    "realised_impact": "Realised impact",
    "scoring_rates": "Scoring rates",
}


def of_audit(queries: Queries, run_id: str | None) -> bytes:
    """Returns a workbook with the summary, each open table of the audit, and what their columns mean."""
    run = None if run_id is None else find_run(queries, run_id)
    if run is None or run.kind != "audit":
        raise UsageError("Only an audit has a workbook: give its --run-id, or write an .html file")
    written = [name for name in SHEETS if run.written.get(name)]
    for name in written:
        if run.written[name] > SHEET_ROWS:
            raise UsageError(f"The table {name} has more rows than a sheet holds; export it with `fairrank sql`")

    book = Workbook(write_only=True)
    _add_summary(book, run)
    meanings = []
    for name in written:
        meanings += _add_table(book, run, name)
    add_sheet(book, "Columns", ["sheet", "column", "meaning"], meanings, widths=[18, 20, 130])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _add_summary(book: Workbook, run: Run) -> None:
    rows = [("Data", run.dataset), ("Run", run.run_id), *summaries.facts(run).items(), ("Note", summaries.LIMITS)]
    for tool in summaries.of_stored_ranks(run):
        rows += [("", ""), ("fairrank's ranks", "In the sheets Scoring rates and Realised impact"), *tool.facts.items()]
    if run.exact:
        rows.insert(0, ("RESTRICTED", notices.RESTRICTED))
    elif run.blurred:
        rows.append(("Noise", notices.NOISE["audit"]))
    add_sheet(book, "Summary", ["Summary for New York City's Local Law 144", ""], rows, widths=[48, 150])


def _add_table(book: Workbook, run: Run, name: str) -> list[tuple[str, str, str]]:
    """Adds a table's sheet, and returns its rows for the sheet "Columns"."""
    table = tables()[name]
    # An audit's impact ratios have no k.
    left_out = ("run_id", "k") if name == "impact_ratios" else ("run_id",)
    columns = [column for column in table.columns if column not in left_out]
    selections = []
    widths = []
    meanings = []
    for column in columns:
        column_type = table.columns[column].sql_type
        # A blank cell would read as a gap in the data.
        selections.append(f"coalesce({column}, '(all)')" if column in ("occupation", "period") else column)
        widths.append(26 if column_type == "string" else max(len(column) + 3, 10))
        meanings.append((SHEETS[name], column, table.columns[column].comment))
    order = ", ".join(f"{key} NULLS FIRST" for key in table.keys)
    rows = run.rows(f"SELECT {', '.join(selections)} FROM {name} WHERE run_id = $1 ORDER BY {order}")
    add_sheet(book, SHEETS[name], columns, (row.values() for row in rows), widths)
    return meanings
