"""Trains the rankers."""

from functools import partial
from typing import Any

from fairrank.errors import UsageError
from fairrank.pipeline.drift import with_baselines
from fairrank.pipeline.run import Run
from fairrank.steps.learn import train as step


def train(run: Run) -> None:
    if "feature_usage" not in run.log.rows["preprocess"]["row_counts"]:
        raise UsageError(f"An earlier release made the examples of the run {run.log.run_id}: run `preprocess` first")
    config, examples = run.config, run.rows("training_examples")
    shared: dict[str, Any] = {"kinds": run.log.feature_kinds, "encoders": run.encoders, "config": config}
    pooled = examples.by(partial(step.to_pooled_fits, config=config))
    made = [run.apply(step.train_pooled, ["starts"], True, examples=pooled, **shared)]
    if any(method.ranker.per_occupation and method.ranker.learns for method in config.learners):
        starts = {(row["fit"], row["split"]): row["state"] for row in made[0].records("starts")}
        route = partial(step.to_own_fits, config=config, occupations=run.fits(run.plan.studied, 10_000))
        learnt = run.rows("model_states", job="preprocess").by(route)
        made.append(
            run.apply(step.train_each, heavy=True, examples=examples.by(route), learnt=learnt, starts=starts, **shared)
        )
    untrained = step.untrained(config)
    fits = {name: run.engine.union(*(own[name] for own in made), untrained[name]) for name in untrained}
    run.write(
        **{name: run.engine.union(*(own[name] for own in made)) for name in ("choices", "scorecards")},
        models=fits["models"],
        model_states=with_baselines(run, fits["model_states"]),
    )
    run.forget("training_examples")
