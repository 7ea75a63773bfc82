import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import ttest_1samp
from statsmodels.stats.multitest import multipletests

from benchmarks import verdicts
from fairrank.metrics import intervals
from fairrank.steps.evaluate.compare import comparisons
from fairrank.steps.evaluate.standings import Fairness
from fairrank.steps.learn.groups import Plan


def compared(metric, gain, occupations="abcdef", variance=1e-4, before=-0.3, after=0.0, collapsed=()):
    """The rows of `comparisons` by occupation, with the overall one as "all". `gain` may be given by occupation."""
    rows = []
    for occupation in occupations:
        delta = gain[occupation] if isinstance(gain, dict) else gain
        key = {"method": "other", "occupation": occupation, "metric": metric, "k": 10, "attribute": "g", "people": 50}
        estimate = {"delta": delta, "variance": variance, "freedom": 4, "by_split": [delta] * 5}
        rows.append(key | estimate | {"before": before, "after": after, "swapped": 0, "pools": 5})
    collapsed_fits = {("other", occupation) for occupation in collapsed}
    judged = comparisons(pa.Table.from_pylist(rows), {}, collapsed_fits, verdicts.CONFIG)
    return judged.to_pandas().fillna({"occupation": "all"}).set_index("occupation")


def estimate(delta, split, pool, step):
    return intervals.Estimate(*np.ravel(intervals.for_occupation(delta[:, None], split, pool, True, 0.3, step)))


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
    rows = compared("ndcg", 0.5, occupations="ab", variance=np.nan)
    assert set(zip(rows.verdict, rows.note, strict=True)) == {("inconclusive", "too little data")}
    assert rows.low.isna().all()


@pytest.mark.parametrize(("metric", "gain"), [("protected_share", 0.4), ("parity_gap", -0.2)])
def test_an_overshoot_is_never_better(metric, gain):
    assert set(compared(metric, gain, after=0.01).verdict) == {"better"}
    rows = compared(metric, gain, after=0.1)
    assert set(zip(rows.verdict, rows.note, strict=True)) == {("inconclusive", "it goes past parity")}


def test_lowering_a_share_that_was_too_high_is_not_worse():
    assert set(compared("protected_share", -0.2, before=0.2, after=0).verdict) == {"inconclusive"}
    assert set(compared("protected_share", -0.4, before=0.2, after=-0.2).verdict) == {"worse"}


def test_ynn_gets_no_verdict():
    assert set(compared("ynn", -0.3).verdict) == {None}


def test_a_collapsed_fit_is_never_better_and_cannot_carry_the_overall_verdict():
    rows = compared("parity_gap", {"a": -0.4, "b": 0, "c": 0}, occupations="abc", collapsed={"a"})
    assert rows.high["all"] < 0
    assert list(rows.verdict[["a", "all"]]) == ["inconclusive", "inconclusive"]
    assert list(rows.note[["a", "all"]]) == ["the fit collapsed", "the gain rests on fits that collapsed"]


def test_the_interval_of_two_groups_that_fare_exactly_alike_has_the_noise_of_both():
    groups = [{"attribute": "group", "group_name": name} for name in "ab"]
    counts = {"subject": "original", "k": 10, "occupation": "job", "applicants": 200, "selected": 50}
    ratios = pa.Table.from_pylist([group | counts for group in groups])
    products = [group | {"first": 0, "second": 0, "product": 50} for group in groups]
    fairness = Fairness(ratios, products, Plan({"job": 400}, {}, frozenset(), {"job": ["b"]}), verdicts.CONFIG)
    margin = 1.96 * np.sqrt(2 * (1 / 50 - 1 / 200))
    assert fairness.interval("original", fairness.lowest("original")) == pytest.approx(np.exp([-margin, margin]))


def test_whole_pools_in_one_split_give_students_t_interval():
    delta = np.random.default_rng(0).normal(0.1, 1, 12)
    assert estimate(delta, np.ones(12, dtype=int), np.arange(12), 0).p == pytest.approx(ttest_1samp(delta, 0).pvalue)


