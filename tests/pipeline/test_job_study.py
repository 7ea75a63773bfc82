"""A study, a scoring run and an audit from the raw files of `make example`."""

import shutil
from contextlib import chdir
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml

import fairrank as api
from benchmarks import example
from benchmarks.matching import keyword_scores
from tests.commands import SMALL_ENCODER, fairrank, files_holding, rows, table

METHODS = "[original, scorecard, fair_p90, det_greedy, random]"
SETTINGS = ["matching.encoder=null", f"methods={METHODS}", "splits.count=2"]
STUDY = ["--config", "hiring.yaml", *(f"--set={setting}" for setting in SETTINGS)]
TIER = "CASE WHEN eligible THEN 0 WHEN eligible IS NULL THEN 1 ELSE 2 END"


@pytest.fixture(scope="module")
def job_study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    new = example.write(folder, 3600, seed=5)
    with chdir(folder):
        outcome = fairrank("run", *STUDY, "--run-id", "study")
        (folder / "stage_history.csv").rename(folder / "history.csv")  # Scoring needs none.
        fairrank("score", "--model-run", "study", "--method", "scorecard", "--input", "new.csv", "--run-id", "night")
        (folder / "history.csv").rename(folder / "stage_history.csv")
    return SimpleNamespace(folder=folder, lake=folder / "lake", new=new, outcome=outcome)


def model(job_study, method):
    return api.load_model(job_study.lake, "study", method)


def past(job_study, name="applications.csv"):
    return pd.read_csv(job_study.folder / name)


def test_it_beats_keywords_for_known_and_new_roles(job_study):
    places = {
        "ours": -model(job_study, None).rank(job_study.new.applications)["rank"],
        "keywords": keyword_scores(job_study.new),
    }
    pools = job_study.new.truth.assign(**places).groupby("Requisition ID")[["merit", *places]]
    correlations = pools.corr("spearman").xs("merit", level=1)
    for roles in ("K", "N"):
        means = correlations[correlations.index.str.startswith(roles)].mean()
        assert means.ours > means.keywords


def test_another_job_moves_the_ranks(job_study):
    jobs = job_study.new.jobs
    swapped = jobs.assign(**{name: np.roll(jobs[name], 1) for name in ("Job Description", "Required Skills")})
    ranks = [
        model(job_study, "scorecard").rank(job_study.new.applications, join=[{"path": given, "key": "Requisition ID"}])[
            "rank"
        ]
        for given in (jobs, swapped)
    ]
    assert (ranks[0] != ranks[1]).mean() > 0.5


def test_python_and_the_job_give_the_same_ranks_and_evidence(job_study):
    scorecard = model(job_study, "scorecard")
    shuffled = job_study.new.applications.sample(frac=1, random_state=0)
    ranked = scorecard.rank(shuffled).sort_values("candidate_id")
    stored = rows(job_study.lake, 'SELECT rank, predicted_score, "check" FROM scores ORDER BY candidate_id')
    assert list(zip(ranked["rank"], ranked.predicted_score, ranked.check, strict=True)) == stored
    assert 0 < ranked.check.count() < 20
    [(met,)] = rows(job_study.lake, "SELECT count(*) FROM evidence WHERE run_id = 'night' AND met")
    assert scorecard.evidence(shuffled).met.sum() == met
    alone = scorecard.rank(shuffled[:1])
    assert alone.predicted_score.item() == ranked.predicted_score[alone.index].item()


def test_knock_outs_order_every_method_and_drop_nobody(job_study):
    out_of_order = f"""SELECT DISTINCT method, tier < lag(tier, 1, 0) OVER (PARTITION BY method, split, pool ORDER BY rank)
        FROM (SELECT *, {TIER} AS tier FROM rankings JOIN candidates USING (candidate_id, pool))"""
    assert dict(rows(job_study.lake, out_of_order + " ORDER BY 2")) == dict.fromkeys(
        [*yaml.safe_load(METHODS), "match"], False
    )
    people = job_study.new.applications.merge(job_study.new.attributes)
    ranked = model(job_study, "fair_p90").rank(people, allow_sensitive=True).sort_values("rank")
    tiers = ranked.eligible.map({True: 0, None: 1, False: 2}).groupby(ranked.pool)
    assert len(ranked) == len(people) and tiers.is_monotonic_increasing.all() and tiers.nunique().max() == 3
    fails = people["Work Authorization"].eq("No") | people["Has License"].eq("No")
    assert ranked.failed.notna().sort_index().equals(fails)


def test_the_failed_and_the_unread_teach_nothing(job_study):
    taught = "SELECT DISTINCT eligible, unjudged FROM candidates SEMI JOIN training_examples USING (candidate_id)"
    assert set(rows(job_study.lake, taught)) == {(True, None), (None, None)}
    unread = past(job_study)["Rejection Reason"].eq("Position filled").sum()
    assert rows(job_study.lake, "SELECT count(*) FROM candidates WHERE unjudged = 'unread'") == [(unread,)]


def test_the_knock_outs_are_no_lift_of_a_rankers(job_study):
    lifts = dict(rows(job_study.lake, "SELECT method, lift FROM standings"))
    assert abs(lifts["random"]) < 0.05 < 0.3 < lifts["match"]


