"""Times the two commonest commands, and runs a benchmark's cases."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from .measure import COMMANDS, Cost, measure, settings

STUDY = "study"


def study(lake: Path, config: Path, engine: str, **values: object) -> Cost:
    return measure(
        [*COMMANDS[engine], "run", "--config", config, "--lake", lake, "--run-id", STUDY, *settings(**values)]
    )


def score(lake: Path, data: Path, method: str, engine: str) -> Cost:
    options = ["--model-run", STUDY, "--method", method, "--input", data, "--run-id", f"score{time.monotonic_ns()}"]
    return measure([*COMMANDS[engine], "score", "--lake", lake, *options])


def run_cases(*cases: Callable[[Path], None]) -> None:
    """Runs those that the command line names, or else all, each in an empty folder."""
    by_name = {case.__name__: case for case in cases}
    for name in sys.argv[1:] or by_name:
        print(f"== {name}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            by_name[name](Path(scratch))
