-- The run that each alias means now.
SELECT alias, run_id, promoted_at
FROM (SELECT *, row_number() OVER (PARTITION BY alias ORDER BY promoted_at DESC) AS age FROM {promotions}) p
WHERE age = 1
