import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import make_interp_spline
from scipy.stats import spearmanr
from sklearn.linear_model import RidgeCV

from benchmarks.occupations import LISTINGS, OUTCOMES, listed
from fairrank.arrays import states
from fairrank.arrays.types import Column, Units
from fairrank.rankers import Auto, Scorecard
from tests.samples import planted, training_set

CARD = Scorecard()
GRID = np.linspace(-1, 2, 301)


def judged(truth, size=2000, width=3, noise=0.1, seed=0, **more):
    rng = np.random.default_rng(seed)
    x = rng.random((size, width))
    score = truth(x) + noise * rng.normal(size=size)
    return training_set(x, score, rng.integers(2, size=size), np.arange(size) // 50, **more)


def along(state, column, width=3):
    return CARD.points(state, np.repeat(GRID[:, None], width, axis=1))[:, column]


def used(fit):
    return [column for column, _, _ in CARD.curves(fit.state)]


def test_it_recovers_a_line_and_a_ceiling_and_gives_noise_no_points():
    fit = CARD.fit(judged(lambda x: x[:, 0] + 2 * np.minimum(x[:, 1], 0.5)))
    x = np.random.default_rng(1).random((500, 3))
    assert used(fit) == [0, 1]
    assert np.corrcoef(CARD.predict(fit.state, x), x[:, 0] + 2 * np.minimum(x[:, 1], 0.5))[0, 1] > 0.995
    # Past the ceiling, and past everyone in training, more is still a little better.
    assert (np.diff(along(fit.state, 1)) > 0).all()


def test_a_curve_turns_only_on_clear_evidence():
    hump = along(CARD.fit(judged(lambda x: -4 * (x[:, 0] - 0.5) ** 2)).state, 0)
    assert GRID[hump.argmax()] == pytest.approx(0.5, abs=0.05)
    for seed in range(5):
        noisy = CARD.fit(judged(lambda x: np.minimum(x[:, 0], 0.4), 600, noise=0.3, seed=seed))
        assert (np.diff(along(noisy.state, 0)) > 0).all()


def test_the_users_directions_win():
    columns = tuple(
        Column(name, "number", direction=way) for name, way in zip("abc", ("up", "up", "down"), strict=True)
    )
    fit = CARD.fit(judged(lambda x: -x[:, 0] - 4 * (x[:, 1] - 0.7) ** 2 - x[:, 2], columns=columns))
    assert used(fit) == [1, 2]
    assert (np.diff(along(fit.state, 1)) > 0).all() and (np.diff(along(fit.state, 2)) < 0).all()


def test_the_control_keeps_a_bias_off_its_proxy():
    rows = planted(5000, bias=2)
    nobody = np.zeros(len(rows), dtype=int)
    assert used(CARD.fit(rows)) == [0, 1, 2]
    assert used(CARD.fit(replace(rows, group=nobody, protected=nobody))) == [0, 1, 2, 3]


def test_of_two_near_copies_one_keeps_the_points():
    rows = judged(lambda x: x[:, 0], 300, noise=0.3)
    rows.features[:, 1] = rows.features[:, 0] + 0.001 * rows.features[:, 2]
    assert used(CARD.fit(rows)) in ([0], [1])


@pytest.mark.parametrize("hired", [False, True])
def test_many_skills_beat_a_ridge_and_a_hobby_that_tells_the_group_gets_nothing(hired):
    rng = np.random.default_rng(0)
    x = (rng.random((2500, 200)) < 0.1).astype(float)
    group = rng.integers(2, size=2500)
    x[:, -1] = group * (rng.random(2500) < 0.6)
    merit = x[:, :12] @ rng.uniform(0.5, 1.5, 12)
    score = merit - group + rng.normal(size=2500)
    columns = tuple(Column("skills", "list", str(j)) for j in range(200))
    rows = training_set(x, score > 2 if hired else score, group, np.arange(2500) // 50, columns=columns)
    rows = rows.take(np.arange(1000))
    fit = CARD.fit(rows)
    ridge = RidgeCV(np.geomspace(0.1, 1000, 9)).fit(rows.features, rows.score)
    ours, theirs = (spearmanr(s, merit[1000:])[0] for s in (CARD.predict(fit.state, x[1000:]), ridge.predict(x[1000:])))
    assert ours > theirs
    assert 199 not in used(fit)


def test_a_small_occupation_borrows_and_a_large_one_overrules():
    pooled = CARD.starts_from.fit(judged(lambda x: x[:, 0] + x[:, 1], width=2)).state
    small = [judged(lambda x: x[:, 0] + x[:, 1], 12, noise=1, seed=seed) for seed in range(1, 21)]
    alone, helped = (
        sum({0, 1} <= set(used(CARD.fit_occupation(rows, start, 10))) for rows in small) for start in (None, pooled)
    )
    assert alone <= 5 and helped >= 15
    large = CARD.fit_occupation(judged(lambda x: x[:, 2] - x[:, 0]), pooled, 10)
    assert used(large) == [0, 2]
    assert (np.diff(along(large.state, 0)) < 0).all()


def test_it_says_when_there_is_nothing_to_learn():
    rows = judged(lambda x: x[:, 0], 200)
    flat = replace(rows, score=np.ones(200))
    assert CARD.fit(flat).status == CARD.fit(replace(rows, features=rows.features[:, :0])).status == "skipped"
    assert CARD.fit(replace(rows, features=np.zeros((200, 2)))).status == "collapsed"
    borrowed = CARD.fit_occupation(flat, CARD.fit(rows).state, 10)
    assert used(borrowed) == [0] and "pooled" in borrowed.reason


def test_the_curves_are_the_model_at_round_knots_inside_the_data():
    low = np.array([31_417.0, 0.13, 0])
    span = np.array([58_291.0, 3.71, 1])
    rows = judged(lambda x: x[:, 0] ** 2 + np.sqrt(x[:, 1]), units=Units(low, span))
    state = CARD.fit(rows).state
    for (column, knots, points), step in zip(CARD.curves(state), (1000, 0.1), strict=True):
        steps = (low[column] + span[column] * knots) / step
        assert steps == pytest.approx(np.round(steps))
        assert rows.features[:, column].min() < knots[0] and knots[-1] < rows.features[:, column].max()
        assert along(state, column) == pytest.approx(make_interp_spline(knots, points, k=1)(GRID))


@given(st.integers(0, 10_000), st.sampled_from([2, 5, 12, 70, 450]), st.sampled_from([2, 4, 1000]))
def test_odd_data_gives_a_state_that_can_be_stored(seed, size, grades):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.random(size), rng.random((size, 5)) < rng.random(5) ** 2, rng.integers(3, size=size) / 2])
    x[:, 2] = x[:, 1]
    kinds = "number", "number", "boolean", "list", "list", "category", "date"
    columns = tuple(Column(kind, kind, direction=rng.choice([None, "up", "down", "any"])) for kind in kinds)
    score = np.floor(grades * (x @ rng.random(7) / 7 + rng.choice([0, 0.5]) * rng.random(size))) / grades
    pool = rng.integers(rng.choice([1, 4]), size=size) * 3
    blanks = rng.random(x.shape) < rng.choice([0, 0.3, 0.95, 1], 7)
    rows = training_set(x, score, rng.integers(-1, 3, size), pool, columns=columns, blanks=blanks)
    fit = Auto().fit_occupation(rows, CARD.fit(judged(lambda x: x[:, 0], 60, 2)).state if seed % 2 else None, 3)
    if fit.status != "skipped":
        assert np.isfinite(Auto().predict(states.load(states.dump(own=fit.state))["own"], x)).all()


