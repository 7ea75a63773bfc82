"""Each Spark with its own Delta, and fairrank from the wheel. test_definitions.py does this for the pinned Spark."""

import sys

import pytest

from tests.commands import rows
from tests.platforms.conftest import run
from tests.platforms.wheels import UV, environment

# One task of 9,000 rows of 250 kB: as a table's own rows, and then as pieces.
WIDE_ROWS = """
from fairrank.engines import Rows
from fairrank.engines.spark.engine import Frame
from fairrank.pipeline.startup import Startup
import os, pyarrow as pa

def noise(task):
    return ({"rows": pa.table({"resume": [os.urandom(25_000_000)]})} for _ in range(90))

def sizes(rows):
    return pa.table({"size": [len(cell.as_buffer()) for cell in rows["resume"]], "bucket": [0] * len(rows)})

with Startup("spark").inputs(True) as inputs:
    engine = inputs.engine
    table = engine.spark.range(9000, numPartitions=1).selectExpr("repeat(lpad(id, 10, '0'), 25000) AS resume")
    for rows in (Rows(Frame(table)), engine.produce([0], noise)["rows"]):
        print(sum(engine.collect(rows.by(sizes))["size"].to_pylist()))
"""


@pytest.mark.parametrize("version", ["3.5.0", "3.5.10", "4.0.0", "4.0.5", "4.1.4"])
def test_the_main_job_gives_the_same_ranks(hiring, wheel, version, tmp_path):
    python = environment(tmp_path / "env", wheel, f"pyspark=={version}")
    lake = tmp_path / "lake"
    (tmp_path / "wanted.txt").write_text(f"{wheel}\npyspark=={version}")
    run(UV, "pip", "compile", "--quiet", "--python", python, tmp_path / "wanted.txt")
    command = [python.with_name("fairrank"), "submit", "--master", "local[2]", *hiring.study(lake)]
    run(*command, cwd=tmp_path, PYSPARK_DRIVER_PYTHON=python)
    assert rows(lake, "SELECT DISTINCT versions['spark'] FROM runs") == [(version,)]
    hiring.assert_as_local(lake, "study")


def test_on_spark_3_a_task_may_hold_over_2_gb(wheel, tmp_path):
    python = environment(tmp_path / "env", wheel, "pyspark==3.5.10")
    done = run(python, "-c", WIDE_ROWS, cwd=tmp_path, PYSPARK_DRIVER_PYTHON=python)
    assert done.stdout.split() == ["2250000000", "2250000000"]


def test_the_api_takes_a_classic_dataframe_and_brings_nobody_to_the_driver(hiring, tmp_path):
    hiring.assert_notebook_works(sys.executable, "", tmp_path)
