-- The comparisons of finished studies.
SELECT r.dataset, r.as_of, c.* FROM {comparisons} c JOIN {finished_runs} r ON c.run_id = r.run_id
