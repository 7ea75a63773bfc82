"""Does accuracy rise with the rows? Usage: python -m benchmarks.learning [GENERATOR] [SEED] [ROWS ...]

Each study has one occupation. The figures are correlations with the merit of fresh applicants, beside a regression on
all rows that is given clean features.
"""

import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fairrank

SIZES = (1000, 10_000, 50_000, 200_000, 1_000_000)
FRESH_APPLICANTS = 20_000
HIRED = 0.015
METHODS = ["original", "scorecard", {"name": "pooled", "ranker": {"per_occupation": False}}]


class Applicants(NamedTuple):
    """The table has the columns `pool`, `gender`, `outcome` and `merit`, besides the features."""

    table: pd.DataFrame
    numbers: list[str]
    categories: list[str]
    lists: list[str]


def joined_items(has_item: np.ndarray, names: list[str]) -> list[str]:
    return ["; ".join(names[item] for item in np.flatnonzero(row)) for row in has_item]


def hired(seed: int, size: int, part: int) -> Applicants:
    """Pools of 200. The best 1.5% by merit, a bias and normal noise are hired. `seed` alone sets what merit is."""
    applicants, impression = _impressions(seed, size, part, noise=1)
    applicants.table["outcome"] = (impression > np.quantile(impression, 1 - HIRED)).astype(int)
    return applicants


def rated(seed: int, size: int, part: int) -> Applicants:
    """The same people, with a continuous rating that correlates about 0.16 with merit."""
    applicants, impression = _impressions(seed, size, part, noise=6)
    applicants.table["outcome"] = impression
    return applicants


def _impressions(seed: int, size: int, part: int, noise: float) -> tuple[Applicants, np.ndarray]:
    world = np.random.default_rng(seed)
    number_weights = world.uniform(0.2, 0.8, 6) * [1, 1, 1, 1, -1, 0]
    school_weights = world.normal(0, 0.4, 8)
    skill_weights = world.uniform(0.3, 0.9, 60) * (world.random(60) < 0.3)
    skill_shares = world.uniform(0.02, 0.25, 60)

    rng = np.random.default_rng([seed, size, part])
    is_woman = rng.random(size) < 0.4
    numbers = rng.normal(size=(size, len(number_weights)))
    numbers[:, -1] += 0.5 * is_woman  # It says nothing about merit.
    school = rng.integers(len(school_weights), size=size)
    has_skill = rng.random((size, len(skill_weights)), np.float32) < skill_shares
    merit = numbers @ number_weights + school_weights[school] + has_skill @ skill_weights
    merit /= merit.std()

    number_names = [f"measure_{letter}" for letter in "abcdef"]
    table = pd.DataFrame(numbers.round(3), columns=number_names).assign(
        pool=np.arange(size) // 200,
        gender=np.where(is_woman, "female", "male"),
        training=np.char.add("course ", school.astype(str)),
        skills=joined_items(has_skill, [f"tool{number}" for number in range(len(skill_weights))]),
        merit=merit,
    )
    impression = merit - 0.2 * is_woman + noise * rng.normal(size=size)
    return Applicants(table, number_names, ["training"], ["skills"]), impression


