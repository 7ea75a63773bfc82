"""Runs the steps on Spark, and decides when rows have to move. `tasks.py` has the part that runs in the workers."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache, partial, reduce
from itertools import count
from typing import Any, NamedTuple

import mmh3
import pandas as pd
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from fairrank import progress
from fairrank.engines.base import NO_MERGES, Engine, Merge, Result, Rows
from fairrank.engines.pieces import PIECE_ROWS, Piece, Step, Tables, from_bytes, recut
from fairrank.engines.spark import tasks
from fairrank.engines.spark.tasks import CONTENTS, PIECES, TASK, Batches
from fairrank.errors import without_values, writing_to

TASK_ROWS = 1_000_000
HEAVY_TASKS_A_CORE = 3
"""More tasks than cores even out the long ones, but each Python task has its price."""
CACHE_LEVEL = StorageLevel.DISK_ONLY
"""Spark misjudges the memory of rows as large as pieces, and fills its heap. The system's file cache is as quick."""


@dataclass(frozen=True)
class Frame:
    """What `Rows.held` is on this engine."""

    rows: DataFrame
    cached: tuple[DataFrame, ...] | None = None
    """Set if `rows` are pieces, which come from these cached results. Otherwise they are a table's own rows."""
    name_in_place: str | None = None
    """The table's name in its one cached result, if its rows still lie in the buckets that made them."""


class Cached(NamedTuple):
    pieces: DataFrame
    free: Callable[[], object]


