import contextlib
import io
import os
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest
from fairrank.jobs import cli

from fairrank.lake.launch import submit_arguments
from fairrank.lake.session import spark_session
from fairrank.lake.sql import Queries

from . import export

ROOT = Path(__file__).parents[2]
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
ENVIRONMENT = dict(os.environ)
"""For commands in a process of their own, before the shared session adds to it."""


@dataclass
class Outcome:
    code: int
    out: str
    err: str


def fairrank(*arguments, code=0):
    """Runs a command in this process, on the shared session."""
    out, err, found = io.StringIO(), io.StringIO(), 0
    with (
        mock.patch.object(sys, "argv", ["fairrank", *map(str, arguments)]),
        mock.patch.dict(os.environ),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            cli.main()
        except SystemExit as stop:
            found = stop.code
    assert found == code, err.getvalue()
    assert "Traceback" not in err.getvalue()
    return Outcome(found, out.getvalue(), err.getvalue())


def rows(lake, query, *parameters):
    return [tuple(row.values()) for row in Queries(str(lake)).rows(query, parameters)]


def table(lake, name, run_id, where="true"):
    return rows(lake, f"SELECT * EXCLUDE run_id FROM {name} WHERE run_id = ? AND {where} ORDER BY ALL", run_id)


@pytest.fixture(scope="session", autouse=True)
def spark(tmp_path_factory):
    home = tmp_path_factory.mktemp("spark")
    options = ["--master", "local[2]", "--conf", f"spark.sql.warehouse.dir={home}/warehouse"]
    options += ["--conf", f"spark.hadoop.javax.jdo.option.ConnectionURL=jdbc:derby:memory:{home.name};create=true"]
    options += ["--conf", "spark.databricks.delta.properties.defaults.enableDeletionVectors=true"]  # As on Databricks.
    options += ["--driver-java-options", f"-Dderby.stream.error.file={home}/derby.log"]
    os.environ["PYSPARK_SUBMIT_ARGS"] = shlex.join([*submit_arguments(options, small=True), "pyspark-shell"])
    session = spark_session(catalog=True)
    yield session
    session.stop()


@dataclass
class Study:
    folder: Path
    lake: Path
    run_id: str
    outcome: Outcome | None = None

    @property
    def config(self):
        return ["--config", self.folder / "export.yaml", "--set", f"source.path={self.folder / 'export.csv'}"]

    def job(self, name, *more, code=0):
        return fairrank(name, *self.config, "--lake", self.lake, "--run-id", self.run_id, *more, code=code)

    def rows(self, query, *parameters):
        return rows(self.lake, query, *parameters)

    def table(self, name, where="true"):
        return table(self.lake, name, self.run_id, where)


@pytest.fixture(scope="session")
def study(spark, tmp_path_factory):
    """One finished run on the untidy export. Tests that change its lake take `own_study`."""
    folder = tmp_path_factory.mktemp("study") / "it's 50% é"
    folder.mkdir()
    export.all_rows().to_csv(folder / "export.csv", index=False)
    (folder / "export.yaml").write_text(export.CONFIG)
    made = Study(folder, folder / "la ke", "scheduled__2027-01-04T00:00:00+00:00")
    made.outcome = made.job("run")
    return made


@pytest.fixture
def own_study(study, tmp_path):
    return Study(study.folder, Path(shutil.copytree(study.lake, tmp_path / "lake")), study.run_id)
