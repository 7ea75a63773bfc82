"""Compares a scoring run's input with what the model's training rows looked like."""

import pyarrow as pa

from fairrank.columns import with_columns
from fairrank.engines import Result
from fairrank.privacy import monitoring
from fairrank.steps.score import drift
from fairrank.trained import TrainedMethod


def compared(scored: Result, model: TrainedMethod) -> dict[str, pa.Table]:
    """`drift` and `exact_drift`. They are empty if the model has no baseline for any of the occupations."""
    if not len(sums := scored.table("drift")):
        return dict.fromkeys(("drift", "exact_drift"), sums)
    exact = with_columns(drift.compare(sums), model_run_id=model.run_id)
    return {"drift": monitoring.drift(exact, drift.FALSE_ALARMS), "exact_drift": exact}
