"""A lake that Spark reads and writes."""

import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairrank import storage
from fairrank.columns import conformed
from fairrank.engines import Rows, Tables
from fairrank.engines.spark import catalog
from fairrank.engines.spark.claims import SparkClaims
from fairrank.engines.spark.engine import Frame, SparkEngine
from fairrank.engines.spark.files import driver_reaches, hadoop_encrypts, list_files
from fairrank.errors import FairrankError, UsageError
from fairrank.lake import locks
from fairrank.lake.files import WrittenFiles, put
from fairrank.lake.store import PROPERTIES, Commit, Content, Lake, predicate
from fairrank.lake.tables import checked_format, tables
from fairrank.locations import local_path

CONFLICT = re.compile(r"DELTA_(CONCURRENT_\w+|PROTOCOL_CHANGED|METADATA_CHANGED)")


class SparkLake(Lake):
    """Python writes the files and the log where it can reach them. Elsewhere Delta for Spark does."""

    engine: SparkEngine

    def __init__(self, location: str, engine: SparkEngine) -> None:
        super().__init__(location, engine)
        self.direct = driver_reaches(self.location)
        if self.direct:
            locks.through_spark.pop(self.location, None)
        else:
            locks.through_spark[self.location] = SparkClaims(self.location, engine.spark)

    def path(self, table: str) -> str:
        # Without a scheme, a cluster's Spark would look in its default file system.
        return f"{'file:' if self.root else ''}{self.location}/{table}"

    def format(self, table: str = "runs") -> int | None:
        if self.direct:
            return super().format(table)
        try:
            with self._explaining(table):
                schema = self._load(table).schema
        except AnalysisException as error:
            if re.search("PATH_NOT_FOUND|DELTA_(TABLE_NOT_FOUND|PATH_DOES_NOT_EXIST|MISSING_DELTA_TABLE)", str(error)):
                return None
            raise
        return checked_format(self.path(table), schema["run_id"].metadata if "run_id" in schema.names else {})

    def read(self, table: str, columns: Sequence[str] | None = None, **where: Any) -> Rows:
        if not self.exists(table):
            return self.engine.hold(pa.table({}))
        stored = self._load(table).where(predicate(where) or "true")
        declared = tables()[table].columns
        wanted = [
            F.col(name) if name in stored.columns else F.lit(None).cast(declared.get(name, ["string"])[0]).alias(name)
            for name in columns or declared
        ]
        return Rows(Frame(stored.select(wanted)))

    def scan(self, table: str, columns: Sequence[str] | None, where: Mapping[str, Any]) -> Iterator[pa.RecordBatch]:
        if self.direct:
            return super().scan(table, columns, where)
        rows = self.engine.collect(self.read(table, columns, **where))
        return iter(conformed(rows, tables()[table].schema_of(columns)).to_batches())

    def dataset(self, table: str) -> Any:
        return super().dataset(table) if self.direct else self.fetch(table)

    @cached_property
    def tasks_write(self) -> bool:
        """A cluster may give the store's credentials to Spark and the driver, and not to the executors' Python."""
        if not self.direct:
            return False
        if self.root is not None and self.engine.is_local:
            return True
        if self.root is None and hadoop_encrypts(self.engine.spark, self.location):
            return False  # Python's client would not use its keys.
        return self._tasks_pass_probe()

    def replace(self, table: str, rows: Content, **partition: str) -> Commit:
        if isinstance(rows, WrittenFiles):
            return super().replace(table, rows, **partition)
        if self._python_can_write(table, rows):
            return super().replace(table, rows, **partition)
        return self._write_through_spark(table, rows, partition)

    def drop(self, table: str, run_ids: Sequence[str]) -> None:
        if self.direct:
            super().drop(table, run_ids)
        else:
            self._write_through_spark(table, pa.table({}), {"run_id": tuple(run_ids)})

    def vacuum(self, table: str) -> None:
        if self.direct:
            return super().vacuum(table)
        spark = self.engine.spark
        if not self.exists(table):
            self.replace(table, pa.table({}))  # Vacuum needs a table, and a killed first write leaves only files.
        locks.require(self.location)
        spark.sql(f"VACUUM delta.`{self.path(table)}` RETAIN 0 HOURS").collect()
        used = {uri.rpartition("/")[2] for uri in self._load(table).inputFiles()}
        for file in list_files(spark, self.path(table)):
            if file.name.endswith(".parquet") and file.name.rpartition("/")[2] not in used:
                raise FairrankError(f"Could not delete {file.name}. Mend that and repeat the command.")

    def check_catalog(self, name: str) -> None:
        catalog.check(self.engine.spark, name, self.path("runs"))

    def register(self, name: str) -> None:
        catalog.register(self.engine.spark, name, {table: self.path(table) for table in tables() if self.exists(table)})

    @cached_property
    def _sees_folder(self) -> bool:
        """Whether Spark's machines see the same folder as this one. If not, each would keep a part of the lake."""
        if self.root is None or self.engine.is_local:
            return True
        with tempfile.TemporaryDirectory(prefix="probe-", dir=self.root / "_locks") as folder:
            Path(folder).chmod(0o755)
            Path(folder, "probe").write_text("seen")
            return bool(list_files(self.engine.spark, f"file:{folder}"))

    def _load(self, table: str) -> DataFrame:
        return self.engine.spark.read.format("delta").load(self.path(table))

    def _python_can_write(self, table: str, rows: Rows | pa.Table) -> bool:
        """The driver writes what it holds, unless that names people and the tasks' Python may not write."""
        is_empty = (rows.count if isinstance(rows, Rows) else len(rows)) == 0
        if is_empty or (isinstance(rows, pa.Table) and not tables()[table].holds_ids):
            return self.direct
        return self.tasks_write

    def _write_through_spark(self, table: str, rows: Rows | pa.Table, replaced: Mapping[str, Any]) -> Commit:
        """Lets Delta for Spark write the files and commit them. It is several times as slow as the tasks' Python."""
        if not self._sees_folder:
            raise UsageError(
                f"Spark does not see the folder {self.location}. Give the lake as a URI, or mount it on every machine."
            )
        declared = tables()[table]
        held = self.engine.hold(rows) if isinstance(rows, pa.Table) else rows
        given = [name for name in declared.columns if name not in replaced or held.count == 0]
        columns = []
        for name, (kind, *_) in declared.columns.items():
            column = F.col(name) if name in given else F.lit(replaced[name])
            # Without the cast, a Connect server stores text as `string collate UTF8_BINARY`, which others refuse.
            columns.append(column.cast(kind).alias(name, metadata=declared.column_metadata(name)))
        frame = self.engine.frame(held, declared.schema_of(given)).select(columns)
        writer = frame.write.format("delta").mode("overwrite").partitionBy(*declared.partitions)
        mode = {"replaceWhere": predicate(replaced), "mergeSchema": "true"} if replaced else {"overwriteSchema": "true"}
        # The session may ask for dynamic overwrites, which would leave rows behind or be refused.
        writer = writer.options(**PROPERTIES, **mode, partitionOverwriteMode="static")
        with self._committing(table):
            try:
                writer.save(self.path(table))
            except Exception as error:
                if not CONFLICT.search(str(error)):
                    raise
                writer.save(self.path(table))  # Another run created the table first.
            history = self.engine.spark.sql(f"DESCRIBE HISTORY delta.`{self.path(table)}` LIMIT 1")
            return Commit(history.collect()[0].version, held.count or 0)

    def _tasks_pass_probe(self) -> bool:
        """Whether a task sees a file that the driver wrote, and can write one beside it that the driver can delete."""
        folder = f"{self.location}/_probe-{uuid.uuid4().hex}"
        try:
            put(f"{folder}/question", b"?")
            answers = self.engine.produce([folder], _answer_probe, ["answers"])
            return len(answers.table("answers")) > 0 and _deleted(folder)
        finally:
            _deleted(folder)


def _answer_probe(folder: str) -> Iterator[Tables]:
    with suppress(OSError, FairrankError):
        local = local_path(folder)
        is_seen = (local / "question").exists() if local else storage.file(f"{folder}/question") is not None
        if is_seen:
            put(f"{folder}/task/answer", b"!")
            yield {"answers": pa.table({"written": [True]})}


def _deleted(folder: str) -> bool:
    """Deletes a folder, and says whether it could."""
    try:
        if local := local_path(folder):
            shutil.rmtree(local)
        else:
            storage.delete([file.name for file in storage.files(folder)])
    except (OSError, FairrankError):
        return False
    return True
