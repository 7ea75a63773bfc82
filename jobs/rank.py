"""Ranks the held-out rows."""

from fairrank.stages import rank as stage

from .context import Run


def rank(run: Run) -> None:
    blind = all(method.reranker is None for method in run.config.methods)
    candidates, splits, models = run.read("candidates", "splits", "models")
    people = None if blind else run.read("sensitive_attributes")[0]
    run.write(rankings=stage.rank(candidates, people, splits, models, run.plan, run.log.feature_kinds, run.config))
