"""Do the intervals cover the truth? Usage: python -m benchmarks.verdicts

The group has no effect on features or score. Two blind rankers of equal merit, each fitted by least squares to the
training rows of every split, see different features; so every true difference between them is zero.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairrank.arrays.segments import places, segments
from fairrank.metrics import METRICS
from fairrank.metrics.base import Grouping, RankedPool
from fairrank.stages.compare import compare_method

MEASURED = ("ndcg", "protected_share", "parity_gap")
SPLITS, TEST_SHARE = 5, 0.3


@dataclass(frozen=True)
class Calibration:
    false_verdicts: float
    """The share of per-occupation `parity_gap` verdicts that are not inconclusive, of those with an interval."""
    coverage: dict[str, float]
    overall_coverage: dict[str, float]


def simulate(pools: int, size: int, studies: int, occupations: int, seed: int = 0) -> Calibration:
    rng, results = np.random.default_rng(seed), []
    for _ in range(studies):
        metrics = pd.DataFrame(
            [{"occupation": str(o), **row} for o in range(occupations) for row in _occupation(rng, pools, size)]
        )
        results.append(compare_method(metrics, "other", set(metrics.occupation) if pools >= 4 else (), (), TEST_SHARE))
    found = pd.concat(results).dropna(subset="low").assign(covered=lambda rows: (rows.low <= 0) & (rows.high >= 0))
    each, overall = found[found.occupation.notna()], found[found.occupation.isna()]
    return Calibration(
        float((each[each.metric == "parity_gap"].verdict != "inconclusive").mean()),
        *(rows.groupby("metric").covered.mean().round(3).to_dict() for rows in (each, overall)),
    )


def _occupation(rng: np.random.Generator, pools: int, size: int) -> list[dict[str, object]]:
    people = pools * size
    x, group, pool = rng.normal(size=(people, 3)), (rng.random(people) < 0.35).astype(int), np.arange(people) // size
    score, rows = np.maximum(0, 6 + x.sum(axis=1) + rng.normal(size=people)), []
    for split in range(1, SPLITS + 1):
        held = np.isin(pool, rng.permutation(pools)[: round(pools * TEST_SHARE)])
        for stratum in segments(group) if pools < 4 else ():
            held[rng.permutation(stratum)[: round(len(stratum) * TEST_SHARE)]] = True
        views = [np.column_stack([np.ones(people), x[:, columns]]) for columns in ([0, 1], [0, 2])]
        predicted = [view @ np.linalg.lstsq(view[~held], score[~held])[0] for view in views]
        for name in np.unique(pool[held]):
            at = held & (pool == name)
            grouping = Grouping("group", group[at], ("a", "b"))
            ranked = RankedPool(
                np.array([places(pool[at], p[at]) for p in predicted]), score[at], x[at], (grouping,), grouping
            )
            for metric in MEASURED:
                [reading] = METRICS[metric](ranked)
                key = {"split": split, "pool": name, "metric": metric, "k": reading.k, "attribute": reading.attribute}
                rows += [
                    key | {"method": m, "value": v} for m, v in zip(("original", "other"), reading.values, strict=True)
                ]
    return rows


if __name__ == "__main__":
    for shape in ((1, 40), (1, 120), (1, 2000), (4, 60), (6, 60), (20, 100)):
        print(f"{shape[0]} pools of {shape[1]}:", simulate(*shape, studies=200, occupations=10), flush=True)
