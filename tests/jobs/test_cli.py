"""Commands that need no Spark."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from fairrank.lake.tables import FORMAT_KEY, tables

ROOT = Path(__file__).parents[2]


def fairrank(*arguments, stdin="", **environment):
    command = [sys.executable, "-P", "-m", "fairrank.jobs", *map(str, arguments)]
    inherited = {name: value for name, value in os.environ.items() if "SPARK" not in name}
    process = subprocess.run(command, input=stdin, capture_output=True, text=True, env=inherited | environment)
    assert "Traceback" not in process.stderr
    return process


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lake")
    for name, rows in {"runs": [{"job": "ingest"}], "group_sizes": [{"occupation": "=1+1", "test_rows": -3}]}.items():
        schema = tables()[name].schema_of()
        schema = schema.set(0, schema.field(0).with_metadata({FORMAT_KEY: "2"}))
        write_deltalake(folder / name, pa.Table.from_pylist([{"run_id": "r"} | row for row in rows], schema))
    (folder / "rankings/_delta_log").mkdir(parents=True)
    (folder / "rankings/_delta_log" / f"{0:020}.json").write_text("damaged")
    return folder


def test_a_formula_stays_text_in_csv_and_a_number_stays_a_number(lake):
    query = "SELECT occupation, test_rows FROM group_sizes"
    as_csv = fairrank("sql", "--lake", lake, "--format", "csv", query).stdout
    assert list(csv.reader(io.StringIO(as_csv)))[1] == ["'=1+1", "-3"]
    as_json = fairrank("sql", "--lake", lake, "--format", "json", query).stdout
    assert json.loads(as_json) == [{"occupation": "=1+1", "test_rows": -3}]


def test_only_the_tables_that_a_query_needs_are_opened(lake):
    assert fairrank("sql", "--lake", lake, "SELECT count(*) AS rankings FROM summary").stdout.split()[-1] == "0"
    assert "Cannot read the table rankings" in fairrank("sql", "--lake", lake, "FROM rankings").stderr


def test_the_prompt_reads_statements_until_the_end(lake):
    process = fairrank("sql", "--lake", lake, stdin=".tables\nSELECT 6 *\n7 AS answer;\nSELECT job FROM runs")
    assert all(word in process.stdout for word in ("gap_closure", "42", "ingest"))


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("FROM sumary", "no table sumary"),
        ("SELECT if(i < 500000, '1', 'x')::int FROM range(600000) t(i)", "Conversion"),
    ],
)
def test_a_wrong_query_exits_with_2(lake, query, message):
    process = fairrank("sql", "--lake", lake, "--format", "csv", query)
    assert process.returncode == 2 and message in process.stderr


@pytest.mark.parametrize(
    ("environment", "advice"),
    [({"JAVA_HOME": "/nowhere"}, "Java 17"), ({"FAIRRANK_JARS": "/nowhere"}, "fairrank jars")],
)
def test_missing_java_or_jars_get_advice(tmp_path, environment, advice):
    process = fairrank("run", "--config", "demo", "--lake", tmp_path, "--engine", "spark", **environment)
    assert process.returncode == 1 and advice in process.stderr


def test_the_documented_tables_are_the_declared_ones():
    printed = subprocess.run([sys.executable, ROOT / "docs/tables.py"], capture_output=True, text=True, check=True)
    assert printed.stdout == (ROOT / "docs/tables.md").read_text(), "run `make docs`"
