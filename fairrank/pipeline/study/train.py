"""Trains the rankers, and stores what their training rows looked like."""

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.engines import Result, Rows
from fairrank.errors import UsageError
from fairrank.pipeline.study import preprocess
from fairrank.pipeline.study.state import OWN_EXAMPLES, POOLED_EXAMPLES, StudyRun
from fairrank.steps.learn import train as steps
from fairrank.steps.score import baseline
from fairrank.trained import Description


def train(run: StudyRun) -> None:
    """Fits the pooled rankers first, since the rankers of single occupations start from them."""
    if "feature_usage" not in run.log.rows["preprocess"]["row_counts"]:
        raise UsageError(f"An earlier release made the examples of the run {run.log.run_id}: run `preprocess` first")
    pooled = _train_pooled(run)
    results = [pooled]
    if OWN_EXAMPLES in run.example_routes:
        results.append(_train_each_occupation(run, pooled))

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


def _train_pooled(run: StudyRun) -> Result:
    """The rankers that serve all occupations, or from which the occupations' own start."""
    return run.apply(
        steps.train_pooled,
        collect=["starts"],
        heavy=True,
        examples=run.take_examples(POOLED_EXAMPLES),
        kinds=run.log.feature_kinds,
        encoders=run.encoders,
        config=run.config,
    )


def _train_each_occupation(run: StudyRun, pooled: Result) -> Result:
    return run.apply(
        steps.train_each,
        heavy=True,
        examples=run.take_examples(OWN_EXAMPLES),
        learnt=run.model_states("preprocess").by(run.example_routes[OWN_EXAMPLES]),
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
