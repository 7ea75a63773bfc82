"""Do the intervals cover the truth? Usage: python -m benchmarks.verdicts

Rankings are made up here, and measured by the study's own steps. Two blind rankers of equal merit see different
features, each of which one group has less of, so every true difference between them is zero.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.stats import norm

from fairrank.applications import Applications
from fairrank.arrays import states
from fairrank.arrays.segments import places
from fairrank.arrays.types import Array
from fairrank.columns import packed, records, stacked, with_columns
from fairrank.config import Config
from fairrank.metrics.intervals import LEAST_POOLS
from fairrank.steps import impact
from fairrank.steps.buckets import Buckets
from fairrank.steps.evaluate import compare, measure, repeats, summarise
from fairrank.steps.learn.groups import Plan
from fairrank.steps.learn.split import MOST_TESTED

SPLITS = 5
TEST_SHARE = 0.3
K = 10
METHODS = ("original", "other")
PROTECTED_SHARE = 0.35
AUDIT_RATE = 0.3
AUDIT_RATIO = 0.68
"""In a simulated audit, group a is selected at this rate, and group b at this share of it."""
AUDIT_LOADING = 0.95
"""How far an application's luck is its person's, so that one person's applications mostly fare alike."""
CONFIG = Config.model_validate(
    {
        "dataset": "simulated",
        "source": {"kind": "table", "path": "-", "occupation": "job", "features": ["x"], "sensitive": ["group"]},
        "methods": ["original", {"name": "other", "ranker": {"max_steps": 1}}],
    }
)


class Applicants(NamedTuple):
    people: pa.Table
    """Sorted by pool."""
    predicted: Array
    """People × METHODS."""


class Evaluation(NamedTuple):
    """The tables that a study would write."""

    comparisons: pd.DataFrame
    averages: pd.DataFrame
    impact_ratios: pd.DataFrame


def held_out(people: Applications, pools: int, splits: int, dated: bool, rng: np.random.Generator) -> list[Array]:
    """A mask for each split of who is tested, as a study would choose. With dates, the pools open one after another."""
    turn = people.pool % pools
    if dated:
        time_in_pool = 0.5 if holds_out_whole_pools(pools, dated) else rng.random(len(people))
        time = (turn + time_in_pool) / pools
        # The first third is only trained on, and the splits share the rest.
        period = np.floor((time - 1 / 3) * 1.5 * splits)
        return [period == split for split in range(splits)]
    if holds_out_whole_pools(pools, dated):
        pools_a_split = round(pools * TEST_SHARE)
        return [(turn - split * pools_a_split) % pools < pools_a_split for split in range(splits)]
    stratum = 2 * people.pool + people.finest.codes
    quota = np.bincount(stratum)[stratum] * TEST_SHARE
    return [places(stratum, rng.random(len(people))) <= quota + rng.random() for _ in range(splits)]


def holds_out_whole_pools(pools: int, dated: bool) -> bool:
    tested_pools = round(pools * MOST_TESTED) if dated else pools
    return tested_pools >= LEAST_POOLS


def evaluated(
    people: pa.Table, predicted: Array, rng: np.random.Generator, splits: int = SPLITS, dated: bool = False
) -> Evaluation:
    """Ranks some `Applicants`, holds people out, and measures and compares the methods by the study's own steps."""
    applications = Applications(people, CONFIG.source, {})
    sizes = {name: len(rows) for name, rows in applications.by_occupation().items()}
    pools = len(np.unique(applications.pool)) // len(sizes)
    rankings = []
    for split, is_held in enumerate(held_out(applications, pools, splits, dated, rng), 1):
        for method, scores in zip(METHODS, predicted.T, strict=True):
            rank = places(applications.pool, scores)
            ranking = with_columns(people, method=method, split=split, rank=rank, relevance=people["score"])
            rankings.append(ranking.filter(is_held))
    plan = Plan(
        sizes,
        skipped={},
        whole_pools=frozenset(sizes if holds_out_whole_pools(pools, dated) else ()),
        protected={name: ["b"] for name in sizes},
    )
    model_states = scaler_states(list(sizes))
    buckets = Buckets(sizes, 10**9)
    measured = measure.measure(stacked(rankings), people, model_states, {"x": "number"}, plan, CONFIG, buckets)
    summary = summarise.summarise(measured["readings"], METHODS, plan, CONFIG)
    effects = repeats.design_effects(repeats.squares(measured["pulls"], CONFIG))
    counts = impact.count(measured["outcomes"], ["group"])
    return Evaluation(
        comparisons=compare.comparisons(summary["estimates"], effects, (), CONFIG).to_pandas(),
        averages=compare.averages(summary["averages"], ()).to_pandas(),
        impact_ratios=impact.impact_ratios(counts, [{"subject": method, "k": K} for method in METHODS]).to_pandas(),
    )


def scaler_states(occupations: list[str]) -> pa.Table:
    """The least of `model_states` that measuring needs: an empty encoder, and scalers that make the feature 0."""
    state = states.dump(encoder={}, scaler=dict.fromkeys(("median", "low", "span"), np.zeros(1)))
    fits = [{"part": "encoder", "method": None, "occupation": None}]
    fits += [{"part": "preprocessor", "method": "original", "occupation": name} for name in occupations]
    return records([fit | {"split": split, "state": state} for split in range(SPLITS + 1) for fit in fits])