def test_ranking_imports_neither_torch_nor_sklearn():
    text = states.dump(own=CARD.fit(judged(lambda x: x[:, 0], 200)).state)
    code = f"""
import sys, numpy
from fairrank.arrays import states
from fairrank.rankers import Auto
Auto().predict(states.load({text!r})["own"], numpy.ones((2, 3)))
sys.exit("torch" in sys.modules or "sklearn" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


FIVE_OF_FIFTY = 1.0 * (np.arange(50) < 5)


def item_points(fit):
    return {column: points[-1] for column, _, points in CARD.curves(fit.state) if column < 50}


def directed(rows, direction):
    return replace(rows, columns=tuple(column._replace(direction=direction) for column in rows.columns))


@pytest.mark.parametrize("listing", LISTINGS)
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_of_fifty_items_the_five_that_count_have_points(outcome, listing):
    for seed in range(3):
        points = item_points(CARD.fit(listed(seed, 2000, FIVE_OF_FIFTY, outcome, listing).train))
        assert set(range(5)) <= set(points) and len(points) <= 7
        assert min(points.values()) > 0


@pytest.mark.parametrize(
    ("direction", "signs"), [(None, {0: 1}), ("up", {0: 1}), ("down", {1: -1}), ("any", {0: 1, 1: -1})]
)
def test_an_item_costs_points_only_where_directions_ask(direction, signs):
    rows = listed(0, 2000, np.append([1, -1.5], np.zeros(48)), listing="seven each").train
    points = item_points(CARD.fit(directed(rows, direction)))
    assert {column: np.sign(earned) for column, earned in points.items()} == signs


def test_many_items_that_each_count_a_little_keep_their_points():
    occupation = listed(0, 600, np.random.default_rng(0).uniform(0, 0.5, 50))
    fit = CARD.fit(occupation.train)
    ridge = RidgeCV(np.geomspace(0.1, 1000, 9)).fit(occupation.train.features, occupation.train.score)
    ours = spearmanr(CARD.predict(fit.state, occupation.test.features), occupation.merit)[0]
    assert ours > spearmanr(ridge.predict(occupation.test.features), occupation.merit)[0] - 0.01
    assert len(item_points(fit)) > 30 and min(item_points(fit).values()) > 0


def test_a_small_occupation_gets_the_items_that_count_in_all():
    pooled = CARD.fit(listed(0, 2000, FIVE_OF_FIFTY).train).state
    small = [listed(seed, 50, FIVE_OF_FIFTY).train for seed in range(1, 11)]
    points = [item_points(CARD.fit_occupation(rows, pooled, 10)) for rows in small]
    assert sum(set(range(5)) <= set(earning) and len(earning) <= 7 for earning in points) >= 8


def test_a_licence_has_points_though_nobody_lists_two():
    rng = np.random.default_rng(0)
    licence = rng.integers(4, size=1000)
    columns = tuple(Column("licences", "list", name) for name in "abc")
    score = (licence < 3) + rng.normal(size=1000)
    rows = training_set(licence[:, None] == np.arange(3), score, rng.integers(2, size=1000), columns=columns)
    assert item_points(CARD.fit(rows)) == pytest.approx({0: 1, 1: 1, 2: 1}, abs=0.3)


def with_category(shares, worth, blanks_judged):
    """A fifth are blank, and are filled in as a study does it."""
    rng = np.random.default_rng(0)
    level = rng.choice(3, 3000, p=shares)
    blanks = np.repeat(rng.random((3000, 1)) < 0.2, 3, axis=1)
    x = np.where(blanks, np.array(shares) > 0.5, level[:, None] == np.arange(3))
    score = np.where(blanks[:, 0], blanks_judged, np.array(worth)[level]) + 0.5 * rng.normal(size=3000)
    columns = tuple(Column("degree", "category", name) for name in "abc")
    return training_set(x, score, rng.integers(2, size=3000), columns=columns, blanks=blanks)


def test_blanks_do_not_lower_the_commonest_level_of_a_category():
    state = CARD.fit(with_category([0.2, 0.6, 0.2], worth=[0, 0.5, 1], blanks_judged=-2)).state
    assert np.diff(CARD.predict(state, np.eye(3))) == pytest.approx([0.5, 0.5], abs=0.1)


def test_a_blank_category_earns_no_more_than_the_median_level():
    state = CARD.fit(with_category([0.35, 0.3, 0.35], worth=[0, 0.5, 1], blanks_judged=2)).state
    levels = CARD.predict(state, np.eye(3))
    assert np.diff(levels) == pytest.approx([0.5, 0.5], abs=0.1)
    assert CARD.predict(state, np.zeros((1, 3)))[0] <= levels[1]
