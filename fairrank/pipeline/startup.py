"""Choosing a call's engine, and starting Spark if that is the one."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import accumulate, chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairrank.errors import UsageError
from fairrank.locations import local_path, needs_hadoop, object_store

if TYPE_CHECKING:
    from fairrank.config.sources import Source
    from fairrank.lake.store import Lake
    from fairrank.sources.inputs import Inputs

SMALL_BYTES, SMALL_APPLICANTS = 15_000_000, 300_000


@dataclass
class Startup:
    engine: str | None = None
    spark_options: list[str] = field(default_factory=list)
    verbose: bool = False
    remote: str | None = None
    """A Spark Connect URL."""
    to_submit: list[str] | None = None
    """The application file and its arguments, if this process is to become spark-submit."""
    session: Any = None
    """A Spark session of the caller's."""

    @contextmanager
    def inputs(
        self, spark: bool, given: Any = None, catalog: bool = False, small: bool = True, places: Sequence[str] = ()
    ) -> Iterator["Inputs"]:
        """`spark` says that the call needs it, and `places` are the locations that it will read and write."""
        if self.engine not in (None, "embedded", "spark"):
            raise UsageError(f"The engine is embedded or spark, not {self.engine!r}")
        submitted = "PYSPARK_GATEWAY_PORT" in os.environ
        spark = spark or catalog or bool(self.spark_options or self.remote) or self.to_submit is not None
        if spark and self.engine == "embedded":
            raise UsageError(
                "This call needs Spark: it has a catalog, a catalog table, a Spark DataFrame, a location that only "
                "Hadoop reaches, or spark-submit's options. Leave the engine out."
            )
        if not (spark or self.engine == "spark" or (submitted and self.engine is None)):
            from fairrank.engines.embedded import EmbeddedEngine
            from fairrank.sources.inputs import Inputs

            yield Inputs(EmbeddedEngine(), given)
            return

        remote = self.remote or (None if self.session else os.environ.get("SPARK_REMOTE"))
        s3 = any(object_store(place) == "S3" for place in places)
        started = self._connect(remote) if remote else self._start(submitted, small, catalog, s3)

        from fairrank.engines.spark import session
        from fairrank.engines.spark.inputs import SparkInputs

        try:
            with session.engine_in(started, self.verbose) as engine:
                yield SparkInputs(engine, given)
        finally:
            if self.remote:  # A Connect server keeps a session for an hour unless its client ends it.
                with suppress(Exception):
                    started.stop()

    def _start(self, submitted: bool, small: bool, catalog: bool, s3: bool) -> Any:
        """Under `fairrank submit`, the process becomes spark-submit here."""
        from fairrank.engines.spark import launch

        if self.to_submit is not None:
            options = launch.submit_arguments(self.spark_options, self.verbose, small, catalog, s3)
            application, *command = self.to_submit
            launch.become_spark_submit(options, Path(application), command)

        from fairrank.engines.spark import session

        if started := self.session or session.active():
            return started
        if not submitted:
            if launch.in_cluster_mode(self.spark_options):
                raise UsageError("Cluster mode needs spark-submit: use spark-submit.sh or `fairrank submit`")
            options = launch.submit_arguments(self.spark_options, self.verbose, small, catalog, s3)
            os.environ["PYSPARK_SUBMIT_ARGS"] = shlex.join([*options, "pyspark-shell"])
        return session.start(self.verbose, catalog)

    def _connect(self, url: str) -> Any:
        """A Connect client needs no Java, and so no spark-submit."""
        from fairrank.engines.spark import session

        if self.remote is None and (started := session.active()):
            return started
        for option in sorted(set(self.spark_options[::2]) - {"--conf"}):
            raise UsageError(f"{option} does not go with Spark Connect; give it to the server when that starts")
        return session.connect(url, dict(pair.partition("=")[::2] for pair in self.spark_options[1::2]))

    @contextmanager
    def lake(
        self, location: str, source: "Source | None" = None, catalog: bool = False
    ) -> Iterator[tuple["Lake", "Inputs"]]:
        """For a command that writes."""
        from fairrank.lake.tables import lake_location

        full = lake_location(location)
        if self.to_submit is not None and local_path(location) and not location.startswith(("/", "file:")):
            from fairrank.engines.spark.launch import in_cluster_mode

            if in_cluster_mode(self.spark_options):
                raise UsageError(f"In cluster mode the lake {location} would vanish with the driver. Give a URI.")
        spark = needs_hadoop(full) or (source is not None and needs_spark(source))
        catalog = catalog or bool(getattr(source, "table", None))
        places = [full, *(locations_of(source) if source else ())]
        with self.inputs(spark, None, catalog, source is None or is_small(source), places) as inputs:
            yield open_lake(location, inputs), inputs


def open_lake(location: str | None, inputs: "Inputs") -> "Lake":
    """For writing, so a lake of an earlier format is migrated first."""
    from fairrank.lake.store import Lake, MemoryLake
    from fairrank.lake.tables import format_version

    if location is None:
        return MemoryLake(inputs.engine)
    kind: Any = Lake
    if inputs.engine.name == "spark":
        from fairrank.engines.spark.store import SparkLake as kind
    lake = kind(location, inputs.engine)
    if lake.format() not in (None, format_version()):
        from fairrank.pipeline.migrate.lake import migrate

        migrate(lake, inputs)
    return lake


def uses_catalog(lake: str, study: str) -> bool:
    """Hive support must be chosen before Spark starts, so the lake is asked without it."""
    from fairrank.lake.runlog import RunLog
    from fairrank.lake.store import Lake, UnreadableTable
    from fairrank.lake.tables import check_name
    from fairrank.pipeline.promote import aliases

    if needs_hadoop(lake):
        return True
    try:
        log = RunLog(opened := Lake(lake), aliases(opened).get(study) or check_name("run id", study))
    except UnreadableTable:
        return False  # Spark may have the credentials. If not, the job says so.
    return "ingest" in log.rows and log.config().catalog is not None


def locations_of(source: "Source") -> list[str]:
    return [own for own in (source.path, getattr(source, "sensitive_path", None)) if own]


def needs_spark(source: "Source", in_memory: bool = False) -> bool:
    return any(map(needs_hadoop, locations_of(source))) or bool(getattr(source, "table", None) and not in_memory)


def is_small(source: "Source") -> bool:
    """Whether the input is so small that starting the JVM is most of the work."""
    if (applicants := getattr(source, "applicants", None)) is not None:
        return applicants < SMALL_APPLICANTS
    if source.path is None or (local := local_path(source.path)) is None or not local.exists():
        return False
    totals = accumulate(file.stat().st_size for file in chain([local], local.rglob("*")) if file.is_file())
    return all(total < SMALL_BYTES for total in totals)
