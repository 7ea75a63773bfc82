"""What every job is given, and the bookkeeping around it."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fairrank import stopping
from fairrank.arrays import states
from fairrank.columns import conformed
from fairrank.config import Config
from fairrank.engines import Engine, Result, Rows, Tables
from fairrank.errors import UsageError
from fairrank.lake import locks
from fairrank.lake.runlog import STUDY, RunLog, open_counts
from fairrank.lake.store import Commit, Lake
from fairrank.lake.tables import check_name, tables
from fairrank.pipeline.promote import aliases
from fairrank.progress import say
from fairrank.sources.inputs import Inputs
from fairrank.steps.buckets import Buckets, occupation_sizes
from fairrank.steps.learn.groups import Plan
from fairrank.trained import Parts


@dataclass
class Run:
    lake: Lake
    log: RunLog
    config: Config
    inputs: Inputs
    job: str = ""
    commits: dict[str, Commit] = field(default_factory=dict)
    _written: dict[tuple[str, str], Rows | pa.Table] = field(default_factory=dict)
    """By table and job. The next job takes them from here, and need not read them back."""

    @property
    def engine(self) -> Engine:
        return self.lake.engine

    def apply(
        self, step: Callable[..., Tables], collect: Sequence[str] = (), heavy: bool = False, **given: Any
    ) -> Result:
        """Runs a step on each bucket of the `Rows` among its arguments."""
        rows = {name: value for name, value in given.items() if isinstance(value, Rows)}
        others = {name: value for name, value in given.items() if name not in rows}
        return self.engine.apply(partial(step, **others), collect, heavy, **rows)

    def rows(self, table: str, columns: Sequence[str] | None = None, **where: Any) -> Rows:
        """`columns` and `where` only spare reading: the rows may hold more."""
        own = [rows for (name, job), rows in self._written.items() if name == table and where.get("job", job) == job]
        if len(own) == (2 if "job" in tables()[table].partitions and "job" not in where else 1):
            return self.engine.union(*own)
        counted = (job["row_counts"].get(table) for job in self.log.rows.values() if job.get("row_counts"))
        stored = self.lake.read(table, columns, run_id=self.log.run_id, **where)
        return replace(stored, count=max(filter(None, counted), default=None))

    def by_pool(self, table: str, columns: Sequence[str] | None = None) -> Rows:
        return self.rows(table, columns).by(self.buckets.by_pool)

    def table(self, table: str, job: str, columns: Sequence[str] | None = None, **where: Any) -> pa.Table:
        """A table that is small enough for the driver."""
        if (rows := self._written.get((table, job))) is None:
            own = {"job": job} if "job" in tables()[table].partitions else {}
            return self.lake.fetch(table, columns, run_id=self.log.run_id, **own, **where)
        whole = conformed(
            rows if isinstance(rows, pa.Table) else self.engine.collect(rows), tables()[table].schema_of()
        )
        for name, value in where.items():
            whole = whole.filter(pc.field(name) == value)
        return whole.select(columns or whole.column_names)

    def write(self, **made: Rows | pa.Table) -> None:
        self.commits |= self.lake.replace_all(made, self.log.run_id, self.job)
        self._written |= {(table, self.job): rows for table, rows in made.items()}

    def forget(self, *names: str) -> None:
        """Frees tables that no later job reads."""
        self._written = {key: rows for key, rows in self._written.items() if key[0] not in names}

    @cached_property
    def buckets(self) -> Buckets:
        """One layout for all jobs, so that tables that were sorted once stay where they are."""
        found = self.apply(occupation_sizes, ["sizes"], rows=self.rows("candidates", ["occupation"])).records("sizes")
        sizes = Counter[str]()
        for row in found:
            sizes[row["values"]] += row["counts"]
        return Buckets.for_cores(sizes, self.engine.cores, "text" in self.log.feature_kinds.values())

    def in_pools(self, rows: Rows) -> Rows:
        """Marks what a step made from rows that were sorted `by_pool`, and left in their buckets."""
        return replace(rows, sorted_by=self.buckets.by_pool)

    @cached_property
    def plan(self) -> Plan:
        return Plan.of(self.table("exact_group_sizes", "split"), self.config.protected_attribute)

    @cached_property
    def encoders(self) -> list[Parts]:
        """What all occupations share, for each split."""
        rows = self.lake.fetch("model_states", ["split", "state"], run_id=self.log.run_id, part="encoder")
        return [states.load(state) for state in rows.sort_by("split")["state"].to_pylist()]

    def fits(self, sizes: Mapping[str, int], rows: int) -> Buckets:
        """For the samples of whole occupations. It ignores the cores, since fits that share a batch round together."""
        most = self.config.sampling.occupation_rows
        rows = 10_000 if "text" in self.log.feature_kinds.values() else rows
        return Buckets({name: min(size, most) for name, size in sizes.items()}, max(most, rows))

    def execute(
        self,
        jobs: Sequence[tuple[str, Callable[["Run"], None]]],
        settings: Mapping[str, Any],
        inputs: Mapping[str, str] | None,
    ) -> None:
        """Runs the jobs in turn, and records each in `runs`."""
        if self.config.catalog:
            self.lake.check_catalog(self.config.catalog)
        if jobs:
            with self._recording_failure(), self.lake.reserving_space(self.log.run_id):
                for place, (name, job) in enumerate(jobs, 1):
                    self.log.start(name, self.config, settings, None if name in STUDY[1:] else inputs)
                    self._execute_one(name, job, f"[{place}/{len(jobs)}] {name}" if len(jobs) > 1 else name)
                self.log.save()
        if self.config.catalog:
            with locks.table(self.lake.location, "catalog"):
                self.lake.register(self.config.catalog)

    def _execute_one(self, name: str, job: Callable[["Run"], None], label: str) -> None:
        self.job = name
        self.commits = {}
        started = time.monotonic()
        say(f"{label} ...")
        job(self)
        self.lake.release(rows for rows in self._written.values() if isinstance(rows, Rows))
        counts = open_counts(name, {table: commit.rows for table, commit in self.commits.items()})
        written = ", ".join(f"{table} {count:,}" for table, count in counts.items() if count)
        say(f"{label} took {time.monotonic() - started:.1f} s and wrote {written or 'no rows'}")
        self.log.succeed(name, self.commits)

    @contextmanager
    def _recording_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            cause = stopping.cause_of(error)
            if isinstance(cause, stopping.Stopped):
                self.engine.cancel()
            # Whatever broke the job, a lost store for one, may break this too. `running` is just as unfinished.
            with suppress(Exception):
                self.log.save_failure(str(cause))
            raise


@contextmanager
def open_run(lake: Lake, run_id: str, config: Config, inputs: Inputs) -> Iterator[Run]:
    with locks.writing(lake.location, check_name("run id", run_id)):
        if run_id in aliases(lake):
            raise UsageError(f"{run_id} is an alias, so it cannot be the id of a run")
        try:
            yield Run(lake, RunLog(lake, run_id), config, inputs)
        finally:
            with suppress(Exception):
                lake.release(())
