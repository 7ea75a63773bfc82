"""Erasure, retention, promotion and the catalog."""

import json

import pyarrow.parquet as pq
import pytest

from fairrank.lake import locks
from fairrank.lake.tables import tables

from .conftest import fairrank, rows
from .export import MARKER, good_rows

PEOPLE = [name for name, declared in tables().items() if declared.holds_people]


def files_holding(lake, text):
    def content(file):
        decoded = str(pq.ParquetFile(file).read().to_pydict()) if file.suffix == ".parquet" else ""
        return decoded + file.read_bytes().decode("latin-1")

    return [file for file in lake.rglob("*") if file.is_file() and text in content(file)]


def test_erase_leaves_no_trace_changes_nobody_else_and_outlasts_a_retry(own_study, spark, tmp_path):
    lake = own_study.lake
    # The highest id of the candidates, the highest of all, and one that only a replaced file could still hold.
    ids = [f"{MARKER}03999", f"{MARKER}bad99", f"{MARKER}00500"]
    own_study.job("ingest")
    (tmp_path / "ids.txt").write_text("\r\n".join([*ids, "nobody", ""]), "utf-8-sig")
    # What a first `score` leaves behind when it is killed before its commit.
    (lake / "scores/run_id=killed").mkdir(parents=True)
    (lake / "scores/run_id=killed/part").write_text(ids[0])
    erase = ["erase", "--lake", lake, "--ids", tmp_path / "ids.txt"]
    others = {name: own_study.table(name, f"coalesce(candidate_id NOT IN {tuple(ids)}, true)") for name in PEOPLE}
    spark.sql(f"ALTER TABLE delta.`{lake}/splits` SET TBLPROPERTIES (delta.enableDeletionVectors = true)")
    other_splits = others.pop("splits")  # From here on only Spark can read it.

    with locks.writing(str(lake), "busy"):
        assert "Another job is writing" in fairrank(*erase, code=2).err
    assert "Would remove 3 of 4" in fairrank(*erase, "--dry-run").out
    assert all(files_holding(lake, person) for person in ids)
    said = fairrank(*erase).out
    assert "Removed 3 of 4" in said and "line 4" in said and f"run {own_study.run_id}, split 0" in said
    assert MARKER not in said
    for name, kept in others.items():
        assert str(own_study.table(name)) == str(kept), name
    splits = spark.read.format("delta").load(f"{lake}/splits").drop("run_id").collect()
    assert sorted(map(tuple, splits)) == sorted(other_splits)

    own_study.job("ingest")
    own_study.job("validate")
    assert own_study.rows("SELECT count(*) FROM quarantine WHERE reason = 'erased on request'") == [(4,)]
    assert [file for person in ids for file in files_holding(lake, person)] == []
    assert "4 of 4" in fairrank(*erase, "--readmit").out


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

    said = fairrank("prune", "--lake", lake, "--older-than", 0).out
    assert "week2: removed" in said and "week1: people removed; it is promoted" in said
    assert {path.name for path in lake.glob("*/run_id=*") if any(path.rglob("*.parquet"))} == {"run_id=week1"}
    assert score("night2") == first


def test_a_newer_lake_is_refused(own_study):
    for log in (own_study.lake / "runs/_delta_log").iterdir():
        if log.suffix == ".json":
            log.write_text(log.read_text().replace('fairrank.format\\":1', 'fairrank.format\\":2'))
        elif log.is_file():
            log.unlink()  # Checksums of the old text.
    assert "upgrade fairrank" in own_study.job("run", code=2).err
    assert "upgrade fairrank" in fairrank("sql", "--lake", own_study.lake, "FROM summary", code=2).err
