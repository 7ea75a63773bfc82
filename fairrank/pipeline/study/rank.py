"""Ranks the held-out rows."""

import pyarrow.compute as pc

from fairrank.pipeline.run import Run
from fairrank.steps.evaluate import rank as step
from fairrank.trained import Description


def rank(run: Run) -> None:
    config, buckets = run.config, run.buckets
    blind = all(method.reranker is None for method in config.methods)
    made = run.apply(
        step.rank_held_out,
        heavy=True,
        candidates=run.by_pool("candidates"),
        splits=run.by_pool("splits"),
        texts=run.by_pool("texts"),
        states=run.rows("model_states").by(lambda rows: buckets.to_its_pools(rows.filter(pc.field("split") > 0))),
        attributes=None if blind else run.by_pool("sensitive_attributes"),
        descriptions=Description.of(config, run.log.feature_kinds, {}),
        config=config,
    )
    run.write(rankings=run.in_pools(made["rankings"]))
    run.forget("splits", "texts")
