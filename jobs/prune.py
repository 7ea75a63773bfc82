"""`fairrank prune` removes runs."""

from typing import Annotated

from typer import Option

from fairrank.errors import UsageError
from fairrank.jobs.cli.options import LakeDir, OptionalRunId, writable_lake


def prune(
    location: LakeDir = "lake",
    run_id: OptionalRunId = None,
    older_than: Annotated[
        float | None, Option(metavar="DAYS", min=0, max=100_000, help="Since the run's start.")
    ] = None,
    people_only: Annotated[
        bool, Option("--people-only", help="Keep the models, metrics and other open tables.")
    ] = False,
) -> None:
    """Remove runs, or only the people in them."""
    from fairrank.pipeline import prune as pipeline

    if (run_id is None) == (older_than is None):
        raise UsageError("Give either --run-id or --older-than")
    with writable_lake(location) as (lake, _):
        print(pipeline.prune(lake, run_id, older_than, people_only))
