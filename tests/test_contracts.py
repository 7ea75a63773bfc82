"""What every registered part must do."""

import inspect
from dataclasses import replace

import numpy as np
import pytest

from fairrank.arrays import states
from fairrank.preprocessors import PREPROCESSORS
from fairrank.rankers import RANKERS
from fairrank.rerankers import RERANKERS
from tests.samples import planted

ALL_RANKERS = [part() for part in RANKERS.values()]
each_preprocessor = pytest.mark.parametrize("part", [part() for part in PREPROCESSORS.values()], ids=PREPROCESSORS)


def stored(state):
    return states.load(states.dump(part=state))["part"]


def test_a_part_is_registered_under_its_kind():
    for registry in (PREPROCESSORS, RANKERS, RERANKERS):
        assert [part().kind for part in registry.values()] == list(registry)


@each_preprocessor
def test_transform_is_given_features_alone(part):
    assert list(inspect.signature(part.transform).parameters) == ["state", "features"]


@each_preprocessor
def test_a_stored_preprocessor_treats_a_person_alike_alone_and_in_a_crowd(part):
    rows = planted(300)
    [fit] = part.fit([rows])
    together = part.transform(fit.state, rows.features)
    alone = np.vstack([part.transform(stored(fit.state), row[None]) for row in rows.features[:40]])
    assert np.array_equal(together[:40], alone)
    assert np.array_equal(part.prepare(stored(fit.state), rows).score, part.prepare(fit.state, rows).score)


@each_preprocessor
def test_a_fit_learns_the_same_in_a_batch_as_alone(part):
    sets = [planted(size, seed=size) for size in (30, 400, 28, 900)]
    for rows, together in zip(sets, part.fit(sets), strict=True):
        [alone] = part.fit([rows])
        assert np.allclose(
            part.prepare(alone.state, rows).features, part.prepare(together.state, rows).features, atol=0.05
        )


@each_preprocessor
def test_a_constant_feature_and_a_rare_group_cost_no_fit(part):
    rows = planted(200)
    rows.features[:, 1] = 0
    rows.group[:3] = 2, -1, -1
    rows = replace(rows, group_names=("a", "b", "rare"))
    [fit] = part.fit([rows])
    prepared = part.prepare(fit.state, rows)
    assert fit.status == "fitted"
    assert np.isfinite(prepared.features).all() and np.isfinite(prepared.score).all()


@pytest.mark.parametrize("kind", ["cif_rank", "lfr", "quantile_repair"])
def test_one_group_is_skipped_and_its_neighbours_are_fitted(kind):
    rows = planted(100)
    fits = PREPROCESSORS[kind]().fit([rows, replace(rows, group=0 * rows.group), rows])
    assert [fit.status for fit in fits] == ["fitted", "skipped", "fitted"]
    assert "two groups" in fits[1].reason


@pytest.mark.parametrize("part", ALL_RANKERS, ids=RANKERS)
def test_a_stored_ranker_is_repeatable_and_scores_a_person_alike_alone(part):
    rows = planted(750)
    state = part.fit(rows).state
    together = part.predict(part.fit(rows).state, rows.features)
    assert np.array_equal(together[:40], [part.predict(stored(state), row[None])[0] for row in rows.features[:40]])


@pytest.mark.parametrize("part", [part for part in ALL_RANKERS if not part.is_fixed], ids=lambda part: part.kind)
def test_a_ranker_has_both_points_and_curves_or_neither_and_owns_up_to_a_guess_of_the_group(part):
    rows = planted(750)
    state = stored(part.fit(rows).state)
    points = part.points(state, rows.features)
    additive = part.kind in ("scorecard", "auto")
    assert (points is not None, part.curves(state) is not None) == (additive, additive)
    if additive:
        assert np.abs(points.sum(axis=1) - part.predict(state, rows.features)).max() < 1e-9
    assert part.estimates_group(state) == (part.kind == "offset")
