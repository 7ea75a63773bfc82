"""A scheduler kills jobs, overlaps them, and runs them on executors of their own."""

import os
import signal
import subprocess
import sys
import time

import pytest

from tests.commands import ENVIRONMENT, ROOT, fairrank, rows, table

SMALL = ["--config", "demo", "--set", "source.applicants=1500", "--set", "source.occupations=2"]
SMALL += ["--set", "source.pool_size=50", "--set", "splits.count=2"]
SMALL += ["--set", "methods=[original, lfr, fair_p50]", "--set", "ranker={max_steps: 60, per_occupation: false}"]
QUICK_START = "spark.executor.extraJavaOptions=-XX:TieredStopAtLevel=1"


def started(engine, lake, run_id, *options):
    program = [ROOT / "spark-submit.sh", *options] if engine == "spark" else [sys.executable, "-m", "fairrank.jobs"]
    command = [*program, "run", *SMALL, "--lake", lake, "--run-id", run_id]
    environment = ENVIRONMENT | {"PYSPARK_DRIVER_PYTHON": sys.executable}
    return subprocess.Popen(
        command, env=environment, cwd=lake.parent, stderr=subprocess.PIPE, text=True, start_new_session=True
    )


def wait_for(process, words):
    assert any(words in line for line in process.stderr)


def assert_same(lake, run_id, other_lake, other_id):
    for name in ("rankings", "metrics", "comparisons"):
        assert table(lake, name, run_id) == table(other_lake, name, other_id) != [], name


@pytest.fixture(scope="module")
def undisturbed_lake(tmp_path_factory):
    lake = tmp_path_factory.mktemp("undisturbed") / "lake"
    fairrank("run", *SMALL, "--lake", lake, "--run-id", "local", "--engine", "embedded")
    return lake


def test_overlapping_runs_both_finish_and_separate_executors_give_the_same_ranks(tmp_path):
    """They start together on an empty lake: one embedded, and one on two executor processes."""
    lake = tmp_path / "lake"
    with started("spark", lake, "cluster", "--master", "local-cluster[2,1,1024]", "--conf", QUICK_START) as process:
        try:
            wait_for(process, "ingest ...")
            fairrank("run", *SMALL, "--lake", lake, "--run-id", "local")
            stderr = process.stderr.read()
            assert process.wait() == 0, stderr
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    assert rows(lake, "SELECT run_id FROM finished_runs ORDER BY 1") == [("cluster",), ("local",)]
    assert_same(lake, "cluster", lake, "local")


@pytest.mark.parametrize("engine", ["embedded", "spark"])
def test_a_killed_run_shows_nowhere_and_its_retry_gives_the_undisturbed_result(undisturbed_lake, engine, tmp_path):
    lake = tmp_path / "lake"
    retry = ["run", *SMALL, "--lake", lake, "--run-id", "killed"]
    with started(engine, lake, "killed") as process:
        try:
            wait_for(process, "validate ...")
            assert "Another live process" in fairrank(*retry, code=2).err
            # Dies with one of the job's tables committed, and the job not yet recorded.
            while not any(lake.glob("sensitive_attributes/_delta_log/*.json")) and process.poll() is None:
                time.sleep(0.02)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    assert rows(lake, "FROM finished_runs") == []
    stderr = fairrank("report", "--lake", lake, "--run-id", "killed", "--out", tmp_path / "r.html", code=2).err
    assert "unfinished" in stderr or "not finished" in stderr
    scoring = ["--model-run", "killed", "--method", "lfr", "--input", tmp_path, "--run-id", "s"]
    assert "unfinished" in fairrank("score", "--lake", lake, *scoring, code=2).err
    assert "Resuming killed at" in fairrank(*retry).err
    assert_same(lake, "killed", undisturbed_lake, "local")
