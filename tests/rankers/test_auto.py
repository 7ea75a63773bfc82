from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest

from fairrank.arrays import states
from fairrank.arrays.segments import places
from fairrank.arrays.types import Fit, State, TrainingSet
from fairrank.rankers import Auto, GroupOffset, RankNet, Scorecard
from fairrank.rankers.auto.trials import Validation
from tests.rankers.test_rankers import halves, outcome
from tests.samples import planted, training_set


class Biased(NamedTuple):
    """An occupation with a planted bias, and what the scorecard and `auto` learn from its training rows."""

    train: TrainingSet
    test: TrainingSet
    scorecard: State
    fit: Fit


@pytest.fixture(scope="module")
def biased():
    train, test = halves()
    return Biased(train, test, Scorecard().fit(train).state, Auto().fit(train))


def applied(fit):
    """Returns the fit's rows of `choices` at the configured budget."""
    return [row for row in fit.choices if row["applied"]]


def test_it_narrows_the_gap_within_its_budget_on_new_pools(biased):
    gap_before, ndcg_before = outcome(Scorecard(), biased.scorecard, biased.test)
    gap_after, ndcg_after = outcome(Auto(), biased.fit.state, biased.test)
    thrifty_gap, thrifty_ndcg = outcome(Auto(), Auto(budget=0.02).fit(biased.train).state, biased.test)
    assert gap_before < thrifty_gap < gap_after < 0
    assert gap_after > 0.55 * gap_before
    assert ndcg_after >= 0.95 * ndcg_before
    assert thrifty_ndcg >= 0.98 * ndcg_before
    assert Auto().label(biased.fit.state) == "auto"
    assert not Auto().estimates_group(biased.fit.state)


def test_it_reverses_no_curve_and_adds_none(biased):
    for old_curve, new_curve in zip(Scorecard().curves(biased.scorecard), Auto().curves(biased.fit.state), strict=True):
        old_column, old_knots, old_points = old_curve
        new_column, new_knots, new_points = new_curve
        assert old_column == new_column
        assert np.array_equal(old_knots, new_knots)
        assert np.array_equal(np.sign(np.diff(old_points)), np.sign(np.diff(new_points)))


def test_the_record_has_a_frontier_that_never_overshoots(biased):
    choices = biased.fit.choices
    assert [row["budget"] for row in applied(biased.fit)] == [0.05]
    assert choices[0]["ratio_after"] < choices[-1]["ratio_after"]
    for row in choices:
        assert row["expected_cost"] <= row["budget"]
        assert row["gap_before"] <= row["gap_after"] <= 0
        assert row["kept"] == (row["chosen"] == "auto") == (row["ratio_after"] > row["ratio_before"])


def test_without_bias_it_is_the_scorecard():
    pooled = Auto().starts_from.fit(planted(1000, bias=0, seed=99)).state
    left_alone = 0
    for seed in range(20):
        rows = planted(1000, bias=0, seed=seed)
        auto_fit = Auto().fit_occupation(rows, pooled, 10)
        scorecard_fit = Scorecard().fit_occupation(rows, pooled, 10)
        is_same = states.dump(own=auto_fit.state) == states.dump(own=scorecard_fit.state)
        if is_same and auto_fit.reason == "no clear gap":
            left_alone += 1
    assert left_alone >= 18


def test_one_feature_holds_no_fairer_alternative(biased):
    fit = Auto().fit(replace(biased.train, features=biased.train.features[:, 1:2]))
    [row] = applied(fit)
    assert fit.reason == row["reason"] == "these features hold no fairer alternative within the budget"
    assert Auto().label(fit.state) == row["chosen"] == "scorecard"
    assert row["trials"] > 0
    assert not row["kept"]


def test_it_raises_the_lowest_ratio_of_two_attributes():
    rng = np.random.default_rng(0)
    first, second = rng.integers(2, size=(2, 20_000))
    features = rng.normal(size=(20_000, 4)) - 0.7 * np.column_stack([first, second, 0 * first, 0 * first])
    score = (features.sum(axis=1) + 0.5 * rng.normal(size=20_000) + 9) / 16
    rows = training_set(features, score, first, np.arange(20_000) // 100, groupings=(first, second))
    train = rows.take(np.arange(4000))
    test = rows.take(np.arange(4000, 20_000))

    def ratios(ranker):
        top = places(test.pool, ranker.predict(ranker.fit(train).state, test.features)) <= 10
        return np.array([top[codes == 1].mean() / top[codes == 0].mean() for codes in test.groupings])

    assert ratios(Auto()).min() > ratios(Scorecard()).max() + 0.05


def test_it_records_no_figure_without_enough_people(biased):
    train = biased.train
    few = (np.arange(len(train)) < 4).astype(int)
    for fit, reason in (
        (Auto().fit_occupation(train, None, 250), "no pool is larger than k"),
        (Auto().fit(replace(train, protected=few, group=few)), "no attribute has two groups large enough to compare"),
    ):
        [row] = applied(fit)
        assert fit.reason == row["reason"] == reason
        assert row["gap_before"] is row["ratio_before"] is row["gap_p"] is None


@pytest.mark.parametrize("flipped", [False, True])
def test_the_proxy_bonus_is_there_by_name_and_owns_up(biased, flipped):
    train = biased.train
    if flipped:
        train = replace(train, protected=1 - train.protected)
    auto = Auto(candidates=("scorecard", "offset"))
    fit = auto.fit(train)
    state = states.load(states.dump(own=fit.state))["own"]
    assert [(row["candidate"], row["kept"]) for row in applied(fit)] == [("scorecard", False), ("offset", True)]
    assert auto.label(state) == "offset"
    assert auto.estimates_group(state)
    assert (state["offset"] < 0) == flipped
    assert auto.points(state, biased.test.features) is auto.curves(state) is None
    gap_before, _ = outcome(Scorecard(), biased.scorecard, biased.test)
    gap_after, _ = outcome(auto, state, biased.test)
    assert abs(gap_after) < 0.3 * abs(gap_before)


@pytest.mark.parametrize("name", ["exposure", "quantile_repair"])
def test_a_network_can_be_named(name):
    auto = Auto(candidates=(name,), budget=0.2, network=RankNet(hidden=(3,)))
    rows = planted(1000, bias=1.5)
    state = auto.fit(rows).state
    assert auto.label(state) == name
    assert np.array_equal(auto.predict(state, rows.features), RankNet().predict(state, rows.features))


@pytest.mark.parametrize(("ranker", "label"), [(RankNet(), "original"), (GroupOffset(), "offset")])
def test_a_state_of_an_earlier_release_ranks_as_it_did(ranker, label):
    rows = planted(300)
    state = ranker.fit(rows).state
    assert np.array_equal(Auto().predict(state, rows.features), ranker.predict(state, rows.features))
    assert Auto().label(state) == label
    assert Auto().points(state, rows.features) is None


def test_the_top_is_widened_where_the_shortlists_hold_few_people():
    rows = planted(1000)
    assert Validation(rows, rows.score, k=10).competition.chance.sum() == pytest.approx(150, abs=1)
