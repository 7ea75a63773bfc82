"""Trains the rankers."""

from fairrank.stages import train as stage
from fairrank.stages.outputs import for_every_method, rows_of

from .context import Run


def train(run: Run) -> None:
    [examples] = run.read("training_examples")
    output = run.cached(stage.train_pooled(examples, run.config))
    if (own := stage.train_per_occupation(examples, output, run.plan, run.config)) is not None:
        output = output.union(run.cached(own))
    models, controls = (
        for_every_method(rows_of(output, "models"), run.config),
        run.lake.frame("models", stage.control_models(run.config)),
    )
    run.write(
        models=models.unionByName(controls, allowMissingColumns=True).coalesce(2),
        choices=for_every_method(rows_of(output, "choices"), run.config).coalesce(2),
    )
