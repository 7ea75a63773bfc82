"""`fairrank erase` removes people."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fairrank.errors import UsageError
from fairrank.jobs.cli.options import LakeDir, writable_lake


def erase(
    ids_file: Annotated[Path, Option("--ids", metavar="FILE", help="One candidate id a line.")],
    location: LakeDir = "lake",
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would be removed.")] = False,
    readmit: Annotated[bool, Option("--readmit", help="Instead, let erased ids into later jobs again.")] = False,
) -> None:
    """Remove people from every table and file, and keep them out of later jobs."""
    from fairrank.pipeline import erase as pipeline
    from fairrank.pipeline.id_files import read_ids

    if dry_run and readmit:
        raise UsageError("--readmit has no dry run")
    listed = read_ids(ids_file)
    with writable_lake(location) as (lake, _):
        if readmit:
            print(pipeline.readmit(lake, listed))
        else:
            print(pipeline.erase(lake, listed, dry_run))
