"""Spark's Python daemon, made quicker for local mode, where Spark is the pyspark that pip installed."""

import os
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path


def prefer_unpacked_pyspark() -> None:
    """Spark puts its archives first on the path. Python compiles them at each start and lists them at each task."""
    for entry in sys.path:
        home = Path(entry).parent.parent.parent
        if entry.endswith("pyspark.zip") and home.name == "pyspark" and str(home.parent) in sys.path:
            sys.path[:] = [kept for kept in sys.path if not Path(kept).is_relative_to(home)]
            for archive in [path for path in sys.path_importer_cache if Path(path).is_relative_to(home)]:
                del sys.path_importer_cache[archive]
            return


def _quiet_when_cancelled(worker: Callable[..., int], *arguments: object) -> int:
    """Spark hangs up on the worker of a cancelled task, which would print a traceback."""
    try:
        return worker(*arguments)
    except ConnectionError:
        os._exit(1)


if __name__ == "__main__":
    prefer_unpacked_pyspark()
    from pyspark import daemon

    daemon.worker = partial(_quiet_when_cancelled, daemon.worker)

    # Each worker is a fork of this process, and so need not import these again.
    for module in (
        "pandas",
        "pyarrow.pandas_compat",
        "fairrank.engines.spark.engine",
        "fairrank.steps.evaluate.measure",
    ):
        import_module(module)

    daemon.manager()