def applicants(
    rng: np.random.Generator, occupations: int, pools: int, size: int, times: int = 1, gap: float = 0.0
) -> Applicants:
    """Makes up occupations of so many `pools` of one `size`. Each person applies `times` times in one occupation.

    Merit is the sum of three traits. Each method sees the first and one other, of which group b has less by `gap`.
    """
    row_count = occupations * pools * size
    pool = np.arange(row_count) // size
    occupation = pool // pools
    people_an_occupation = pools * size // times
    # An occupation's people are dealt into its pools, and then dealt again.
    deal = np.arange(row_count) // people_an_occupation
    person = occupation * people_an_occupation + places(deal, rng.random(row_count)) - 1
    is_protected = rng.random(row_count) < PROTECTED_SHARE
    traits = (rng.normal(size=(row_count, 3)) - gap * is_protected[:, None] * [0, 1, 1])[person]
    noise_of_person = rng.normal(size=row_count)[person]
    noise_of_application = 0.3 * rng.normal(size=row_count)
    people = {
        "candidate_id": pa.array(person).cast(pa.string()),
        "occupation": pa.array(occupation).cast(pa.string()),
        "pool": pa.array(pool).cast(pa.string()),
        "score": np.maximum(0, 6 + traits.sum(axis=1) + noise_of_person + noise_of_application),
        "features": packed({"x": pa.array(traits[:, 0])}, row_count),
        "categories": packed({}, row_count),
        "attributes": group_column(is_protected[person]),
    }
    return Applicants(pa.table(people), predicted=traits[:, [0]] + traits[:, 1:])


def group_column(is_protected: Array) -> pa.Array:
    return packed({"group": pa.array(np.where(is_protected, "b", "a"))}, len(is_protected))


def comparison_coverage(
    pools: int, size: int, times: int, studies: int, occupations: int, splits: int = SPLITS, dated: bool = False
) -> pd.DataFrame:
    """The share of intervals that hold zero, with a column for each metric and the rows "each" and "overall"."""
    rng = np.random.default_rng(0)
    by_study = []
    for _ in range(studies):
        people, predicted = applicants(rng, occupations, pools, size, times, gap=1)
        by_study.append(evaluated(people, predicted, rng, splits, dated).comparisons)
    comparisons = pd.concat(by_study)
    comparisons = comparisons[comparisons.metric != "ynn"].dropna(subset="low")
    is_covered = (comparisons.low <= 0) & (comparisons.high >= 0)
    scope = comparisons.occupation.isna().map({True: "overall", False: "each"})
    return is_covered.groupby([scope, comparisons.metric]).mean().unstack()


def ratio_coverage(times: int, audits: int, people: int = 600) -> float:
    """The share of simulated audits whose interval holds the true ratio, where each person applies `times` times."""
    rng = np.random.default_rng(times)
    is_covered = []
    for _ in range(audits):
        counts = impact.count(audit_outcomes(rng, people, times), ["group"])
        group_a, group_b = impact.impact_ratios(counts, [{"subject": "hired", "k": None}]).to_pylist()[:2]
        if group_a["reference"]:
            is_covered.append(group_b["low"] <= AUDIT_RATIO <= group_b["high"])
        else:
            is_covered.append(group_a["low"] <= 1 / AUDIT_RATIO <= group_a["high"])
    return float(np.mean(is_covered))


def audit_outcomes(rng: np.random.Generator, people: int, times: int) -> pa.Table:
    """Makes up the rows that `impact.count` takes, for one audit."""
    person = np.arange(people * times) // times
    is_protected = (rng.random(people) < 0.4)[person]
    luck_of_person = AUDIT_LOADING * rng.normal(size=people)[person]
    luck_of_application = np.sqrt(1 - AUDIT_LOADING**2) * rng.normal(size=len(person))
    rate = np.where(is_protected, AUDIT_RATIO * AUDIT_RATE, AUDIT_RATE)
    selected = (norm.cdf(luck_of_person + luck_of_application) < rate).astype(np.int8)
    return pa.table(
        {
            "person": person,
            "occupation": ["job"] * len(person),
            "groups": group_column(is_protected),
            "outcome": list(selected[:, None]),
        }
    )


def summed_ratio(pools: int, all_pools: int = 2000) -> tuple[float, float]:
    """The impact ratio that a study reports for pools of 60, and the one that ranking the whole pools gives."""
    size = 60
    rng = np.random.default_rng(pools)
    people, predicted = applicants(rng, all_pools // pools, pools, size, gap=0.36)
    reported = evaluated(people, predicted, rng).impact_ratios.query("subject == 'original' and occupation.isna()")
    is_in_top = places(np.arange(len(people)) // size, predicted[:, 0]) <= K
    is_protected = people["attributes"].combine_chunks().field("group").to_numpy(zero_copy_only=False) == "b"
    return reported.ratio.min(), is_in_top[is_protected].mean() / is_in_top[~is_protected].mean()


def main() -> None:
    """Prints the figures of docs/verdicts.md."""
    for pools, size, times in ((1, 60, 1), (1, 2000, 1), (4, 60, 1), (6, 60, 1), (20, 60, 1), (60, 60, 5)):
        print(f"{pools} pools of {size}, {times} applications a person")
        print(comparison_coverage(pools, size, times, studies=100, occupations=8).round(3), flush=True)

    few_pools = {}
    for splits, dated in ((5, False), (3, False), (5, True)):
        for pools in range(1, 9):
            coverage = comparison_coverage(pools, 60, times=1, studies=1, occupations=400, splits=splits, dated=dated)
            few_pools[splits, dated, pools] = coverage.loc["each"]
    print("Each of 400 occupations, by splits, dates and pools of 60:", pd.DataFrame(few_pools).T.round(3), sep="\n")

    print("An audit's ratio, by applications a person:", {times: ratio_coverage(times, 1000) for times in (1, 5)})
    ratios = {pools: np.round(summed_ratio(pools), 3) for pools in (1, 20)}
    print("Reported and true ratio, by pools an occupation:", ratios)


if __name__ == "__main__":
    main()
