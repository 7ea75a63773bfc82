"""Choosing a call's engine, and starting Spark if that is the one.

The command line imports this module at every start, so all that is slow to import is imported where it is needed.
"""

import json
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairrank.errors import UsageError
from fairrank.locations import local_path, needs_hadoop, object_store

if TYPE_CHECKING:
    from fairrank.config.sources import Source
    from fairrank.lake.store import Lake
    from fairrank.sources.inputs import Inputs

SMALL_BYTES = 15_000_000
SMALL_APPLICANTS = 300_000
"""Below these sizes of a file and of a generated input, starting the JVM is most of the work."""


@dataclass
class Startup:
    """What the caller has said about the engine."""

    engine: str | None = None
    """`embedded` or `spark`. With None, Spark is used only if the call needs it."""
    spark_options: list[str] = field(default_factory=list)
    """spark-submit's options, each followed by its value."""
    verbose: bool = False
    remote: str | None = None
    """A Spark Connect URL."""
    to_submit: list[str] | None = None
    """The application file and its arguments, if this process is to become spark-submit."""
    session: Any = None
    """A Spark session of the caller's."""

    @contextmanager
    def inputs(
        self,
        spark: bool,
        given: Mapping[str, Any] | None = None,
        catalog: bool = False,
        small: bool = True,
        places: Sequence[str] = (),
    ) -> Iterator["Inputs"]:
        """Starts the engine, and gives the object that reads input on it.

        Args:
            spark: Whether the call's data or lake can be reached only through Spark.
            given: The tables that the caller holds in memory, by name.
            catalog: Whether the call uses Spark's catalog.
            small: Whether starting the JVM would be most of the work.
            places: The locations that the call will read and write.
        """
        if not self._uses_spark(call_needs_it=spark or catalog):
            from fairrank.engines.embedded import EmbeddedEngine
            from fairrank.sources.inputs import Inputs

            yield Inputs(EmbeddedEngine(), given)
            return

        remote = self.remote
        if not remote and not self.session:
            remote = os.environ.get("SPARK_REMOTE")
        s3 = any(object_store(place) == "S3" for place in places)
        spark_session = self._connect(remote) if remote else self._start(small, catalog, s3)

        from fairrank.engines.spark import session
        from fairrank.engines.spark.inputs import SparkInputs

        try:
            with session.engine_in(spark_session, self.verbose) as engine:
                yield SparkInputs(engine, given)
        finally:
            if self.remote:  # A Connect server keeps a session for an hour unless its client ends it.
                with suppress(Exception):
                    spark_session.stop()

    def _uses_spark(self, call_needs_it: bool) -> bool:
        """Chooses the engine. Fails if the caller asked for one that cannot do the work."""
        if self.engine not in (None, "embedded", "spark"):
            raise UsageError(f"The engine is embedded or spark, not {self.engine!r}")
        has_spark_options = bool(self.spark_options or self.remote) or self.to_submit is not None
        is_needed = call_needs_it or has_spark_options
        if self.engine is None:
            return is_needed or _under_spark_submit()
        if is_needed and self.engine == "embedded":
            raise UsageError(
                "This call needs Spark: it has a catalog, a catalog table, a Spark DataFrame, a location that only "
                "Hadoop reaches, or spark-submit's options. Leave the engine out."
            )
        return self.engine == "spark"

    def _start(self, small: bool, catalog: bool, s3: bool) -> Any:
        """Returns the running Spark session or starts one. Under `fairrank submit`, becomes spark-submit instead."""
        from fairrank.engines.spark import launch

        if self.to_submit is not None:
            options = launch.submit_arguments(self.spark_options, self.verbose, small, catalog, s3)
            application, *command = self.to_submit
            launch.become_spark_submit(options, Path(application), command)

        from fairrank.engines.spark import session

        if running := self.session or session.active():
            return running
        if not _under_spark_submit():
            if launch.in_cluster_mode(self.spark_options):
                raise UsageError("Cluster mode needs spark-submit: use spark-submit.sh or `fairrank submit`")
            options = launch.submit_arguments(self.spark_options, self.verbose, small, catalog, s3)
            os.environ["PYSPARK_SUBMIT_ARGS"] = shlex.join([*options, "pyspark-shell"])
        return session.start(self.verbose, catalog)

    def _connect(self, url: str) -> Any:
        """Returns a session on a Spark Connect server. Its client needs no Java, and so no spark-submit."""
        from fairrank.engines.spark import launch, session

        # A URL from SPARK_REMOTE may be that of a session which the caller has opened already.
        if self.remote is None and (running := session.active()):
            return running
        refused = sorted(set(self.spark_options[::2]) - {"--conf"})
        if refused:
            raise UsageError(f"{refused[0]} does not go with Spark Connect; give it to the server when that starts")
        return session.connect(url, launch.parse_conf(self.spark_options[1::2]))

    @contextmanager
    def lake(
        self, location: str, source: "Source | None" = None, catalog: bool = False
    ) -> Iterator[tuple["Lake", "Inputs"]]:
        """Opens a lake for writing, and a way to read `source`, on an engine that reaches both."""
        from fairrank.lake.tables import lake_location

        places = [lake_location(location)]
        self._require_lasting(location)
        spark = needs_hadoop(places[0])
        small = True
        if source is not None:
            places += locations_of(source)
            spark = spark or needs_spark(source)
            catalog = catalog or _reads_table(source)
            small = _is_small(source)
        with self.inputs(spark, catalog=catalog, small=small, places=places) as inputs:
            yield open_lake(location, inputs), inputs

    def _require_lasting(self, location: str) -> None:
        """Fails if the lake would lie in the working folder of a driver on the cluster."""
        is_relative = local_path(location) is not None and not location.startswith(("/", "file:"))
        if self.to_submit is not None and is_relative:
            from fairrank.engines.spark.launch import in_cluster_mode

            if in_cluster_mode(self.spark_options):
                raise UsageError(f"In cluster mode the lake {location} would vanish with the driver. Give a URI.")


