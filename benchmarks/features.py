"""Measures lists, text, the screen for leaks and the ranker of each occupation, without the pipeline.

python -m benchmarks.features exports|bios|families|speed [FOLDER_OF_REAL_DATA]
"""

import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.stats import spearmanr
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import ndcg_score
from sklearn.preprocessing import MultiLabelBinarizer, normalize

from benchmarks import exports
from benchmarks.measure import timed
from benchmarks.outcomes import K
from fairrank.arrays.types import UNKNOWN, Array, State, TrainingSet
from fairrank.features.items import items
from fairrank.features.relevance import job_related
from fairrank.features.terms import LEAST_USERS, choose_terms, presence
from fairrank.rankers.ranknet.ranker import RankNet

BIOS_POOL_SIZE = 200
TESTS = 6
"""How many features the generated families of `on_families` have."""
POOL_SIZE = 50
"""The size of their pools."""


class Encoded(NamedTuple):
    """Two feature matrices of an export."""

    ours: Array
    """The columns that all families share. Each family adds its own terms from the résumés."""
    ridge: Array
    """The baseline's columns. It is told which words and skills are about the job."""


def training_set(features: Array, score: Array, pool: Array) -> TrainingSet:
    """Returns a training set in which nobody's group is known."""
    unknown = np.full(len(score), UNKNOWN)
    return TrainingSet(features, score.astype(float), pool, group=unknown, protected=unknown, seed=0)


def cells(column: pd.Series) -> pa.Array:
    return pa.array(column.astype(object), pa.string(), from_pandas=True)


def judged(export: pd.DataFrame) -> pd.DataFrame:
    """Returns the decided applications of closed requisitions, with a score and a code for each pool and group."""
    closed = export["Status"].eq("Hired").groupby(export["Requisition"]).transform("any")
    rows = export[closed & export["Status"].isin(["Hired", "Rejected"])]
    return rows.assign(
        score=pd.Index(exports.STAGES).get_indexer(rows["Furthest Stage"]),
        pool=pd.factorize(rows["Requisition"])[0],
        person=pd.factorize(rows["Candidate ID"])[0],
        gender=pd.Index(["Male", "Female"]).get_indexer(rows["Gender"]),
        race=pd.Index(exports.words.RACES).get_indexer(rows["Race"]),
    ).reset_index(drop=True)


def ranknet_scores(train: TrainingSet, pooled: State | None, new_features: Array) -> Array:
    """Fits one occupation's RankNet, which may borrow from the `pooled` fit, and scores new people with it."""
    return RankNet().predict(RankNet().fit_occupation(train, pooled, K).state, new_features)


def on_export(seed: int, applications: int = 12_000, **world: Any) -> pd.DataFrame:
    """Returns each family's rank correlation with new applicants' merit: ours, and that of a ridge regression."""
    past = judged(exports.export(seed, applications, **world))
    rows = pd.concat([past, exports.new_applicants(seed, 6000, **world)], ignore_index=True)
    is_past = rows.index < len(past)
    person, score, pool = (past[name].to_numpy() for name in ("person", "score", "pool"))
    groupings = [past["gender"].to_numpy(), past["race"].to_numpy()]
    encoded = _encode(rows, is_past, score, pool, groupings)
    pooled = RankNet().fit(training_set(encoded.ours[is_past], score, pool)).state
    resumes = cells(rows["Resume"])

    figures = []
    for family, members in rows.groupby("Job Family").indices.items():
        train = members[is_past[members]]
        test = members[~is_past[members]]
        if len(train) == 0 or len(test) == 0:
            continue
        train_groupings = [codes[train] for codes in groupings]
        terms = choose_terms(resumes.take(train), person[train], score[train], pool[train], train_groupings)
        train_features = np.column_stack([encoded.ours[train], presence(resumes.take(train), terms).toarray()])
        test_features = np.column_stack([encoded.ours[test], presence(resumes.take(test), terms).toarray()])
        our_scores = ranknet_scores(training_set(train_features, score[train], pool[train]), pooled, test_features)
        ridge = RidgeCV(np.geomspace(0.1, 3000, 20)).fit(encoded.ridge[train], score[train])
        merit = rows["merit"][test]
        figures.append(
            {
                "family": family,
                "rows": len(train),
                "terms": len(terms),
                "ours": spearmanr(our_scores, merit).statistic,
                "ridge": spearmanr(ridge.predict(encoded.ridge[test]), merit).statistic,
            }
        )
    return pd.DataFrame(figures).sort_values("rows")


