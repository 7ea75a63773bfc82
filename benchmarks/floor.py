"""The least that a Spark application of this shape costs, on Spark's default settings.

Usage: floor.py xing|parquet INPUT OUTPUT SHARE METHODS SPLITS
Each applicant is written for that share of the splits, once for each method.
"""

import sys

import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

LOTS = 10**6
"""A hash deals each applicant one of this many lots in each split, and those with the lowest are written."""
POOL_SIZE = 250


def fit_nothing(rows: pd.DataFrame) -> pd.DataFrame:
    """Returns the rows as they are, at the price of the import that a real fit needs."""
    import torch  # noqa: F401

    return rows


def read_people(spark: SparkSession, form: str, source: str, occupation: str) -> DataFrame:
    """Reads a row for each person, with `id`, `pool` and the column that `occupation` names."""
    if form != "xing":
        return spark.read.parquet(source)
    profiles = spark.read.json(source, multiLine=True).select(occupation, F.posexplode("profiles"))
    people = profiles.select(occupation, F.col("pos").cast("string").alias("id"), F.to_json("col").alias("profile"))
    return people.withColumn("pool", F.col(occupation))


def main(form: str, source: str, output: str, share: float, methods: int, splits: int) -> None:
    """Reads the people, passes each occupation through Python, and writes a Delta table as large as `rankings`."""
    spark = (
        SparkSession.builder.config("spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension")
        .config("spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog")
        .config("spark.log.level", "ERROR")
        .getOrCreate()
    )
    occupation = "category" if form == "xing" else "occupation"
    people = read_people(spark, form, source, occupation)
    passed = people.groupBy(occupation).applyInPandas(fit_nothing, people.schema)
    each_split = F.explode(F.sequence(F.lit(1), F.lit(splits))).alias("split")
    is_held_out = F.pmod(F.xxhash64("id", occupation, "split"), F.lit(LOTS)) < share * LOTS
    each_method = F.explode(F.array(*(F.lit(f"method_{number}") for number in range(methods))))
    (
        passed.select("id", occupation, "pool", each_split)
        .where(is_held_out)
        .withColumn("method", each_method)
        .withColumns({"run_id": F.lit("floor"), "rank": F.pmod(F.hash("id"), F.lit(POOL_SIZE))})
        .withColumns({"predicted_score": F.rand(0), "relevance": F.rand(1)})
        .write.format("delta")
        .partitionBy("run_id", "method", "split")
        .save(output)
    )


if __name__ == "__main__":
    form, source, output, share, methods, splits = sys.argv[1:]
    main(form, source, output, float(share), int(methods), int(splits))
