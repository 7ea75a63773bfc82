"""Reading and writing a lake's Delta tables with Spark."""

import json
import re
import uuid
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from fairrank.errors import FairrankError, UsageError
from fairrank.lake.locks import lock
from fairrank.lake.tables import FORMAT_KEY, check_format, check_name, format_version, lake_location, tables
from fairrank.locations import local_path

T = TypeVar("T")
R = TypeVar("R")
CONFLICT = re.compile(r"DELTA_(CONCURRENT_\w+|PROTOCOL_CHANGED|METADATA_CHANGED)")


class Commit(NamedTuple):
    version: int
    rows: int


def at_once(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Most of a small Delta operation is spent waiting on the driver, so several overlap well."""
    with ThreadPoolExecutor(4) as threads:
        return list(threads.map(work, items))


class Lake:
    def __init__(self, spark: SparkSession, location: str) -> None:
        self.spark = spark
        self.location = lake_location(location)

    def path(self, table: str) -> str:
        # Without a scheme, a cluster's Spark would look in its default file system, and the locks here.
        return f"{'file:' if self.location.startswith('/') else ''}{self.location}/{table}"

    def exists(self, table: str) -> bool:
        if (root := local_path(self.location)) is not None:
            # Hadoop takes a folder that it may not enter for none, and `erase` would then pass it over.
            try:
                next((root / table / "_delta_log").iterdir(), None)
            except FileNotFoundError:
                return False
            except OSError as error:
                raise FairrankError(f"Cannot read the table {root / table}: {error.strerror}") from None
        return self._log(table).version() >= 0

    def clear_uncommitted(self, table: str) -> None:
        """Deletes what a killed first write left behind. Vacuum cannot, since there is no table yet."""
        if not self.exists(table):
            self._log(table).delete_partitions()

    def require_runs(self) -> None:
        if not self.exists("runs"):
            raise UsageError(f"{self.location} is not a lake: it has no table runs")

    def read(self, table: str, run_id: str | None = None) -> DataFrame:
        """A table that nobody has written yet reads as empty."""
        if not self.exists(table):
            return self.frame(table, [])
        rows = self.spark.read.format("delta").load(self.path(table))
        check_format(self.path(table), rows.schema["run_id"].metadata if "run_id" in rows.columns else {})
        return rows if run_id is None else rows.where(F.col("run_id") == run_id)

    def frame(self, table: str, rows: list[dict[str, Any]]) -> DataFrame:
        """A few rows from the driver. Through Arrow, they need no Python worker."""
        return self.spark.createDataFrame(pa.Table.from_pylist(rows, tables()[table].arrow_schema))

    def replace(self, table: str, rows: DataFrame, run_id: str, job: str | None = None) -> Commit:
        """Replaces the rows of this run in one commit; in a table partitioned by job, those of this job alone."""
        declared = tables()[table]
        own = {"run_id": check_name("run id", run_id)} | ({"job": str(job)} if "job" in declared.partitions else {})
        columns = []
        for name, (kind, comment) in declared.columns.items():
            metadata = {"comment": comment} | ({FORMAT_KEY: format_version()} if name == "run_id" else {})
            columns.append((F.lit(own[name]) if name in own else F.col(name)).cast(kind).alias(name, metadata=metadata))
        token = uuid.uuid4().hex
        writer = (
            rows.select(columns)
            .write.format("delta")
            .mode("overwrite")
            .partitionBy(*declared.partitions)
            .option("replaceWhere", " AND ".join(f"{name} = '{value}'" for name, value in own.items()))
            .option("delta.dataSkippingNumIndexedCols", "0")
            # Some platforms turn these on, and a deleted row then stays in its file.
            .option("delta.enableDeletionVectors", "false")
            .option("userMetadata", token)
        )
        # A local disk has no atomic put-if-absent in Hadoop, so two commits could take one version.
        with lock(self.location, f"table-{table}"):
            before = self._log(table).version()
            try:
                writer.save(self.path(table))
            except Exception as error:
                if not CONFLICT.search(str(error)):
                    raise
                writer.save(self.path(table))  # Another run created the table first.
            return self._log(table).commit(token, before)

    def replace_all(self, frames: Mapping[str, DataFrame], run_id: str, job: str) -> dict[str, Commit]:
        commits = at_once(lambda table: self.replace(table, frames[table], run_id, job), frames)
        return dict(zip(frames, commits, strict=True))

    def _log(self, table: str) -> "_Log":
        return _Log(self.spark, f"{self.path(table)}/_delta_log")


class _Log:
    """A table's commit files. Reading one takes milliseconds, where `DESCRIBE HISTORY` takes a Spark job."""

    def __init__(self, spark: SparkSession, folder: str) -> None:
        jvm: Any = spark._jvm
        self._jvm, self._path = jvm, jvm.org.apache.hadoop.fs.Path
        self._folder = self._path(folder)
        self._files = self._folder.getFileSystem(spark._jsc.hadoopConfiguration())

    def version(self) -> int:
        commits = self._files.globStatus(self._path(self._folder, "[0-9]" * 20 + ".json"))
        return int(commits[len(commits) - 1].getPath().getName()[:20]) if commits else -1

    def delete_partitions(self) -> None:
        for partition in self._files.globStatus(self._path(self._folder.getParent(), "run_id=*")) or ():
            self._files.delete(partition.getPath(), True)

    def commit(self, token: str, after: int) -> Commit:
        latest = self.version()
        for version in range(after + 1, latest + 1):
            stream = self._files.open(self._path(self._folder, f"{version:020}.json"))
            try:
                info = json.loads(
                    self._jvm.java.io.BufferedReader(self._jvm.java.io.InputStreamReader(stream)).readLine()
                )
            finally:
                stream.close()
            if info.get("commitInfo", {}).get("userMetadata") == token:
                # Delta leaves the count out when it is zero.
                return Commit(version, int(info["commitInfo"]["operationMetrics"].get("numOutputRows", 0)))
        return Commit(latest, 0)  # Delta records no commit for a write that changes nothing.
