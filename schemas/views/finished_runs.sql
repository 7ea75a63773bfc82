-- One row for each finished study, scoring and audit.
SELECT run_id, CASE job WHEN 'evaluate' THEN 'study' ELSE job END AS kind, dataset, as_of, attribute, finished_at
FROM {runs}
WHERE job IN ('evaluate', 'score', 'audit') AND status = 'succeeded'
