"""Erasure, retention, promotion and the catalog."""

import json
import shutil
from pathlib import Path
from unittest import mock

import pytest

from fairrank.lake import locks
from fairrank.lake.tables import tables
from tests.commands import fairrank, files_holding, only_embedded, rows
from tests.export import MARKER, good_rows

PEOPLE = [name for name, declared in tables().items() if declared.holds_ids]


def test_erase_leaves_no_trace_changes_nobody_else_and_outlasts_a_retry(studies, engine, tmp_path):
    own_study = studies("embedded").copy(tmp_path, engine)
    lake = own_study.lake
    # The highest id of the candidates, the highest of all, and one that only a replaced file could still hold.
    ids = [f"{MARKER}03999", f"{MARKER}bad99", f"{MARKER}00500"]
    own_study.job("ingest", "--engine", "embedded")
    (tmp_path / "ids.txt").write_text("\r\n".join([*ids, "nobody", ""]), "utf-8-sig")
    # What a first `score` leaves behind when it is killed before its commit.
    (lake / "scores/run_id=killed").mkdir(parents=True)
    (lake / "scores/run_id=killed/part").write_text(ids[0])
    erase = ["erase", "--ids", tmp_path / "ids.txt"]
    others = {name: own_study.table(name, f"coalesce(candidate_id NOT IN {tuple(ids)}, true)") for name in PEOPLE}

    with locks.writing(str(lake), "busy"):
        assert "Another job is writing" in own_study.command(*erase, code=2).err
    if engine == "embedded":
        assert "Would remove 3 of 4" in own_study.command(*erase, "--dry-run").out
    assert all(files_holding(lake, person) for person in ids)
    printed = own_study.command(*erase).out
    assert "Removed 3 of 4" in printed and "line 4" in printed and f"run {own_study.run_id}, split 0" in printed
    assert MARKER not in printed
    for name, kept in others.items():
        assert str(own_study.table(name)) == str(kept), name

    own_study.job("ingest")
    own_study.job("validate", "--engine", "embedded")
    assert own_study.rows("SELECT count(*) FROM quarantine WHERE reason = 'erased on request'") == [(4,)]
    assert [file for person in ids for file in files_holding(lake, person)] == []
    assert "4 of 4" in own_study.command(*erase, "--readmit").out


def test_the_embedded_engine_scores_from_erases_from_and_prunes_what_spark_wrote(studies, spark, tmp_path):
    study = studies("spark").copy(tmp_path, "embedded")
    good_rows()[:50].to_csv(tmp_path / "new.csv", index=False)
    study.command(
        "score", "--model-run", study.run_id, "--method", "lfr", "--input", tmp_path / "new.csv", "--run-id", "s"
    )
    (tmp_path / "ids.txt").write_text(f"{MARKER}00020")
    assert "scores: 1 rows" in study.command("erase", "--ids", tmp_path / "ids.txt").out
    assert files_holding(study.lake, f"{MARKER}00020") == []
    assert spark.read.format("delta").load(f"{study.lake}/scores").count() == 49
    study.command("prune", "--run-id", study.run_id)
    assert spark.read.format("delta").load(f"{study.lake}/rankings").count() == 0


@only_embedded
def test_erase_fails_if_a_file_stays(own_study, tmp_path):
    (tmp_path / "ids.txt").write_text(f"{MARKER}00020")
    unlink = Path.unlink

    def stubborn(path, **options):
        if "candidates" in path.parts:
            raise PermissionError(13, "Permission denied", str(path))
        unlink(path, **options)

    with mock.patch.object(Path, "unlink", stubborn):
        assert "Could not delete" in own_study.command("erase", "--ids", tmp_path / "ids.txt", code=1).err
    assert files_holding(own_study.lake, f"{MARKER}00020")
    own_study.command("erase", "--ids", tmp_path / "ids.txt")
    assert files_holding(own_study.lake, f"{MARKER}00020") == []


