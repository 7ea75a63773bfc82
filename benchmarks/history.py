"""`score` and `erase` on a lake of 365 runs, against one of 10. Usage: python -m benchmarks.history [FOLDER]

A FOLDER keeps the lakes, which take minutes to make, for the next time.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import fairrank
from fairrank.lake.store import Lake
from fairrank.pipeline import score
from fairrank.progress import silenced
from fairrank.sources.inputs import Inputs

from .measure import COMMANDS, ENGINES, measure
from .shapes import generated

RUNS = (10, 365)
A_NIGHT = 500
REPEATS = 3


def write_nights(folder: Path) -> None:
    """Writes each night's applicants, who are in no other run. A job would wait for a file that was just written."""
    applicants = pd.read_parquet(generated(folder / "night", A_NIGHT, occupations=2).data)
    for number in range(max(RUNS) + 1):
        applicants.assign(id=f"N{number}-" + applicants.id).to_parquet(night(folder, number))


def night(folder: Path, number: int) -> Path:
    return folder / f"night/{number}.parquet"


def make_lakes(folder: Path) -> None:
    """A study, and then a scoring run for each night. The smaller lake is a copy of the larger one in its youth."""
    past = generated(folder / "past", 10_000, occupations=2)
    write_nights(folder)
    lake = Lake(str(folder / "growing"))
    fairrank.study(**yaml.safe_load(past.config.read_text()), lake=lake.location, run_id="study", quiet=True)
    model = score.load(lake, "study", "scorecard")
    for number in range(2, max(RUNS) + 1):
        changes = {"source": {"path": str(night(folder, number))}}
        with silenced(True):
            score.score(lake, Inputs(lake.engine), model, changes, f"night-{number}", allow_sensitive=False)
        if number in RUNS:
            shutil.copytree(lake.location, folder / f"lake-{number}")


def seconds_on(folder: Path, runs: int, engine: str) -> dict[str, float]:
    """Times the commands on a copy of one lake. The erased person is in one night's run."""
    lake = folder / "copy"
    shutil.rmtree(lake, ignore_errors=True)
    shutil.copytree(folder / f"lake-{runs}", lake)
    (folder / "ids.txt").write_text("N5-A1\n")
    scoring = ["--model-run", "study", "--method", "scorecard", "--input", night(folder, 0), "--run-id", "tonight"]
    commands = {"score": scoring, "erase": ["--ids", folder / "ids.txt"], "prune": ["--run-id", "night-6"]}
    return {name: measure([*COMMANDS[engine], name, "--lake", lake, *more]).wall for name, more in commands.items()}


def main(folder: Path) -> None:
    if not (folder / f"lake-{max(RUNS)}").exists():
        make_lakes(folder)
    for engine in ENGINES:
        timings = [{runs: seconds_on(folder, runs, engine) for runs in RUNS} for _ in range(REPEATS)]
        for command in timings[0][RUNS[0]]:
            young, old = (np.median([timing[runs][command] for timing in timings]) for runs in RUNS)
            print(f"{command}, {engine}: {young:.1f} s and {old:.1f} s, {old / young:.2f} times", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).absolute())
