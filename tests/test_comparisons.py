import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp

from benchmarks.verdicts import simulate
from fairrank.metrics import intervals
from fairrank.stages.compare import compare_method


def compared(metric, gain, occupations="abcdef", splits=5, swapped=0.0, collapsed=()):
    rng, rows = np.random.default_rng(0), []
    for occupation in occupations:
        for split in range(1, splits + 1):
            key = {"occupation": occupation, "split": split, "pool": "p", "k": 10, "attribute": "g"}
            change = gain[occupation] if isinstance(gain, dict) else gain
            rows.append(key | {"method": "original", "metric": metric, "value": 0.4})
            rows.append(key | {"method": "m", "metric": metric, "value": 0.4 + change + rng.normal(0, 0.005)})
            rows.append(key | {"method": "m", "metric": "swapped", "value": swapped})
    return (
        compare_method(pd.DataFrame(rows), "m", (), collapsed, 0.3)
        .fillna({"occupation": "all"})
        .set_index("occupation")
    )


@pytest.mark.parametrize(
    ("metric", "gain", "verdict"),
    [
        ("ndcg", 0.3, "better"),
        ("ndcg", -0.3, "worse"),
        ("parity_gap", 0.3, "worse"),
        ("protected_share", 0, "inconclusive"),
    ],
)
def test_verdicts_follow_the_direction_of_the_metric(metric, gain, verdict):
    assert set(compared(metric, gain).verdict) == {verdict}


def test_too_little_data_is_inconclusive_however_large_the_change():
    rows = compared("ndcg", 0.5, occupations="ab", splits=2)
    assert set(zip(rows.verdict, rows.note, strict=True)) == {("inconclusive", "too little data")}
    assert rows.low.isna().all()


def test_a_swap_is_never_a_gain():
    rows = compared("protected_share", 0.4, swapped=1.0)
    assert set(rows.verdict) == {"inconclusive"}
    assert rows.improved["all"] == 0


def test_a_collapsed_fit_is_never_better_and_cannot_carry_the_overall_verdict():
    rows = compared("parity_gap", {"a": -0.4, "b": 0, "c": 0}, occupations="abc", collapsed={"a"})
    assert rows.high["all"] < 0
    assert list(rows.verdict[["a", "all"]]) == ["inconclusive", "inconclusive"]
    assert list(rows.note[["a", "all"]]) == ["the fit collapsed", "the gain rests on fits that collapsed"]


def test_whole_pools_in_one_split_give_students_t_interval():
    delta = np.random.default_rng(0).normal(0.1, 1, 12)
    estimate = intervals.for_occupation(delta, np.ones(12, dtype=int), np.arange(12), True, 0.3, step=0)
    assert estimate.p == pytest.approx(ttest_1samp(delta, 0).pvalue)


def test_holding_the_same_pools_out_again_adds_no_certainty():
    delta, pools = np.random.default_rng(0).normal(size=8), np.arange(8)
    once = intervals.for_occupation(delta, np.ones(8, dtype=int), pools, True, 0.3, 0.1)
    again = intervals.for_occupation(np.tile(delta, 5), np.repeat(np.arange(5), 8), np.tile(pools, 5), True, 0.3, 0.1)
    assert again.margin == pytest.approx(once.margin)


def test_one_pool_held_out_in_three_splits_is_too_little_data():
    estimate = intervals.for_occupation(np.full(3, 0.2), np.array([1, 2, 4]), np.zeros(3, dtype=int), True, 0.3, 0.1)
    assert estimate.delta == pytest.approx(0.2) and np.isnan(estimate.p)


def test_equal_gains_in_a_few_occupations_are_not_certain():
    found = intervals.overall([intervals.Estimate(0.1)] * 5, [{1: 0.1}] * 5, 0.3, step=0.1)
    assert found.margin > 0.05


def test_holm_by_hand():
    adjusted = intervals.holm(np.array([0.01, 0.04, np.nan, 0.03, 0.005]))
    assert adjusted == pytest.approx([0.03, 0.06, np.nan, 0.06, 0.02], nan_ok=True)


@pytest.mark.parametrize(("pools", "size"), [(1, 120), (20, 40)])
def test_without_a_group_effect_verdicts_are_rare_and_intervals_cover(pools, size):
    found = simulate(pools, size, studies=12, occupations=25)
    assert found.false_verdicts <= 0.01
    assert 0.92 <= found.coverage["ndcg"] <= 0.98
    assert 0.92 <= found.coverage["protected_share"] <= 0.985
    assert found.coverage["parity_gap"] >= 0.92
