"""A lake's locks, kept through Spark where the driver cannot reach the files."""

from collections.abc import Iterable

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from fairrank.engines.spark.files import list_files
from fairrank.lake.leases import Claims
from fairrank.storage import File, explaining


class SparkClaims(Claims):
    """A lake's folder of claims, written and listed by Spark jobs."""

    seconds = 600
    """The term is long, because a renewal is a Spark job, which may have to wait for a free core."""

    def __init__(self, lake: str, spark: SparkSession) -> None:
        super().__init__(lake)
        self.spark = spark

    def put(self, claim: str) -> None:
        # An overwrite would leave the claim missing for a moment.
        with explaining(self.folder):
            self._lines(1).write.mode("append").text(f"{self.folder}/{claim}")

    def files(self, below: str) -> Iterable[File]:
        return list_files(self.spark, f"{self.folder}/{below}")

    def remove(self, claim: str) -> None:
        """Empties the claim's folder, which Spark cannot delete. A partitioned write of no rows leaves no data file."""
        writer = self._lines(0).withColumn("part", F.lit(0)).write.partitionBy("part").mode("overwrite")
        writer.option("partitionOverwriteMode", "static").text(f"{self.folder}/{claim}")

    def _lines(self, count: int) -> DataFrame:
        return self.spark.range(0, count, step=1, numPartitions=1).select(F.lit("held").alias("value"))
