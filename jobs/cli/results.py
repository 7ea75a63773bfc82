"""What a job shows when it has finished."""

from fairrank.jobs.cli import json_line
from fairrank.lake.sql import Queries
from fairrank.lake.store import Lake
from fairrank.report import decision, findings
from fairrank.report.brief import AUDIT, SCORING, STANDINGS
from fairrank.report.formats import readable
from fairrank.report.run import find_run


def print_result(lake: Lake, run_id: str, query: str) -> None:
    # Elsewhere the rows would all pass through the driver.
    if lake.direct or query != SCORING:
        json_line.show_rows(Queries(lake).stream(query, [run_id]))
    if query in (SCORING, AUDIT):
        print("", *map(readable, findings.summary(find_run(Queries(lake), run_id))), sep="\n")
    print(f"\nRun {run_id}. Its tables are in {lake.location}")


def print_decision(lake: Lake, run_id: str) -> None:
    """Ten lines at most."""
    found = decision.of(find_run(Queries(lake), run_id))
    print(*map(readable, [found.headline, found.reason, *filter(None, [found.effect]), *found.caveats[:2]]), sep="\n")
    json_line.show_rows(Queries(lake).stream(STANDINGS, [run_id, found.method]), rule=False)
    print(f"Run {run_id}. Its tables are in {lake.location}; `fairrank report` shows the rest.")
