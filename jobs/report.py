"""`fairrank report` writes a run's findings."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fairrank.jobs.cli.options import LakeDir


def report(
    out: Annotated[Path, Option(metavar="FILE.html", help="Or FILE.xlsx, for an audit's figures.")],
    location: LakeDir = "lake",
    run_id: Annotated[str | None, Option(metavar="ID", help="By default, the study that finished last.")] = None,
    exact: Annotated[bool, Option("--exact", help="From the restricted tables: no noise, nothing withheld.")] = False,
) -> None:
    """Write a run's findings as one HTML file, without Spark."""
    from fairrank.lake.store import Lake
    from fairrank.report import write_report

    print(write_report(Lake(location), run_id, out, exact))
