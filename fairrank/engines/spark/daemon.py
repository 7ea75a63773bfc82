"""Spark's Python daemon, made quicker for local mode, where Spark is the pyspark that pip installed."""

import os
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

PRELOADED_MODULES = (
    "pandas",
    "pyarrow.pandas_compat",
    "fairrank.engines.spark.tasks",
    "fairrank.steps.evaluate.measure",
)
"""Each worker is a fork of the daemon, and so need not import these again."""


def prefer_unpacked_pyspark() -> None:
    """Takes Spark's zipped copy of pyspark off Python's path, if the unpacked package that holds it is there too.

    Spark puts its archives first on the path. Python compiles them at each start and lists them at each task.
    """
    for entry in sys.path:
        package = Path(entry).parent.parent.parent  # The archive is pyspark/python/lib/pyspark.zip.
        if entry.endswith("pyspark.zip") and package.name == "pyspark" and str(package.parent) in sys.path:
            _drop_from_path(package)
            return


def _drop_from_path(folder: Path) -> None:
    """Makes Python forget every entry of its path that lies in the folder."""
    sys.path[:] = [entry for entry in sys.path if not Path(entry).is_relative_to(folder)]
    for entry in list(sys.path_importer_cache):
        if Path(entry).is_relative_to(folder):
            del sys.path_importer_cache[entry]


def _quiet_when_cancelled(worker: Callable[..., int], *arguments: object) -> int:
    """Runs a worker. Spark hangs up on that of a cancelled task, which then exits without a traceback."""
    try:
        return worker(*arguments)
    except ConnectionError:
        os._exit(1)


if __name__ == "__main__":
    prefer_unpacked_pyspark()
    from pyspark import daemon

    daemon.worker = partial(_quiet_when_cancelled, daemon.worker)
    for module in PRELOADED_MODULES:
        import_module(module)
    daemon.manager()
