"""Measures the rankings, and compares the methods."""

from functools import partial

import pyarrow as pa

from fairrank.columns import APPLICATION, distinct, sum_of
from fairrank.config import Config
from fairrank.engines import Result
from fairrank.engines.pieces import Step
from fairrank.pipeline.study.state import StudyRun
from fairrank.privacy import studies
from fairrank.steps import impact
from fairrank.steps.evaluate import compare, hires, measure, recommend, repeats, standings, totals, validity

MEASURING_MERGES = {"methods": distinct, **hires.MERGES}


def evaluate(run: StudyRun) -> None:
    """Sums the pools' figures up in the engine. The driver then compares the methods and recommends one."""
    config = run.config
    measured = run.measured or measure_stored_rankings(run)
    summed = _sum_up(run, measured)
    estimates = summed.table("estimates")
    effects = repeats.design_effects(summed.table("squares"))
    ratios = _impact_ratios(summed.table("counts"), config)
    collapsed = _collapsed_fits(run)
    averages = compare.averages(summed.table("averages"), collapsed)
    fairness = standings.Fairness(ratios, summed.records("overlaps"), run.plan, config)
    ndcg_effect = repeats.largest_of_ndcg(effects, config.k[0])
    run.write(
        **recommend.recommend(averages, estimates, ndcg_effect, fairness, _barred_methods(run), config),
        **_validity(run, measured),
        averages=averages,
        comparisons=compare.comparisons(estimates, effects, collapsed, config),
        exact_impact_ratios=ratios,
        impact_ratios=studies.impact_ratios(ratios, config.source.attributes),
    )


def measuring_step(run: StudyRun) -> Step:
    """The step that takes `rankings`, `people` and `states`."""
    return partial(measure.measure, kinds=run.log.feature_kinds, plan=run.plan, config=run.config, buckets=run.buckets)


def measure_stored_rankings(run: StudyRun) -> Result:
    """Measures the rankings in the lake, where `rank` ran in another process."""
    rankings = run.read("rankings", [*APPLICATION, "method", "split", "rank", "relevance", "predicted_score"])
    return run.apply(
        measuring_step(run),
        heavy=True,
        merge=MEASURING_MERGES,
        rankings=rankings.by(run.buckets.by_pool),
        people=run.people,
        states=run.tested_states(),
    )


def _sum_up(run: StudyRun, measured: Result) -> Result:
    return run.apply(
        totals.sum_up,
        collect=["averages", "estimates"],
        heavy=True,
        write=["metrics", "exact_metrics"],
        merge={"counts": sum_of(*impact.SUMS), "squares": sum_of(*repeats.SQUARES), "overlaps": sum_of("product")},
        readings=measured["readings"],
        outcomes=measured["outcomes"],
        pulls=measured["pulls"],
        ranking_methods={row["method"] for row in measured.records("methods")},
        plan=run.plan,
        config=run.config,
    )


def _validity(run: StudyRun, measured: Result) -> dict[str, pa.Table]:
    if not run.config.source.criteria:
        return {}
    spreads = measured.table("spreads")
    summed = run.apply(
        hires.sum_up,
        merge={"sums": sum_of(*hires.SUMS)},
        hires=measured["hires"],
        scales=hires.scales(spreads),
        config=run.config,
    )
    return {"validity": validity.table(summed.table("sums"), spreads, run.config)}


def _impact_ratios(counts: pa.Table, config: Config) -> pa.Table:
    subjects = [{"subject": method.name, "k": k} for k in config.k for method in config.methods]
    return impact.impact_ratios(counts, subjects)


def _collapsed_fits(run: StudyRun) -> set[tuple[str, str]]:
    """The method and occupation of each pre-processor or ranker that collapsed in a split that was tested."""
    collapsed: set[tuple[str, str]] = set()
    for fit in run.fetch("models", ["part", "method", "occupation", "split"], status="collapsed").to_pylist():
        # Split 0 and the fallbacks rank only new applicants, so no figure of the study rests on them.
        if fit["split"] == 0 or fit["part"] == "fallback":
            continue
        is_pooled = fit["occupation"] is None
        occupations = run.plan.studied if is_pooled else [fit["occupation"]]
        collapsed.update((fit["method"], occupation) for occupation in occupations)
    return collapsed


def _barred_methods(run: StudyRun) -> dict[str, str]:
    estimating = run.fetch("models", ["method"], job="train", estimates_group=True, split=0)["method"].to_pylist()
    return recommend.barred_methods(run.config, set(estimating), run.log.reading("validate").get("findings", {}))
