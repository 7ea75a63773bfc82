"""The input and the lake on SeaweedFS, an S3 server."""

import io
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from botocore.session import Session
from deltalake import DeltaTable, write_deltalake

from benchmarks import example
from fairrank import storage
from fairrank.engines.spark.launch import submit_arguments
from fairrank.errors import UsageError
from fairrank.lake import locks
from fairrank.sources.table import TableReader
from tests.commands import fairrank, rows, table
from tests.pipeline.test_changing_input import after
from tests.platforms.conftest import ERASED, needs, submit
from tests.platforms.servers import SECRET, seaweed, slow, unreliable, until

INPUT = "s3://hiring/in/past.csv"


@pytest.fixture(scope="module", autouse=True)
def port(tmp_path_factory, only_loopback, request):
    with (
        seaweed(needs("FAIRRANK_WEED", "SeaweedFS's weed"), tmp_path_factory.mktemp("s3")) as port,
        pytest.MonkeyPatch.context() as patch,
    ):
        endpoint = f"http://127.0.0.1:{port}"
        patch.setenv("AWS_ENDPOINT_URL", endpoint)
        patch.setenv("AWS_REGION", "us-east-1")
        patch.setenv("AWS_ACCESS_KEY_ID", "key-of-jobs")
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        admin = {"aws_access_key_id": "key-of-admin", "aws_secret_access_key": SECRET}
        Session().create_client("s3", "us-east-1", endpoint_url=endpoint, **admin).create_bucket(Bucket="hiring")
        storage.write(INPUT, request.getfixturevalue("hiring").csv.read_bytes())
        yield port


@pytest.fixture(scope="module")
def session(port):
    from pyspark.sql import SparkSession

    with mock.patch.dict(os.environ):
        arguments = submit_arguments(["--master", "local[2]"], small=True, s3=True)
        os.environ["PYSPARK_SUBMIT_ARGS"] = shlex.join([*arguments, "pyspark-shell"])
        session = SparkSession.builder.getOrCreate()
    yield session
    session.stop()


@pytest.fixture
def lake(request):
    return "s3://hiring/" + "".join(letter for letter in request.node.name if letter.isalnum())[-60:]


def objects_holding(lake, text):
    def content(name):
        stored = storage.read(name)
        return str(pq.read_table(io.BytesIO(stored)).to_pydict() if name.endswith(".parquet") else stored)

    return [file.name for file in storage.files(lake) if file.size and text in content(file.name)]


@contextmanager
def job(*arguments, **environment):
    command = [sys.executable, "-m", "fairrank.jobs", *map(str, arguments)]
    with subprocess.Popen(command, env=os.environ | environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def stopped_at(process, words):
    assert any(words in line for line in process.stderr)
    process.send_signal(signal.SIGSTOP)


@pytest.mark.parametrize("kind", ["embedded", "spark"])
def test_every_command_works_and_gives_the_local_results(hiring, lake, kind, request, tmp_path):
    if kind == "spark":
        request.getfixturevalue("session")
    engine = ["--engine", "spark"] if kind == "spark" else []
    assert "original" in fairrank(*hiring.study(lake, INPUT), *engine).out
    assert "480" in fairrank(*hiring.scoring(lake, INPUT), *engine).out
    assert "female" in fairrank(*hiring.audit(lake, INPUT, "2027-01-04T00:00:00+00:00"), *engine).out
    assert rows(lake, "SELECT DISTINCT versions['engine'] FROM runs") == [(kind,)]
    hiring.assert_as_local(lake, "study")
    hiring.assert_as_local(lake, "scoring")
    hiring.assert_as_local(lake, "audit", "2027-01-04T00:00:00+00:00")
    assert "already finished" in fairrank(*hiring.study(lake, INPUT)).err
    fairrank("promote", "--lake", lake, "--run-id", "study", "--as", "production", *engine)
    fairrank("migrate", "--lake", lake, *engine)
    fairrank("report", "--lake", lake, "--out", tmp_path / "report.html")
    assert "fair_p90" in (tmp_path / "report.html").read_text()

    storage.write(f"{lake}/scores/run_id=killed%3A1/part-0", ERASED.encode())
    assert len(objects_holding(lake, ERASED)) > 3
    assert "Removed 1 of 1" in fairrank(*hiring.erase(lake), *engine).out
    assert objects_holding(lake, ERASED) == []
    assert rows(lake, "SELECT count(*) FROM scores") == [(479,)]
    fairrank("prune", "--lake", lake, "--older-than", 0, *engine)
    assert objects_holding(lake, "zq9person") == []
    assert rows(lake, "SELECT DISTINCT run_id FROM runs") == [("study",)]


def test_joined_files_and_documents_are_read_from_the_store(lake, tmp_path, monkeypatch):
    example.write(tmp_path, 600, new_applicants=10)
    for file in (tmp_path / "jobs.csv", *(tmp_path / "resumes").iterdir()):
        storage.write(f"{lake}-in/{file.relative_to(tmp_path)}", file.read_bytes())
    monkeypatch.chdir(tmp_path)
    study = ["--config", "hiring.yaml", "--set", "matching.encoder=null", "--set", "methods=[scorecard]"]
    fairrank("run", *study, "--run-id", "disk")
    shutil.rmtree("resumes")
    (tmp_path / "jobs.csv").unlink()
    paths = ["--set", f"source.join.0.path={lake}-in/jobs.csv"]
    paths += ["--set", f"source.documents.Resume={lake}-in/resumes/{{Candidate ID}}.*"]
    fairrank("run", *study, *paths, "--run-id", "store")
    assert table(tmp_path / "lake", "evidence", "store") == table(tmp_path / "lake", "evidence", "disk") != []


def test_spark_submit_takes_a_profile_and_overlaps_with_embedded_jobs(hiring, lake, tmp_path, monkeypatch):
    (tmp_path / "keys").write_text(f"[hr]\naws_access_key_id = key-of-jobs\naws_secret_access_key = {SECRET}\n")
    (tmp_path / "config").write_text(
        f"[profile hr]\nregion = us-east-1\nendpoint_url = {os.environ['AWS_ENDPOINT_URL']}\n"
    )
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION", "AWS_ENDPOINT_URL"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "keys"))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_PROFILE", "hr")
    with ThreadPoolExecutor() as threads:
        spark = threads.submit(submit, "--master", "local[1]", *hiring.audit(lake, INPUT), "--json", cwd=tmp_path)
        until(lambda: spark.done() or any(storage.files(f"{lake}/runs/_delta_log")))
        for name in ("first", "second"):
            fairrank(*hiring.audit(lake, INPUT, name))
    result = json.loads(spark.result().stdout)
    assert (result["status"], result["run_id"], result["lake"]) == ("succeeded", "audit", lake)
    assert {"female", "male"} <= {value for row in result["rows"] for value in row.values()}
    assert "audit ..." in spark.result().stderr
    for name in ("audit", "first", "second"):
        hiring.assert_as_local(lake, "audit", name)


