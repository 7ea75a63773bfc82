"""Runs commands as a user would, and reads what they wrote."""

import contextlib
import io
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pyarrow.parquet as pq
import pytest

from fairrank.jobs.cli import app as cli
from fairrank.lake.sql import Queries

SMALL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ROOT = Path(__file__).parents[1]
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
ENVIRONMENT = dict(os.environ)
"""For commands in a process of their own, before the shared session adds to it."""


@dataclass
class Outcome:
    code: int
    out: str
    err: str


def fairrank(*arguments, code=0):
    """Runs a command in this process, on the shared session if it is for Spark."""
    out = io.StringIO()
    err = io.StringIO()
    exit_code = 0
    with (
        mock.patch.object(sys, "argv", ["fairrank", *map(str, arguments)]),
        mock.patch.dict(os.environ),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            cli.main()
        except SystemExit as stop:
            exit_code = stop.code
    assert exit_code == code, err.getvalue()
    assert "Traceback" not in err.getvalue()
    return Outcome(exit_code, out.getvalue(), err.getvalue())


def rows(lake, query, *parameters):
    return [tuple(row.values()) for row in Queries(str(lake)).rows(query, parameters)]


def table(lake, name, run_id, where="true"):
    return rows(lake, f"SELECT * EXCLUDE run_id FROM {name} WHERE run_id = ? AND {where} ORDER BY ALL", run_id)


def only_embedded(test):
    """Keeps a test off Spark: for what does not depend on the engine, or follows from their tables being equal."""
    return pytest.mark.parametrize("engine", ["embedded"], indirect=True)(test)


def files_holding(lake, text):
    def content(file):
        decoded = str(pq.ParquetFile(file).read().to_pydict()) if file.suffix == ".parquet" else ""
        return decoded + file.read_bytes().decode("latin-1")

    return [file for file in lake.rglob("*") if file.is_file() and text in content(file)]


@dataclass
class Study:
    folder: Path
    lake: Path
    run_id: str
    engine: str
    outcome: Outcome | None = None

    @property
    def config(self):
        return ["--config", self.folder / "export.yaml", "--set", f"source.path={self.folder / 'export.csv'}"]

    def job(self, name, *more, code=0):
        return self.command(name, *self.config, "--run-id", self.run_id, *more, code=code)

    def command(self, name, *more, code=0):
        return fairrank(name, "--lake", self.lake, "--engine", self.engine, *more, code=code)

    def copy(self, folder, engine):
        return Study(self.folder, Path(shutil.copytree(self.lake, folder / "lake")), self.run_id, engine)

    def rows(self, query, *parameters):
        return rows(self.lake, query, *parameters)

    def table(self, name, where="true"):
        return table(self.lake, name, self.run_id, where)
