"""The few rows that sum a run up, as queries. `$1` is the run's id."""

# A study: each method at each k.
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

# A study: the method `$2`, beside original and the control.
STANDINGS = """
SELECT method, ndcg, lowest_ratio AS "lowest impact ratio" FROM standings
WHERE run_id = $1 AND method IN ($2, 'original', 'random') ORDER BY method = $2 DESC, method
"""

# A scoring run: how many applicants each model ranked.
SCORING = """
SELECT model_run_id, ranked_by, fallback, count(DISTINCT occupation) AS occupations, count(*) AS applicants,
  count(*) FILTER (tied > 0) AS tied, count(failed) AS "knocked out",
  count("check") AS "to be read", estimates_group AS "estimates the group"
FROM scores WHERE run_id = $1 GROUP BY ALL ORDER BY applicants DESC
"""

# An audit: the impact ratios over all occupations.
AUDIT = """
SELECT attribute, group_name, applicants, selected, rate, ratio, low, high, below_four_fifths, small_group, withheld
FROM impact_ratios WHERE run_id = $1 AND occupation IS NULL ORDER BY len(attribute), attribute, group_name
"""
