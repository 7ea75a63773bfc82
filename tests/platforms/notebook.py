"""What a notebook does with a Spark DataFrame. Prints the ranks, and fails if fairrank collected anyone's id."""

import json
import os
import shlex
import sys

from pyspark.sql import SparkSession

import fairrank
from fairrank.engines.pieces import from_bytes
from fairrank.engines.spark.launch import submit_arguments


def watch(frames, collected):
    """Records all that `collect` brings, and forbids the other ways to the driver."""
    collect = frames.collect

    def recording(frame):
        rows = collect(frame)
        for value in (value for row in rows for value in row):
            collected.append(str(from_bytes(value).to_pydict() if isinstance(value, bytes | bytearray) else value))
        return rows

    frames.collect = recording
    frames.toPandas = frames.toArrow = frames.toLocalIterator = None


if __name__ == "__main__":
    _, path, url = sys.argv
    if not url:
        options = submit_arguments(["--master", "local[2]"], small=True)
        os.environ["PYSPARK_SUBMIT_ARGS"] = shlex.join([*options, "pyspark-shell"])
    spark = (SparkSession.builder.remote(url) if url else SparkSession.builder).getOrCreate()
    past = spark.read.csv(path, header=True)
    collected = []
    watch(type(past), collected)
    columns = {"id": "id", "occupation": "job", "pool": "req", "score": "rating", "sensitive": ["gender"]}
    tiny = {"methods": ["original"], "splits": {"count": 1}, "ranker": {"max_steps": 20}}
    study = fairrank.study(past, features=["test", "years"], **columns, **tiny)
    assert len(study.summary)
    ranked = study.model("original").rank(past)
    assert type(ranked) is type(past)
    assert "Nurse" in str(collected) and "zq9person" not in str(collected)
    print(json.dumps(dict(ranked.select("candidate_id", "rank").collect())))
