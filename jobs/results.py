"""What a job prints when it has finished."""

from fairrank.config import Config
from fairrank.lake.sql import Queries
from fairrank.locations import local_path

from .output import show

SUMMARY = """
SELECT s.method, s.k, s.occupations, s.ndcg, s.occupations_with_shares AS "with shares",
  s.protected_share AS "protected in top", s.protected_pool_share AS "in pool", s.parity_gap, s.ynn, s.collapsed,
  v.verdict AS "gap against original"
FROM summary s
JOIN finished_runs r USING (run_id)
LEFT JOIN comparisons v ON v.run_id = $1 AND v.method = s.method AND v.k = s.k AND v.occupation IS NULL
  AND v.metric = 'parity_gap' AND v.attribute = r.attribute
WHERE s.run_id = $1 ORDER BY s.k, list_position($2, s.method)
"""
SCORING = """
SELECT model_run_id, ranked_by, fallback, count(DISTINCT occupation) AS occupations, count(*) AS applicants
FROM scores WHERE run_id = $1 GROUP BY ALL ORDER BY applicants DESC
"""
AUDIT = """
SELECT attribute, group_name, applicants, selected, rate, ratio, low, high, below_four_fifths, small_group
FROM impact_ratios WHERE run_id = $1 AND occupation IS NULL ORDER BY attribute, group_name
"""


def print_summary(lake: str, run_id: str, config: Config) -> None:
    print_result(lake, run_id, SUMMARY, [method.name for method in config.methods])


def print_result(lake: str, run_id: str, query: str, *more: object) -> None:
    # Elsewhere DuckDB may lack the credentials that Spark has, and the finished job must not fail for that.
    if local_path(lake):
        show(Queries(lake).stream(query, [run_id, *more]))
    print(f"\nRun {run_id}. Its tables are in {lake}")