def test_an_audit_counts_the_unread_and_gives_the_pass_rates_of_the_study(job_study, tmp_path):
    with chdir(job_study.folder):
        outcome = fairrank(
            "audit", "--config", "hiring.yaml", "--lake", tmp_path, "--run-id", "a", "--outcome", "Stage"
        )
    people = past(job_study).merge(past(job_study, "eeo.csv"))
    unread = people["Rejection Reason"].eq("Position filled").sum()
    decided = people.Status.isin(["Rejected", "Hired"]).sum()
    assert rows(tmp_path, "SELECT decided, unread FROM exact_audit_facts") == [(decided, unread)]
    assert rows(
        tmp_path, "SELECT sum(applicants)::int FROM exact_impact_ratios WHERE attribute = 'Race' AND occupation IS NULL"
    ) == [(decided,)]
    assert "closed unread" in outcome.out and "pass the knock-out “Licensed”" in outcome.out
    fairrank("report", "--lake", tmp_path, "--run-id", "a", "--out", tmp_path / "audit.html")
    assert "In Nursing, applicants in the group “hispanic” pass" in (tmp_path / "audit.html").read_text()

    query = """SELECT group_name, rate FROM exact_knock_outs
        WHERE condition = 'Licensed' AND attribute = 'Race' AND occupation = 'Nursing'"""
    nurses = people.merge(past(job_study, "jobs.csv")).query("`Job Family` == 'Nursing'")
    passes = nurses["Has License"].ne("No").groupby(nurses.Race.str.lower()).mean()
    assert dict(rows(tmp_path, query)) == pytest.approx(passes.to_dict())
    assert table(tmp_path, "knock_outs", "a") == table(job_study.lake, "knock_outs", "study")


def test_reports_and_reasons_name_the_job(job_study, tmp_path):
    fairrank("report", "--lake", job_study.lake, "--out", tmp_path / "study.html")
    assert "Who passes the knock-outs" in (tmp_path / "study.html").read_text()
    [(person, failed)] = rows(
        job_study.lake, "SELECT candidate_id, failed FROM scores WHERE NOT eligible ORDER BY 1 LIMIT 1"
    )
    words = fairrank("explain", "--lake", job_study.lake, "--run-id", "night", "--id", person).out
    assert f"fail a condition ({failed})" in words and "Job: required" in words and "What the job asks" in words
    assert words.strip() == model(job_study, "scorecard").explain_one(job_study.new.applications, person)


def test_erase_and_prune_cover_what_came_from_the_files(job_study, tmp_path):
    lake = shutil.copytree(job_study.lake, tmp_path / "lake")
    [(person, resume)] = rows(
        lake, "SELECT candidate_id, texts['Resume'] FROM texts WHERE texts['Resume'] NOT NULL LIMIT 1"
    )
    address = resume.split("\n")[1]
    assert files_holding(lake / "evidence", person) and files_holding(lake, address)
    (tmp_path / "ids").write_text(person)
    fairrank("erase", "--lake", lake, "--ids", tmp_path / "ids")
    with chdir(job_study.folder):
        fairrank("ingest", *STUDY, "--lake", lake, "--run-id", "again")
    assert files_holding(lake, person) == files_holding(lake, address) == []
    fairrank("prune", "--lake", lake, "--older-than", 0, "--people-only")
    assert files_holding(lake, "Responsible for") == []


def test_a_missing_encoder_stops_the_study_with_both_ways_on(job_study, tmp_path):
    with chdir(job_study.folder):
        error = fairrank(
            "run", "--config", "hiring.yaml", "--lake", tmp_path, "--set", f"matching.encoder={tmp_path}", code=2
        ).err
    assert "in a folder" in error and "words alone" in error and "ingest" not in error


def test_raw_files_give_the_same_on_both_engines(spark, encoder, tmp_path):
    new = example.write(tmp_path, 1500, seed=6, new_applicants=100)
    study = ["--config", "hiring.yaml", "--set", "splits.count=2", "--set", f"matching.encoder={SMALL_ENCODER}"]
    with chdir(tmp_path):
        for engine in ("embedded", "spark"):
            fairrank("run", *study, "--engine", engine, "--run-id", engine)
            scoring = ["--model-run", engine, "--method", "scorecard", "--input", "new.csv"]
            fairrank("score", *scoring, "--engine", engine, "--run-id", f"{engine}-1")
    lake = tmp_path / "lake"
    for name in ("rankings", "evidence", "knock_outs", "validation_results"):
        assert table(lake, name, "spark") == table(lake, name, "embedded") != []
    ranks = "SELECT rank, predicted_score FROM scores WHERE run_id = ? ORDER BY candidate_id"
    scorecard = api.load_model(lake, "spark", "scorecard")
    assert scorecard.trained.description.conventions.encoder["revision"]
    in_python = scorecard.rank(new.applications).sort_values("candidate_id")
    from_spark = (
        scorecard.rank(spark.read.csv(str(tmp_path / "new.csv"), header=True)).toPandas().sort_values("candidate_id")
    )
    assert (
        rows(lake, ranks, "spark-1")
        == rows(lake, ranks, "embedded-1")
        == list(zip(in_python["rank"], in_python.predicted_score, strict=True))
    )
    assert list(from_spark["rank"]) == list(in_python["rank"])
