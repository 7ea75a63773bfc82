"""`fairrank hold` keeps people from `erase` and `prune`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fairrank.errors import UsageError
from fairrank.jobs.cli.options import LakeDir, writable_lake


def hold(
    ids_file: Annotated[Path | None, Option("--ids", metavar="FILE", help="One candidate id a line.")] = None,
    pool: Annotated[str | None, Option("--pool", metavar="POOL", help="Everyone who applies to it.")] = None,
    release: Annotated[bool, Option("--release", help="Instead, end that hold.")] = False,
    location: LakeDir = "lake",
) -> None:
    """Keep people or a pool from erase and prune, as while a charge is open."""
    from fairrank.pipeline import hold as pipeline
    from fairrank.pipeline.id_files import read_ids

    if (ids_file is None) == (pool is None):
        raise UsageError("Give either --ids or --pool")
    listed = read_ids(ids_file) if ids_file else None
    with writable_lake(location) as (lake, _):
        if listed:
            print(pipeline.release_people(lake, listed) if release else pipeline.hold_people(lake, listed))
        else:
            print(pipeline.release_pool(lake, str(pool)) if release else pipeline.hold_pool(lake, str(pool)))
