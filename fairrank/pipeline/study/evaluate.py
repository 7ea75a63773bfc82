"""Measures the rankings, and compares the methods."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import APPLICATION
from fairrank.engines import Result, Tables
from fairrank.methods import ORIGINAL
from fairrank.pipeline.run import Run
from fairrank.privacy import studies
from fairrank.steps import impact
from fairrank.steps.evaluate import compare, measure, recommend, standings, summarise


def evaluate(run: Run) -> None:
    config, attributes, measured = run.config, run.config.source.attributes, measure_pools(run)
    plan, ranking = run.plan, {row["method"] for row in measured.records("methods")}
    made = run.apply(
        summarise.summarise,
        ["averages", "estimates"],
        True,
        readings=measured["readings"],
        ranking=ranking,
        plan=run.plan,
        config=config,
    )

    def by_person(outcomes: pa.Table | None, pulls: pa.Table | None) -> Tables:
        return {
            "counts": outcomes and impact.count(outcomes, attributes),
            "squares": pulls and measure.repeats(pulls),
            "overlaps": outcomes and standings.overlaps(outcomes, plan, config),
        }

    counted = run.apply(
        by_person, ["counts", "squares", "overlaps"], outcomes=measured["outcomes"], pulls=measured["pulls"]
    )
    subjects = [{"subject": method.name, "k": k} for k in config.k for method in config.methods]
    ratios = impact.impact_ratios(counted.table("counts"), subjects)
    squares = sum((np.array(row["squares"]) for row in counted.records("squares")), np.zeros((3, 2 * len(subjects))))
    effects = compare.design_effects(squares, config)
    fits = run.table("models", "preprocess", ["method", "occupation", "split"], status="collapsed").to_pylist()
    collapsed = {(row["method"], row["occupation"]) for row in fits if row["split"] > 0}
    averages = compare.averages(made.table("averages"), collapsed)
    guessing = set(run.table("models", "train", ["method"], estimates_group=True, split=0)["method"].to_pylist())
    barred = recommend.barred_methods(config, guessing, run.log.reading("validate").get("findings", {}))
    fairness = standings.Fairness(ratios, counted.records("overlaps"), plan, config)
    run.write(
        **recommend.recommend(averages, made.table("estimates"), effects[1, 0, :, 0].max(), fairness, barred, config),
        metrics=made["metrics"],
        exact_metrics=made["exact_metrics"],
        averages=averages,
        comparisons=compare.comparisons(made.table("estimates"), effects, collapsed, config),
        exact_impact_ratios=ratios,
        impact_ratios=studies.impact_ratios(ratios, attributes),
    )


def measure_pools(run: Run) -> Result:
    buckets = run.buckets
    scaling = (pc.field("part") == "encoder") | (
        (pc.field("part") == "preprocessor") & (pc.field("method") == ORIGINAL)
    )
    return run.apply(
        measure.measure,
        ["methods"],
        heavy=True,
        rankings=run.by_pool("rankings", [*APPLICATION, "method", "split", "rank", "relevance"]),
        candidates=run.by_pool("candidates"),
        attributes=run.by_pool("sensitive_attributes"),
        scalers=run.rows("model_states", job="preprocess").by(lambda rows: buckets.to_its_pools(rows.filter(scaling))),
        kinds=run.log.feature_kinds,
        plan=run.plan,
        config=run.config,
        buckets=buckets,
    )
