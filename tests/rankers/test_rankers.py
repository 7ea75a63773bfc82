from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau
from sklearn.metrics import ndcg_score

from fairrank.arrays.group_model import group_auc
from fairrank.arrays.segments import places
from fairrank.rankers import ExposureRankNet, GroupOffset, RankNet
from fairrank.rankers.ranknet.pairs import sample_pairs
from tests.samples import planted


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
    assert "before it converged" in RankNet(max_steps=2).fit(replace(rows, paper_protocol=True)).reason
    assert RankNet().fit(replace(rows, score=np.ones(300))).status == "skipped"


@pytest.mark.parametrize("ranker", [ExposureRankNet(), GroupOffset()], ids=lambda ranker: ranker.kind)
def test_a_blind_correction_narrows_the_gap(ranker, biased):
    train, test, baseline = biased
    before = outcome(RankNet(), baseline, test)
    after = outcome(ranker, ranker.fit(train).state, test)
    assert before[0] < -0.12
    assert abs(after[0]) < 0.5 * abs(before[0])


def test_group_auc_tells_a_proxy_from_none():
    told, blind = (planted(4000, bias=0, proxy=proxy) for proxy in (1.5, 0))
    # Two unit normals 1.5 apart: the area is Phi(1.5 / sqrt(2)).
    assert group_auc(told.features, told.protected, 0)[0] == pytest.approx(0.856, abs=0.02)
    auc, margin = group_auc(blind.features, blind.protected, 0)
    assert abs(auc - 0.5) < margin


def test_the_papers_studies_get_the_network_even_where_a_line_would_do():
    rows = planted(300)
    assert "layer_2" in RankNet().fit(replace(rows, paper_protocol=True)).state
    assert "layer_0" not in RankNet().fit(rows).state