def test_a_lock_has_one_holder_at_a_time(lake):
    def add_one(_):
        with locks.table_lock(lake, "counter"):
            storage.write(f"{lake}/counter", b"%d" % (int(storage.read(f"{lake}/counter")) + 1))

    storage.write(f"{lake}/counter", b"0")
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add_one, range(16)))
    assert storage.read(f"{lake}/counter") == b"16"


def test_a_live_holder_keeps_its_lock_beyond_the_term(hiring, lake, monkeypatch):
    monkeypatch.setenv("FAIRRANK_LEASE_SECONDS", "1")
    with locks.removing(lake):
        time.sleep(3)
        assert "erase or prune is at work" in fairrank(*hiring.audit(lake, INPUT), code=2).err


def test_a_running_job_keeps_out_its_twin_and_erase_until_it_has_died(hiring, lake):
    audit = hiring.audit(lake, INPUT)
    with job(*audit, FAIRRANK_LEASE_SECONDS="8") as process:
        stopped_at(process, "audit ...")
        assert "Another live process" in fairrank(*audit, code=2).err
        assert "Another job is writing" in fairrank(*hiring.erase(lake), code=2).err
    time.sleep(10)
    fairrank(*audit)
    hiring.assert_as_local(lake, "audit")


def test_a_job_that_stood_still_while_erase_ran_writes_nothing_more(hiring, lake):
    with job(*hiring.audit(lake, INPUT), FAIRRANK_LEASE_SECONDS="2") as process:
        stopped_at(process, "audit ...")
        time.sleep(4)
        fairrank(*hiring.erase(lake))
        process.send_signal(signal.SIGCONT)
        assert "lost its lock" in process.stderr.read()
        assert process.wait() == 1
    assert rows(lake, "FROM impact_ratios") == objects_holding(lake, ERASED) == []


def test_dropped_connections_and_503s_are_retried(hiring, lake, port):
    with unreliable(port) as (proxy, faults), mock.patch.dict(os.environ, AWS_ENDPOINT_URL=f"http://127.0.0.1:{proxy}"):
        fairrank(*hiring.audit(lake, INPUT))
    assert set(faults) == {"503", "dropped", "commit's answer lost"}
    hiring.assert_as_local(lake, "audit")


