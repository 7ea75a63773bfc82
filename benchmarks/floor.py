"""The least that a Spark application of this shape costs, on Spark's default settings.

Usage: floor.py xing|parquet INPUT OUTPUT SHARE METHODS SPLITS
Each applicant is written for that share of the splits, once for each method.
"""

import sys

import pandas as pd
from pyspark.sql import SparkSession
from pyspark.sql import functions as F


def nothing(rows: pd.DataFrame) -> pd.DataFrame:
    import torch  # noqa: F401

    return rows


def main(form: str, source: str, output: str, share: float, methods: int, splits: int) -> None:
    spark = (
        SparkSession.builder.config("spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension")
        .config("spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog")
        .config("spark.log.level", "ERROR")
        .getOrCreate()
    )
    occupation = "category" if form == "xing" else "occupation"
    if form == "xing":
        profiles = spark.read.json(source, multiLine=True).select(occupation, F.posexplode("profiles"))
        people = profiles.select(occupation, F.col("pos").cast("string").alias("id"), F.to_json("col").alias("profile"))
        people = people.withColumn("pool", F.col(occupation))
    else:
        people = spark.read.parquet(source)
    passed = people.groupBy(occupation).applyInPandas(nothing, people.schema)
    (
        passed.select("id", occupation, "pool", F.explode(F.sequence(F.lit(1), F.lit(splits))).alias("split"))
        .where(F.pmod(F.xxhash64("id", occupation, "split"), F.lit(10**6)) < share * 10**6)
        .withColumn("method", F.explode(F.array(*(F.lit(f"method_{i}") for i in range(methods)))))
        .withColumns({"run_id": F.lit("floor"), "rank": F.pmod(F.hash("id"), F.lit(250))})
        .withColumns({"predicted_score": F.rand(0), "relevance": F.rand(1)})
        .write.format("delta")
        .partitionBy("run_id", "method", "split")
        .save(output)
    )


if __name__ == "__main__":
    form, source, output, share, methods, splits = sys.argv[1:]
    main(form, source, output, float(share), int(methods), int(splits))
