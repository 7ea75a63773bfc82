"""Measures the rankings, and compares the methods."""

from fairrank.stages import evaluate as stage
from fairrank.stages.compare import compare
from fairrank.stages.impact import impact_ratios
from fairrank.stages.outputs import rows_of

from .context import Run


def evaluate(run: Run) -> None:
    rankings, candidates, people, models = run.read("rankings", "candidates", "sensitive_attributes", "models")
    output = run.cached(
        stage.evaluate(rankings, candidates, people, models, run.plan, run.log.feature_kinds, run.config)
    )
    metrics = rows_of(output, "metrics")
    run.write(
        metrics=metrics.repartition("method", "split"),
        comparisons=compare(metrics, models, run.plan, run.config),
        impact_ratios=impact_ratios(rows_of(output, "selections").withColumnRenamed("method", "subject")),
    )
