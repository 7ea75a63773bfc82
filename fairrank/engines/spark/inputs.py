"""The inputs that need Spark: its DataFrames, its catalog, Delta tables, and files that only Hadoop can reach."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairrank.engines import Result, Rows, Tables
from fairrank.engines.spark.engine import Frame, SparkEngine
from fairrank.engines.spark.files import driver_reaches, list_all_files, list_files, single_file
from fairrank.errors import InputError, StorageError, UsageError, explained
from fairrank.locations import local_path
from fairrank.sources import watch
from fairrank.sources.inputs import Columns, Inputs, Parser, is_litter
from fairrank.storage import File, explaining

LARGEST_FILE = 2_000_000_000
"""Spark holds a file in one Java array, and sends it to Python in one Arrow batch."""


class SparkInputs(Inputs):
    engine: SparkEngine

    def list_files(self, location: str) -> Iterable[File]:
        if driver_reaches(location):
            return super().list_files(location)
        if self.engine.is_connect:
            return [single_file(self.engine.spark, location)]
        every_file = list_all_files(self.engine.spark, location)
        return [file for file, below in every_file if not any(map(is_litter, below.split("/")))]

    def read_files(self, files: Sequence[File], parse: Parser, collect: Collection[str]) -> Result:
        """Spark fetches remote files where it can, since a cluster may give only Spark the credentials."""
        if local_path(files[0].name):
            return super().read_files(files, parse, collect)
        for file in files:
            if obstacle := _obstacle(file):
                return self._read_without_spark(files, parse, collect, f"{file.name}: {obstacle}")
        for file in files:
            if not file.size:
                [*parse(file.name, b"")]  # Spark passes over these too, where the reader may have an objection.
        patterns = [re.sub(r"([*?\[\]{}\\])", r"\\\1", file.name) for file in files]
        contents = self.engine.spark.read.format("binaryFile").load(patterns)
        contents = contents.select("path", "content", F.unix_millis("modificationTime").alias("modified"))
        newest = max(file.modified for file in files)
        with explaining(files[0].name):
            return self.engine.produce_from(contents, partial(_parsed, parse, newest), collect)

    def _read_without_spark(
        self, files: Sequence[File], parse: Parser, collect: Collection[str], obstacle: str
    ) -> Result:
        """Lets each Python worker download its own files. `obstacle` says why Spark cannot read them."""
        if not driver_reaches(files[0].name):
            raise InputError(f"{obstacle}, and only Spark reaches it.")
        try:
            return super().read_files(files, parse, collect)
        except Exception as error:
            failure = explained(error)
            if not isinstance(failure, StorageError):
                raise
            raise InputError(f"{obstacle}, and the executors' Python could not fetch it either: {failure}") from None

    def delta_version(self, location: str) -> str | None:
        if driver_reaches(location):
            return super().delta_version(location)
        with explaining(location):
            try:
                return None if re.search(r"[*?\[{`]", location) else self._version(f"delta.`{location}`")
            except AnalysisException:
                return None
            except Exception:
                # HDFS refuses to look for a transaction log below a file.
                names = [file.name.rpartition("/")[2] for file in list_files(self.engine.spark, location)]
                if names != [location.rpartition("/")[2]]:
                    raise
                return None

    def delta_rows(self, location: str, version: int, wanted: Columns) -> Rows:
        reader = self.engine.spark.read.format("delta").option("versionAsOf", version)
        table = reader.load(f"file:{location}" if local_path(location) else location)
        return Rows(Frame(_projected(table, wanted)))

    def table_version(self, name: str, wanted: Columns) -> str:
        if isinstance(self.given.get(name), pa.Table):
            return super().table_version(name, wanted)
        self._table(name, None)  # Refuses a table that does not exist.
        if name not in self.given and self.engine.spark.catalog.getTable(name).tableType not in ("VIEW", "TEMPORARY"):
            try:
                return self._version(name)
            except AnalysisException:
                pass  # Not a Delta table.
        return self.watch.table(name, lambda: _digest(_projected(self._table(name, None), wanted)))

    def table_rows(self, name: str, version: int | None, wanted: Columns) -> Rows:
        if isinstance(self.given.get(name), pa.Table):
            return super().table_rows(name, version, wanted)
        return Rows(Frame(_projected(self._table(name, version), wanted)))

    def _table(self, name: str, version: int | None) -> DataFrame:
        if name in self.given:
            return self.given[name]
        reader = self.engine.spark.read if version is None else self.engine.spark.read.option("versionAsOf", version)
        try:
            table = reader.table(name)
            table.schema  # noqa: B018  Spark Connect looks for the table only now.
        except AnalysisException as error:
            raise UsageError(f"source.table: {str(error).split(' SQLSTATE')[0]}") from None
        return table

    def _version(self, table: str) -> str:
        spark = self.engine.spark
        version = spark.sql(f"DESCRIBE HISTORY {table} LIMIT 1").collect()[0].version
        return f"Delta version {version} of table {spark.sql(f'DESCRIBE DETAIL {table}').collect()[0].id}"


def _obstacle(file: File) -> str | None:
    """Returns why Spark cannot read the file, or None if it can."""
    name = file.name.rpartition("/")[2]
    if file.size > LARGEST_FILE:
        return f"Spark reads no file over {LARGEST_FILE // 10**6:,} MB whole (split it, or use a Delta table)"
    if name.startswith(("_", ".")):
        return f"Spark passes over a name that starts with {name[0]} (rename the file)"
    if name.endswith("._COPYING_") or "/_spark_metadata/" in file.name:
        return "Spark passes over this as one of Hadoop's or its own working files"
    return None


def _parsed(parse: Parser, newest: int, file: dict[str, Any]) -> Iterable[Tables]:
    # Spark reads a file again if it loses an executor, which can be long after the driver's check.
    if file["modified"] > newest + watch.CLOCK_STEP_MS:
        watch.refuse(file["path"])
    return parse(file["path"], file["content"])


def _projected(table: DataFrame, wanted: Columns) -> DataFrame:
    return table.select(["`" + name.replace("`", "``") + "`" for name in wanted(table.columns)])


def _digest(table: DataFrame) -> str:
    """Returns a text that changes when any row does, whatever their order."""
    digest = F.sum(F.xxhash64(F.to_json(F.struct("*"))).cast("decimal(38,0)"))
    return "{} rows, digest {}".format(*table.select(F.count("*"), digest).collect()[0])
