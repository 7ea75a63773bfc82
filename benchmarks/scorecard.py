"""The figures of docs/scorecard.md and docs/auto.md. Usage: python -m benchmarks.scorecard [PART ...]

Needs the extra `bench`, FAIRRANK_DATA and OMP_NUM_THREADS=1. All figures are on held-out rows.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from lightgbm import Booster, LGBMRanker
from scipy.sparse import csr_matrix
from scipy.stats import spearmanr
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import chi2
from sklearn.linear_model import LogisticRegression, RidgeCV

from fairrank.arrays.types import Array, Column, TrainingSet
from fairrank.rankers import Scorecard

from . import occupations
from .auto import budget, planted, two_attributes
from .fitted import fit_study
from .frontier import frontier
from .measure import timed
from .occupations import Occupation
from .outcomes import ndcg

# No seed from 800 to 899, nor ten times those, was used in development.
SEEDS = (801, 802, 803)
SCORECARD = Scorecard()
TOP_GRADE = 30
"""LightGBM wants whole grades, and by default knows none above this."""
BIOS_TRAINING_ROWS = 5000
BIOS_TEST_ROWS = 2000
BIOS_POOL_SIZE = 200
BIOS_WORDS = 600
"""How many words the scorecard and the ridge regression are given: those that best tell the profession."""


def fit_lambdamart(rows: TrainingSet) -> Booster:
    """Fits LightGBM's ranker with its defaults, and with the linear gain that NDCG has here."""
    by_pool = np.argsort(rows.pool, kind="stable")
    _, pool_sizes = np.unique(rows.pool, return_counts=True)
    grades = np.round(TOP_GRADE * rows.score.clip(0, 1))
    ranker = LGBMRanker(n_jobs=1, verbose=-1, label_gain=list(range(TOP_GRADE + 1)))
    return ranker.fit(rows.features[by_pool], grades[by_pool], group=pool_sizes).booster_


def ridge_scores(occupation: Occupation) -> Array:
    ridge = RidgeCV(np.geomspace(0.1, 1e4, 16)).fit(occupation.train.features, occupation.train.score)
    return ridge.predict(occupation.test.features)


def scorecard_scores(train: TrainingSet, test: TrainingSet) -> Array:
    """Scores the held-out rows with a scorecard that borrows nothing from other occupations."""
    return SCORECARD.predict(SCORECARD.fit(train).state, test.features)


def print_means(rows: list[dict], *keys: str) -> None:
    print(pd.DataFrame(rows).groupby(list(keys), sort=False).mean().round(3).to_string(), end="\n\n", flush=True)


def accuracy(seeds: Sequence[int]) -> None:
    """Prints the NDCG of the scorecard, with and without borrowing, beside LambdaMART's, on a few numbers."""
    cases: dict[str, Callable[[int], list[Occupation]]] = {}
    for outcome, size in product(occupations.OUTCOMES, (50, 200, 3500)):
        cases[f"additive, {outcome}, {size}"] = partial(occupations.shaped, size=size, outcome=outcome)
    for size in (200, 3500):
        cases[f"interactions, {size}"] = partial(occupations.shaped, size=size, truth=occupations.interacting)
    cases["law school"] = occupations.law_school

    rows = []
    for name, seed in product(cases, seeds):
        for fitted in fit_study(SCORECARD, cases[name](seed)):
            train = fitted.occupation.train
            test = fitted.occupation.test
            trees, lambdamart_seconds = timed(fit_lambdamart, train)
            rows.append(
                {
                    "data": name,
                    "scorecard": ndcg(test, fitted.predicted),
                    "alone": ndcg(test, scorecard_scores(train, test)),
                    "lambdamart": ndcg(test, trees.predict(test.features)),
                    "seconds": fitted.seconds,
                    "lambdamart seconds": lambdamart_seconds,
                }
            )
    print_means(rows, "data")


def wide(seeds: Sequence[int]) -> None:
    """Prints the rank correlation with merit of the scorecard and of a ridge regression, on a list of 600 skills."""
    rows = []
    for seed, useful, size, outcome in product(seeds, (0.05, 1), (500, 3500), ("rating", "hired")):
        occupation = occupations.skills(seed, size, useful, outcome)
        fit, seconds = timed(SCORECARD.fit, occupation.train)
        predicted = SCORECARD.predict(fit.state, occupation.test.features)
        rows.append(
            {
                "data": f"{useful:.0%} of 600 items count, {outcome}, {size}",
                "scorecard": spearmanr(predicted, occupation.merit).statistic if predicted.any() else 0,
                "ridge": spearmanr(ridge_scores(occupation), occupation.merit).statistic,
                "seconds": seconds,
                "lambdamart seconds": timed(fit_lambdamart, occupation.train).seconds,
            }
        )
    print_means(rows, "data")