def _encode(rows: pd.DataFrame, is_past: Array, score: Array, pool: Array, groupings: list[Array]) -> Encoded:
    """Encodes past and new applications alike. `score`, `pool` and `groupings` are those of the past ones."""
    certificate_age = (pd.to_datetime(rows["Application Date"]) - pd.to_datetime(rows["Last Certification"])).dt.days
    numbers = pd.concat([rows["Years of Experience"], certificate_age], axis=1)
    numbers = (numbers.fillna(numbers.median()) / numbers.std()).to_numpy()
    categories = pd.get_dummies(rows[["Education", "Location", "Referral"]]).to_numpy(float)

    binarizer = MultiLabelBinarizer()
    skills = binarizer.fit_transform([listed or [] for listed in items(cells(rows["Skills"])).to_pylist()])
    seems_job_related = job_related(skills[is_past], binarizer.classes_, score, pool, groupings)
    is_real_skill = np.isin(binarizer.classes_, [skill.lower() for skill in exports.words.SKILLS])
    topics = CountVectorizer(vocabulary=exports.words.TOPICS, binary=True).transform(rows["Resume"].fillna(""))
    return Encoded(
        ours=np.column_stack([numbers, categories, skills[:, seems_job_related]]),
        ridge=np.column_stack([numbers, categories, skills[:, is_real_skill], topics.toarray()]),
    )


def on_bios(folder: Path, professions: int = 28) -> pd.DataFrame:
    """Returns the NDCG in finding each profession's biographies in the test files, after training on 5,000 others."""
    past = pd.read_csv(folder / "bios/BIOS_train.csv").sample(5000, random_state=0)
    new = pd.concat(pd.read_csv(folder / f"bios/BIOS_{part}.csv") for part in ("dev", "test"))
    past_texts = cells(past["Bio"])
    new_texts = cells(new["Bio"])
    person = np.arange(len(past))
    pool = np.zeros(len(past), int)
    gender, _ = pd.factorize(past["Gender"])

    tfidf = TfidfVectorizer().fit(past["Bio"])
    past_words = tfidf.transform(past["Bio"])
    new_words = tfidf.transform(new["Bio"])
    is_common = (past_words > 0).sum(axis=0).A1 >= LEAST_USERS
    past_common = normalize(past_words[:, is_common])
    new_common = normalize(new_words[:, is_common])

    figures = []
    for profession in past["Profession"].value_counts().index[:professions]:
        score = (past["Profession"] == profession).to_numpy(float)
        truth = (new["Profession"] == profession).to_numpy(float)
        terms = choose_terms(past_texts, person, score, pool, [gender])
        past_terms = presence(past_texts, terms).toarray().astype(float)
        new_terms = presence(new_texts, terms).toarray().astype(float)
        scores_by_method = {
            "ours": ranknet_scores(training_set(past_terms, score, pool), None, new_terms),
            "tfidf": LogisticRegression().fit(past_words, score).decision_function(new_words),
            "tfidf, common words": LogisticRegression().fit(past_common, score).decision_function(new_common),
        }
        row = {"profession": profession, "rows": score.sum(), "terms": len(terms)}
        for method, scores in scores_by_method.items():
            row[method] = ndcg_score([truth], [scores])
            row[f"{method}@{K} of {BIOS_POOL_SIZE}"] = _ndcg_in_pools(truth, scores, BIOS_POOL_SIZE)
        figures.append(row)
    return pd.DataFrame(figures)


def _ndcg_in_pools(gain: Array, scores: Array, pool_size: int) -> float:
    """Returns the mean NDCG@10, where each run of `pool_size` rows is a pool."""
    return ndcg_score(gain.reshape(-1, pool_size), scores.reshape(-1, pool_size), k=K)


