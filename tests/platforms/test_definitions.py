"""The Dockerfile and the Databricks job, as far as they can be checked without Docker and Databricks."""

import json

import yaml

from tests.commands import ROOT
from tests.platforms.conftest import CONFIG, needs, run
from tests.platforms.wheels import environment

JOB = yaml.safe_load((ROOT / "conf/platforms/databricks.yml").read_text())["resources"]["jobs"]["study"]
# As a wheel task does: in a Spark that is already running, and with any SystemExit counting as a failure.
WHEEL_TASK = """
import os, shlex, sys
from importlib.metadata import distribution
from pyspark.sql import SparkSession
from fairrank.engines.spark.launch import submit_arguments

os.environ["PYSPARK_SUBMIT_ARGS"] = shlex.join([*submit_arguments([], small=True), "pyspark-shell"])
spark = SparkSession.builder.getOrCreate()
_, package, name, *sys.argv[1:] = sys.argv
try:
    distribution(package).entry_points[name].load()()
except SystemExit:
    sys.exit("SystemExit")
assert spark.range(3).count() == 3
"""


def test_the_dockerfile_passes_its_linter():
    linter = needs("FAIRRANK_NODE_TOOLS", "npm's folder of programs") / "dockerfile-utils"
    assert run(linter, "lint", ROOT / "conf/platforms/Dockerfile").stdout == ""


def test_databricks_own_model_knows_every_key_of_the_job():
    python = needs("FAIRRANK_TOOLS", "the tools' environment") / "bin/python"
    there_and_back = "import json, sys; from databricks.bundles.jobs import Job; "
    there_and_back += "print(json.dumps(Job.from_dict(json.loads(sys.argv[1])).as_dict()))"
    assert json.loads(run(python, "-c", there_and_back, json.dumps(JOB)).stdout) == JOB


def test_the_jobs_entry_point_runs_in_a_session_that_it_leaves_alive(hiring, wheel, tmp_path):
    task = JOB["tasks"][0]["python_wheel_task"]
    python = environment(tmp_path / "env", wheel)
    (tmp_path / "hiring.yaml").write_text(CONFIG.replace("kind: table", f"kind: table, path: {hiring.csv}"))
    values = {"${var.config}": "hiring.yaml", "${var.lake}": "lake", "study-{{job.run_id}}": "study"}
    arguments = [task["package_name"], task["entry_point"], *(values.get(word, word) for word in task["parameters"])]
    done = run(python, "-c", WHEEL_TASK, *arguments, cwd=tmp_path, PYSPARK_DRIVER_PYTHON=python)
    assert json.loads(done.stdout)["status"] == "succeeded"
    hiring.assert_as_local(tmp_path / "lake", "study")