def items(seeds: Sequence[int]) -> None:
    """Prints how often the scorecard gives points to the 5 of 50 items that count, and to few others.

    Each of the five is worth one standard deviation of the noise. There are ten lists for each seed and way of listing.
    """
    counts = np.arange(50) < 5
    list_seeds = [10 * seed + number for seed in seeds for number in range(10)]
    cases = product(occupations.OUTCOMES, (300, 1000, 4000), occupations.LISTINGS, list_seeds)
    rows = []
    for outcome, size, listing, seed in cases:
        state = SCORECARD.fit(occupations.listed(seed, size, counts, outcome, listing).train).state
        # An item's curve ends at "is listed". The column after the items is a number.
        points_by_item = {column: points[-1] for column, _, points in SCORECARD.curves(state) if column < len(counts)}
        rightly_chosen = sum(counts[item] for item in points_by_item)
        has_all = rightly_chosen == counts.sum()
        has_few_others = len(points_by_item) - rightly_chosen <= 2
        rows.append(
            {
                "outcome": outcome,
                "rows": size,
                "all 5": has_all,
                "at most 2 others": has_few_others,
                "both": has_all and has_few_others,
                "negative": sum(points < 0 for points in points_by_item.values()),
            }
        )
    print_means(rows, "outcome", "rows")


def biographies(seeds: Sequence[int], test_file: str = "test") -> None:
    """Prints the NDCG in telling each profession's biographies from the rest. A seed takes every third profession."""
    past = pd.read_csv(occupations.DATA / "bios/BIOS_train.csv")
    new = pd.read_csv(occupations.DATA / f"bios/BIOS_{test_file}.csv")
    professions = past.Profession.value_counts().index
    rows = []
    for seed in seeds:
        train = past.sample(BIOS_TRAINING_ROWS, random_state=seed)
        people = pd.concat([train, new.sample(BIOS_TEST_ROWS, random_state=seed)])
        held_out = np.arange(len(people)) >= len(train)
        texts = people.Bio.fillna("")
        words = CountVectorizer(binary=True, min_df=20, stop_words="english").fit(texts[~held_out]).transform(texts)
        tfidf_by_least_users = {
            least_users: TfidfVectorizer(min_df=least_users).fit(texts[~held_out]).transform(texts)
            for least_users in (1, 20)
        }
        for profession in professions[seed % 3 :: 3]:
            label = (people.Profession == profession).to_numpy(float)
            occupation = _as_occupation(people, words, label, held_out, seed)
            if not occupation.test.score.any():
                continue
            undirected_columns = tuple(column._replace(direction=None) for column in occupation.train.columns)
            by_default = replace(occupation.train, columns=undirected_columns)
            scores_by_method = {
                "scorecard": scorecard_scores(occupation.train, occupation.test),
                "no negative points": scorecard_scores(by_default, occupation.test),
                "ridge": ridge_scores(occupation),
            }
            for least_users, tfidf in tfidf_by_least_users.items():
                logistic = LogisticRegression().fit(tfidf[~held_out], label[~held_out])
                scores_by_method[f"tf-idf, words of {least_users}+"] = logistic.decision_function(tfidf[held_out])
            figures = {method: ndcg(occupation.test, scores) for method, scores in scores_by_method.items()}
            size_class = "100 or more" if occupation.train.score.sum() >= 100 else "under 100"
            rows.append({"in the profession": "any number"} | figures)
            rows.append({"in the profession": size_class} | figures)
    print_means(rows, "in the profession")


def _as_occupation(people: pd.DataFrame, words: csr_matrix, label: Array, held_out: Array, seed: int) -> Occupation:
    """Makes an occupation whose features are the words that best tell `label`. The training rows are one pool."""
    strength, _ = chi2(words[~held_out], label[~held_out])
    features = words[:, np.argsort(-strength)[:BIOS_WORDS]].toarray().astype(float)
    # Another profession's words count against this one, so points may be negative.
    columns = tuple(Column("bio", "text", level=str(number), direction="any") for number in range(features.shape[1]))
    pool = np.where(held_out, np.arange(len(people)) // BIOS_POOL_SIZE, 0)
    female = (people.Gender == "F").to_numpy(int)
    return occupations.split(features, label, pool, [female], held_out, seed, columns=columns)


PARTS = {
    part.__name__: part for part in (accuracy, wide, items, biographies, planted, two_attributes, budget, frontier)
}

if __name__ == "__main__":
    SCORECARD.fit(occupations.shaped(0, 50)[0].train)  # Imports torch before any timing.
    for chosen in sys.argv[1:] or PARTS:
        print(f"\n== {chosen}", flush=True)
        PARTS[chosen](SEEDS)
