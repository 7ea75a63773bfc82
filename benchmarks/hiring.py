"""Whole studies of generated exports, judged by the merit that they hide. Usage: python -m benchmarks.hiring

With FAIRRANK_DATA, also ranks the BIOS sample from the biographies alone.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, hstack
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import ndcg_score
from sklearn.preprocessing import StandardScaler

import fairrank

from . import exports

SEEDS = (201, 202, 203)
"""Not used in development."""
METHODS = ["original", "scorecard"]
DECIDED = ["Rejected", "Hired"]
STUDY_ENDS = "2025-08-01"
"""The study reads the requisitions of the export's first 19 months."""
SKILL_PATTERN = r"[^;,|\s][^;,|\n]*[^;,|\s]"
"""What stands between two separators, without the spaces around it."""
BIOS_POOL_SIZE = 50
BIOS_SOURCE: dict[str, Any] = {
    "id": "id",
    "occupation": "job",
    "pool": "pool",
    "score": "fits",
    "features": ["Bio"],
    "sensitive": ["Gender"],
}


def merit(scores: pd.Series, new: pd.DataFrame) -> float:
    """Returns the rank correlation of the scores with the new applicants' merit, as a mean over the families."""
    families = [family for _, family in new.groupby("Job Family")]
    return np.mean([scores[family.index].corr(family.merit, method="spearman") for family in families])


def ridge_scores(past: pd.DataFrame, new: pd.DataFrame) -> pd.Series:
    """Scores new applicants as an analyst would who knows the sound features, with a regression for each family."""
    past = past[past.Status.isin(DECIDED)]
    features = _sound_features(pd.concat([past, new], ignore_index=True))
    past_features = features[: len(past)]
    new_features = features[len(past) :]
    stage = past["Furthest Stage"].map(exports.STAGES.index).to_numpy()
    scores = pd.Series(0.0, new.index)
    for family in new["Job Family"].unique():
        train = (past["Job Family"] == family).to_numpy()
        test = (new["Job Family"] == family).to_numpy()
        model = RidgeCV(np.geomspace(1, 3000, 12)).fit(past_features[train].toarray(), stage[train])
        scores[test] = model.predict(new_features[test].toarray())
    return scores


def _sound_features(rows: pd.DataFrame) -> csr_matrix:
    """Encodes the columns that are neither leaks nor stand-ins, with every common skill and word."""
    certificate_age = (pd.to_datetime(rows["Application Date"]) - pd.to_datetime(rows["Last Certification"])).dt.days
    numbers = pd.DataFrame({"years": pd.to_numeric(rows["Years of Experience"]), "certificate_age": certificate_age})
    scaled_numbers = StandardScaler().fit_transform(numbers.fillna(numbers.median()))
    categories = pd.get_dummies(rows[["Education", "Location", "Referral"]]).to_numpy(float)
    skills = CountVectorizer(token_pattern=SKILL_PATTERN, binary=True, min_df=20).fit_transform(rows.Skills.fillna(""))
    words = CountVectorizer(binary=True, min_df=20, stop_words="english").fit_transform(rows.Resume.fillna(""))
    return hstack([scaled_numbers, categories, skills, words]).tocsr()


def later_ndcg(scores: pd.Series, later: pd.DataFrame) -> float:
    """Returns NDCG@10 against the stage that later applicants reached, as a mean of the families' means."""
    rows = later.assign(score=scores, stage=later["Furthest Stage"].map(exports.STAGES.index))
    pools = []
    for _, pool in rows.groupby("Requisition"):
        if len(pool) > 1 and pool.stage.any():
            pools.append({"family": pool["Job Family"].iloc[0], "ndcg": ndcg_score([pool.stage], [pool.score], k=10)})
    return pd.DataFrame(pools).groupby("family").ndcg.mean().mean()


def _is_early(rows: pd.DataFrame) -> pd.Series:
    """Says of each application whether its requisition opened before the study ends."""
    opened = pd.to_datetime(rows["Application Date"]).groupby(rows.Requisition).transform("min")
    return opened < STUDY_ENDS