@only_embedded
def test_an_erased_id_cannot_be_guessed_without_the_key_and_no_job_runs_without_it(own_study, tmp_path, monkeypatch):
    (tmp_path / "ids.txt").write_text("007")
    own_study.command("erase", "--ids", tmp_path / "ids.txt")
    assert own_study.rows("SELECT id_digest = sha256('fairrank:007') FROM erasures") == [(False,)]
    [(key,)] = own_study.rows("SELECT secret FROM erasure_key")
    shutil.rmtree(own_study.lake / "erasure_key")
    error = own_study.job("ingest", code=2).err
    assert "key of" in error and "is missing" in error
    monkeypatch.setenv("FAIRRANK_ERASURE_KEY", "x" * 64)
    assert "not the one" in own_study.job("ingest", code=2).err
    monkeypatch.setenv("FAIRRANK_ERASURE_KEY", key)
    own_study.job("ingest")
    assert own_study.rows("SELECT problem FROM raw_applicants WHERE problem IS NOT NULL") == [("erased on request",)]


def test_three_weeks(spark, tmp_path):
    lake = tmp_path / "o'lake"
    spark.createDataFrame(good_rows()[:600].assign(week=[1, 2] * 300)).write.saveAsTable("applications")
    config = {
        "dataset": "hiring",
        "source": {"kind": "table", "table": "applications", "id": "Applicant", "occupation": "Job", "score": "Rating"}
        | {"features": ["Test", "Years"], "sensitive": ["Gender"]},
        "catalog": "spark_catalog.fairrank",
        "splits": {"count": 1},
        "methods": ["original", "fair_p50"],
    }
    (tmp_path / "c.yaml").write_text(json.dumps(config))

    def train(week, day, *more, job="run", code=0):
        changes = ["--set", f"source.where=week <= {week}", "--set", f"as_of=2027-01-{day}", *more]
        return fairrank(
            job, "--config", tmp_path / "c.yaml", "--lake", lake, "--run-id", f"week{week}", *changes, code=code
        )

    def score(run_id):
        origin = ["--set", "source.table=applications", "--set", "source.where=week = 2"]
        fairrank(
            "score", "--lake", lake, "--model-run", "production", "--method", "original", "--run-id", run_id, *origin
        )
        return rows(lake, "SELECT model_run_id, candidate_id, rank FROM scores WHERE run_id = ? ORDER BY rank", run_id)

    def promote(run_id, code=0):
        return fairrank("promote", "--lake", lake, "--run-id", run_id, "--as", "production", code=code)

    assert "no catalog named hr" in train(1, "04", "--set", "catalog=hr.fairrank", code=2).err
    train(1, "04")
    promote("week1")
    first = score("night1")
    train(2, "11")
    assert "it meant week1" in promote("week2").out
    assert "it meant week2" in promote("week1").out
    assert "holds no study" in promote("night1", code=2).err
    fairrank("prune", "--lake", lake, "--older-than", 0, "--people-only")
    assert files_holding(lake, MARKER) == []
    assert "were pruned" in train(1, "04", job="ingest", code=2).err

    trend = "SELECT cast(as_of AS string), method, ndcg FROM {} ORDER BY 1, 2"
    seen = [tuple(row) for row in spark.newSession().sql(trend.format("fairrank.summary")).collect()]
    assert [day for day, *_ in seen] == ["2027-01-04"] * 2 + ["2027-01-11"] * 2
    assert seen == [(*row[:2], pytest.approx(row[2])) for row in rows(lake, trend.format("summary"))]
    assert len(first) == 300 and first[0][0] == "week1"

    printed = fairrank("prune", "--lake", lake, "--older-than", 0, "--engine", "spark").out
    assert "week2: removed" in printed and "week1: people removed; it is promoted" in printed
    assert {path.name for path in lake.glob("*/run_id=*") if any(path.rglob("*.parquet"))} == {"run_id=week1"}
    assert score("night2") == first


@only_embedded
def test_a_newer_lake_is_refused(own_study):
    for log in (own_study.lake / "runs/_delta_log").iterdir():
        if log.suffix == ".json":
            log.write_text(log.read_text().replace('fairrank.format\\":\\"3', 'fairrank.format\\":\\"4'))
        elif log.is_file():
            log.unlink()  # Checksums of the old text.
    assert "upgrade fairrank" in own_study.job("run", code=2).err
    assert "upgrade fairrank" in fairrank("sql", "--lake", own_study.lake, "FROM summary", code=2).err
