-- The paper's Table 1 for each finished study: the mean of occupation_summary, with the number of collapsed occupations.
-- The group figures rest on occupations_with_shares, which leaves out those with no pool above k.
SELECT run_id, dataset, as_of, method, k, count(*) AS occupations, count(protected_share) AS occupations_with_shares,
  avg(ndcg) AS ndcg, avg(protected_share) AS protected_share, avg(protected_pool_share) AS protected_pool_share,
  avg(parity_gap) AS parity_gap, avg(ynn) AS ynn, avg(in_group_order) AS in_group_order,
  count(CASE WHEN collapsed THEN 1 END) AS collapsed
FROM {occupation_summary}
GROUP BY run_id, dataset, as_of, method, k