def vacancies(seed: int, size: int, part: int) -> Applicants:
    """A generator of another make, which was not used in development.

    Pools differ in size and in quality, and each fills its vacancies with heavy-tailed noise. The features are skewed,
    correlated and sometimes blank, and many skills count a little.
    """
    world = np.random.default_rng(seed)
    source_weights = world.normal(0, 0.3, 30)
    skill_weights = world.exponential(0.25, 120) * (world.random(120) < 0.5)
    skill_shares = 0.4 / np.arange(1, 121) ** 0.6
    specialty_of_skill = world.integers(4, size=120)

    rng = np.random.default_rng([seed, size, part])
    pool_sizes = np.ceil(rng.lognormal(4.5, 0.8, size // 20)).astype(int)
    pool = np.repeat(np.arange(len(pool_sizes)), pool_sizes)[:size]
    is_woman = rng.random(size) < rng.beta(4, 4, len(pool_sizes))[pool]
    ability = rng.normal(size=size) + rng.normal(0, 0.5, len(pool_sizes))[pool]
    years = np.round(rng.gamma(2, 3, size) * np.exp(0.2 * ability))
    grade = np.clip(3 + 0.3 * ability + rng.normal(0, 0.4, size), 1, 4).round(1)
    projects = rng.poisson(np.exp(0.5 + 0.3 * ability))
    commute = rng.lognormal(2.5 - 0.3 * is_woman, 0.7).round()  # It says nothing about merit.
    source = np.minimum(rng.geometric(0.15, size), len(source_weights)) - 1
    shares_by_specialty = skill_shares * np.where(specialty_of_skill == np.arange(4)[:, None], 2, 0.5)
    shares = shares_by_specialty.astype(np.float32)[rng.integers(4, size=size)]
    has_skill = rng.random(shares.shape, np.float32) < shares
    merit = 0.5 * np.sqrt(years) + 0.8 * grade + 0.15 * projects + source_weights[source] + has_skill @ skill_weights

    table = pd.DataFrame({"years": years, "grade": grade, "projects": projects, "commute": commute}).assign(
        pool=pool,
        gender=np.where(is_woman, "female", "male"),
        channel=np.char.add("board ", source.astype(str)),
        skills=joined_items(has_skill, [f"craft{number}" for number in range(len(skill_weights))]),
        merit=merit,
    )
    table.loc[rng.random(size) < 0.1, "grade"] = np.nan
    impression = pd.Series(merit - 0.3 * is_woman + rng.standard_t(4, size))
    places = rng.binomial(np.bincount(pool), HIRED)[pool]
    table["outcome"] = (impression.groupby(pool).rank(ascending=False) <= places).astype(int)
    return Applicants(table, ["years", "grade", "projects", "commute"], ["channel"], ["skills"])


GENERATORS: dict[str, Callable[[int, int, int], Applicants]] = {"hired": hired, "rated": rated, "vacancies": vacancies}


def regression_scores(past: Applicants, fresh: pd.DataFrame) -> np.ndarray:
    """Fits a logistic regression to all rows, or a ridge regression if the outcome is a rating."""
    both = pd.concat([past.table, fresh])
    numbers = both[past.numbers].fillna(both[past.numbers].median())
    blocks = [csr_array(StandardScaler().fit_transform(numbers)), OneHotEncoder().fit_transform(both[past.categories])]
    blocks += [CountVectorizer(binary=True).fit_transform(both[name]) for name in past.lists]
    features = hstack(blocks).tocsr()
    past_features = features[: len(past.table)]
    fresh_features = features[len(past.table) :]
    if past.table.outcome.nunique() > 2:
        return Ridge().fit(past_features, past.table.outcome).predict(fresh_features)
    return LogisticRegression(max_iter=1000).fit(past_features, past.table.outcome).decision_function(fresh_features)


def correlations(generator: str, seed: int, size: int) -> dict[str, float]:
    """Runs one study, and returns each method's correlation with merit and the seconds that the study took."""
    past = GENERATORS[generator](seed, size, 0)
    fresh = GENERATORS[generator](seed, FRESH_APPLICANTS, 1).table
    started = time.perf_counter()
    study = fairrank.study(
        past.table.assign(job="any", id=np.arange(size)),
        id="id",
        occupation="job",
        pool="pool",
        score="outcome",
        features=[*past.numbers, *past.categories, *past.lists],
        sensitive=["gender"],
        methods=METHODS,
        splits={"count": 1},
        quiet=True,
    )
    figures = {"seconds": time.perf_counter() - started}
    figures["regression"] = np.corrcoef(regression_scores(past, fresh), fresh.merit)[0, 1]
    for method in ("scorecard", "original", "pooled"):
        ranked = study.model(method).rank(fresh.assign(job="any", id=np.arange(len(fresh))))
        figures[method] = ranked.predicted_score.corr(fresh.merit) if ranked.predicted_score.std() > 0 else 0.0
    return figures


def main(generator: str = "hired", seed: str = "0", *sizes: str) -> None:
    for size in map(int, sizes or SIZES):
        figures = correlations(generator, int(seed), size)
        print(f"{generator} {size:>9,}:", *(f"{name} {value:.3f}" for name, value in figures.items()), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
