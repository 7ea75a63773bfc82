"""Every command and Python call, on the guide's raw files and on ten times as many.

Usage: python -m benchmarks.commands

Each is a process of its own, so its imports count. Matching is by words alone; benchmarks.matching times the encoder.
"""

import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from itertools import islice
from pathlib import Path

from . import example
from .measure import COMMANDS, ENGINES, Cost, measure

APPLICATIONS = (6000, 60_000)
"""A night's applicants, and the résumés for `match`, are a tenth as many."""
SEED = 804
WITH_AN_ENGINE = {
    "run": "--config hiring.yaml --set matching.encoder=null --run-id week",
    "score": "--model-run week --method scorecard --input new.csv --run-id night",
    "audit": "--config hiring.yaml --outcome Stage --run-id audit",
    "compare": "week week --method scorecard --input new.csv",
}
WITHOUT_AN_ENGINE = {
    "report": "--run-id week --out report.html",
    "shortlist": "--run-id night --out shortlist.html",
    "explain": "--run-id night --id CK000010",
    "dossier": "--run-id week --method scorecard --out dossier.html",
}
REMOVALS = {"erase": "--ids ids.txt", "prune": "--run-id night"}
MATCH = "match --job job.txt --resumes some --encoder none --out match.html"
PYTHON_CALLS = Path(__file__).with_name("python_calls.py")


def write_files(applications: int) -> None:
    example.write_for_guide(Path(), applications, SEED, new_applicants=applications // 20)
    Path("ids.txt").write_text("CK000010\n")
    Path("some").mkdir()
    for resume in islice(sorted(Path("resumes").iterdir()), applications // 10):
        Path("some", resume.name).hardlink_to(resume)


def costs_on(engine: str) -> Iterator[tuple[str, Cost]]:
    is_embedded = engine == "embedded"
    for command, options in (WITH_AN_ENGINE | (WITHOUT_AN_ENGINE if is_embedded else {})).items():
        yield command, measure([*COMMANDS[engine], command, "--lake", engine, *shlex.split(options)])
    for call in ("study", "audit", "Model.rank", "Model.explain", *(["match"] if is_embedded else [])):
        yield f"{call}()", measure([sys.executable, "-P", PYTHON_CALLS, call, engine])
    for command, options in REMOVALS.items():
        yield command, measure([*COMMANDS[engine], command, "--lake", engine, *shlex.split(options)])
    if is_embedded:
        yield "match", measure([*COMMANDS[engine], *shlex.split(MATCH)])


def costs_for(applications: int) -> dict[tuple[str, str], Cost]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_files(applications)
        return {(work, engine): cost for engine in ENGINES for work, cost in costs_on(engine)}


if __name__ == "__main__":
    usual, tenfold = map(costs_for, APPLICATIONS)
    for (work, engine), cost in usual.items():
        larger = tenfold[work, engine]
        print(f"{work}, {engine}: {larger.against(cost)}\n  {cost}\n  {larger}")