class SparkEngine(Engine):
    name = "spark"

    def __init__(self, spark: SparkSession, cores: int, verbose: bool = False) -> None:
        self.spark = spark
        self.cores = cores
        self.is_connect = ".connect." in type(spark).__module__
        self.is_local = not self.is_connect and str(spark.conf.get("spark.master", "")).startswith("local")
        # Spark logs a failed task's message wherever the cluster keeps its logs.
        self._guard: Callable[[], AbstractContextManager[None]] = nullcontext if verbose else without_values
        self._cached: list[Cached] = []

    def versions(self) -> dict[str, str]:
        return super().versions() | {"spark": self.spark.version}

    def cancel(self) -> None:
        with suppress(Exception):  # The same signal may have ended Spark.
            if self.is_connect:
                self.spark.interruptAll()
            else:
                self.spark.sparkContext.cancelAllJobs()

    def produce(
        self, tasks: Sequence[Any], read: Callable[[Any], Iterable[Tables]], collect: Collection[str] = ()
    ) -> Result:
        partitions = max(1, min(len(tasks), self.cores), len(tasks) // 200)
        numbers = self.spark.range(len(tasks), numPartitions=partitions)
        return self.produce_from(numbers, lambda row: read(tasks[row["id"]]), collect)

    def produce_from(
        self, task_rows: DataFrame, read: Callable[[dict[str, Any]], Iterable[Tables]], collect: Collection[str]
    ) -> Result:
        """As `produce`, with a task for each row of a DataFrame."""
        return self._run(self._map(_with_task(task_rows), partial(tasks.read_tasks, read)), collect)

    def apply(
        self,
        step: Step,
        collect: Collection[str] = (),
        heavy: bool = False,
        merge: Mapping[str, Merge] = NO_MERGES,
        **inputs: Rows,
    ) -> Result:
        filled = {argument: rows for argument, rows in inputs.items() if rows.count != 0}
        if not filled:
            return Result(self._nothing())
        first = next(iter(filled.values()))
        if len(inputs) == 1 and first.held.cached is None and first.route is None:
            # Rows that were only just read have no buckets yet, so any piece is one.
            [argument] = inputs
            outputs = self._on_each_piece(lambda table: step(**{argument: table}), first)
        elif _are_in_place(filled.values()):
            outputs = self._in_place(step, inputs, cached=first.held.cached[0])
        else:
            outputs = self._grouped(step, list(inputs), filled, heavy)
        result = self._run(outputs, collect)
        self._merge(result, merge)
        return result

    def each_piece(self, step: Callable[[pa.Table], Tables], rows: Rows, collect: Collection[str] = ()) -> Result:
        if rows.count == 0:
            return Result(self._nothing())
        return self._run(self._on_each_piece(step, rows), collect)

    def query(self, sql: str, rows: Rows, schema: pa.Schema) -> list[dict[str, Any]]:
        view = _view_of(self.frame(rows, schema))
        try:
            return [row.asDict() for row in self.spark.sql(sql.format(rows=view)).collect()]
        finally:
            self.spark.catalog.dropTempView(view)

    def hold(self, table: pa.Table) -> Rows:
        pieces = [Piece("", place, piece) for place, piece in enumerate(recut([table]))]
        if not pieces:
            return self._nothing()
        frame = self.spark.createDataFrame(tasks.as_frame(pieces), PIECES)
        return Rows(Frame(frame, cached=()), count=len(table), buckets=len(pieces), nbytes=table.nbytes)

    def pieces(self, rows: Rows) -> Iterator[pa.Table]:
        fetched = self._as_pieces(rows).select("content").collect() if rows.count != 0 else []
        return (from_bytes(piece.content) for piece in fetched)

    def release(self, keep: Iterable[Rows] = ()) -> None:
        needed = {id(frame) for rows in keep for frame in rows.held.cached or ()}
        for cached in self._cached:
            if id(cached.pieces) not in needed:
                cached.free()
        self._cached = [cached for cached in self._cached if id(cached.pieces) in needed]

    def frame(self, rows: Rows, schema: pa.Schema) -> DataFrame:
        """The rows as an ordinary DataFrame."""
        columns = from_arrow_schema(schema)
        if rows.count == 0:
            return self.spark.range(0).select(
                *(F.lit(None).cast(field.dataType).alias(field.name) for field in columns)
            )
        return self._map(_in_one_task_if_few(self._as_pieces(rows), rows), partial(tasks.unpack, schema), columns)

    def _union(self, parts: Sequence[Rows]) -> Frame:
        cached = tuple(frame for rows in parts for frame in rows.held.cached)
        return Frame(_stacked([rows.held.rows for rows in parts]), cached)

    def _in_place(self, step: Step, inputs: Mapping[str, Rows], cached: DataFrame) -> DataFrame:
        """The step's outputs, made where an earlier step left its inputs."""
        tables = {argument: rows.held.name_in_place for argument, rows in inputs.items()}
        pieces = cached.where(F.col("name").isin(*filter(None, tables.values())))
        return self._map(pieces, partial(tasks.run_in_place, step, tables))

    def _on_each_piece(self, step: Callable[[pa.Table], Tables], rows: Rows, list_contents: bool = True) -> DataFrame:
        frame: Frame = rows.held
        are_pieces = frame.cached is not None
        source = _in_one_task_if_few(frame.rows, rows) if are_pieces else frame.rows
        return self._map(_with_task(source), partial(tasks.run_on_each_piece, step, are_pieces, list_contents))

    def _grouped(self, step: Step, arguments: list[str], inputs: Mapping[str, Rows], heavy: bool) -> DataFrame:
        """The step's outputs, made after each bucket's pieces have been brought together."""
        frames = [self._as_pieces(rows).withColumn("name", F.lit(argument)) for argument, rows in inputs.items()]
        pieces = _stacked(frames)
        task_count = self._task_count(inputs.values(), heavy)
        if task_count == 1 and all(rows.buckets for rows in inputs.values()):
            # One task can fetch cached pieces itself.
            groups = pieces.coalesce(1).groupBy("bucket")
        else:
            labels = F.array(*map(F.lit, _task_labels(task_count)))
            label = F.element_at(labels, (F.col("bucket") % task_count + 1).cast("int"))
            groups = pieces.withColumn("task", label).repartition(task_count, "task").groupBy("task", "bucket")
        guard = self._guard

        def run(group: pd.DataFrame) -> pd.DataFrame:
            with guard():
                return tasks.run_on_group(step, arguments, group)

        return groups.applyInPandas(run, PIECES)

    def _task_count(self, inputs: Collection[Rows], heavy: bool) -> int:
        for_cores = self.cores * HEAVY_TASKS_A_CORE if heavy else self.cores
        for_rows = sum(rows.count or 0 for rows in inputs) // TASK_ROWS
        wanted = max(for_cores, for_rows)
        return min(wanted, max(rows.buckets or wanted for rows in inputs))

    def _as_pieces(self, rows: Rows) -> DataFrame:
        """The rows as pieces, each marked with the bucket that its route gives it."""
        route = rows.route
        if route is None and rows.held.cached is not None:
            return rows.held.rows
        return self._on_each_piece(lambda table: {"": route(table) if route else table}, rows, list_contents=False)

    def _map(
        self, frame: DataFrame, work: Callable[[Batches], Batches], columns: StructType | str = PIECES
    ) -> DataFrame:
        guard = self._guard

        def run(batches: Batches) -> Batches:
            with guard():
                yield from work(batches)

        return frame.mapInArrow(run, columns)

    def _run(self, outputs: DataFrame, collect: Collection[str]) -> Result:
        """One Spark job runs the step, caches what it made, and brings the driver its part."""
        outputs = self._cache(outputs)
        result = Result(self._nothing())
        with writing_to("Spark's temporary folder (spark.local.dir)"), progress.step(self._share_of_tasks_done):
            result.collected = _fetched(outputs.where(F.col("name").isin(CONTENTS, *collect)))
        contents = defaultdict(list)
        for entry in result.records(CONTENTS):
            contents[entry["name"]].append(entry)
        for name, entries in contents.items():
            sent_to = [entry["last_bucket"] for entry in entries if entry["last_bucket"] is not None]
            result.rows[name] = Rows(
                Frame(outputs.where(F.col("name") == name), (outputs,), name_in_place=None if sent_to else name),
                count=sum(entry["rows"] for entry in entries),
                buckets=max(sent_to) + 1 if sent_to else len(entries),
                nbytes=sum(entry["nbytes"] for entry in entries),
            )
        return result

    def _share_of_tasks_done(self) -> float | None:
        """Of the stages that are running. A Connect client cannot ask."""
        if self.is_connect:
            return None
        tracker = self.spark.sparkContext.statusTracker()
        stages = list(filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())))
        return sum(stage.numCompletedTasks for stage in stages) / max(sum(stage.numTasks for stage in stages), 1)

    def _merge(self, result: Result, merges: Mapping[str, Merge]) -> None:
        """One task merges the buckets' parts, so that the driver gets as much of a hundred buckets as of one."""
        names = sorted(merges.keys() & result.rows.keys())
        if names:
            [outputs] = result[names[0]].held.cached
            parts = outputs.where(F.col("name").isin(names)).coalesce(1)
            result.collected |= _fetched(self._map(parts, partial(tasks.merge_all, dict(merges))))

    def _cache(self, pieces: DataFrame) -> DataFrame:
        if not self.is_connect:
            self._cached.append(Cached(pieces.persist(CACHE_LEVEL), pieces.unpersist))
            return pieces
        # A Connect client sends a DataFrame's whole ancestry with each request. A view leaves that on the server.
        view = _view_of(pieces)
        named = self.spark.table(view).persist(CACHE_LEVEL)
        self._cached.append(Cached(named, partial(self.spark.catalog.dropTempView, view)))
        return named

    def _nothing(self) -> Rows:
        return Rows(Frame(self.spark.range(0)), count=0, buckets=0, nbytes=0)


