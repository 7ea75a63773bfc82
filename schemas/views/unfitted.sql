-- Fits of finished studies that were skipped or collapsed, and why.
SELECT r.dataset, r.as_of, m.run_id, m.method, m.split, m.occupation, m.status, m.reason
FROM {models} m JOIN {finished_runs} r ON m.run_id = r.run_id
WHERE m.status <> 'fitted'
