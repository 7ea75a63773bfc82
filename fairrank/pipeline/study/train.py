"""Trains the rankers, and stores what their training rows looked like."""

from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.engines import Result, Rows
from fairrank.errors import UsageError
from fairrank.pipeline.study import preprocess
from fairrank.pipeline.study.state import StudyRun
from fairrank.steps.learn import train as steps
from fairrank.steps.score import baseline
from fairrank.trained import Description

BUCKET_ROWS = 10_000
"""Rankers are fitted one by one, so small buckets cost nothing and keep the cores equally busy."""


def train(run: StudyRun) -> None:
    """Fits the pooled rankers first, since the rankers of single occupations start from them."""
    if "feature_usage" not in run.log.rows["preprocess"]["row_counts"]:
        raise UsageError(f"An earlier release made the examples of the run {run.log.run_id}: run `preprocess` first")
    examples = run.take("training_examples")
    pooled = _train_pooled(run, examples)
    results = [pooled]
    if any(method.ranker.per_occupation and method.ranker.learns for method in run.config.learners):
        results.append(_train_each_occupation(run, examples, pooled))

    def from_all_fits(table: str, *more: pa.Table) -> Rows:
        return run.engine.union(*(result[table] for result in results), *more)

    untrained = steps.untrained(run.config)
    model_states = from_all_fits("model_states", untrained["model_states"])
    run.write(
        choices=from_all_fits("choices"),
        scorecards=from_all_fits("scorecards"),
        models=from_all_fits("models", untrained["models"]),
        model_states=run.engine.union(model_states, _baselines(run, model_states)),
    )
    run.keep_states(model_states)


def _train_pooled(run: StudyRun, examples: Rows) -> Result:
    """The rankers that serve all occupations, or from which the occupations' own start."""
    return run.apply(
        steps.train_pooled,
        collect=["starts"],
        heavy=True,
        examples=examples.by(partial(steps.to_pooled_fits, config=run.config)),
        kinds=run.log.feature_kinds,
        encoders=run.encoders,
        config=run.config,
    )


def _train_each_occupation(run: StudyRun, examples: Rows, pooled: Result) -> Result:
    route = partial(
        steps.to_occupation_fits, config=run.config, occupations=run.fit_buckets(run.plan.studied, BUCKET_ROWS)
    )
    return run.apply(
        steps.train_each,
        heavy=True,
        examples=examples.by(route),
        learnt=run.model_states("preprocess").by(route),
        starts={(row["fit"], row["split"]): row["state"] for row in pooled.records("starts")},
        kinds=run.log.feature_kinds,
        encoders=run.encoders,
        config=run.config,
    )


def _baselines(run: StudyRun, trained_states: Rows) -> Rows:
    """Further rows of `model_states`, by which a scoring run finds drift."""
    fit_buckets = run.fit_buckets(run.plan.sizes, preprocess.BUCKET_ROWS, run.config.sampling.occupation_rows)
    columns = ["part", "method", "occupation", "status", "reason", "state"]

    def to_their_samples(model_states: pa.Table) -> pa.Table:
        return fit_buckets.to_its_pools(model_states.filter(pc.field("split") == 0).select(columns))

    descriptions = Description.of(run.config, run.log.feature_kinds, {})
    described = run.apply(
        baseline.baselines,
        heavy=True,
        sample=run.apply(baseline.gather_sample, people=run.people, fits=fit_buckets)["sample"],
        prepared=run.model_states("preprocess").by(to_their_samples),
        trained=trained_states.by(to_their_samples),
        descriptions=[description for description in descriptions if description.learner == description.method.name],
        most=max(baseline.LEAST_ROWS, baseline.ROWS // len(run.plan.sizes)),
    )
    return described["states"]
