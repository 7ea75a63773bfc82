"""How often the intervals of `validity` hold the truth. Usage: python -m benchmarks.validity [STUDIES]"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd

import fairrank

STUDIES = 200
POOL_SIZE = 40
HIRES_A_POOL = 4
OCCUPATIONS = 3
SOURCE = {
    "id": "id",
    "occupation": "occupation",
    "pool": "pool",
    "score": "hired",
    "features": ["test", "years"],
    "criteria": ["rating", "retained"],
    "sensitive": ["gender"],
}


class World(NamedTuple):
    name: str
    pools: int = 90
    validity: float = 0.4
    """The correlation among applicants between the rating and what the features say."""
    seen_by_recruiters: float = 0.0
    """The same for something that recruiters go by, and that is in no feature."""
    women_above: float = 0.0
    """How much better women's ratings are at the same features."""


WORLDS = (
    World("360 hires, validity 0.4"),
    World("120 hires, validity 0.25", pools=30, validity=0.25),
    World("360 hires, validity 0", validity=0),
    World("Recruiters also see something that predicts the rating", seen_by_recruiters=0.3),
    World("Women do 0.5 better than their score says", women_above=0.5),
)


def applicants(world: World, seed: int, pools: int | None = None) -> pd.DataFrame:
    """Everyone has a `true_rating`. Only the hires have a `rating`, and whether they were `retained`."""
    rng = np.random.default_rng(seed)
    size = POOL_SIZE * (pools or world.pools)
    pool = np.arange(size) // POOL_SIZE
    test = rng.normal(size=size)
    years = rng.gamma(4, 2, size)
    is_woman = rng.random(size) < 0.45
    on_paper = 0.8 * test + 0.6 * (years - 8) / 4
    impression = rng.normal(size=size)
    scatter = np.sqrt(1 - world.validity**2 - world.seen_by_recruiters**2)
    performance = world.validity * on_paper + world.seen_by_recruiters * impression + scatter * rng.normal(size=size)
    # Each occupation's managers rate at a level of their own.
    rating = 3 + pool % OCCUPATIONS / 2 + performance + world.women_above * is_woman
    hired = pd.Series(on_paper + 0.6 * impression).groupby(pool).rank(ascending=False) <= HIRES_A_POOL
    return pd.DataFrame(
        {
            "id": [f"p{number}" for number in range(size)],
            "occupation": [f"job {number % OCCUPATIONS}" for number in pool],
            "pool": pool,
            "test": test,
            "years": years,
            "gender": np.where(is_woman, "female", "male"),
            "hired": hired.astype(int),
            "true_rating": rating,
            "rating": pd.Series(rating).where(hired),
            "retained": pd.Series(np.where(performance > -0.5, "yes", "no")).where(hired),
        }
    )


def one_study(world: World, seed: int) -> dict[str, float]:
    """The truth is the scorecard's correlation with the rating among 40,000 other applicants, within occupations."""
    study = fairrank.study(applicants(world, seed), **SOURCE, methods=["scorecard"], quiet=True)
    others = applicants(world, seed + 1_000_000, pools=1000)
    others["score"] = study.model("scorecard").rank(others).predicted_score
    truth = others.groupby("occupation")[["score", "true_rating"]].corr().xs("score", level=1).true_rating.mean()
    rows = study.tables["validity"].query("method == 'scorecard' and criterion == 'rating' and occupation.isna()")
    everyone = rows[rows.attribute.isna()].iloc[0]
    women = rows[rows.group_name == "female"].iloc[0]
    return {
        "truth": truth,
        "as seen": everyone.correlation,
        "corrected": everyone.corrected,
        "interval holds it": everyone.corrected_low <= truth <= everyone.corrected_high,
        "one line rejected": women.one_line_p < 0.05,
    }


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else STUDIES
    for number, world in enumerate(WORLDS):
        means = pd.DataFrame([one_study(world, 1000 * number + seed) for seed in range(count)]).mean()
        print(f"{world.name}: " + ", ".join(f"{name} {mean:.3f}" for name, mean in means.items()), flush=True)
