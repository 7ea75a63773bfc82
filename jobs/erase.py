"""`fairrank erase` removes people."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fairrank.errors import UsageError
from fairrank.jobs.cli.options import LakeDir, writable_lake


def erase(
    ids: Annotated[Path, Option(metavar="FILE", help="One candidate id a line.")],
    lake: LakeDir = "lake",
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would be removed.")] = False,
    readmit: Annotated[bool, Option("--readmit", help="Instead, let erased ids into later jobs again.")] = False,
) -> None:
    """Remove people from every table and file, and keep them out of later jobs."""
    from fairrank.pipeline import erase as job

    if dry_run and readmit:
        raise UsageError("--readmit has no dry run")
    people = job.read_ids(ids)
    with writable_lake(lake) as (opened, _):
        print(job.readmit(opened, people) if readmit else job.erase(opened, people, dry_run))
