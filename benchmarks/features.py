"""Measures lists, text, the screen for leaks and the ranker of each occupation, without the pipeline.

python -m benchmarks.features exports|bios|families|speed [FOLDER_OF_REAL_DATA]
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.stats import spearmanr
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import ndcg_score
from sklearn.preprocessing import MultiLabelBinarizer, normalize

from benchmarks import exports
from fairrank.arrays.types import UNKNOWN, Array, TrainingSet
from fairrank.features.items import items
from fairrank.features.terms import LEAST_USERS, choose_terms, job_related, presence
from fairrank.rankers.ranknet.ranker import RankNet


def training_set(features: Array, score: Array, pool: Array) -> TrainingSet:
    nobody = np.full(len(score), UNKNOWN)
    return TrainingSet(features, score.astype(float), pool, nobody, nobody, seed=0)


def cells(column: pd.Series) -> pa.Array:
    return pa.array(column.astype(object), pa.string(), from_pandas=True)


def judged(export: pd.DataFrame) -> pd.DataFrame:
    """The decided applications of closed requisitions, with a score and a code for each pool and group."""
    closed = export["Status"].eq("Hired").groupby(export["Requisition"]).transform("any")
    rows = export[closed & export["Status"].isin(["Hired", "Rejected"])]
    return rows.assign(
        score=pd.Index(exports.STAGES).get_indexer(rows["Furthest Stage"]),
        pool=pd.factorize(rows["Requisition"])[0],
        person=pd.factorize(rows["Candidate ID"])[0],
        gender=pd.Index(["Male", "Female"]).get_indexer(rows["Gender"]),
        race=pd.Index(exports.words.RACES).get_indexer(rows["Race"]),
    ).reset_index(drop=True)


def on_export(seed: int, applications: int = 12_000, **world: Any) -> pd.DataFrame:
    """For each family, the rank correlation with new applicants' merit: ours, and that of a ridge regression."""
    past = judged(exports.export(seed, applications, **world))
    rows = pd.concat([past, exports.new_applicants(seed, 6000, **world)], ignore_index=True)
    old, score, pool = rows.index < len(past), past["score"].to_numpy(), past["pool"].to_numpy()
    groups = [past["gender"].to_numpy(), past["race"].to_numpy()]
    age = (pd.to_datetime(rows["Application Date"]) - pd.to_datetime(rows["Last Certification"])).dt.days
    numbers = pd.concat([rows["Years of Experience"], age], axis=1)
    numbers = (numbers.fillna(numbers.median()) / numbers.std()).to_numpy()
    categories = pd.get_dummies(rows[["Education", "Location", "Referral"]]).to_numpy(float)
    binarizer = MultiLabelBinarizer()
    skills = binarizer.fit_transform([own or [] for own in items(cells(rows["Skills"])).to_pylist()])
    fair = job_related(skills[old], binarizer.classes_, score, pool, groups)
    shared = np.column_stack([numbers, categories, skills[:, fair]])
    pooled = RankNet().fit(training_set(shared[old], score, pool)).state
    # The ridge regression is told which words and skills are about the job.
    topics = CountVectorizer(vocabulary=exports.words.TOPICS, binary=True).transform(rows["Resume"].fillna(""))
    real = np.isin(binarizer.classes_, [skill.lower() for skill in exports.words.SKILLS])
    clean = np.column_stack([numbers, categories, skills[:, real], topics.toarray()])

    found = []
    for family, at in rows.groupby("Job Family").indices.items():
        train, test, resumes = at[old[at]], at[~old[at]], cells(rows["Resume"])
        if len(train) == 0 or len(test) == 0:
            continue
        person, own = past["person"].to_numpy()[train], [codes[train] for codes in groups]
        terms = choose_terms(resumes.take(train), person, score[train], pool[train], own)
        x, later = (np.column_stack([shared[i], presence(resumes.take(i), terms).toarray()]) for i in (train, test))
        state = RankNet().fit_occupation(training_set(x, score[train], pool[train]), pooled, 10).state
        ridge = RidgeCV(np.geomspace(0.1, 3000, 20)).fit(clean[train], score[train])
        scores = {"ours": RankNet().predict(state, later), "ridge": ridge.predict(clean[test])}
        agreement = {name: spearmanr(own, rows["merit"][test]).statistic for name, own in scores.items()}
        found.append({"family": family, "rows": len(train), "terms": len(terms)} | agreement)
    return pd.DataFrame(found).sort_values("rows")


