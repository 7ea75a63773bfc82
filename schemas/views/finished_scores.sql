-- The rows of finished scorings. It holds ids, like the table scores.
SELECT r.dataset, r.as_of, s.* FROM {scores} s JOIN {finished_runs} r ON s.run_id = r.run_id