def open_lake(location: str | None, inputs: "Inputs") -> "Lake":
    """Opens a lake for writing, and migrates it if its format is an earlier one. With no location, it is in memory."""
    from fairrank.lake.memory import MemoryLake
    from fairrank.lake.store import Lake
    from fairrank.lake.tables import format_version

    if location is None:
        return MemoryLake(inputs.engine)
    lake_class: Any = Lake
    if inputs.engine.name == "spark":
        from fairrank.engines.spark.store import SparkLake as lake_class
    lake = lake_class(location, inputs.engine)
    if lake.format() not in (None, format_version()):
        from fairrank.pipeline.migrate.lake import migrate

        migrate(lake, inputs)
    return lake


def uses_catalog(lake: str, study: str) -> bool:
    """Says whether a study, named by its id, its alias or one of its scoring runs, uses Spark's catalog.

    Hive support must be chosen before Spark starts, so the lake is read without Spark.
    """
    from fairrank.lake.runlog import RunLog
    from fairrank.lake.store import Lake, UnreadableTable
    from fairrank.pipeline.promote import resolved

    if needs_hadoop(lake):
        return True  # It cannot be read yet, so Spark must be ready for either answer.
    try:
        opened_lake = Lake(lake)
        log = RunLog(opened_lake, resolved(opened_lake, study).run_id)
        if "score" in log.rows:
            log = RunLog(opened_lake, json.loads(log.rows["score"]["config"])["model_run_id"])
    except UnreadableTable:
        return False  # Spark may have the credentials. If not, the job says so.
    return "ingest" in log.rows and log.config().catalog is not None


def locations_of(source: "Source") -> list[str]:
    """Returns the paths and URIs that the source reads."""
    locations = [source.path, getattr(source, "sensitive_path", None), *(join.path for join in source.join)]
    return [location for location in locations if location]


def needs_spark(source: "Source", in_memory: bool = False) -> bool:
    """Says whether only Spark can read the source. With `in_memory`, its table is the caller's and not a catalog's."""
    reads_catalog = _reads_table(source) and not in_memory
    return reads_catalog or any(map(needs_hadoop, locations_of(source)))


def _reads_table(source: "Source") -> bool:
    return bool(getattr(source, "table", None))


def _under_spark_submit() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def _is_small(source: "Source") -> bool:
    """Says whether the input is known to be so small that starting the JVM is most of the work."""
    generated_applicants = getattr(source, "applicants", None)
    if generated_applicants is not None:
        return generated_applicants < SMALL_APPLICANTS
    path = None if source.path is None else local_path(source.path)
    if path is None or not path.exists():
        return False
    total_bytes = 0
    for file in chain([path], path.rglob("*")):
        if file.is_file():
            total_bytes += file.stat().st_size
        if total_bytes >= SMALL_BYTES:
            return False
    return True
