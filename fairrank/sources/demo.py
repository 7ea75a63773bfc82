"""Generated applicants with a known bias against each occupation's minority gender."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from fairrank.arrays.seeds import derive_seed
from fairrank.arrays.types import Array
from fairrank.config.sources import DemoSource
from fairrank.sources.files import with_cells

WEIGHTS = {"test_score": 1.0, "experience": 0.8, "education": 0.5}
NOISE = 0.5
DIRECT_EFFECT = -0.5
"""What being in the minority does to the score at a bias of 1, with the features held equal."""
EXPERIENCE_GAP = -0.8
"""What it does to experience, which mediates the rest of the bias."""
BLOCK = 20_000
TRADES = [
    "accountant",
    "architect",
    "chef",
    "driver",
    "electrician",
    "engineer",
    "lawyer",
    "nurse",
    "pharmacist",
    "pilot",
    "teacher",
    "welder",
]
SCHEMA = (
    "row_number long, occupation string, pool string, gender string, test_score double, experience double, "
    "education double, writing_style double, score double, hired boolean"
)


def read(spark: SparkSession, source: DemoSource, recorded: Mapping[str, str]) -> DataFrame:
    names = [*source.text_columns, *source.value_columns]
    rows = applicants(spark, source).withColumns({f"c{i}": F.col(name).cast("string") for i, name in enumerate(names)})
    rows = rows.withColumns({"source_file": F.lit("demo"), "problem": F.lit(None).cast("string")})
    return with_cells(rows, names, F.col("id").alias("candidate_id"))


def applicants(spark: SparkSession, source: DemoSource) -> DataFrame:
    def generate(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for number in batch["id"].to_pylist():
                yield pa.record_batch(block(source, number))

    count = -(-source.applicants // BLOCK)
    rows = spark.range(count, numPartitions=min(count, spark.sparkContext.defaultParallelism)).mapInArrow(
        generate, SCHEMA
    )
    return rows.withColumn("id", F.concat(F.lit("A"), F.col("row_number").cast("string")))


def block(source: DemoSource, number: int) -> dict[str, Array | pa.Array]:
    """Up to BLOCK consecutive applicants. Each block has its own seed, so any executor can make any block."""
    weights = np.cumsum(1 / np.arange(1, source.occupations + 1) ** source.zipf)
    ends = np.round(source.applicants * weights / weights[-1]).astype(int)
    sizes = np.diff(ends, prepend=0)
    market = np.random.default_rng(derive_seed(source.seed, "occupations"))
    minority_share, women_are_minority = market.uniform(0.25, 0.42, len(ends)), market.random(len(ends)) < 0.5

    row = np.arange(number * BLOCK, min((number + 1) * BLOCK, source.applicants))
    occupation = np.searchsorted(ends, row, side="right")
    pools = np.maximum(1, np.round(sizes / source.pool_size)).astype(int)
    pool = (np.cumsum(pools) - pools)[occupation] + (row - (ends - sizes)[occupation]) * pools[occupation] // sizes[
        occupation
    ]

    rng = np.random.default_rng(derive_seed(source.seed, "block", number))
    minority = rng.random(len(row)) < minority_share[occupation]
    female = minority == women_are_minority[occupation]
    features = {name: rng.normal(size=len(row)) for name in (*WEIGHTS, "writing_style")}
    features["experience"] += source.bias * EXPERIENCE_GAP * minority
    # Says nothing of merit, but hints at gender, as the wording of a CV does.
    features["writing_style"] += source.proxy * female
    score = sum(weight * features[name] for name, weight in WEIGHTS.items())
    score = score + source.bias * DIRECT_EFFECT * minority + NOISE * rng.normal(size=len(row))

    present, index = np.unique(occupation, return_inverse=True)
    names = [TRADES[i % len(TRADES)] + (f" {i // len(TRADES) + 1}" if i >= len(TRADES) else "") for i in present]
    return {
        "row_number": row + 1,
        "occupation": pa.array(names).take(index),
        "pool": pa.array([f"R{i + 1}" for i in range(pool[0], pool[-1] + 1)]).take(pool - pool[0]),
        "gender": pa.array(["male", "female"]).take(female.astype(int)),
        **{name: values.round(3) for name, values in features.items()},
        "score": score.round(3),
        "hired": score > 1.5,
    }
