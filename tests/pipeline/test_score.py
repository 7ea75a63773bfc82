"""Ranking new applicants with a finished study."""

import shutil
import subprocess
import sys

import pytest

from tests.commands import ENVIRONMENT, ROOT, only_embedded
from tests.export import good_rows


def score(study, rows, run_id, method="lfr", *more, code=0):
    path = study.lake.parent / f"{run_id}.csv"
    rows.to_csv(path, index=False)
    arguments = ["--model-run", study.run_id, "--method", method, "--input", path, "--run-id", run_id]
    return study.command("score", *arguments, *more, code=code)


def test_a_score_is_the_same_alone_or_among_a_thousand_in_a_new_process_without_sensitive_tables(own_study, tmp_path):
    crowd = good_rows()[:1000]
    score(own_study, crowd, "crowd")
    for name in ("sensitive_attributes", "raw_applicants", "training_examples", "rankings"):
        shutil.rmtree(own_study.lake / name)
    crowd[20:21].drop(columns=["Rating", "Gender", "Race"]).to_excel(tmp_path / "alone.xlsx", index=False)
    arguments = ["--model-run", own_study.run_id, "--method", "lfr", "--input", "alone.xlsx", "--run-id", "alone"]
    program = [ROOT / "spark-submit.sh"] if own_study.engine == "spark" else [sys.executable, "-m", "fairrank.jobs"]
    done = subprocess.run(
        [*program, "score", "--lake", "lake", *arguments],
        cwd=tmp_path,
        env=ENVIRONMENT | {"PYSPARK_DRIVER_PYTHON": sys.executable},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "score took" in done.stderr and "score took" not in done.stdout
    scores = own_study.rows("SELECT predicted_score, ranked_by FROM scores WHERE candidate_id = ?", crowd.Applicant[20])
    assert len(scores) == 2 and scores[0] == scores[1] and scores[0][1] == "lfr"
    assert own_study.rows("SELECT count(*) FROM scores WHERE run_id = 'crowd'") == [(1000,)]


def test_new_and_skipped_occupations_fall_back_and_nobody_is_lost(own_study):
    rows = good_rows()[100:160].assign(Req="R", Job=["nurse"] * 20 + ["Astronaut"] * 20 + ["Midwife"] * 20)
    rows.loc[::2, "Degree"] = "PhD"
    rows.loc[::7, "Applied"] = ""
    assert "an estimate of Gender" in score(own_study, rows, "mixed", "auto", code=2).err
    score(own_study, rows, "mixed", "auto", "--allow-sensitive")
    assert own_study.rows("SELECT occupation, ranked_by, fallback, max(rank) FROM scores GROUP BY ALL ORDER BY 1") == [
        ("Astronaut", "scorecard", "the occupation is new", 20),
        ("Midwife", "scorecard", "skipped: it has no two known groups of at least 4 people", 20),
        ("nurse", "offset", None, 20),
    ]
    ranks = dict(own_study.rows("SELECT candidate_id, rank FROM scores WHERE occupation = 'Astronaut'"))
    new = rows[20:40]
    assert new.Applicant.map(ranks).corr(new.Rating.astype(float), method="spearman") < -0.8


@only_embedded
@pytest.mark.parametrize("spellings", [["Nurse."], ["Ｎｕｒｓｅ"], ["nurse", "NURSE.", "Nur\u00adse"]])
def test_an_occupation_keeps_its_ranker_and_its_pool_in_any_spelling(own_study, spellings):
    rows = good_rows()[100:130].assign(Req="R", Job=spellings * (30 // len(spellings)))
    score(own_study, rows, "respelt", "original")
    assert own_study.rows("SELECT DISTINCT fallback, pool_size FROM scores") == [(None, 30)]


@only_embedded
def test_a_hold_covers_a_pool_in_any_spelling(own_study):
    score(own_study, good_rows()[100:130].assign(Req=["Children's - East", "children’s – east."] * 15), "respelt")
    assert "its 30 people" in own_study.command("hold", "--pool", "Children's - East").out


@only_embedded
def test_a_reranker_needs_explicit_leave(own_study):
    rows = good_rows()[100:160].assign(Req="R")
    assert "--allow-sensitive" in score(own_study, rows, "quota", "fair_p90", code=2).err
    score(own_study, rows, "quota", "fair_p90", "--allow-sensitive")
    top = [person for (person,) in own_study.rows("SELECT candidate_id FROM scores WHERE rank <= 10")]
    assert (rows[rows.Applicant.isin(top)].Gender != "Male").sum() == 8
    # Beside the rank, the blind score would show who was moved.
    assert own_study.rows("SELECT DISTINCT predicted_score FROM scores") == [(None,)]


@only_embedded
def test_a_collapsed_model_ranks_no_real_applicant(own_study):
    score(own_study, good_rows()[:30], "lottery", "one_point")
    assert own_study.rows("SELECT DISTINCT ranked_by, fallback LIKE 'collapsed:%' FROM scores") == [("original", True)]


@only_embedded
def test_wrong_calls_are_refused(own_study):
    rows = good_rows()[:5]
    assert "did you mean 'lfr'" in score(own_study, rows, "x", "lrf", code=2).err
    assert "belongs to a study" in score(own_study, rows, own_study.run_id, code=2).err
    assert "Years" in score(own_study, rows.drop(columns="Years"), "x", code=3).err
    assert own_study.rows("SELECT kind FROM finished_runs") == [("study",)]


@only_embedded
def test_a_column_that_changed_its_unit_is_refused(own_study):
    rows = good_rows()[100:105].assign(Test="60%")
    assert "mixes units" in score(own_study, rows, "x", code=3).err
