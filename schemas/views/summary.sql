-- The paper's Table 1 for each finished study: the mean of occupation_summary, with the number of collapsed occupations.
SELECT run_id, dataset, as_of, method, k, count(*) AS occupations,
  avg(ndcg) AS ndcg, avg(protected_share) AS protected_share, avg(protected_pool_share) AS protected_pool_share,
  avg(parity_gap) AS parity_gap, avg(ynn) AS ynn, avg(in_group_order) AS in_group_order,
  count(CASE WHEN collapsed THEN 1 END) AS collapsed
FROM {occupation_summary}
GROUP BY run_id, dataset, as_of, method, k
