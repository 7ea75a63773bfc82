"""A job that is stopped says why, in its JSON line and in the run log."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.commands import ENVIRONMENT, ROOT, fairrank, only_embedded, rows

PYTHON = [sys.executable, "-m", "fairrank.jobs"]
PROGRAMS = {"embedded": PYTHON, "spark": [*PYTHON, "--engine", "spark"], "submit": [ROOT / "spark-submit.sh"]}
STUDY = ["run", "--config", "demo", "--set", "methods=[original, lfr]", "--run-id", "r", "--json"]
# Mounts a disk of the given size for this command alone, and copies the lake out before the disk goes.
ON_SMALL_DISK = 'mount -t tmpfs -o size=$0 tmpfs disk && "$@"; code=$?; cp -r disk/lake .; exit $code'


@contextmanager
def started(command, folder, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    environment = ENVIRONMENT | {"PYSPARK_DRIVER_PYTHON": sys.executable}
    with subprocess.Popen(command, cwd=folder, env=environment, text=True, start_new_session=True, **streams) as job:
        try:
            yield job
        finally:
            with suppress(ProcessLookupError):
                os.killpg(job.pid, signal.SIGKILL)


def wait_for(job, words):
    assert any(words in line for line in job.stderr)


def assert_failed(job, lake, code, words):
    stdout, stderr = job.communicate(timeout=60)
    outcome = json.loads(stdout)
    assert (job.returncode, outcome["exit_code"], outcome["status"]) == (code, code, "failed"), stderr
    assert words in outcome["error"]
    assert rows(lake, "SELECT status, error FROM runs WHERE status <> 'succeeded'") == [("failed", outcome["error"])]
    assert not any(noise in (stderr or "") for noise in ("Traceback", "panicked", "Exception")), stderr
    return stderr


@pytest.mark.parametrize(
    ("program", "send", "number"),
    [
        ("embedded", os.kill, signal.SIGTERM),
        ("embedded", os.killpg, signal.SIGINT),
        pytest.param("spark", os.killpg, signal.SIGTERM, marks=pytest.mark.slow),
        pytest.param("spark", os.killpg, signal.SIGINT, marks=pytest.mark.slow),
        pytest.param("submit", os.kill, signal.SIGTERM, marks=pytest.mark.slow),
        pytest.param("submit", os.killpg, signal.SIGINT, marks=pytest.mark.slow),
    ],
)
def test_a_signal_is_named(program, send, number, tmp_path):
    """A scheduler may signal the first process or its whole group, and a terminal signals the group."""
    with started([*PROGRAMS[program], *STUDY], tmp_path) as job:
        wait_for(job, "validate ...")
        send(job.pid, number)
        assert number.name in assert_failed(job, tmp_path / "lake", 128 + number, number.name)


@pytest.mark.slow
def test_killing_the_launcher_alone_ends_spark_and_the_job(tmp_path):
    with started([*PROGRAMS["submit"], *STUDY], tmp_path) as job:
        wait_for(job, "ingest ...")
        family = psutil.Process(job.pid).children(recursive=True)
        job.kill()
        job.stdout.read()  # Ends when Spark has.
        assert rows(tmp_path / "lake", "SELECT job FROM runs") == [("ingest",)]
        assert "java" not in [process.name() for process in family if is_alive(process)]


def is_alive(process):
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("program", ["embedded", pytest.param("submit", marks=pytest.mark.slow)])
def test_a_closed_standard_error_is_named(program, tmp_path):
    with started([*PROGRAMS[program], *STUDY], tmp_path) as job:
        wait_for(job, "ingest ...")
        job.stderr.close()
        job.stderr = None
        assert_failed(job, tmp_path / "lake", 1, "standard error: its pipe was closed")


@only_embedded
def test_a_reader_may_leave_early_but_a_lost_json_line_is_reported(study, tmp_path):
    query = [*PYTHON, "sql", "--lake", study.lake, "--format", "csv", "FROM rankings"]
    with started(query, tmp_path) as job:
        job.stdout.readline()
        job.stdout.close()
        assert (job.stderr.read(), job.wait()) == ("", 0)
    with started([*PYTHON, "application", "--json"], tmp_path) as job:
        job.stdout.close()
        assert job.stderr.read() == "fairrank: Could not write to standard output: its pipe was closed\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_output_to_a_full_disk_is_named(options, tmp_path):
    with open("/dev/full", "w") as full, started([*PYTHON, "application", *options], tmp_path, stdout=full) as job:  # noqa: PTH123
        assert job.stderr.read() == "fairrank: Could not write to standard output: No space left on device\n"
        assert job.wait() == 1


@pytest.mark.parametrize("program", ["embedded", pytest.param("submit", marks=pytest.mark.slow)])
def test_a_full_disk_is_named_with_its_table(program, tmp_path):
    if sys.platform != "linux" or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs a mount namespace of its own")
    (tmp_path / "disk").mkdir()
    command = ["unshare", "-rm", "sh", "-c", ON_SMALL_DISK, "900k", *PROGRAMS[program], *STUDY, "--lake", "disk/lake"]
    with started(command, tmp_path) as job:
        cause = f"Could not write to the table raw_applicants of {tmp_path}/disk/lake: No space left on device"
        assert_failed(job, tmp_path / "lake", 1, cause)


@only_embedded
def test_a_run_id_may_not_be_an_alias(own_study):
    own_study.command("promote", "--run-id", own_study.run_id, "--as", "production")
    scoring = ["score", "--model-run", "production", "--method", "lfr", "--input", own_study.folder / "export.csv"]
    for command in (["run", *own_study.config], scoring):
        stderr = fairrank(*command, "--lake", own_study.lake, "--run-id", "production", code=2).err
        assert "production is an alias" in stderr
    assert own_study.rows("FROM runs WHERE run_id = 'production'") == []
