"""What every job is given, and the bookkeeping around it."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from pyspark.sql import DataFrame

from fairrank.config import Config
from fairrank.errors import explained
from fairrank.lake import catalog, locks
from fairrank.lake.runlog import STUDY, RunLog
from fairrank.lake.store import Commit, Lake, at_once
from fairrank.lake.tables import check_name
from fairrank.progress import say
from fairrank.stages.units import Plan


@dataclass
class Run:
    lake: Lake
    log: RunLog
    config: Config
    job: str = ""
    commits: dict[str, Commit] = field(default_factory=dict)
    _cached: list[DataFrame] = field(default_factory=list)
    _plan: Plan | None = None

    def read(self, *tables: str) -> list[DataFrame]:
        return at_once(lambda table: self.lake.read(table, self.log.run_id), tables)

    def write(self, **frames: DataFrame) -> None:
        self.commits |= self.lake.replace_all(frames, self.log.run_id, self.job)

    def cached(self, rows: DataFrame, now: bool = True) -> DataFrame:
        """Keeps the rows until the job ends. Computing them `now` stops parallel writes from each doing it."""
        self._cached.append(rows.persist())
        if now:
            rows.count()
        return rows

    @property
    def plan(self) -> Plan:
        if self._plan is None:
            self._plan = Plan.of(self.read("group_sizes")[0], self.config)
        return self._plan

    def execute(
        self,
        jobs: Sequence[tuple[str, Callable[["Run"], None]]],
        settings: Mapping[str, Any],
        inputs: Mapping[str, str] | None,
    ) -> None:
        """Runs the jobs in turn, and records each in `runs`."""
        if self.config.catalog:
            catalog.check_catalog(self.lake, self.config.catalog)
        for place, (name, job) in enumerate(jobs, 1):
            self.log.start(name, self.config, settings, None if name in STUDY[1:] else inputs)
            self.job, self.commits, started = name, {}, time.monotonic()
            label = f"[{place}/{len(jobs)}] {name}" if len(jobs) > 1 else name
            say(f"{label} ...")
            try:
                job(self)
            except BaseException as error:
                self.log.fail(name, str(explained(error)))
                # Whatever broke the job, a full disk for one, may break this too. `running` is just as unfinished.
                with suppress(Exception):
                    self.log.save()
                raise
            finally:
                with suppress(Exception):
                    while self._cached:
                        self._cached.pop().unpersist()
            self.log.succeed(name, self.commits)
            written = ", ".join(f"{table} {commit.rows:,}" for table, commit in self.commits.items())
            say(f"{label} took {time.monotonic() - started:.0f} s and wrote {written}")
        if jobs:
            self.log.save()
        if self.config.catalog:
            with locks.lock(self.lake.location, "catalog"):
                catalog.register(self.lake, self.config.catalog)


@contextmanager
def open_run(lake: Lake, run_id: str, config: Config) -> Iterator[Run]:
    with locks.writing(lake.location, check_name("run id", run_id)):
        yield Run(lake, RunLog(lake, run_id), config)
