"""The example DAGs, through SparkSubmitOperator."""

import json
import os
import sys

from fairrank.engines.spark.jars import spark_home
from tests.commands import ROOT, fairrank, rows
from tests.platforms.conftest import CONFIG, needs, run


def test_each_dag_passes_airflows_own_test(hiring, tmp_path):
    airflow = needs("FAIRRANK_TOOLS", "the tools' environment") / "bin/airflow"
    lake = tmp_path / "lake"
    (tmp_path / "dags").mkdir()
    shipped = (ROOT / "conf/platforms/airflow_dags.py").read_text()
    (tmp_path / "dags/airflow_dags.py").write_text(shipped.replace("int | None = None", "int | None = 1461"))
    (tmp_path / "hiring.yaml").write_text(CONFIG.replace("kind: table", f"kind: table, path: {hiring.csv}"))
    defaults = ["spark.ui.enabled false", "spark.driver.extraJavaOptions -XX:TieredStopAtLevel=1"]
    (tmp_path / "spark-defaults.conf").write_text("\n".join(defaults))
    variables = {
        "application": fairrank("application").out.strip(),
        "jars": ",".join(fairrank("jars").out.split()),
        "python": sys.executable,
        "config": tmp_path / "hiring.yaml",
        "lake": lake,
        "new_applicants": hiring.csv,
        "method": "original",
        "outcome": "hired",
    }
    settings = {f"AIRFLOW_VAR_FAIRRANK_{name.upper()}": value for name, value in variables.items()} | {
        "AIRFLOW_HOME": tmp_path,
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW_CONN_SPARK_DEFAULT": json.dumps({"conn_type": "spark", "host": "local[2]"}),
        "PATH": f"{spark_home()}/bin:{os.environ['PATH']}",
        "SPARK_HOME": spark_home(),
        "SPARK_CONF_DIR": tmp_path,
        "cwd": tmp_path,
    }

    def dag(name):
        log = run("timeout", 600, airflow, "dags", "test", f"fairrank_{name}", **settings).stdout
        result = json.JSONDecoder().raw_decode(log[log.index('{"command"') :])[0]
        assert result["status"] == "succeeded"
        assert "--driver-memory 4g" in log
        return result

    run(airflow, "db", "migrate", **settings)
    study = dag("study")["run_id"]
    hiring.assert_as_local(lake, "study", study)
    fairrank("promote", "--lake", lake, "--run-id", study, "--as", "production")
    hiring.assert_as_local(lake, "scoring", dag("score")["run_id"])
    hiring.assert_as_local(lake, "audit", dag("audit")["run_id"])
    assert dag("retention")["message"] == "No run is that old."
    assert rows(lake, "SELECT DISTINCT versions['engine'] FROM runs") == [("spark",)]
