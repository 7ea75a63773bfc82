"""Starting Spark for a command, embedded or through spark-submit."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, NoReturn

from fairrank.errors import UsageError

if TYPE_CHECKING:
    from fairrank.lake.store import Lake

SPARK_OPTIONS = [
    "master",
    "deploy-mode",
    "name",
    "conf",
    "properties-file",
    "jars",
    "packages",
    "exclude-packages",
    "repositories",
    "py-files",
    "files",
    "archives",
    "driver-memory",
    "driver-cores",
    "driver-java-options",
    "driver-library-path",
    "driver-class-path",
    "executor-memory",
    "executor-cores",
    "total-executor-cores",
    "num-executors",
    "queue",
    "principal",
    "keytab",
    "proxy-user",
]


@dataclass
class Startup:
    spark_options: list[str] = field(default_factory=list)
    verbose: bool = False

    def take_own(self, arguments: Sequence[str]) -> list[str]:
        """Takes Spark's options and --verbose from anywhere on the command line, and returns the rest."""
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
        return rest

    def lake(self, location: str, catalog: bool = False, validates: bool = False) -> "Lake":
        from fairrank.lake.session import spark_session
        from fairrank.lake.store import Lake
        from fairrank.lake.tables import lake_location
        from fairrank.stages.expectations import library

        location = lake_location(location)
        spark = spark_session(self.spark_options, catalog, self.verbose)
        if validates:
            Thread(target=library).start()  # Its slow import overlaps with the JVM's slow first write.
        return Lake(spark, location)

    def submit(self, arguments: Sequence[str]) -> NoReturn:
        """Becomes spark-submit, running the same command."""
        from fairrank.lake.launch import spark_home, submit_arguments

        os.environ.setdefault("SPARK_HOME", str(spark_home()))
        options = submit_arguments(self.spark_options, self.verbose)
        program = str(spark_home() / "bin" / "spark-submit")
        application = [str(Path(__file__).with_name("submit.py")), *arguments, *["--verbose"] * self.verbose]
        os.execv(program, [program, *options, *application])
