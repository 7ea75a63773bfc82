"""The Spark session, embedded or under spark-submit."""

import logging
import os
import sys
from importlib.resources import files

import yaml
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession

from fairrank.errors import FairrankError
from fairrank.lake.launch import delta_package

DELTA = "io.delta.sql.DeltaSparkSessionExtension"


def spark_session(catalog: bool = False, verbose: bool = False) -> SparkSession:
    """An embedded JVM starts with the options in PYSPARK_SUBMIT_ARGS. `catalog` turns on the Hive metastore."""
    if active := SparkSession.getActiveSession():
        return active
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    try:
        SparkContext._ensure_initialized()
    except PySparkRuntimeError:
        raise FairrankError("Spark did not start. Check that `java -version` says 17 or later.") from None

    conf = SparkConf()
    shipped = yaml.safe_load((files("fairrank.conf") / "spark.yaml").read_bytes())
    master = conf.get("spark.master", "local[*]")
    settings = shipped["always"] | (shipped["local"] if master.startswith("local") else {})
    if master.startswith("local") and os.environ["PYSPARK_PYTHON"] == sys.executable:
        settings["spark.python.daemon.module"] = "fairrank.lake.daemon"
    if catalog:
        settings["spark.sql.catalogImplementation"] = "hive"
    if not verbose:
        settings["spark.log.level"] = "OFF"
        # These two print the cell that a query failed on.
        for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
            logging.getLogger(name).disabled = True
    for key, value in settings.items():
        conf.setIfMissing(key, value)
    conf.set(
        "spark.sql.extensions", ",".join(dict.fromkeys([*conf.get("spark.sql.extensions", DELTA).split(","), DELTA]))
    )
    # Row counts come from here. The tables keep no statistics of any column.
    conf.set("spark.databricks.delta.stats.collect", "true")
    if conf.get("spark.app.name", "") in ("", "pyspark-shell", "submit.py"):
        conf.setAppName("fairrank")

    jvm = SparkContext._jvm
    assert jvm is not None
    if not jvm.org.apache.spark.util.Utils.classIsLoadable(DELTA):
        raise FairrankError(
            f"Spark has no Delta jars. Start the job with spark-submit.sh, or add --packages {delta_package()}, "
            "or pass the files that `fairrank jars` lists with --jars."
        )
    spark = SparkSession.builder.config(conf=conf).getOrCreate()
    if not conf.contains("spark.sql.shuffle.partitions"):
        spark.conf.set("spark.sql.shuffle.partitions", spark.sparkContext.defaultParallelism)
    return spark
