"""What a job shows when it has finished."""

from fairrank.jobs.cli import json_line
from fairrank.lake.sql import Queries
from fairrank.lake.store import Lake
from fairrank.report import decision, findings, validity
from fairrank.report.brief import AUDIT, SCORING, STANDINGS
from fairrank.report.formats import readable
from fairrank.report.run import find_run

MOST_CAVEATS = 2
"""So that a study without criteria ends with ten lines at most. The report has them all."""


def print_audit(lake: Lake, run_id: str) -> None:
    """Prints an audit's impact ratios over all occupations, and its findings."""
    json_line.show_rows(Queries(lake).stream(AUDIT, [run_id]))
    _print_findings(lake, run_id)


def print_scoring(lake: Lake, run_id: str) -> None:
    """Prints how many people each model ranked, and the scoring run's findings."""
    # If only Spark can read the lake, counting here would pass every person's row through the driver.
    if lake.direct:
        json_line.show_rows(Queries(lake).stream(SCORING, [run_id]))
    _print_findings(lake, run_id)


def _print_findings(lake: Lake, run_id: str) -> None:
    sentences = findings.summary(find_run(Queries(lake), run_id))
    print("", *map(readable, sentences), sep="\n")
    print(f"\nRun {run_id}. Its tables are in {lake.location}")


def print_decision(lake: Lake, run_id: str) -> None:
    """Prints which method a study recommends and why, with its figures beside those of the baselines."""
    run = find_run(Queries(lake), run_id)
    advice = decision.of(run)
    sentences = [advice.headline, advice.reason]
    if advice.effect:
        sentences.append(advice.effect)
    sentences += advice.caveats[:MOST_CAVEATS]
    for criterion in validity.of(run, advice.method):
        sentences += [criterion.finding, *criterion.warnings]
    print(*map(readable, sentences), sep="\n")
    json_line.show_rows(Queries(lake).stream(STANDINGS, [run_id, advice.method]), rule=False)
    print(f"Run {run_id}. Its tables are in {lake.location}; `fairrank report` shows the rest.")
