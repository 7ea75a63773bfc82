"""`fairrank promote` gives a study an alias."""

from typing import Annotated

from typer import Option

from fairrank.jobs.cli.options import LakeDir, RunId, writable_lake
from fairrank.pipeline.startup import uses_catalog


def promote(
    run_id: RunId,
    alias: Annotated[str, Option("--as", metavar="ALIAS")],
    method: Annotated[
        str | None, Option(metavar="NAME", help="Pin it. By default, the recommended one is used.")
    ] = None,
    location: LakeDir = "lake",
) -> None:
    """Give a finished study an alias that score accepts. Promoting an earlier one rolls back."""
    from fairrank.pipeline import promote as pipeline

    with writable_lake(location, catalog=uses_catalog(location, run_id)) as (lake, _):
        print(pipeline.promote(lake, run_id, alias, method))
