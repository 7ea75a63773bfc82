"""`fairrank score` ranks new applicants."""

from typing import Annotated

from typer import Option

from fairrank.jobs.cli import json_line
from fairrank.jobs.cli.options import LakeDir, RunId, writable_lake
from fairrank.pipeline.startup import uses_catalog


def score(
    model_run: Annotated[str, Option(metavar="ID|ALIAS", help="The finished study whose models to use.")],
    run_id: RunId,
    method: Annotated[str | None, Option(metavar="NAME", help="By default, the one that the study recommends.")] = None,
    path: Annotated[
        str | None, Option("--input", metavar="PATH", help="A file, folder or glob of whole pools.")
    ] = None,
    location: LakeDir = "lake",
    allow_sensitive: Annotated[
        bool, Option("--allow-sensitive", help="Allow a method that re-ranks by the group, or estimates it.")
    ] = False,
    shapley: Annotated[bool, Option("--shapley", help="For a network, also store estimated reasons. Slow.")] = False,
    overrides: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="as_of, max_bad_share, matching.encoder, or a key of source such as source.table.",
        ),
    ] = None,
) -> None:
    """Rank new applicants with a study's models."""
    from fairrank.config.files import overridden
    from fairrank.config.sources import TableSource

    changes = overridden({"source": {"path": path} if path else {}}, overrides or ())
    # Not validated: the study supplies the other keys, and these only serve to choose the engine.
    source = TableSource.model_construct(**changes["source"] | {"join": ()})
    with writable_lake(location, source, uses_catalog(location, model_run)) as (lake, inputs):
        from fairrank.jobs.cli.results import print_scoring
        from fairrank.pipeline import score as pipeline

        model = pipeline.load(lake, model_run, method)
        json_line.note(run_id=run_id)
        pipeline.score(lake, inputs, model, changes, run_id, allow_sensitive, shapley)
        print_scoring(lake, run_id)
