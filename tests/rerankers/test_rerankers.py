import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from fairrank.rerankers import RERANKERS, DetConstSort, DetGreedy, Fair, fair
from tests.samples import reference


def reranked(part, groups, k=10):
    """The people are given best first."""
    groups = np.array(groups)
    return part.model_copy(update={"k": k}).rerank(-np.arange(len(groups)), groups, np.minimum(groups, 1))


def test_all_108_tables_match():
    cases = reference("mtables.json")
    assert len(cases) == 108
    for case in cases:
        k = case["k"]
        p = case["p"]
        alpha = case["alpha"]
        assert list(fair.table(k, p, alpha)) == case["unadjusted"], case
        assert list(fair.adjusted_table(k, p, alpha)) == case["adjusted"], case
        for name in ("unadjusted", "adjusted"):
            assert fair.failure_probability(case[name], p) == pytest.approx(case[f"{name}_fail"], abs=1e-8)


def test_a_long_table_matches_scipy_and_fails_as_often_as_it_says():
    assert list(fair.table(1000, 0.3, 0.07)) == list(binom.ppf(0.07, np.arange(1, 1001), 0.3))
    drawn = (np.random.default_rng(0).random((10_000, 1000)) < 0.3).cumsum(axis=1)
    assert (drawn < fair.adjusted_table(1000, 0.3, 0.1)).any(axis=1).mean() == pytest.approx(0.1, abs=0.01)


def test_all_40_rerankings_match():
    cases = reference("rerank.json")
    assert len(cases) == 40
    for case in cases:
        ranking = fair.merge(np.array(case["scores"]), np.array(case["protected"], dtype=bool), case["mtable"])
        assert list(ranking.order[: case["k"]]) == case["output_indices"]
        assert ranking.met == case["satisfies_mtable"]


@pytest.mark.parametrize("p", [0.1, 0.5, 0.9])
def test_a_protected_candidate_with_the_best_score_stays_first(p):
    assert reranked(Fair(p=p), [1, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1]).order[0] == 0


def test_fair_on_a_pool_shorter_than_k():
    ranking = reranked(Fair(p=0.9), [0, 0, 1, 1])
    assert (list(ranking.order), ranking.met) == ([0, 2, 3, 1], False)


def test_fair_on_a_pool_with_nobody_protected():
    ranking = reranked(Fair(), [0] * 15)
    assert (list(ranking.order), ranking.met) == (list(range(15)), False)


@pytest.mark.parametrize("protected", [15, 40, 70])
def test_fair_holds_the_top_to_each_pools_own_share(protected):
    groups = np.repeat([0, 1], [100 - protected, protected])
    order = reranked(Fair(p="pool"), groups, k=30).order
    assert list(order) == list(reranked(Fair(p=protected / 100), groups, k=30).order)
    assert 0 < groups[order[:30]].mean() <= protected / 100


@pytest.mark.parametrize("group", [-1, 0, 1])
def test_fair_moves_nobody_in_a_pool_of_one_group(group):
    ranking = reranked(Fair(p="pool"), [group] * 15)
    assert (list(ranking.order), ranking.met) == (list(range(15)), True)


def test_det_greedy_by_hand():
    # Shares 1/2, 1/4, 1/4. Place 2 goes to the best below its ceiling, and place 4 to the group below its floor.
    assert list(reranked(DetGreedy(), [0, 0, 0, 0, 1, 1, 2, 2], k=8).order) == [0, 4, 1, 6, 2, 5, 3, 7]


def test_det_greedy_keeps_the_places_of_people_who_declined():
    groups = np.array([0, 0, 0, 0, 1, 1, -1, -1])
    assert sorted(groups[reranked(DetGreedy(target="equal"), groups, k=4).order[:4]]) == [-1, 0, 0, 1]


@pytest.mark.parametrize("kind", RERANKERS)
@given(groups=st.lists(st.integers(0, 1), min_size=1, max_size=40), k=st.integers(1, 30))
def test_everyone_is_returned_and_each_group_keeps_its_order(kind, groups, k):
    order = reranked(RERANKERS[kind](), groups, k).order
    assert sorted(order) == list(range(len(groups)))
    for group in (0, 1):
        assert (np.diff(order[np.array(groups)[order] == group]) > 0).all()


@given(st.lists(st.integers(0, 2), min_size=1, max_size=40))
def test_det_greedy_meets_every_floor_with_three_groups(groups):
    ordered = np.array(groups)[reranked(DetGreedy(), groups, len(groups)).order]
    for group in set(groups):
        assert (np.cumsum(ordered == group) >= np.arange(1, len(groups) + 1) * groups.count(group) // len(groups)).all()


def test_a_floor_that_det_greedy_misses_is_not_called_impossible_and_det_const_sort_meets_it():
    groups = [0] * 2 + [1] * 2 + [2] * 8 + [3] * 8
    assert reranked(DetGreedy(), groups).outcome(moved=True) == "missed"
    assert reranked(DetConstSort(), groups).outcome(moved=True) == "moved"
    assert reranked(DetConstSort(target="equal"), [0] * 19 + [1]).outcome(moved=True) == "unmet"


@given(st.lists(st.integers(0, 6), min_size=1, max_size=60), st.integers(1, 60))
def test_det_const_sort_meets_every_floor_with_any_number_of_groups(groups, k):
    top = np.array(groups)[reranked(DetConstSort(), groups, k).order][:k]
    for group in set(groups):
        assert (np.cumsum(top == group) >= np.arange(1, len(top) + 1) * groups.count(group) // len(groups)).all()
