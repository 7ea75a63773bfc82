"""A Spark Connect server in a process of its own, and clients with no Java."""

import json
import os
import sys
from pathlib import Path
from unittest import mock

import pytest

from fairrank.engines.spark.launch import spark_home, submit_arguments
from tests.commands import fairrank, files_holding, rows
from tests.platforms.conftest import ERASED, submit
from tests.platforms.servers import answers, free_ports, serving

NO_JAVA = {"JAVA_HOME": "/nowhere"}


@pytest.fixture(scope="module")
def remote(tmp_path_factory, only_loopback):
    pytest.importorskip("grpc", reason="Spark Connect needs the extra [connect]")
    (port,) = free_ports(1)
    options = ["--master", "local[2]", "--conf", "spark.connect.grpc.binding.address=127.0.0.1"]
    options += ["--conf", f"spark.connect.grpc.binding.port={port}"]
    with mock.patch.dict(os.environ):
        command = [spark_home() / "bin/spark-submit", *submit_arguments(options, small=True)]
        environment = dict(os.environ)
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    with serving(command, tmp_path_factory.mktemp("connect"), lambda: answers(port), environment):
        yield f"sc://127.0.0.1:{port}"


def test_study_score_audit_and_erase_give_the_results_of_local_mode(hiring, remote, tmp_path):
    lake = tmp_path / "lake"
    for kind in ("study", "scoring", "audit"):
        result = json.loads(submit("--remote", remote, *getattr(hiring, kind)(lake), "--json", **NO_JAVA).stdout)
        assert result["status"] == "succeeded" and result["rows"]
        hiring.assert_as_local(lake, kind)
    assert rows(lake, "SELECT DISTINCT versions['engine'] FROM runs") == [("spark",)]
    assert files_holding(lake, ERASED)
    assert "Removed 1 of 1" in submit("--remote", remote, *hiring.erase(lake), **NO_JAVA).stdout
    assert files_holding(lake, ERASED) == []
    assert rows(lake, "SELECT count(*) FROM scores") == [(479,)]


def test_the_api_takes_a_dataframe_and_brings_nobody_to_the_driver(hiring, remote, tmp_path):
    hiring.assert_notebook_works(sys.executable, remote, tmp_path)


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="needs a path that differs between processes")
def test_a_folder_that_the_server_does_not_see_is_refused(hiring, remote, tmp_path):
    error = submit("--remote", remote, *hiring.study("/proc/self/cwd/lake"), cwd=tmp_path, code=2).stderr
    assert "Spark does not see the folder" in error


def test_a_folder_that_only_the_server_reaches_is_refused_since_files_could_be_passed_over(hiring, remote, tmp_path):
    mount = ["--remote", remote, "--conf", f"fs.viewfs.mounttable.test.link./in={hiring.folder.as_uri()}"]
    error = submit(*mount, *hiring.audit(tmp_path, "viewfs://test/in/*.csv"), code=3, **NO_JAVA).stderr
    assert "would pass over some files unseen" in error
    submit(*mount, *hiring.audit(tmp_path, "viewfs://test/in/past.csv"), **NO_JAVA)
    hiring.assert_as_local(tmp_path, "audit")


def test_a_server_that_is_not_there_is_reported_at_once_and_without_the_token(hiring, tmp_path):
    (port,) = free_ports(1)
    error = fairrank(*hiring.audit(tmp_path), "--remote", f"sc://127.0.0.1:{port}/;token=hush", code=1).err
    assert f"No Spark Connect server answers at 127.0.0.1:{port}" in error and "hush" not in error
