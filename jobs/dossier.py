"""`fairrank dossier` writes what counsel needs on a study."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fairrank.jobs.cli.options import LakeDir, MethodName


def dossier(
    run_id: Annotated[str, Option(metavar="STUDY", help="Its id, or an alias.")],
    out: Annotated[Path, Option(metavar="FILE.html")],
    method: MethodName = None,
    location: LakeDir = "lake",
    exact: Annotated[bool, Option("--exact", help="From the restricted tables: no noise, nothing withheld.")] = False,
) -> None:
    """Write a study's record as one printable HTML file, without Spark."""
    from fairrank.lake.store import Lake
    from fairrank.report import write_dossier

    print(write_dossier(Lake(location), run_id, method, out, exact))
