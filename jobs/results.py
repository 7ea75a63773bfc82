"""What a job shows when it has finished."""

from pathlib import Path

from fairrank.jobs import outcome
from fairrank.jobs.output import readable

from fairrank.lake.sql import Queries
from fairrank.lake.store import Lake
from fairrank.report import decision, findings
from fairrank.report.run import find_run

SUMMARY = """
SELECT s.method, s.k, s.occupations, s.ndcg, s.occupations_with_shares AS "with shares",
  s.protected_share AS "protected in top", s.protected_pool_share AS "in pool", s.parity_gap, s.ynn, s.collapsed,
  v.verdict AS "gap against original"
FROM summary s
JOIN runs r ON r.run_id = $1 AND r.job = 'evaluate'
LEFT JOIN comparisons v ON v.run_id = $1 AND v.method = s.method AND v.k = s.k AND v.occupation IS NULL
  AND v.metric = 'parity_gap' AND v.attribute = r.attribute
WHERE s.run_id = $1 ORDER BY s.k, list_position(r.config ->> '$.methods[*].name', s.method)
"""
STANDINGS = """
SELECT method, ndcg, lowest_ratio AS "lowest impact ratio" FROM standings
WHERE run_id = $1 AND method IN ($2, 'original', 'random') ORDER BY method = $2 DESC, method
"""
SCORING = """
SELECT model_run_id, ranked_by, fallback, count(DISTINCT occupation) AS occupations, count(*) AS applicants,
  count(*) FILTER (tied > 0) AS tied, estimates_group AS "estimates the group"
FROM scores WHERE run_id = $1 GROUP BY ALL ORDER BY applicants DESC
"""
AUDIT = """
SELECT attribute, group_name, applicants, selected, rate, ratio, low, high, below_four_fifths, small_group, withheld
FROM impact_ratios WHERE run_id = $1 AND occupation IS NULL ORDER BY len(attribute), attribute, group_name
"""


def print_result(lake: Lake, run_id: str, query: str) -> None:
    # Elsewhere the rows would all pass through the driver.
    if lake.direct or query != SCORING:
        outcome.show_rows(Queries(lake).stream(query, [run_id]))
    if query in (SCORING, AUDIT):
        print("", *map(readable, findings.summary(find_run(Queries(lake), run_id))), sep="\n")
    print(f"\nRun {run_id}. Its tables are in {lake.location}")


def print_decision(lake: Lake, run_id: str) -> None:
    """Ten lines at most."""
    found = decision.of(find_run(Queries(lake), run_id))
    print(*map(readable, [found.headline, found.reason, *filter(None, [found.effect]), *found.caveats[:2]]), sep="\n")
    outcome.show_rows(Queries(lake).stream(STANDINGS, [run_id, found.method]), rule=False)
    print(f"Run {run_id}. Its tables are in {lake.location}; `fairrank report` shows the rest.")


def write_report(lake: Lake, run_id: str | None, out: Path, exact: bool = False) -> Path:
    from fairrank.report import destination, render, workbook

    target, queries = destination.checked(out, lake), Queries(lake, exact)
    is_workbook = out.suffix.lower() in destination.WORKBOOKS
    content = workbook.of_audit(queries, run_id) if is_workbook else render(queries, run_id).encode()
    destination.replace(target, content, restricted=exact)
    return out.absolute()
