"""Starting Spark for a command, embedded or through spark-submit."""

import argparse
import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

from fairrank.errors import UsageError
from fairrank.locations import local_path

if TYPE_CHECKING:
    from fairrank.lake.store import Lake

SPARK_OPTIONS = (
    *("master", "deploy-mode", "name", "conf", "properties-file", "queue", "principal", "keytab", "proxy-user"),
    *("jars", "packages", "exclude-packages", "repositories", "py-files", "files", "archives"),
    *("driver-memory", "driver-cores", "driver-java-options", "driver-library-path", "driver-class-path"),
    *("executor-memory", "executor-cores", "total-executor-cores", "num-executors"),
)
SMALL_BYTES, SMALL_APPLICANTS = 15_000_000, 300_000


@dataclass
class Startup:
    spark_options: list[str] = field(default_factory=list)
    verbose: bool = False
    to_submit: list[str] | None = None

    def take_own(self, arguments: Sequence[str]) -> list[str]:
        """Takes Spark's options and --verbose from anywhere on the command line, and returns the command."""
        parser = argparse.ArgumentParser("fairrank", add_help=False, allow_abbrev=False, exit_on_error=False)
        parser.add_argument("--verbose", action="store_true")
        for name in SPARK_OPTIONS:
            parser.add_argument(f"--{name}", dest=name, action="append", default=[])
        try:
            own, rest = parser.parse_known_args(arguments)
        except argparse.ArgumentError as error:
            raise UsageError(str(error)) from None
        self.verbose = own.verbose
        self.spark_options = [
            part for name in SPARK_OPTIONS for value in getattr(own, name) for part in (f"--{name}", value)
        ]
        if rest[:1] == ["submit"]:
            self.to_submit = rest = rest[1:]
        return rest

    def lake(
        self, location: str, catalog: Callable[[], bool] = bool, validates: bool = False, small: bool = True
    ) -> "Lake":
        """Under `fairrank submit` this does not return: the process becomes spark-submit, with the same command."""
        from fairrank.lake import launch
        from fairrank.lake.tables import lake_location

        location = lake_location(location)
        # Under spark-submit, the JVM is there first.
        if "PYSPARK_GATEWAY_PORT" not in os.environ:
            options = launch.submit_arguments(self.spark_options, self.verbose, small)
            if self.to_submit is not None:
                program = str(launch.spark_home() / "bin" / "spark-submit")
                command = [str(Path(__file__).with_name("submit.py")), *self.to_submit, *["--verbose"] * self.verbose]
                os.execv(program, [program, *options, *command])
            os.environ["PYSPARK_SUBMIT_ARGS"] = shlex.join([*options, "pyspark-shell"])

        from fairrank.lake.session import spark_session
        from fairrank.lake.store import Lake
        from fairrank.stages.expectations import library

        if validates:
            Thread(target=library).start()  # Its slow import overlaps with the JVM's slow start.
        return Lake(spark_session(catalog(), self.verbose), location)


def is_small(path: str | None, applicants: int | None = None) -> bool:
    """Whether the input is so small that starting the JVM is most of the work."""
    if applicants is not None:
        return applicants < SMALL_APPLICANTS
    if path is None or (local := local_path(path)) is None or not local.exists():
        return False
    totals = accumulate(file.stat().st_size for file in chain([local], local.rglob("*")) if file.is_file())
    return all(total < SMALL_BYTES for total in totals)