def on_families(rows: int, alike: float, seed: int = 0, families: int = 12) -> dict[str, float]:
    """Returns the NDCG@10 of one fit for all, of a fit for each family, and of one that borrows from the others.

    Each family has `rows` training rows, and rewards six tests in its own way. `alike` is how much of that way the
    families have in common, from 0 to 1.
    """
    rng = np.random.default_rng(seed)
    weights = np.sqrt(alike) * rng.normal(size=TESTS) + np.sqrt(1 - alike) * rng.normal(size=(families, TESTS))
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    # These arrays are families × people. In each family the training rows come first, and then 1,000 held-out rows.
    features = rng.normal(size=(families, rows + 1000, TESTS))
    merit = np.einsum("fpt,ft->fp", features, weights)
    score = merit + 0.5 * rng.normal(size=merit.shape)
    pool = np.arange(families)[:, None] * rows + np.arange(rows) // POOL_SIZE
    everyone = training_set(features[:, :rows].reshape(-1, TESTS), score[:, :rows].ravel(), pool.ravel())
    pooled = RankNet().fit(everyone.take(rng.permutation(len(everyone))[:10_000])).state

    figures = []
    for family in range(families):
        train = everyone.take(family * rows + np.arange(rows))
        test_features = features[family, rows:]
        scores_by_method = {
            "pooled": RankNet().predict(pooled, test_features),
            "alone": RankNet().predict(RankNet().fit(train).state, test_features),
            "borrowing": ranknet_scores(train, pooled, test_features),
            "truth": merit[family, rows:],
        }
        gain = score[family, rows:] - score[family].min()
        figures.append({method: _ndcg_in_pools(gain, scores, POOL_SIZE) for method, scores in scores_by_method.items()})
    return dict(pd.DataFrame(figures).mean())


def speed(folder: Path) -> Iterator[str]:
    """Yields a line for each of two kinds of text, with the CPU time of choosing terms in 5,000 and of finding them."""
    past = judged(exports.export(0, 30_000, families=1))[:25_000]
    bios = pd.read_csv(folder / "bios/BIOS_train.csv")["Bio"].to_numpy()
    long_bios = [" ".join(four_bios) for four_bios in np.random.default_rng(0).choice(bios, (25_000, 4))]
    train = past[:5000]
    person, score, pool = (train[name].to_numpy() for name in ("person", "score", "pool"))
    groupings = [train["gender"].to_numpy(), train["race"].to_numpy()]
    terms = list(CountVectorizer(max_features=3000).fit(bios).vocabulary_) + exports.words.TOPICS
    for name, texts in {"generated": cells(past["Resume"]), "biographies": pa.array(long_bios)}.items():
        choose_terms(texts[:100], person[:100], score[:100], pool[:100], [])  # Its imports are not to be timed.
        choosing = timed(choose_terms, texts[: len(train)], person, score, pool, groupings).seconds
        per_million = timed(presence, texts, terms).seconds * 1e6 / len(texts)
        length = np.mean([len(text.split()) for text in texts[:500].drop_null().to_pylist()])
        yield f"{name}, {length:.0f} words: choose_terms {choosing:.2f} s, presence {per_million:.0f} s a million"


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["exports"]:
            table = pd.concat(on_export(seed) for seed in (101, 102, 103))
            print(table.groupby(pd.cut(table["rows"], [0, 300, 1000, np.inf]), observed=True).mean(numeric_only=True))
            print("worst family:", (table["ours"] - table["ridge"]).min())
        case ["bios", folder]:
            table = on_bios(Path(folder))
            print(table.round(3).to_string(), table.mean(numeric_only=True), sep="\n")
            print(table.groupby(table["rows"] >= 100).mean(numeric_only=True).round(3).to_string())
        case ["families"]:
            cases = product((0.2, 0.9), (10, 50, 1000))
            print(pd.DataFrame({(alike, rows): on_families(rows, alike) for alike, rows in cases}).T.round(3))
        case ["speed", folder]:
            print(*speed(Path(folder)), sep="\n")
        case _:
            sys.exit(__doc__)