def _later_applicants(seed: int) -> pd.DataFrame:
    """Generates decided applications from after the study. They are so many that their NDCG is nearly exact."""
    rows = exports.export(seed, 200_000)[2 * exports.BLOCK :]  # The study's people are in the first two blocks.
    is_still_open = rows.Requisition.isin(rows.Requisition[rows.Status == "Active"])
    return rows[~_is_early(rows) & rows.Status.isin(DECIDED) & ~is_still_open]


def on_export(seed: int) -> dict[str, float]:
    """Studies a generated export, and returns figures for how well its models rank people whom it never saw."""
    export = exports.export(seed, 30_000)
    past = export[_is_early(export)]
    new = exports.new_applicants(seed, 6000)
    later = _later_applicants(seed)
    study = fairrank.study(past, **exports.SOURCE, methods=METHODS, quiet=True)
    left_out = set(study.tables["feature_usage"].query("status != 'used'").feature)
    figures = {
        "left out rightly": left_out == {*exports.LEAKS, *exports.STAND_INS},
        "merit: ridge": merit(ridge_scores(past, new), new),
    }
    for method in METHODS:
        model = study.model(method)
        figures[f"merit: {method}"] = merit(model.rank(new).predicted_score, new)
        figures[f"held-out NDCG: {method}"] = study.summary.set_index("method").ndcg[method]
        figures[f"later NDCG: {method}"] = later_ndcg(model.rank(later).predicted_score, later)
    return figures


def on_biographies(folder: Path, professions: int = 8) -> dict[str, float]:
    """Returns each method's NDCG@10, where the commonest professions are jobs to which all the biographies apply."""
    train = pd.read_csv(folder / "bios/BIOS_train.csv")
    test = pd.read_csv(folder / "bios/BIOS_test.csv")
    jobs = train.Profession.value_counts().index[:professions]
    train = train.sample(5000, random_state=0)
    past = _applications(train, jobs)
    new = _applications(test, jobs)

    study = fairrank.study(past, **BIOS_SOURCE, methods=METHODS, splits={"count": 1}, quiet=True)
    scores_by_method = {method: study.model(method).rank(new).predicted_score for method in METHODS}
    scores_by_method["TF-IDF and logistic regression"] = _tfidf_scores(train, test, jobs)
    pools = [pool for _, pool in new.groupby(["job", "pool"]) if pool.fits.any() and len(pool) > 1]
    return {
        method: np.mean([ndcg_score([pool.fits], [scores[pool.index]], k=10) for pool in pools])
        for method, scores in scores_by_method.items()
    }


def _applications(biographies: pd.DataFrame, jobs: pd.Index) -> pd.DataFrame:
    """Returns a row for each job and biography, job by job. `fits` says whether the job is the person's profession."""
    number = np.arange(len(biographies))
    people = biographies.assign(id=number, pool=number // BIOS_POOL_SIZE)
    return pd.concat([people.assign(job=job, fits=people.Profession == job) for job in jobs], ignore_index=True)


def _tfidf_scores(train: pd.DataFrame, test: pd.DataFrame, jobs: pd.Index) -> pd.Series:
    """Scores the test biographies with a logistic regression for each job, in the order of `_applications`."""
    tfidf = TfidfVectorizer().fit(train.Bio)
    train_words = tfidf.transform(train.Bio)
    test_words = tfidf.transform(test.Bio)
    models = [LogisticRegression().fit(train_words, train.Profession == job) for job in jobs]
    return pd.Series(np.concatenate([model.decision_function(test_words) for model in models]))


if __name__ == "__main__":
    print(pd.DataFrame({seed: on_export(seed) for seed in SEEDS}).astype(float).round(3), flush=True)
    if data_folder := os.environ.get("FAIRRANK_DATA"):
        ndcg_by_method = on_biographies(Path(data_folder))
        print("BIOS, NDCG@10:", {method: round(ndcg, 3) for method, ndcg in ndcg_by_method.items()})
