"""`fairrank promote` gives a study an alias."""

from typing import Annotated

from typer import Option

from fairrank.jobs.cli.options import LakeDir, RunId, writable_lake
from fairrank.pipeline.startup import uses_catalog


def promote(run_id: RunId, alias: Annotated[str, Option("--as", metavar="ALIAS")], lake: LakeDir = "lake") -> None:
    """Give a finished study an alias that score accepts. Promoting an earlier one rolls back."""
    from fairrank.pipeline.promote import promote

    with writable_lake(lake, catalog=uses_catalog(lake, run_id)) as (opened, _):
        before = promote(opened, run_id, alias)
    print(f"{alias} now means {run_id}" + (f"; it meant {before}" if before else ""))
