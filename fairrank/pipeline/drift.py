"""Drift: `train` stores what the training rows looked like, and `score` compares its input with that."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import with_columns
from fairrank.engines import Result, Rows
from fairrank.pipeline.run import Run
from fairrank.privacy import monitoring
from fairrank.steps.score import baseline, drift
from fairrank.trained import Description, TrainedMethod


def with_baselines(run: Run, trained: Rows) -> Rows:
    """The rows of `model_states` that `train` made, and a baseline for each occupation."""
    config, kinds, fits = run.config, run.log.feature_kinds, run.fits(run.plan.sizes, 100_000)
    people: dict[str, Any] = {name: run.by_pool(name) for name in ("candidates", "splits", "texts")}
    drawn = run.apply(baseline.sample, **people, kinds=kinds, config=config, fits=fits)
    columns = ["part", "method", "occupation", "status", "reason", "state"]

    def deployed(rows: pa.Table) -> pa.Table:
        return fits.to_its_pools(rows.filter(pc.field("split") == 0).select(columns))

    made = run.apply(
        baseline.baselines,
        heavy=True,
        sample=drawn["sample"],
        prepared=run.rows("model_states", job="preprocess").by(deployed),
        trained=trained.by(deployed),
        descriptions=[own for own in Description.of(config, kinds, {}) if own.learner == own.method.name],
        most=max(baseline.LEAST_ROWS, baseline.ROWS // len(run.plan.sizes)),
    )
    return run.engine.union(trained, made["states"])


def compared(scored: Result, model: TrainedMethod) -> dict[str, pa.Table]:
    """`drift` and `exact_drift`. They are empty if the model has no baseline for any of the occupations."""
    if not len(sums := scored.table("drift")):
        return dict.fromkeys(("drift", "exact_drift"), sums)
    exact = with_columns(drift.compare(sums), model_run_id=model.run_id)
    return {"drift": monitoring.drift(exact, drift.FALSE_ALARMS), "exact_drift": exact}
