"""What every job is given, and the bookkeeping around it."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, Self, TypeVar

import pyarrow as pa

from fairrank import stopping
from fairrank.config import Config
from fairrank.engines import Engine, Merge, Result, Rows, Tables
from fairrank.engines.base import NO_MERGES
from fairrank.engines.pieces import Step
from fairrank.errors import UsageError
from fairrank.lake import locks
from fairrank.lake.files import FileWriter, WrittenFiles
from fairrank.lake.runlog import STUDY, RunLog, open_counts
from fairrank.lake.store import Commit, Content, Lake, job_partition
from fairrank.lake.tables import check_name, tables
from fairrank.pipeline.promote import aliases
from fairrank.progress import say, showing
from fairrank.sources.inputs import Inputs


class Run:
    """One run's jobs, as they run steps and write tables."""

    def __init__(self, lake: Lake, log: RunLog, config: Config, inputs: Inputs) -> None:
        self.lake = lake
        self.home = lake
        """The lake whose erasures hold. It is another only for a run whose tables are thrown away."""
        self.log = log
        self.config = config
        self.inputs = inputs
        self.job = ""
        """The job that is under way."""
        self.later_jobs: list[str] = []
        """Those that this process will run after it."""
        self._commits: dict[str, Commit] = {}
        self._unpublished: dict[str, Content] = {}
        self._unpublished_writers: list[FileWriter] = []

    @property
    def engine(self) -> Engine:
        return self.lake.engine

    def apply(
        self,
        step: Step,
        collect: Collection[str] = (),
        heavy: bool = False,
        merge: Mapping[str, Merge] = NO_MERGES,
        write: Collection[str] = (),
        **arguments: Any,
    ) -> Result:
        """Runs a step on each bucket of the `Rows` among its arguments. The other arguments go to every bucket.

        `write` names tables of the lake that the step makes. Its tasks write their files, and `Run.write` publishes
        them. The result does not hold their rows. `Engine.apply` explains the rest.
        """
        inputs = {name: value for name, value in arguments.items() if isinstance(value, Rows)}
        step = partial(step, **{name: value for name, value in arguments.items() if name not in inputs})
        if not (write and self.lake.tasks_write):
            result = self.engine.apply(step, collect, heavy, merge, **inputs)
            self._unpublished |= {table: result[table] for table in write}
            return result

        writers = [self.lake.file_writer(table, **job_partition(table, self.log.run_id, self.job)) for table in write]
        self._unpublished_writers += writers
        step = partial(_run_and_write, step, writers)
        result = self.engine.apply(step, [*collect, *map(_files_of, write)], heavy, merge, **inputs)
        self._unpublished |= {table: WrittenFiles(result.records(_files_of(table))) for table in write}
        return result

    def write(self, **more: Rows | pa.Table) -> None:
        """Publishes these tables, and those that the job's steps have written, in one commit each."""
        locks.require(self.lake.location)
        contents = self._unpublished | more
        # From here on a commit may name the files, so a failure must leave them.
        self._unpublished = {}
        self._unpublished_writers = []
        self._commits |= self.lake.replace_all(contents, self.log.run_id, self.job)

    def read(self, table: str, columns: Sequence[str] | None = None, **where: Any) -> Rows:
        """This run's rows of a table in the lake."""
        counts = [job["row_counts"].get(table) for job in self.log.rows.values() if job.get("row_counts")]
        stored = self.lake.read(table, columns, run_id=self.log.run_id, **where)
        return replace(stored, count=max(filter(None, counts), default=None))

    def fetch(self, table: str, columns: Sequence[str] | None = None, **where: Any) -> pa.Table:
        """The same, of a table that is small enough for the driver."""
        return self.lake.fetch(table, columns, run_id=self.log.run_id, **where)

    def execute(
        self,
        jobs: Mapping[str, Callable[[Self], None]],
        settings: Mapping[str, Any],
        fingerprints: Mapping[str, str] | None,
    ) -> None:
        """Runs the jobs in turn, and records each in `runs`, with its settings and its input files' fingerprints."""
        catalog = self.config.catalog if self.home is self.lake else None
        if catalog:
            self.lake.check_catalog(catalog)
        if jobs:
            with self._recording_failure(), self.lake.reserving_space(self.log.run_id):
                for place, name in enumerate(jobs, 1):
                    self.log.start(name, self.config, settings, None if name in STUDY[1:] else fingerprints)
                    self.job = name
                    self.later_jobs = list(jobs)[place:]
                    self._execute_one(jobs[name], f"[{place}/{len(jobs)}] {name}" if len(jobs) > 1 else name)
                self.log.save()
        if catalog:
            with locks.table_lock(self.lake.location, "catalog"):
                self.lake.register(catalog)

    def _for_later_jobs(self) -> list[Rows]:
        """The rows that the engine is to keep when a job ends."""
        return []

    def _execute_one(self, job: Callable[[Self], None], label: str) -> None:
        self._commits = {}
        started = time.monotonic()
        say(f"{label} ...")
        with showing(label):
            job(self)
        self.lake.release(self._for_later_jobs())
        counts = open_counts(self.job, {name: self._commits[name].rows for name in tables() if name in self._commits})
        written = ", ".join(f"{table} {count:,}" for table, count in counts.items() if count)
        took = f"{label} took {time.monotonic() - started:.1f} s"
        say(f"{took} and wrote {written or 'no rows'}" if self.home is self.lake else took)
        self.log.succeed(self.job, self._commits)

    @contextmanager
    def _recording_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            cause = stopping.cause_of(error)
            if isinstance(cause, stopping.Stopped):
                self.engine.cancel()
            for writer in self._unpublished_writers:
                writer.discard()
            # Whatever broke the job, a lost store for one, may break this too. `running` is just as unfinished.
            with suppress(Exception):
                self.log.save_failure(str(cause))
            raise


AnyRun = TypeVar("AnyRun", bound=Run)


@contextmanager
def open_run(kind: type[AnyRun], lake: Lake, run_id: str, config: Config, inputs: Inputs) -> Iterator[AnyRun]:
    """Takes the run's lock, and frees the engine's tables at the end."""
    with locks.writing(lake.location, check_name("run id", run_id)):
        if run_id in aliases(lake):
            raise UsageError(f"{run_id} is an alias, so it cannot be the id of a run")
        try:
            yield kind(lake, RunLog(lake, run_id), config, inputs)
        finally:
            with suppress(Exception):
                lake.release(())


def _run_and_write(step: Step, writers: Sequence[FileWriter], **inputs: Any) -> Tables:
    """Runs in a task. It gives a list of files in the place of each table that is written."""
    outputs = dict(step(**inputs))
    for writer in writers:
        name = writer.table.name
        if rows := outputs.pop(name, None):
            outputs[_files_of(name)] = writer.write(rows)
    return outputs


def _files_of(table: str) -> str:
    return f"files of {table}"
