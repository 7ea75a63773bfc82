"""Fits the scalers and pre-processors."""

from fairrank.stages import preprocess as stage
from fairrank.stages.outputs import for_every_method, rows_of

from .context import Run


def preprocess(run: Run) -> None:
    candidates, people, splits = run.read("candidates", "sensitive_attributes", "splits")
    output = run.cached(stage.preprocess(candidates, people, splits, run.plan, run.log.feature_kinds, run.config))
    run.write(
        models=for_every_method(rows_of(output, "models"), run.config),
        causal_effects=for_every_method(rows_of(output, "causal_effects"), run.config),
        training_examples=rows_of(output, "training_examples"),
    )
