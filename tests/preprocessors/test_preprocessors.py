from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import ks_2samp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from fairrank.preprocessors import CifRank, IFair, Lfr, QuantileRepair
from fairrank.preprocessors.lfr import labels
from fairrank.sources import demo
from tests.samples import REFERENCE, planted, reference, training_set


@pytest.mark.parametrize("file", reference("effects.json"))
def test_cif_rank_finds_the_mediators_and_effects_of_r(file):
    expected = reference("effects.json")[file]
    people = pd.read_csv(REFERENCE / file)
    names, group = np.unique(people.G, return_inverse=True)
    columns = np.array(["X0", "X1", "X2"])
    rows = training_set(people[columns], people.Y, group, names=tuple(names), reference=expected["reference"])
    [fit] = CifRank().fit([rows])
    assert list(columns[fit.state["kept"]]) == expected["kept"]
    assert list(columns[fit.state["mediators"]]) == expected["mediators"]
    for place, name in enumerate(fit.state["groups"]):
        exact = expected["closed_form"][name]
        assert fit.state["indirect"][place] == pytest.approx(list(exact["indirect"].values()), abs=1e-8)
        for effect in ("direct", "total"):
            sampled = expected["mma"][f"{name}:{effect}"]
            assert fit.state[effect][place] == pytest.approx(exact[effect], abs=1e-8)
            assert fit.state[effect][place] == pytest.approx(sampled["mean"], abs=sampled["sd"])


def test_cif_rank_recovers_the_planted_effects_and_removes_them():
    rows = planted(20_000, scaled=False)
    [fit] = CifRank().fit([rows])
    through_experience = fit.state["indirect"][0, list(fit.state["mediators"]).index(1)]
    assert fit.state["direct"][0] == pytest.approx(demo.DIRECT_EFFECT, abs=0.03)
    assert through_experience == pytest.approx(demo.EXPERIENCE_GAP * demo.WEIGHTS["experience"], abs=0.04)
    moved = CifRank().prepare(fit.state, rows)
    for values in (moved.score, moved.features[:, 1]):
        assert values[rows.group == 1].mean() == pytest.approx(values[rows.group == 0].mean(), abs=0.03)
    assert np.array_equal(moved.score[rows.group == 0], rows.score[rows.group == 0])


def test_cif_rank_takes_named_mediators_and_without_any_moves_by_the_raw_gap():
    rows = planted(1000, scaled=False)
    [named] = CifRank(mediators=("education",)).fit([rows])
    [unmediated] = CifRank(mediators=()).fit([rows])
    assert list(named.state["mediators"]) == [2]
    raw_gap = rows.score[rows.group == 1].mean() - rows.score[rows.group == 0].mean()
    assert unmediated.state["total"][0] == pytest.approx(raw_gap)


def test_cif_rank_copes_with_an_exact_formula_and_a_repeated_feature():
    rows = planted(300, scaled=False)
    features = rows.features[:, [0, 1, 1, 2]]
    [fit] = CifRank().fit([replace(rows, features=features, score=0.6 * features[:, 0] + 0.4 * features[:, 1])])
    assert list(fit.state["kept"]) == [0, 1]
    assert fit.state["direct"][0] == pytest.approx(0, abs=1e-9)


def test_lfr_makes_the_group_harder_to_predict_and_keeps_the_label():
    rows = planted(4000)
    [fit] = Lfr().fit([rows])
    new = planted(8000).take(np.arange(4000, 8000))

    def auc(features, target):
        guess = cross_val_predict(LogisticRegression(), features, target, method="decision_function")
        return roc_auc_score(target, guess)

    output = Lfr().transform(fit.state, new.features)
    assert auc(output, new.group) < auc(new.features, new.group) - 0.1
    assert auc(output, labels(new)) > 0.8


def test_an_lfr_that_maps_everyone_to_one_point_is_marked():
    assert Lfr(prototypes=1).fit([planted(200)])[0].status == "collapsed"


@pytest.mark.parametrize(
    ("score", "threshold", "expected"),
    [([0, 1, 2, 3], 0.5, [0, 1, 1, 1]), ([1, 2, 3, 4], 0, [0, 0, 1, 1]), ([0, 1, 1, 1], -np.inf, [0, 1, 1, 1])],
)
def test_lfr_labels_hold_both_classes(score, threshold, expected):
    assert list(labels(training_set(np.zeros((4, 1)), score, [0, 0, 1, 1], threshold=threshold))) == expected


def test_ifair_keeps_the_distances_between_new_people():
    rows = planted(1500)
    [fit] = IFair().fit([rows.take(np.arange(1000))])
    new = rows.features[1000:]
    assert ((pdist(IFair().transform(fit.state, new)) - pdist(new)) ** 2).mean() < 0.03 * pdist(new).var()


def test_quantile_repair_matches_the_groups_and_keeps_the_order_within_each():
    rows = planted(4000)
    repaired = QuantileRepair().prepare(QuantileRepair().fit([rows])[0].state, rows).score
    is_other = rows.group == 0
    is_protected = rows.group == 1
    assert ks_2samp(rows.score[is_other], rows.score[is_protected]).statistic > 0.25
    assert ks_2samp(repaired[is_other], repaired[is_protected]).statistic < 0.02
    in_old_order = repaired[is_protected][np.argsort(rows.score[is_protected])]
    assert (np.diff(in_old_order) >= -1e-3).all()


def test_quantile_repair_evens_out_a_yes_or_no_score():
    rows = planted(4000)
    rows = replace(rows, score=(rows.score > 0.6).astype(float))
    repaired = QuantileRepair().prepare(QuantileRepair().fit([rows])[0].state, rows).score
    assert repaired[rows.group == 0].mean() == pytest.approx(repaired[rows.group == 1].mean(), abs=0.02)
