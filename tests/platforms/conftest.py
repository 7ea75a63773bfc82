"""One tiny study, whose results on a local disk every platform must repeat."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.commands import ROOT, fairrank

PERSON = "zq9person"
ERASED = f"{PERSON}0007"
CONFIG = """dataset: hiring
source: {kind: table, id: id, occupation: job, pool: req, score: rating, features: [test, years], sensitive: [gender]}
splits: {count: 1}
ranker: {max_steps: 20}
methods: [original, fair_p90]
"""
RESULTS = {
    "study": "SELECT method, occupation, pool, candidate_id, rank FROM rankings",
    "scoring": "SELECT occupation, pool, candidate_id, rank FROM scores",
    "audit": "SELECT occupation, attribute, group_name, applicants, selected FROM impact_ratios",
}


@pytest.fixture(scope="session", autouse=True)
def only_loopback(tmp_path_factory):
    """No client may find the machine's own credentials, or look for a metadata server."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "SPARK_REMOTE"))]:
            patch.delenv(name)
        nowhere = str(tmp_path_factory.mktemp("aws") / "none")
        patch.setenv("AWS_CONFIG_FILE", nowhere)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", nowhere)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
        patch.setenv("PYSPARK_DRIVER_PYTHON", sys.executable)
        yield


def needs(variable, what):
    """Returns the path that an environment variable names, or skips the test. The Makefile installs and names these."""
    path = shutil.which(os.environ.get(variable, "")) or os.environ.get(variable)
    if not path or not Path(path).exists():
        pytest.skip(f"{variable} does not name {what}; see docs/platforms.md")
    return Path(path).absolute()


@dataclass
class Hiring:
    """The tiny study's files and local lake, and the arguments of each command on another lake."""

    folder: Path

    @property
    def csv(self):
        return self.folder / "past.csv"

    @property
    def config(self):
        return self.folder / "hiring.yaml"

    def study(self, lake, path=None, run_id="study"):
        return ["run", *self._source(lake, path), "--run-id", run_id]

    def scoring(self, lake, path=None):
        model = ["--model-run", "study", "--method", "original"]
        return ["score", "--lake", lake, *model, "--input", path or self.csv, "--run-id", "scoring"]

    def audit(self, lake, path=None, run_id="audit"):
        return ["audit", *self._source(lake, path), "--outcome", "hired", "--run-id", run_id]

    def erase(self, lake):
        return ["erase", "--lake", lake, "--ids", self.folder / "ids.txt"]

    def assert_as_local(self, lake, kind, run_id=None):
        query = f"({RESULTS[kind]} WHERE run_id = '{{}}')"
        on_platform = _rows(lake, query.format(run_id or kind))
        local = _rows(self.folder / "lake", query.format(kind))
        assert on_platform == local != []

    def assert_notebook_works(self, python, url, folder):
        done = run(python, Path(__file__).with_name("notebook.py"), self.csv, url, cwd=folder)
        wanted = _rows(self.folder / "lake", "scores")
        assert json.loads(done.stdout) == {row["candidate_id"]: row["rank"] for row in wanted}

    def _source(self, lake, path):
        return ["--config", self.config, "--set", f"source.path={path or self.csv}", "--lake", lake]


def _rows(lake, query):
    return json.loads(fairrank("sql", "--lake", lake, "--json", f"FROM {query} ORDER BY ALL").out)["rows"]


@pytest.fixture(scope="session")
def hiring(tmp_path_factory, only_loopback):
    hiring = Hiring(tmp_path_factory.mktemp("hiring"))
    rng = np.random.default_rng(1)
    size = 480
    female = rng.random(size) < 0.4
    test = rng.normal(size=size)
    years = rng.normal(size=size) - female
    rating = test + years + rng.normal(0, 0.5, size)
    people = {
        "id": [f"{PERSON}{i:04}" for i in range(size)],
        "job": np.repeat(["Nurse", "Welder"], size // 2),
        "req": [f"R{i // 40}" for i in range(size)],
        "gender": np.where(female, "female", "male"),
        "hired": (rating > 0).astype(int),
    }
    pd.DataFrame(people | {"test": test, "years": years, "rating": rating}).round(2).to_csv(hiring.csv, index=False)
    hiring.config.write_text(CONFIG)
    (hiring.folder / "ids.txt").write_text(ERASED)
    for command in (hiring.study, hiring.scoring, hiring.audit):
        fairrank(*command(hiring.folder / "lake"))
    return hiring


def run(*command, code=0, cwd=None, **environment):
    """Runs a command in a process of its own, and checks its exit code."""
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=cwd, env=environment)
    assert done.returncode == code, done.stdout[-4000:] + done.stderr[-4000:]
    return done


def submit(*arguments, **more):
    return run(ROOT / "spark-submit.sh", *arguments, **more)


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    from tests.platforms.wheels import build

    return build(tmp_path_factory.mktemp("wheel"))
