from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.linear_model import RidgeCV

from benchmarks.features import on_bios, on_export, training_set
from fairrank.arrays import states
from fairrank.rankers import ExposureRankNet, GroupOffset, RankNet


def world(rows, merit, flags=0, seed=0):
    """Training rows with four numbers and some flags, and the features and merit of later applicants."""
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.normal(size=(rows + 1000, 4)), rng.random((rows + 1000, flags)) < 0.15])
    truth = merit(x) / merit(x).std()
    score = truth[:rows] + 0.6 * rng.normal(size=rows)
    return training_set(x[:rows], score, np.arange(rows) // 25), x[rows:], truth[rows:]


def accuracy(fit, later, truth):
    return spearmanr(RankNet().predict(fit.state, later), truth).statistic


def usual(x):
    return x[:, :4] @ [1, 0.7, -0.5, 0.3]


def curved(x):
    return x[:, 0] * x[:, 1] + x[:, 4:9].sum(axis=1)


@pytest.fixture(scope="module")
def pooled():
    return RankNet().fit(world(2000, usual, seed=99)[0]).state


def test_a_small_occupation_borrows(pooled):
    worlds = [world(12, usual, flags=10, seed=seed) for seed in range(8)]
    alone, borrowing = (
        np.mean([accuracy(RankNet().fit_occupation(rows, state, 10), *later) for rows, *later in worlds])
        for state in (None, pooled)
    )
    assert borrowing > max(0.95, alone + 0.04)


@pytest.mark.parametrize("merit", [lambda x: -usual(x), curved], ids=["opposite", "curved"])
def test_a_large_occupation_follows_its_own_rows(pooled, merit):
    rows, *later = world(2000, merit, flags=40)
    assert accuracy(RankNet().fit_occupation(rows, pooled, 10), *later) > 0.9


def test_an_occupation_without_pairs_gets_the_pooled_ranker(pooled):
    rows, later, _ = world(30, usual, flags=3)
    rows = replace(rows, score=rows.pool.astype(float))
    fit = RankNet().fit_occupation(rows, pooled, 10)
    assert fit.status == "fitted" and "pooled ranker" in fit.reason
    assert np.array_equal(RankNet().predict(fit.state, later), RankNet().predict(pooled, later[:, :4]))
    assert RankNet().fit_occupation(rows, None, 10).status == "skipped"


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("useful", [15, 600])
def test_many_flags_are_learnt_as_well_as_by_ridge_regression(useful, binary):
    weights = np.random.default_rng(1).normal(size=useful)
    rows, later, truth = world(1500, lambda x: x[:, 4 : 4 + useful] @ weights, flags=600)
    rows = replace(rows, score=(rows.score > np.quantile(rows.score, 0.7)) * 1.0) if binary else rows
    ridge = RidgeCV(np.geomspace(1, 3000, 12)).fit(rows.features, rows.score).predict(later)
    assert accuracy(RankNet().fit(rows), later, truth) > spearmanr(ridge, truth).statistic - 0.02


@pytest.mark.parametrize("merit", [usual, curved])
def test_a_stored_state_scores_a_person_alike_alone(merit):
    rows, later, _ = world(800, merit, flags=60)
    wide = RankNet().fit(replace(rows, features=rows.features[:, :40])).state
    state = RankNet().fit_occupation(rows, wide, 10).state
    stored = states.load(states.dump(ranker=state))["ranker"]
    alone = [RankNet().predict(stored, row[None])[0] for row in later[:30]]
    assert np.array_equal(RankNet().predict(state, later)[:30], alone)


@pytest.mark.parametrize("ranker", [ExposureRankNet(strength=1), GroupOffset()], ids=lambda ranker: ranker.kind)
def test_corrections_still_correct_with_many_columns(pooled, ranker):
    rows, later, _ = world(1000, usual, flags=40)
    rows = replace(rows, protected=(rows.features[:, 0] < -0.3).astype(int))
    shares = [
        (
            later[np.argsort(-compared.predict(compared.fit_occupation(rows, pooled, 10).state, later))[:100], 0] < -0.3
        ).mean()
        for compared in (RankNet(), ranker)
    ]
    assert shares[1] > shares[0] + 0.05


def test_new_applicants_of_an_export_are_ranked_as_well_as_by_ridge_regression():
    figures = on_export(7, 3000, families=4)
    assert figures["ours"].mean() > figures["ridge"].mean() - 0.02


def test_biographies_are_ranked_as_well_as_by_tfidf(real_data):
    figures = on_bios(real_data, professions=3)
    assert figures["ours"].mean() > figures["tfidf"].mean() - 0.02
