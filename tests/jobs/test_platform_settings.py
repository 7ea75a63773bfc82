"""What platforms set and ship: Spark's settings, its versions, and the example schedules."""

import re
import runpy
import sys
import tomllib
from unittest import mock

import pyarrow as pa
import pytest
import yaml
from packaging.requirements import Requirement

from fairrank.engines import pieces
from fairrank.engines.spark import launch, session
from fairrank.engines.spark.store import SparkLake
from fairrank.errors import UsageError
from tests.commands import ROOT


def test_vacuum_works_although_the_session_asks_for_dynamic_overwrites(spark, tmp_path):
    """`erase` vacuums every table, also one whose first write was killed and left only files."""
    left_behind = tmp_path / "scores/run_id=killed/part-0.parquet"
    left_behind.parent.mkdir(parents=True)
    left_behind.write_text("somebody")
    spark.conf.set("spark.sql.sources.partitionOverwriteMode", "dynamic")
    try:
        with session.engine_in(spark) as engine:
            lake = SparkLake(str(tmp_path), engine)
            lake.direct = False  # As on HDFS.
            lake.vacuum("scores")
    finally:
        spark.conf.unset("spark.sql.sources.partitionOverwriteMode")
    assert not left_behind.exists()


def test_shuffle_partitions_may_be_auto(spark):
    """Only Databricks accepts the value, so here it is put into the answer."""
    get = type(spark.conf).get

    def as_on_databricks(conf, key, default):
        return "auto" if key == "spark.sql.shuffle.partitions" else get(conf, key, default)

    with mock.patch.object(type(spark.conf), "get", as_on_databricks), session.engine_in(spark) as engine:
        assert engine.cores == 2


def test_spark_defaults_are_a_java_properties_file(tmp_path, monkeypatch):
    lines = [
        "spark.jars: first.jar,\\",
        "    second.jar  ",
        "! spark.master yarn",
        "spark.sql.extensions:com.example.Mine",
        "spark.app.name = caf\\u00e9 é",
    ]
    (tmp_path / "spark-defaults.conf").write_text("\r\n".join(lines), "utf-8")
    (tmp_path / "delta-spark.jar").touch()
    environment = {"SPARK_CONF_DIR": str(tmp_path), "FAIRRANK_JARS": str(tmp_path), "PATH": launch.os.environ["PATH"]}
    monkeypatch.setattr("os.environ", environment)
    assert launch.callers_settings() == {
        "spark.jars": "first.jar,second.jar",
        "spark.sql.extensions": "com.example.Mine",
        "spark.app.name": "café é",
    }
    arguments = launch.submit_arguments([])
    assert "spark.sql.extensions=com.example.Mine,io.delta.sql.DeltaSparkSessionExtension" in arguments
    assert arguments[-1] == f"first.jar,second.jar,{tmp_path / 'delta-spark.jar'}"

    (tmp_path / "spark-defaults.conf").write_text("spark.local.dir C:\\users")
    with pytest.raises(UsageError, match=r"spark-defaults\.conf: \\u must be followed"):
        launch.callers_settings()


def test_wide_rows_are_cut_into_pieces_by_their_size(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 100_000, raising=False)
    resumes = pa.record_batch({"resume": [f"{number:010000}" for number in range(100)]})
    cut = list(pieces.in_pieces([resumes]))
    assert max(piece.nbytes for piece in cut) < 250_000
    assert pa.concat_tables(cut) == pa.table(resumes)


@pytest.mark.parametrize(("spark", "delta"), [("3.5.0", "3.2.0"), ("3.5.2", "3.2.0"), ("4.0.0", "4.0.0")])
def test_pip_may_keep_the_spark_of_databricks(spark, delta):
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    requirements = {requirement.name: requirement for requirement in map(Requirement, dependencies)}
    assert spark in requirements["pyspark"].specifier
    assert delta in requirements["delta-spark"].specifier


def test_the_bundle_first_installs_the_delta_of_its_runtime():
    bundle = yaml.safe_load((ROOT / "conf/platforms/databricks.yml").read_text())
    task = bundle["resources"]["jobs"]["study"]["tasks"][0]
    assert task["new_cluster"]["spark_version"].startswith("17.3")
    assert task["libraries"][0] == {"pypi": {"package": "delta-spark==4.0.0"}}


def airflow_tasks(path):
    """The arguments of each task that the file defines. tests/platforms runs them in Airflow itself."""
    airflow = mock.MagicMock()
    modules = dict.fromkeys(["airflow.sdk", "airflow.providers.apache.spark.operators.spark_submit"], airflow)
    with mock.patch.dict(sys.modules, modules):
        runpy.run_path(str(path))
    return {call.kwargs["task_id"]: call.kwargs for call in airflow.SparkSubmitOperator.call_args_list}


def test_airflow_deletes_nothing_until_the_user_sets_a_period(tmp_path):
    shipped = ROOT / "conf/platforms/airflow_dags.py"
    assert set(airflow_tasks(shipped)) == {"study", "score", "audit"}
    (tmp_path / "dags.py").write_text(shipped.read_text().replace("int | None = None", "int | None = 1461"))
    assert airflow_tasks(tmp_path / "dags.py")["retention"]["application_args"][:3] == ["prune", "--older-than", "1461"]


def test_airflow_gives_the_driver_as_much_memory_as_the_launcher_does():
    tasks = airflow_tasks(ROOT / "conf/platforms/airflow_dags.py")
    assert {task.get("driver_memory") for task in tasks.values()} == {"4g"}


def test_no_example_names_a_retention_period():
    examples = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("conf/platforms/*.*")]
    assert [file.name for file in examples if re.search(r"--older-than\W+\d", file.read_text())] == []
