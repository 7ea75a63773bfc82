-- How much of the distance from original's protected share to the pool share each method closes, and the NDCG it keeps.
-- Distances are absolute and by occupation, so overshooting counts against a method.
-- occupations counts those with a protected share; ndcg_kept covers the others too.
SELECT m.run_id, m.dataset, m.as_of, m.method, m.k, count(m.protected_share) AS occupations,
  1 - sum(abs(m.protected_share - m.protected_pool_share))
    / nullif(sum(abs(o.protected_share - o.protected_pool_share)), 0) AS gap_closed,
  avg(m.ndcg) / nullif(avg(o.ndcg), 0) AS ndcg_kept,
  count(CASE WHEN abs(m.protected_share - m.protected_pool_share)
    > abs(o.protected_share - o.protected_pool_share) + 1e-9 THEN 1 END) AS widened
FROM {occupation_summary} m
JOIN {occupation_summary} o ON m.run_id = o.run_id AND m.k = o.k AND m.occupation = o.occupation AND o.method = 'original'
GROUP BY m.run_id, m.dataset, m.as_of, m.method, m.k
