"""Do the intervals cover the truth? Usage: python -m benchmarks.verdicts

Rankings are made up here, and measured by the study's own steps. Two blind rankers of equal merit see different
features, each of which one group has less of, so every true difference between them is zero.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.stats import norm

from fairrank.applications import Applications
from fairrank.arrays import states
from fairrank.arrays.segments import places
from fairrank.columns import packed, records, stacked, with_columns
from fairrank.config import Config
from fairrank.metrics.intervals import LEAST_POOLS
from fairrank.steps import impact
from fairrank.steps.buckets import Buckets
from fairrank.steps.evaluate import compare, measure, repeats, summarise
from fairrank.steps.learn.groups import Plan

SPLITS, TEST_SHARE = 5, 0.3
CONFIG = Config.model_validate(
    {
        "dataset": "simulated",
        "source": {"kind": "table", "path": "-", "occupation": "job", "features": ["x"], "sensitive": ["group"]},
        "methods": ["original", {"name": "other", "ranker": {"max_steps": 1}}],
    }
)


def held_out(people: Applications, pools: int, splits: int, dated: bool, rng: np.random.Generator) -> list[np.ndarray]:
    """Who is tested in each split, as a study would choose. With dates, the pools open one after another."""
    turn = people.pool % pools
    if dated:
        time = (turn + 0.5 if whole_pools(pools, dated) else turn + rng.random(len(people))) / pools
        period = np.floor((time - 1 / 3) * 1.5 * splits)
        return [period == split for split in range(splits)]
    if whole_pools(pools, dated):
        at_once = round(pools * TEST_SHARE)
        return [(turn - split * at_once) % pools < at_once for split in range(splits)]
    stratum = 2 * people.pool + people.finest.codes
    quota = np.bincount(stratum)[stratum] * TEST_SHARE
    return [places(stratum, rng.random(len(people))) <= quota + rng.random() for _ in range(splits)]


def whole_pools(pools: int, dated: bool) -> bool:
    return round(pools * (2 / 3 if dated else 1)) >= LEAST_POOLS


def evaluated(
    people: pa.Table, predicted: np.ndarray, rng: np.random.Generator, splits: int = SPLITS, dated: bool = False
) -> dict[str, pd.DataFrame]:
    """`people` is sorted by pool, and `predicted` has a column for each method."""
    found, rankings = Applications(people, CONFIG.source, {}), []
    sizes = {name: len(rows) for name, rows in found.by_occupation().items()}
    pools = len(np.unique(found.pool)) // len(sizes)
    for split, held in enumerate(held_out(found, pools, splits, dated, rng), 1):
        for method, own in zip(("original", "other"), predicted.T, strict=True):
            ranks = with_columns(
                people, method=method, split=split, rank=places(found.pool, own), relevance=people["score"]
            )
            rankings.append(ranks.filter(held))
    scaler = states.dump(encoder={}, scaler=dict.fromkeys(("median", "low", "span"), np.zeros(1)))
    encoders = [{"part": "encoder", "method": None, "occupation": None}]
    scalers = [{"part": "preprocessor", "method": "original", "occupation": name} for name in sizes]
    model_states = records(
        [row | {"split": split, "state": scaler} for split in range(SPLITS + 1) for row in encoders + scalers]
    )
    plan = Plan(sizes, {}, frozenset(sizes if whole_pools(pools, dated) else ()), {name: ["b"] for name in sizes})
    buckets = Buckets(sizes, 10**9)
    measured = measure.measure(stacked(rankings), people, model_states, {"x": "number"}, plan, CONFIG, buckets)
    made = summarise.summarise(measured["readings"], {"original", "other"}, plan, CONFIG)
    effects = repeats.design_effects(repeats.squares(measured["pulls"], CONFIG))
    subjects = [{"subject": method.name, "k": 10} for method in CONFIG.methods]
    return {
        "comparisons": compare.comparisons(made["estimates"], effects, (), CONFIG).to_pandas(),
        "averages": compare.averages(made["averages"], ()).to_pandas(),
        "impact": impact.impact_ratios(impact.count(measured["outcomes"], ["group"]), subjects).to_pandas(),
    }


def applicants(
    rng: np.random.Generator, occupations: int, pools: int, size: int, times: int = 1, gap: float = 0.0
) -> tuple[pa.Table, np.ndarray]:
    """Each person applies `times` times, within one occupation, with the same features."""
    rows = occupations * pools * size
    pool, each = np.arange(rows) // size, pools * size // times
    # An occupation's people are dealt into its pools, and then dealt again.
    person = pool // pools * each + places(np.arange(rows) // each, rng.random(rows)) - 1
    group = rng.random(rows) < 0.35
    x = (rng.normal(size=(rows, 3)) - gap * group[:, None] * [0, 1, 1])[person]
    text = {"candidate_id": person, "occupation": pool // pools, "pool": pool}
    people = {name: pa.array(values).cast(pa.string()) for name, values in text.items()} | {
        "score": np.maximum(0, 6 + x.sum(axis=1) + rng.normal(size=rows)[person] + 0.3 * rng.normal(size=rows)),
        "features": packed({"x": pa.array(x[:, 0])}, rows),
        "categories": packed({}, rows),
        "attributes": packed({"group": pa.array(np.where(group[person], "b", "a"))}, rows),
    }
    return pa.table(people), x[:, [0]] + x[:, 1:]


def comparison_coverage(
    pools: int, size: int, times: int, studies: int, occupations: int, splits: int = SPLITS, dated: bool = False
) -> pd.DataFrame:
    """The share of intervals that hold zero, for each metric, per occupation and overall."""
    rng = np.random.default_rng(0)
    found = pd.concat(
        evaluated(*applicants(rng, occupations, pools, size, times, gap=1), rng, splits, dated)["comparisons"]
        for _ in range(studies)
    )
    found = found[found.metric != "ynn"].dropna(subset="low")
    covered = (found.low <= 0) & (found.high >= 0)
    return (
        covered.groupby([found.occupation.isna().map({True: "overall", False: "each"}), found.metric]).mean().unstack()
    )


def ratio_coverage(times: int, audits: int, people: int = 600) -> float:
    """Of an audit's interval. A person's applications mostly fare alike, and the true ratio is 0.68."""
    rng, covered = np.random.default_rng(times), []
    for _ in range(audits):
        person, group = np.arange(people * times) // times, rng.random(people) < 0.4
        chance = norm.cdf(0.95 * rng.normal(size=people)[person] + np.sqrt(1 - 0.95**2) * rng.normal(size=len(person)))
        selected = (chance < np.where(group, 0.68 * 0.3, 0.3)[person]).astype(np.int8)
        groups = packed({"group": pa.array(np.where(group[person], "b", "a"))}, len(person))
        rows = pa.table(
            {
                "person": person,
                "occupation": ["job"] * len(person),
                "groups": groups,
                "outcome": list(selected[:, None]),
            }
        )
        a, b = impact.impact_ratios(impact.count(rows, ["group"]), [{"subject": "hired", "k": None}]).to_pylist()[:2]
        covered.append(b["low"] <= 0.68 <= b["high"] if a["reference"] else a["low"] <= 1 / 0.68 <= a["high"])
    return float(np.mean(covered))


def summed_ratio(pools: int, all_pools: int = 2000) -> tuple[float, float]:
    """The impact ratio that a study reports for pools of 60, and the one that ranking the whole pools gives."""
    rng = np.random.default_rng(pools)
    people, predicted = applicants(rng, all_pools // pools, pools, 60, gap=0.36)
    found = evaluated(people, predicted, rng)["impact"].query("subject == 'original' and occupation.isna()")
    top = places(np.arange(len(people)) // 60, predicted[:, 0]) <= 10
    protected = people["attributes"].combine_chunks().field("group").to_numpy(zero_copy_only=False) == "b"
    return found.ratio.min(), top[protected].mean() / top[~protected].mean()


if __name__ == "__main__":
    for shape in ((1, 60, 1), (1, 2000, 1), (4, 60, 1), (6, 60, 1), (20, 60, 1), (60, 60, 5)):
        print("{} pools of {}, {} applications a person".format(*shape))
        print(comparison_coverage(*shape, studies=100, occupations=8).round(3), flush=True)
    few = {
        (splits, dated, pools): comparison_coverage(pools, 60, 1, 1, 400, splits, dated).loc["each"]
        for splits, dated in ((5, False), (3, False), (5, True))
        for pools in range(1, 9)
    }
    print("Each of 400 occupations, by splits, dates and pools of 60:", pd.DataFrame(few).T.round(3), sep="\n")
    print("An audit's ratio, by applications a person:", {times: ratio_coverage(times, 1000) for times in (1, 5)})
    print(
        "Reported and true ratio, by pools an occupation:",
        {pools: np.round(summed_ratio(pools), 3) for pools in (1, 20)},
    )
