"""Studies of an occupation that has more rows than its representative sample, and few hires."""

import json

import numpy as np
import pytest

import fairrank
from benchmarks import learning
from tests.commands import fairrank as command
from tests.commands import rows

PAST = learning.hired(seed=5, size=20_000, part=0)
FRESH = learning.hired(seed=5, size=2000, part=1).table.assign(job="any", id=np.arange(2000))
METHODS = [*learning.METHODS, "cif_rank"]


def study(learning_rows, occupation_rows=1000):
    return fairrank.study(
        PAST.table.assign(job="any", id=np.arange(len(PAST.table))),
        id="id",
        occupation="job",
        pool="pool",
        score="outcome",
        features=[*PAST.numbers, *PAST.categories, *PAST.lists],
        sensitive=["gender"],
        methods=METHODS,
        splits={"count": 1},
        sampling={"occupation_rows": occupation_rows, "learning_rows": learning_rows, "ranker_rows": 1000},
        quiet=True,
    )


def correlation_with_merit(finished, method):
    return finished.model(method).rank(FRESH).predicted_score.corr(FRESH.merit)


@pytest.fixture(scope="module")
def with_hires():
    return study(learning_rows=5000)


@pytest.mark.parametrize("method", ["scorecard", "original", "pooled"])
def test_a_ranker_learns_about_as_much_as_a_regression_on_all_rows(with_hires, method):
    regression = np.corrcoef(learning.regression_scores(PAST, FRESH), FRESH.merit)[0, 1]
    assert correlation_with_merit(with_hires, method) > regression - 0.03


def test_the_learning_sample_changes_nothing_that_describes_the_applicants(with_hires):
    def descriptions(finished):
        states = finished.tables["model_states"].query("part in ('preprocessor', 'fallback')").state
        return [
            [json.loads(state)["scaler"] for state in states],
            finished.tables["causal_effects"].drop(columns="run_id").to_csv(),
            finished.tables["models"].group_auc.dropna().tolist(),
            finished.tables["feature_usage"].filled.tolist(),
        ]

    assert descriptions(with_hires) == descriptions(study(learning_rows=0))


def test_rankers_learn_though_the_representative_sample_holds_no_hire():
    finished = study(learning_rows=5000, occupation_rows=10)
    examples = finished.tables["training_examples"].query("split == 0 and representative")
    assert examples.score_before.max() == 0
    assert correlation_with_merit(finished, "scorecard") > 0.9
    assert set(finished.tables["models"].query("method == 'cif_rank' and part == 'preprocessor'").status) == {"skipped"}


def test_the_jobs_give_the_same_models_when_they_run_alone(tmp_path, engine):
    config = tmp_path / "study.yaml"
    sampling = {"occupation_rows": 200, "learning_rows": 1000, "ranker_rows": 200}
    source = {"kind": "demo", "applicants": 4000, "occupations": 2}
    settings = {"dataset": "demo", "source": source, "sampling": sampling, "splits": {"count": 1}, "methods": METHODS}
    config.write_text(json.dumps(settings))
    lake = tmp_path / "lake"
    options = ["--config", config, "--lake", lake, "--run-id", "study"]
    query = "SELECT part, method, split, occupation, state FROM model_states ORDER BY ALL"
    command("run", *options, "--engine", "embedded")
    together = rows(lake, query)
    for job in ("preprocess", "train"):
        command(job, *options, "--engine", engine)
    assert rows(lake, query) == together
