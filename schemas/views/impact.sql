-- The impact ratios of finished studies and audits.
SELECT r.dataset, r.as_of, i.* FROM {impact_ratios} i JOIN {finished_runs} r ON i.run_id = r.run_id
