from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau
from sklearn.metrics import ndcg_score

from fairrank.arrays import scaling
from fairrank.arrays.segments import places
from fairrank.metrics import METRICS
from fairrank.metrics.impact import ratios as impact_ratios
from tests.samples import pool_of, value


def ranks_by(score):
    return places(np.zeros(len(score)), np.array(score, dtype=float))


@given(st.lists(st.integers(0, 5), min_size=2, max_size=30).filter(any), st.integers(1, 15), st.integers(0, 99))
def test_ndcg_is_scikit_learns(relevance, k, seed):
    predicted = np.random.default_rng(seed).random(len(relevance))
    expected = ndcg_score([relevance], [predicted], k=k)
    assert value("ndcg", pool_of(ranks_by(predicted), relevance, ks=(k,))) == pytest.approx(expected)


def test_ndcg_is_undefined_without_a_relevant_person_or_a_choice():
    assert np.isnan(value("ndcg", pool_of([1, 2, 3], [0, 0, 0])))
    assert np.isnan(value("ndcg", pool_of([1], [1])))


def test_the_held_out_of_a_larger_pool_are_measured_at_its_top():
    pool = pool_of([2, 7, 9, 20, 31, 40], [0, 1, 0, 0, 0, 3], group=[1, 0, 0, 0, 1, 1], others=54, ks=(20,))
    assert value("protected_share", pool) == 0.25
    assert value("ndcg", pool) == pytest.approx(ndcg_score([pool.relevance], -pool.ranks, k=2))


def test_group_metrics_by_hand():
    pool = pool_of(range(1, 11), group=[1, 1, 1, -1, 0, 0, 0, 0, 0, 0], ks=(4,))
    shares = {reading.group_name: reading.values[0] for reading in METRICS["share"](pool)}
    assert shares == {"a": 0, "b": 0.75, "unknown": 0.25}
    assert value("protected_share", pool) == 0.75
    assert value("protected_pool_share", pool) == 0.3
    assert value("swapped", pool) == 1
    assert value("parity_gap", pool) == pytest.approx(2 / 3)
    assert value("parity_gap", pool_of(range(1, 6), group=[1, 0, 0, 0, 0], ks=(2,), equal_target=True)) == 0


@pytest.mark.parametrize("metric", ["share", "protected_share", "protected_pool_share", "swapped", "parity_gap"])
def test_a_pool_of_k_or_fewer_says_nothing_of_groups(metric):
    readings = list(METRICS[metric](pool_of([1, 2, 3], group=[0, 1, 0], ks=(3,))))
    assert readings and all(np.isnan(reading.values).all() for reading in readings)


@pytest.mark.parametrize(("size", "tolerance"), [(40, 1e-12), (3000, 0.03)])
def test_in_group_order_is_kendalls_tau(size, tolerance):
    rng = np.random.default_rng(0)
    score = rng.random(size)
    ranks = [ranks_by(score), ranks_by(score + 0.5 * rng.random(size))]
    assert value("in_group_order", pool_of(ranks), 1) == pytest.approx(kendalltau(*ranks).statistic, abs=tolerance)


def test_moving_one_group_past_another_keeps_the_order_in_groups():
    assert value("in_group_order", pool_of([[1, 2, 3, 4], [3, 4, 1, 2]], group=[0, 0, 1, 1]), 1) == 1


def test_ynn_and_ndcg_on_the_authors_splits(authors_values):
    people = pd.read_csv(authors_values / "xing/authors_features.csv").merge(
        pd.read_csv(authors_values / "xing/splits.csv")
    )
    readings = []
    for _, category in people.groupby("category"):
        features = category[["work_months", "edu_months", "hits"]].to_numpy(float)
        score = category.raw_score.to_numpy(float)
        for split in range(5):
            test = (category[f"split{split}"] == "test").to_numpy()
            scaler = scaling.fit_scaler(features[~test], score[~test], clip=False, threshold=0)
            scaled = scaling.scale_features(scaler, features[test])
            relevance = scaling.relevance(scaler, score[test])
            pool = pool_of(
                [ranks_by(by) for by in (score[test], -score[test], scaled.sum(axis=1))], relevance, features=scaled
            )
            readings.append((value("ynn", pool, 0), value("ynn", pool, 1), value("ndcg", pool, 2)))
    assert np.mean(readings, axis=0) == pytest.approx([0.529, 0.495, 0.931], abs=0.001)


def ratios(**counts):
    selected, applicants = np.array(list(counts.values())).T
    known = np.array(list(counts)) != "unknown"
    columns = impact_ratios(0 * selected, known, applicants, selected, np.ones(len(counts)))
    rows = {}
    for place, group in enumerate(counts):
        row = {name: None if np.isnan(column[place]) else column[place] for name, column in columns.items()}
        rows[group] = SimpleNamespace(**row)
    return rows


def test_the_worked_ratios_of_new_york_city():
    assert ratios(men=(667, 1390), women=(555, 1181))["women"].ratio == pytest.approx(0.979, abs=0.0005)
    assert ratios(a=(170, 390), b=(412, 797))["a"].ratio == pytest.approx(0.84, abs=0.005)


def test_exactly_four_fifths_is_not_below_it():
    assert ratios(a=(4, 100), b=(5, 100))["a"].below_four_fifths == 0
    assert ratios(a=(4, 101), b=(5, 100))["a"].below_four_fifths == 1


def test_small_and_unknown_groups_keep_their_rows_but_are_not_the_reference():
    rows = ratios(a=(50, 500), b=(100, 500), tiny=(9, 10), unknown=(90, 100))
    assert [name for name, row in rows.items() if row.reference] == ["b"]
    assert (rows["tiny"].small_group, rows["tiny"].ratio) == (True, 4.5)
    assert (rows["unknown"].rate, rows["unknown"].ratio, rows["unknown"].below_four_fifths) == (0.9, None, None)


def test_no_ratio_where_nobody_was_selected():
    assert {row.ratio for row in ratios(a=(0, 50), b=(0, 50)).values()} == {None}


def test_a_ratios_interval_covers_the_truth():
    rng = np.random.default_rng(0)
    rows = [
        ratios(a=(int(rng.binomial(200, 0.04)), 200), b=(int(rng.binomial(500, 0.2)), 500))["a"] for _ in range(2000)
    ]
    assert 0.93 < np.mean([row.low <= 0.2 <= row.high for row in rows]) < 0.975