@pytest.mark.parametrize(
    ("where", "changes", "words"),
    [
        ("s3://mistyped/lake", {}, "no such bucket"),
        ("s3://hiring/denied", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "access is denied"),
        ("s3://hiring/denied", {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "no credentials"),
    ],
)
def test_a_lake_out_of_reach_is_explained(hiring, where, changes, words):
    for command in (hiring.audit(where, INPUT), ["sql", "--lake", where, "FROM impact_ratios"]):
        with mock.patch.dict(os.environ, changes):
            result = json.loads(fairrank(*command, "--json", code=1).out)
        assert result["status"] == "failed" and where in result["error"] and words in result["error"]
        assert "key-of" not in result["error"] and SECRET not in result["error"]


def test_a_reader_cannot_write_and_a_mistyped_path_is_not_an_empty_one(hiring, lake):
    with mock.patch.dict(os.environ, AWS_ACCESS_KEY_ID="key-of-reader"):
        assert "access is denied" in fairrank(*hiring.audit(lake, INPUT), code=1).err
    assert "is not a lake" in fairrank("sql", "--lake", lake, "FROM impact_ratios", code=2).err
    assert "no such file" in fairrank(*hiring.audit(lake, "s3://hiring/in/past"), code=3).err
    assert SECRET not in fairrank(*hiring.audit(f"s3://key:{SECRET}@hiring/lake"), code=2).err


@pytest.mark.parametrize("path", ["parts", "parts/*/*.csv", "delta"])
def test_the_input_may_be_a_folder_a_pattern_or_a_delta_table(hiring, lake, path):
    people = pd.read_csv(hiring.csv)
    for name, part in people.groupby("job"):
        storage.write(f"{lake}-in/parts/{name}/all of 100%.csv", part.to_csv(index=False).encode())
    storage.write(f"{lake}-in/parts/_SUCCESS", b"{}")
    write_deltalake(f"{lake}-in/delta", people, storage_options=storage.delta_options(lake))
    fairrank(*hiring.audit(lake, f"{lake}-in/{path}"))
    hiring.assert_as_local(lake, "audit")


@pytest.mark.parametrize("kind", ["embedded", "spark"])
def test_an_object_that_is_replaced_while_it_is_read_is_refused(hiring, lake, kind, request):
    """By one of the same size, within the second."""
    if kind == "spark":
        request.getfixturevalue("session")
    past = hiring.csv.read_bytes()
    path = f"{lake}-in/past.csv"
    storage.write(path, past.replace(b"Nurse", b"Baker"))
    with after(TableReader, "fingerprints", lambda: storage.write(path, past)):
        assert "past.csv: it changed" in fairrank(*hiring.audit(lake, path), "--engine", kind, code=3).err
    assert rows(lake, "FROM impact_ratios") == []
    fairrank(*hiring.audit(lake, path))
    hiring.assert_as_local(lake, "audit")


def test_a_delta_table_may_arrive_slowly(hiring, lake, port):
    """The client's own limit on a request is scaled down from 30 seconds."""
    write_deltalake(f"{lake}-in", pd.read_csv(hiring.csv), storage_options=storage.delta_options(lake))
    limits = {"AWS_TIMEOUT": "100ms"}
    with slow(port) as proxy, mock.patch.dict(os.environ, limits, AWS_ENDPOINT_URL=f"http://127.0.0.1:{proxy}"):
        table = DeltaTable(f"{lake}-in", storage_options=storage.delta_options(lake) | {"max_retries": "1"})
        assert len(pa.table(table.scan())) == 480


def test_the_workers_fetch_what_spark_cannot_read(hiring, lake, session, monkeypatch):
    people = pd.read_csv(hiring.csv)
    storage.write(f"{lake}-in/first.csv", people[:100].to_csv(index=False).encode())
    storage.write(f"{lake}-in/_late.csv", people[100:].to_csv(index=False).encode())
    fairrank(*hiring.audit(lake, f"{lake}-in", "underscore"), "--engine", "spark")
    hiring.assert_as_local(lake, "audit", "underscore")

    # The limit of 2 GB, scaled down.
    monkeypatch.setattr("fairrank.engines.spark.inputs.LARGEST_FILE", 1000)
    session.conf.set("spark.sql.sources.binaryFile.maxLength", 1000)
    try:
        fairrank(*hiring.audit(lake, INPUT, "large"), "--engine", "spark")
    finally:
        session.conf.unset("spark.sql.sources.binaryFile.maxLength")
    hiring.assert_as_local(lake, "audit", "large")


def test_workers_without_credentials_say_why_they_needed_them(hiring, lake, session, monkeypatch):
    storage.write(f"{lake}-in/_late.csv", hiring.csv.read_bytes())
    monkeypatch.setitem(session.sparkContext.environment, "AWS_SECRET_ACCESS_KEY", "wrong")
    error = fairrank(*hiring.audit(lake, f"{lake}-in"), "--engine", "spark", code=3).err
    assert "_late.csv: Spark passes over a name that starts with _" in error and "access is denied" in error


def test_with_credentials_that_only_spark_has_the_locks_still_hold(hiring, lake, session):
    def without_credentials(*command, code=0):
        with mock.patch.dict(os.environ, AWS_ACCESS_KEY_ID="", AWS_SECRET_ACCESS_KEY=""):
            try:
                return fairrank(*command, "--engine", "spark", code=code)
            finally:
                locks.through_spark.clear()

    from fairrank.engines.spark.claims import SparkClaims
    from fairrank.lake.leases import Lease

    with locks.writing(lake, "audit"):
        assert "Another live process" in without_credentials(*hiring.audit(lake, INPUT), code=2).err
    lease = Lease(SparkClaims(lake, session), "run-other")
    assert lease.acquire()
    with pytest.raises(UsageError, match="Another job is writing"), locks.removing(lake):
        pass
    lease.release()
    assert "female" in without_credentials(*hiring.audit(lake, INPUT)).out
    hiring.assert_as_local(lake, "audit")
    assert "no such bucket" in without_credentials(*hiring.audit("s3://mistyped/lake", INPUT), code=1).err