def _are_in_place(inputs: Collection[Rows]) -> bool:
    """Whether one step made all these tables, and left them in its buckets."""
    if any(rows.route or rows.held.name_in_place is None for rows in inputs):
        return False
    return len({id(rows.held.cached[0]) for rows in inputs}) == 1


def _fetched(pieces: DataFrame) -> dict[str, list[pa.Table]]:
    """Each table's pieces on the driver, in the order of their buckets."""
    tables = defaultdict(list)
    for piece in sorted(pieces.collect(), key=lambda piece: piece.bucket):
        tables[piece.name].append(from_bytes(piece.content))
    return dict(tables)


def _in_one_task_if_few(frame: DataFrame, rows: Rows) -> DataFrame:
    return frame.coalesce(1) if rows.count is not None and rows.count < PIECE_ROWS else frame


def _with_task(frame: DataFrame) -> DataFrame:
    return frame.withColumn(TASK, F.spark_partition_id())


def _stacked(frames: Sequence[DataFrame]) -> DataFrame:
    return reduce(lambda first, second: first.union(second), frames)


def _view_of(frame: DataFrame) -> str:
    view = f"fairrank_{uuid.uuid4().hex}"
    frame.createTempView(view)
    return view


@cache
def _task_labels(task_count: int) -> list[int]:
    """For each task, a number that Spark's hash sends to it. Hashing a few buckets would leave some cores idle."""
    labels: dict[int, int] = {}
    for number in count():
        task = mmh3.hash(number.to_bytes(4, "little"), 42) % task_count
        labels.setdefault(task, number)
        if len(labels) == task_count:
            break
    return [labels[task] for task in range(task_count)]
