"""Ids for rows that have none. They follow from the rows' content, so the order of the input cannot matter."""

from collections.abc import Sequence

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from fairrank.cells import cell, comparable


def with_digest_ids(rows: DataFrame, content: Sequence[str], sensitive: Sequence[str]) -> DataFrame:
    """A digest of the `content` cells, and a copy number that tells equal rows apart."""
    digest = F.sha2(F.to_json(F.array(*(comparable(cell(name)) for name in content))), 256).substr(1, 20)
    copies = Window.partitionBy("digest").orderBy(
        *(comparable(cell(n)) for n in sensitive), "source_file", "row_number"
    )
    candidate_id = F.when(F.col("problem").isNull(), F.concat_ws("-", "digest", F.row_number().over(copies)))
    return rows.withColumn("digest", digest).withColumn("candidate_id", candidate_id).drop("digest")
