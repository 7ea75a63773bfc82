"""Figures that could mislead, and figures that could give someone away."""

import numpy as np
import pandas as pd

import fairrank
from fairrank.columns import records
from fairrank.engines.spark import launch
from fairrank.steps.learn import sample

QUICK = {"id": "id", "occupation": "job", "pool": "req", "score": "y", "features": ["x", "z"], "sensitive": ["sex"]}
QUICK |= {"ranker": {"max_steps": 20}, "methods": ["original"], "splits": {"count": 3}, "quiet": True}


def people(count, pools, women=0.35, seed=0):
    rng = np.random.default_rng(seed)
    woman = rng.permutation(count) < women * count
    x = rng.normal(size=count) - woman
    z = rng.normal(size=count)
    rows = {"id": np.arange(count), "job": "a", "req": np.arange(count) % pools, "sex": np.where(woman, "f", "m")}
    return pd.DataFrame(rows | {"x": x, "z": z, "y": x + z + rng.normal(0, 0.3, count)})


def study(rows, **changes):
    return fairrank.study(rows, **QUICK | changes)


def test_a_lone_pool_is_ranked_whole_as_score_would():
    ranks = study(people(60, 1)).tables["rankings"]
    assert ranks.groupby("split").size().max() <= 19 and ranks["rank"].max() > 50


def test_near_even_groups_keep_one_protected_group_in_every_split():
    sizes = study(people(1000, 20, women=0.499), splits={"count": 8}).tables["group_sizes"]
    larger = sizes.loc[sizes.groupby("split").train_rows.idxmax()].group_name
    assert set(larger) == {"female", "male"} and set(sizes[sizes.protected].group_name) == {"female"}


def test_measuring_another_k_changes_no_rank():
    methods = ["original", "fair_p50", "det_greedy"]
    with_one_k, with_two = (study(people(900, 6), k=k, methods=methods).tables["rankings"] for k in ([10], [10, 100]))
    pd.testing.assert_frame_equal(with_one_k.drop(columns="run_id"), with_two.drop(columns="run_id"))


def test_pools_that_differ_in_letter_case_stay_apart_in_training():
    rows = records([{"occupation": "a", "pool": "Rr"[i % 2], "split": 0, "candidate_id": str(i)} for i in range(9)])
    ordered, pool = sample.in_training_order(rows, 0)
    assert len(set(pool)) == len(set(zip(pool, ordered["pool"].to_pylist(), strict=True))) == 2


def test_three_attributes_give_each_pair():
    rows = people(400, 1).assign(
        race=["w", "b"] * 200, age=["old"] * 200 + ["young"] * 200, hired=lambda rows: rows.y > 0
    )
    audit = fairrank.audit(rows, outcome="hired", occupation="job", sensitive=["sex", "race", "age"], quiet=True)
    assert {"sex × race", "sex × age", "race × age", "sex × race × age"} < set(audit.tables["impact_ratios"].attribute)


def test_a_tiny_pool_is_in_no_open_figure_and_cannot_be_had_by_subtraction():
    rows = people(602, 12)
    rows.loc[600:, "req"] = 99
    tables = study(rows, splits={"count": 10}).tables
    ndcg = tables["metrics"].query("metric == 'ndcg'")
    assert ndcg.query("pool == '99'").value.isna().all() and ndcg.query("withheld").pool.nunique() == 5
    assert ndcg.query("not withheld").value.notna().all() and "99" in set(tables["exact_metrics"].pool)
    # Less the applicants in impact_ratios, these would be the two people's groups.
    assert tables["group_sizes"].train_rows.isna().all() and tables["exact_group_sizes"].train_rows.notna().all()
    assert "state" not in tables["models"] and tables["summary"].ndcg.notna().all()


def test_the_executors_follow_the_drivers_log_level_and_the_users_jars_stay(monkeypatch, tmp_path):
    (tmp_path / "delta-spark.jar").touch()
    monkeypatch.setattr("os.environ", {"PATH": launch.os.environ["PATH"], "FAIRRANK_JARS": str(tmp_path)})
    arguments = launch.submit_arguments(["--conf", "spark.jars=mine.jar"])
    assert {"spark.log.level=OFF", "spark.executor.syncLogLevel.enabled=true"} < set(arguments)
    assert arguments[-2:] == ["--jars", f"mine.jar,{tmp_path / 'delta-spark.jar'}"]
