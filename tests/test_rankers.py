from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau
from sklearn.metrics import ndcg_score

from fairrank.arrays.group_model import group_auc
from fairrank.arrays.segments import places
from fairrank.rankers import Auto, ExposureRankNet, GroupOffset, RankNet
from fairrank.rankers.ranknet import sample_pairs

from .samples import planted


def halves(**shape):
    rows = planted(20_000, **shape)
    return rows.take(np.arange(5000)), rows.take(np.arange(5000, 20_000))


def outcome(ranker, state, rows):
    """The protected share of the top 10 minus that of the pools, and scikit-learn's NDCG@10."""
    predicted = ranker.predict(state, rows.features)
    gap = rows.protected[places(rows.pool, predicted) <= 10].mean() - rows.protected.mean()
    return gap, ndcg_score(rows.score.reshape(-1, 250), predicted.reshape(-1, 250), k=10)


@pytest.fixture(scope="module")
def biased():
    train, test = halves()
    return train, test, RankNet().fit(train).state


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=1, max_size=25), st.integers(1, 400))
def test_pairs_come_from_one_pool_and_differ_in_relevance(rows, count):
    pool, target = np.array(rows).T
    every = {(i, j) for i in range(len(rows)) for j in range(len(rows)) if pool[i] == pool[j] and target[i] > target[j]}
    pairs = list(zip(*sample_pairs(pool, target, count, np.random.default_rng(0)), strict=True))
    assert len(pairs) == min(count, len(every))
    assert set(pairs) == every if count >= len(every) else set(pairs) <= every


def test_ranknet_converges_on_an_order_that_is_not_linear():
    rows = planted(1000)
    x = rows.features
    rows = replace(rows, score=x[:, 0] * x[:, 1] - (x[:, 2] - 0.5) ** 2)
    fit = RankNet().fit(rows.take(np.arange(500)))
    assert fit.reason is None
    assert kendalltau(RankNet().predict(fit.state, x[500:]), rows.score[500:]).statistic > 0.9


def test_ranknet_says_when_it_was_stopped_early_or_had_nothing_to_learn():
    rows = planted(300)
    assert "before it converged" in RankNet(max_steps=2).fit(rows).reason
    assert RankNet().fit(replace(rows, score=np.ones(300))).status == "skipped"


@pytest.mark.parametrize("ranker", [ExposureRankNet(), GroupOffset()], ids=lambda ranker: ranker.kind)
def test_a_blind_correction_narrows_the_gap(ranker, biased):
    train, test, baseline = biased
    before, after = outcome(RankNet(), baseline, test), outcome(ranker, ranker.fit(train).state, test)
    assert before[0] < -0.12
    assert abs(after[0]) < 0.5 * abs(before[0])


def test_auto_closes_the_gap_within_its_budget_on_new_pools(biased):
    train, test, baseline = biased
    fit, choices = Auto().improve(baseline, train, 10)
    before, after = outcome(RankNet(), baseline, test), outcome(Auto(), fit.state, test)
    assert abs(after[0]) < 0.3 * abs(before[0])
    assert after[1] >= 0.95 * before[1]
    for choice in choices:
        assert choice.trial.cost <= choice.budget
        assert choice.gap_before <= choice.trial.gap <= 0


def test_auto_lowers_a_protected_group_that_is_over_represented(biased):
    train, _, baseline = biased
    fit, _ = Auto().improve(baseline, replace(train, protected=1 - train.protected), 10)
    assert fit.state["offset"] < 0


def test_auto_stops_short_on_a_small_budget(biased):
    train, test, baseline = biased
    before = outcome(RankNet(), baseline, test)
    after = outcome(Auto(), Auto(budget=0.01).improve(baseline, train, 10)[0].state, test)
    assert before[0] < after[0] < 0.3 * before[0]
    assert after[1] >= 0.99 * before[1]


def test_auto_leaves_original_in_place_without_bias():
    reasons = [Auto().fit(planted(2500, bias=0, seed=seed)).reason for seed in range(20)]
    assert reasons.count("no clear gap") >= 18


def test_auto_needs_pools_larger_than_k(biased):
    train, _, baseline = biased
    assert "no pools larger than k" in Auto().improve(baseline, train, 250)[0].reason


def test_group_auc_tells_a_proxy_from_none():
    told, blind = (planted(4000, bias=0, proxy=proxy) for proxy in (1.5, 0))
    # Two unit normals 1.5 apart: the area is Phi(1.5 / sqrt(2)).
    assert group_auc(told.features, told.protected, 0)[0] == pytest.approx(0.856, abs=0.02)
    auc, margin = group_auc(blind.features, blind.protected, 0)
    assert abs(auc - 0.5) < margin