def on_bios(folder: Path, professions: int = 28) -> pd.DataFrame:
    """NDCG in finding each profession's biographies in the test files, after training on 5,000 others."""
    past = pd.read_csv(folder / "bios/BIOS_train.csv").sample(5000, random_state=0)
    new = pd.concat(pd.read_csv(folder / f"bios/BIOS_{part}.csv") for part in ("dev", "test"))
    tfidf = TfidfVectorizer().fit(past["Bio"])
    old_words, new_words, pool = tfidf.transform(past["Bio"]), tfidf.transform(new["Bio"]), np.zeros(len(past), int)
    common = (old_words > 0).sum(axis=0).A1 >= LEAST_USERS
    old_common, new_common, found = normalize(old_words[:, common]), normalize(new_words[:, common]), []
    for profession in past["Profession"].value_counts().index[:professions]:
        score, truth = ((rows["Profession"] == profession).to_numpy(float) for rows in (past, new))
        terms = choose_terms(cells(past["Bio"]), np.arange(len(past)), score, pool, [pd.factorize(past["Gender"])[0]])
        x, later = (presence(cells(rows["Bio"]), terms).toarray().astype(float) for rows in (past, new))
        state = RankNet().fit_occupation(training_set(x, score, pool), None, 10).state
        scores = {
            "ours": RankNet().predict(state, later),
            "tfidf": LogisticRegression().fit(old_words, score).decision_function(new_words),
            "tfidf, common words": LogisticRegression().fit(old_common, score).decision_function(new_common),
        }
        row = {"profession": profession, "rows": score.sum(), "terms": len(terms)}
        for name, own in scores.items():
            row[name] = ndcg_score([truth], [own])
            row[f"{name}@10 of 200"] = ndcg_score(truth.reshape(-1, 200), own.reshape(-1, 200), k=10)
        found.append(row)
    return pd.DataFrame(found)


def on_families(rows: int, alike: float, seed: int = 0, families: int = 12) -> dict[str, float]:
    """NDCG@10 where each family rewards six tests in its own way. `alike` is how much of that they have in common."""
    rng = np.random.default_rng(seed)
    weights = np.sqrt(alike) * rng.normal(size=6) + np.sqrt(1 - alike) * rng.normal(size=(families, 6))
    x = rng.normal(size=(families, rows + 1000, 6))
    merit = np.einsum("frc,fc->fr", x, weights / np.linalg.norm(weights, axis=1, keepdims=True))
    score = merit + 0.5 * rng.normal(size=merit.shape)
    pool = np.arange(families)[:, None] * rows + np.arange(rows) // 50
    everyone = training_set(x[:, :rows].reshape(-1, 6), score[:, :rows].ravel(), pool.ravel())
    pooled, found = RankNet().fit(everyone.take(rng.permutation(len(everyone))[:10_000])).state, []
    for family, at in enumerate(np.split(np.arange(len(everyone)), families)):
        own, later = everyone.take(at), x[family, rows:]
        states = {"pooled": pooled, "alone": RankNet().fit(own).state}
        states["borrowing"] = RankNet().fit_occupation(own, pooled, 10).state
        scores = {name: RankNet().predict(state, later) for name, state in states.items()}
        gain = (score[family, rows:] - score[family].min()).reshape(-1, 50)
        scores["truth"] = merit[family, rows:]
        found.append({name: ndcg_score(gain, own.reshape(-1, 50), k=10) for name, own in scores.items()})
    return dict(pd.DataFrame(found).mean())


def speed(folder: Path) -> Iterator[str]:
    past = judged(exports.export(0, 30_000, families=1))[:25_000]
    bios = pd.read_csv(folder / "bios/BIOS_train.csv")["Bio"].to_numpy()
    joined = [" ".join(own) for own in np.random.default_rng(0).choice(bios, (25_000, 4))]
    person, score, pool, *groups = (
        past[name].to_numpy()[:5000] for name in ("person", "score", "pool", "gender", "race")
    )
    terms = list(CountVectorizer(max_features=3000).fit(bios).vocabulary_) + exports.words.TOPICS
    for name, texts in {"generated": cells(past["Resume"]), "biographies": pa.array(joined)}.items():
        choose_terms(texts[:100], person[:100], score[:100], pool[:100], [])
        start = time.process_time()
        choose_terms(texts[:5000], person, score, pool, groups)
        middle = time.process_time()
        presence(texts, terms)
        million = (time.process_time() - middle) * 1e6 / len(texts)
        length = np.mean([len(text.split()) for text in texts[:500].drop_null().to_pylist()])
        yield f"{name}, {length:.0f} words: choose_terms {middle - start:.2f} s, presence {million:.0f} s a million"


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
            print(pd.DataFrame({(a, n): on_families(n, a) for a in (0.2, 0.9) for n in (10, 50, 1000)}).T.round(3))
        case ["speed", folder]:
            print(*speed(Path(folder)), sep="\n")
        case _:
            sys.exit(__doc__)
