"""One call of the Python API, in the folder of benchmarks.commands. Usage: python_calls.py CALL ENGINE"""

import os
import sys
from pathlib import Path
from typing import Any

import yaml

import fairrank


def new_applicants(engine: str) -> Any:
    if engine == "embedded":
        import pandas as pd

        return pd.read_csv("new.csv")
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    return SparkSession.builder.getOrCreate().read.csv("new.csv", header=True)


def main(call: str, engine: str) -> None:
    keys = yaml.safe_load(Path("hiring.yaml").read_text())
    keys["matching"]["encoder"] = None
    if call == "study":
        fairrank.study(**keys, engine=engine)
    elif call == "audit":
        fairrank.audit(**keys, outcome="Stage", engine=engine)
    elif call == "match":
        fairrank.match("job.txt", "some", encoder=None)
    else:
        model = fairrank.load_model(engine, "week", "scorecard")
        rows = getattr(model, call.removeprefix("Model."))(new_applicants(engine))
        if engine == "spark":
            rows.write.format("noop").mode("overwrite").save()


if __name__ == "__main__":
    main(*sys.argv[1:])
