"""Finding input files on any file system that Spark reads, and parsing each on an executor."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from fairrank.errors import InputError
from fairrank.locations import local_path

MOST_FILES = 100_000
# Markers of Spark and Hadoop, and what editors and desktops leave behind.
LITTER = re.compile(
    r"\.|~\$|_SUCCESS$|_(committed|started)_|_(common_)?metadata$|_temporary$|Thumbs\.db$|desktop\.ini$"
)

Parser = Callable[[str, bytes], Iterator[pa.RecordBatch]]
"""From a file's name and bytes to batches of row_number, problem, c0, c1 and so on."""


class File(NamedTuple):
    name: str
    size: int
    modified: int


class FileSystem:
    """Local paths are left to Python, because Hadoop takes a colon in a name for a scheme."""

    def __init__(self, spark: SparkSession, location: str) -> None:
        jvm: Any = spark._jvm
        self._path, self._local = jvm.org.apache.hadoop.fs.Path, local_path(location)
        self.location, self.uri = location, f"file:{location}" if self._local else location
        self._files: Any = self._local or self._path(location).getFileSystem(spark._jsc.hadoopConfiguration())

    def is_delta(self) -> bool:
        if self._local:
            return (self._local / "_delta_log").is_dir()
        return self._files.exists(self._path(f"{self.uri}/_delta_log"))

    def is_parquet(self, file: File) -> bool:
        if self._local:
            with Path(file.name).open("rb") as stream:
                return stream.read(4) == b"PAR1"
        with closing(self._files.open(self._path(file.name))) as stream:
            return bytes(stream.readNBytes(4)) == b"PAR1"

    def files(self) -> list[File]:
        """The file, the files below the folder, or those that the pattern matches."""
        try:
            found = list(
                islice(self._local_files(self._local) if self._local else self._remote_files(), MOST_FILES + 1)
            )
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}") from None
        if len(found) > MOST_FILES:
            raise InputError(f"{self.location}: more than {MOST_FILES:,} files; merge them or use a Delta table")
        if not found:
            raise InputError(f"{self.location}: no such file, or an empty folder")
        return sorted(found)

    def _local_files(self, path: Path) -> Iterator[File]:
        named = path.exists()
        for match in [path] if named else Path(path.anchor).glob(str(path.relative_to(path.anchor))):
            if not named and LITTER.match(match.name):
                continue
            if match.is_dir():
                yield from (
                    file
                    for child in match.iterdir()
                    if not LITTER.match(child.name)
                    for file in self._local_files(child)
                )
            else:
                yield File(str(match), match.stat().st_size, 0)

    def _remote_files(self) -> Iterator[File]:
        path = self._path(self.uri)
        named = self._files.exists(path)
        waiting = [self._files.getFileStatus(path)] if named else list(self._files.globStatus(path) or ())
        while waiting:
            status = waiting.pop()
            if LITTER.match(status.getPath().getName()) and not named:
                continue
            named = False
            if status.isDirectory():
                waiting += self._files.listStatus(status.getPath())
            else:
                yield File(status.getPath().toString(), status.getLen(), status.getModificationTime())


def fingerprints(files: Sequence[File]) -> dict[str, str]:
    """A local file's digest. Of others the size and time, which cost no download."""
    prints = {}
    for file in files:
        if (path := local_path(file.name)) is None:
            prints[file.name] = f"size {file.size}, modified {file.modified}"
            continue
        try:
            with path.open("rb") as stream:
                prints[file.name] = "sha256 " + hashlib.file_digest(stream, "sha256").hexdigest()
        except OSError as error:
            raise InputError(f"{file.name}: {error.strerror}") from None
    return prints


def escaped(name: str) -> str:
    """A file's name as a pattern that matches it alone."""
    return ("file:" if local_path(name) else "") + re.sub(r"([*?\[\]{}\\])", r"\\\1", name)


def parse_files(spark: SparkSession, files: Sequence[File], parse: Parser, columns: Sequence[str]) -> DataFrame:
    """The rows of all files, with the parser's columns as the map `cells`."""
    names = [file.name for file in files]
    if local_path(names[0]):
        # By name, because Spark's own readers pass over files called `_x` and stumble on colons.
        tasks = min(len(names), spark.sparkContext.defaultParallelism)
        listing = spark.createDataFrame(pa.table({"path": names})).repartition(tasks)
    elif hidden := [name for name in names if name.rpartition("/")[2].startswith(("_", "."))]:
        raise InputError(f"{hidden[0]}: Spark skips files whose names start with _ or . here; rename it")
    else:
        listing = spark.read.format("binaryFile").load([escaped(name) for name in names]).select("path", "content")

    def rows(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for position, name in enumerate(batch["path"].to_pylist()):
                content = batch["content"][position].as_py() if batch.num_columns > 1 else Path(name).read_bytes()
                for parsed in parse(name, content):
                    yield parsed.append_column("source_file", pa.repeat(name, len(parsed)))

    cells = ", ".join(f"c{i} string" for i in range(len(columns)))
    return with_cells(
        listing.mapInArrow(rows, f"row_number long, problem string, {cells}, source_file string"), columns
    )


def with_cells(rows: DataFrame, columns: Sequence[str], *more: Column) -> DataFrame:
    cells = F.create_map(*(part for i, name in enumerate(columns) for part in (F.lit(name), F.col(f"c{i}"))))
    return rows.select("source_file", "row_number", "problem", cells.alias("cells"), *more)


def batch_of(rows: Sequence[Sequence[Any]], width: int) -> pa.RecordBatch:
    """A parser's batch, from rows of row_number, problem and `width` cells."""
    schema = pa.schema(
        [("row_number", pa.int64()), ("problem", pa.string()), *((f"c{i}", pa.string()) for i in range(width))]
    )
    return pa.record_batch([[row[i] for row in rows] for i in range(width + 2)], schema)


def derive_cells(
    raw: DataFrame, reads: Sequence[str], writes: Sequence[str], derive: Callable[..., Sequence[str | None]]
) -> DataFrame:
    """Replaces the cells of sound rows, on the executors. `derive` returns a problem or None, then the new cells."""

    def rows(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            given = zip(*(batch[name].to_pylist() for name in ("row_number", "problem", *reads)), strict=True)
            blank = [None] * len(writes)
            made = [(row, problem, *blank) if problem else (row, *derive(*cells)) for row, problem, *cells in given]
            derived = batch_of(made, len(writes))
            yield derived.append_column("source_file", batch["source_file"]).append_column("id", batch["candidate_id"])

    given = raw.select(
        "candidate_id", "source_file", "row_number", "problem", *(F.col("cells")[n].alias(n) for n in reads)
    )
    cells = ", ".join(f"c{i} string" for i in range(len(writes)))
    derived = given.mapInArrow(rows, f"row_number long, problem string, {cells}, source_file string, id string")
    return with_cells(derived, writes, F.col("id").alias("candidate_id"))
