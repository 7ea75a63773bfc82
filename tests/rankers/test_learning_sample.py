"""Rankers learn from all sampled rows, and describe the applicants by the representative ones."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from fairrank.preprocessors.quantile_repair import QuantileRepair
from fairrank.rankers import Auto, ExposureRankNet, GroupOffset, Scorecard
from fairrank.rankers.auto.ranker import TOO_FEW_RELEVANT
from fairrank.steps.learn.learning_order import learning_order
from fairrank.steps.learn.occupations import fit_scaler
from tests.samples import planted


def with_sample(rows, representative):
    order = learning_order(rows.pool, rows.score, representative)
    return replace(rows, representative=representative, learning_order=order)


@pytest.fixture(scope="module")
def rows():
    """The first 2,000 rows are representative. Of the others it holds every hire, and a tenth of the rest."""
    everyone = planted(10_000, bias=1.5)
    is_hired = everyone.score > np.quantile(everyone.score, 0.9)
    row = np.arange(len(everyone))
    everyone = with_sample(replace(everyone, score=is_hired.astype(float)), row < 2000)
    return everyone.take(everyone.representative | is_hired | (row % 10 == 0))


def test_the_knots_are_quantiles_of_the_applicants(rows):
    from_all = {column: knots for column, knots, _ in Scorecard().curves(Scorecard().fit(rows).state)}
    for column, knots, _ in Scorecard().curves(Scorecard().fit(rows.applicants()).state):
        assert np.array_equal(knots, from_all[column])


def test_a_feature_that_few_representative_rows_have_gets_its_scale_and_knots_from_all_rows(rows):
    features = rows.features.copy()
    features[np.flatnonzero(rows.representative)[4:], 0] = np.nan
    scaler = fit_scaler(features, rows.score, rows.representative, clip=False, threshold=None)
    assert scaler["low"][:2].tolist() == [np.nanmin(features[:, 0]), features[rows.representative, 1].min()]

    state = Scorecard().fit(replace(rows, blanks=np.isnan(features))).state
    knots_by_column = {column: knots for column, knots, _ in Scorecard().curves(state)}
    assert len(knots_by_column[0]) > 2


def test_auto_measures_the_applicants(rows):
    plain = Scorecard().fit(rows).state
    assert Auto()._improve(plain, rows, 10)[1] == Auto()._improve(plain, rows.applicants(), 10)[1]


def test_auto_changes_nothing_whose_cost_it_cannot_see(rows):
    fit = Auto().fit(with_sample(rows, rows.representative & (rows.score == 0)))
    assert fit.reason == TOO_FEW_RELEVANT and Auto().label(fit.state) == "scorecard"


def test_the_fairness_terms_read_the_applicants(rows):
    scores = torch.tensor(rows.features[:, 1], dtype=torch.float32)
    penalty = ExposureRankNet()._penalty
    assert penalty(rows)(scores) == penalty(rows.applicants())(scores[:2000])
    from_all = GroupOffset().fit(rows).state
    assert np.array_equal(from_all["group_model"], GroupOffset().fit(rows.applicants()).state["group_model"])


def test_quantile_repair_places_each_row_among_the_applicants(rows):
    [fit] = QuantileRepair().fit([rows.applicants()])
    repaired = QuantileRepair().prepare(fit.state, rows).applicants()
    assert np.array_equal(repaired.score, QuantileRepair().prepare(fit.state, rows.applicants()).score)
