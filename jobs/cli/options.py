"""The options that commands share, and those that any command line may hold."""

import argparse
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from fairrank.errors import UsageError
from fairrank.jobs.cli import json_line
from fairrank.pipeline.startup import Startup

if TYPE_CHECKING:
    from fairrank.config.sources import Source
    from fairrank.lake.store import Lake
    from fairrank.sources.inputs import Inputs

ConfigFile = Annotated[str, Option("--config", metavar="FILE", help="A YAML file, or the name demo, xing or bios.")]
LakeDir = Annotated[str, Option("--lake", metavar="DIR", help="The folder or URI that holds the tables.")]
RunId = Annotated[str, Option(metavar="ID")]
OptionalRunId = Annotated[str | None, Option(metavar="ID")]
Overrides = Annotated[list[str] | None, Option("--set", metavar="KEY.PATH=VALUE", help="Overrides one setting.")]
InputPath = Annotated[str | None, Option("--input", metavar="PATH", help="A file, folder or glob of whole pools.")]
InputOverrides = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="KEY=VALUE",
        help="as_of, max_bad_share, matching.encoder, or a key of source such as source.table.",
    ),
]
MethodName = Annotated[
    str | None, Option("--method", metavar="NAME", help="By default, the pinned one, or else the recommended one.")
]
AllowSensitive = Annotated[
    bool, Option("--allow-sensitive", help="Allow a method that re-ranks by the group, or estimates it.")
]

SPARK_OPTIONS = (
    *("master", "deploy-mode", "name", "conf", "properties-file", "queue", "principal", "keytab", "proxy-user"),
    *("jars", "packages", "exclude-packages", "repositories", "py-files", "files", "archives"),
    *("driver-memory", "driver-cores", "driver-java-options", "driver-library-path", "driver-class-path"),
    *("executor-memory", "executor-cores", "total-executor-cores", "num-executors"),
)
"""The options of spark-submit that any command takes. Each has one value."""
APPLICATION_FILE = Path(__file__).parents[1] / "submit.py"
startup = Startup()
"""What the command line says about the engine."""


def take_shared_options(arguments: Sequence[str]) -> list[str]:
    """Sets `startup` from the options that every command has, and from Spark's. Returns the rest of the line."""
    parser = argparse.ArgumentParser("fairrank", add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--verbose", action="store_true")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--engine")
    parser.add_argument("--remote")
    for name in SPARK_OPTIONS:
        parser.add_argument(f"--{name}", dest=name, action="append", default=[])
    try:
        options, command = parser.parse_known_args(arguments)
    except argparse.ArgumentError as error:
        raise UsageError(str(error)) from None

    startup.verbose = options.verbose
    startup.engine = options.engine
    startup.remote = options.remote
    startup.spark_options = []
    for name in SPARK_OPTIONS:
        for value in getattr(options, name):
            startup.spark_options += [f"--{name}", value]
    startup.to_submit = None
    if command[:1] == ["submit"]:
        # spark-submit will run the rest of the line again, in a process of its own.
        command = command[1:]
        flags = [f"--{flag}" for flag in ("verbose", "json") if getattr(options, flag)]
        startup.to_submit = [str(APPLICATION_FILE), *command, *flags]
    return command


def input_changes(path: str | None, overrides: Sequence[str] | None) -> tuple[dict[str, Any], "Source"]:
    """Returns what a call changes in a study's configuration, and the source that those changes name.

    That source is not validated: the study supplies its other keys, and it only serves to choose the engine.
    """
    from fairrank.config.files import overridden
    from fairrank.config.sources import TableSource

    changes = overridden({"source": {"path": path} if path else {}}, overrides or ())
    return changes, TableSource.model_construct(**changes["source"] | {"join": ()})


def writable_lake(
    location: str, source: "Source | None" = None, catalog: bool = False
) -> AbstractContextManager[tuple["Lake", "Inputs"]]:
    """Opens the lake, and a way to read `source`, on the engine that the command line asks for."""
    from fairrank.lake.tables import lake_location

    json_line.note(lake=lake_location(location))
    return startup.lake(location, source, catalog)