def test_holding_the_same_pools_out_again_adds_no_certainty():
    delta = np.random.default_rng(0).normal(size=8)
    pools = np.arange(8)
    once = estimate(delta, np.ones(8, dtype=int), pools, 0.1)
    again = estimate(np.tile(delta, 5), np.repeat(np.arange(5), 8), np.tile(pools, 5), 0.1)
    assert again.margin == pytest.approx(once.margin)


def test_one_pool_held_out_in_three_splits_is_too_little_data():
    lone_pool = estimate(np.full(3, 0.2), np.array([1, 2, 4]), np.zeros(3, dtype=int), 0.1)
    assert lone_pool.delta == pytest.approx(0.2)
    assert np.isnan(lone_pool.p)


def test_equal_gains_in_a_few_occupations_are_not_certain():
    by_occupation = intervals.Estimate(np.full(5, 0.1), np.full(5, np.nan), np.full(5, np.nan))
    assert intervals.overall(by_occupation, np.full((5, 1), 0.1), 0.3, step=0.1).margin > 0.05


def test_pools_without_a_value_do_not_cost_the_others_their_interval():
    delta = np.array([0.1, np.nan, 0.3, np.nan, 0.2])
    assert estimate(delta, np.arange(1, 6), np.arange(5), 0).p == pytest.approx(ttest_1samp([0.1, 0.3, 0.2], 0).pvalue)


@pytest.mark.parametrize("others", [2, 7])
def test_beside_one_occupation_without_an_interval_the_overall_one_still_covers(others):
    rng = np.random.default_rng(0)
    freedom = np.append(np.full(others, 5.0), np.nan)
    covered = []
    for _ in range(400):
        deltas = rng.normal(size=others + 1) * np.append(np.ones(others), 6)
        by_occupation = intervals.Estimate(deltas, rng.chisquare(5, others + 1) / freedom, freedom)
        overall = intervals.overall(by_occupation, deltas[:, None], 0.3, step=0)
        covered.append(abs(overall.delta) <= overall.margin)
    assert np.mean(covered) >= 0.93


def test_holm_is_statsmodels():
    p_values = np.random.default_rng(0).random(30) ** 4
    expected = [np.nan, *multipletests(p_values, method="holm")[1]]
    assert intervals.holm(np.append(np.nan, p_values)) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("pools", "size", "repeats", "occupations"), [(1, 120, 1, 300), (4, 40, 1, 200), (12, 40, 1, 200), (40, 30, 5, 100)]
)
def test_a_comparisons_interval_covers_the_truth(pools, size, repeats, occupations):
    covered = verdicts.comparison_coverage(pools, size, repeats, studies=1, occupations=occupations).loc["each"]
    assert covered.min() >= 0.9
    assert covered.mean() <= 0.99


@pytest.mark.parametrize("repeats", [1, 5])
def test_a_ratios_interval_covers_the_truth_however_often_people_apply(repeats):
    assert 0.93 <= verdicts.ratio_coverage(repeats, 400, people=400) <= 0.98


@pytest.mark.parametrize("pools", [1, 20])
def test_a_study_reports_the_ratio_that_whole_pools_get(pools):
    reported, true = verdicts.summed_ratio(pools, all_pools=600)
    assert 0.62 < true < 0.74
    assert reported == pytest.approx(true, abs=0.03)


def test_in_small_pools_a_real_gap_is_told_from_a_shuffles():
    rng = np.random.default_rng(0)
    people, predicted = verdicts.applicants(rng, 2, 60, 30, gap=0.8)
    study = verdicts.evaluated(people, np.column_stack([predicted[:, 0], rng.random(len(people))]), rng)
    gap = study.averages.query("occupation.isna()").set_index("method").parity_gap
    assert gap["other"] < 0.03 < 0.1 < gap["original"]
    assert study.comparisons.query("occupation.isna() and metric == 'parity_gap'").high.item() < 0
