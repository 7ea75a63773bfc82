"""`fairrank score` ranks new applicants."""

from typing import Annotated

from typer import Option

from fairrank.errors import UsageError
from fairrank.jobs.cli import json_line
from fairrank.jobs.cli.options import (
    AllowSensitive,
    InputOverrides,
    InputPath,
    LakeDir,
    MethodName,
    OptionalRunId,
    input_changes,
    writable_lake,
)
from fairrank.pipeline.startup import uses_catalog


def score(
    model_run: Annotated[str | None, Option(metavar="ID|ALIAS", help="The finished study whose models to use.")] = None,
    run_id: OptionalRunId = None,
    method: MethodName = None,
    path: InputPath = None,
    location: LakeDir = "lake",
    add_to: Annotated[
        str | None, Option(metavar="SCORING_RUN", help="Rank the input with those whom that run has in its pools.")
    ] = None,
    replay: Annotated[
        str | None, Option(metavar="SCORING_RUN", help="Only check that run's ranks against its stored inputs.")
    ] = None,
    allow_sensitive: AllowSensitive = False,
    shapley: Annotated[bool, Option("--shapley", help="For a network, also store estimated reasons. Slow.")] = False,
    overrides: InputOverrides = None,
) -> None:
    """Rank new applicants with a study's models."""
    if replay:
        if any((model_run, run_id, method, path, add_to, shapley, overrides)):
            raise UsageError(
                "--replay takes the model and the input from the lake and writes no run, so give only --lake"
            )
        _replay(location, replay)
        return
    study_or_earlier_run = add_to or model_run
    if not (run_id and study_or_earlier_run):
        raise UsageError("Give --run-id, and --model-run or --add-to")
    if run_id == add_to:
        raise UsageError(f"{add_to} stays as it is, so give the new run an id of its own")

    changes, source = input_changes(path, overrides)
    with writable_lake(location, source, uses_catalog(location, study_or_earlier_run)) as (lake, inputs):
        from fairrank.jobs.cli.results import print_scoring
        from fairrank.pipeline import late
        from fairrank.pipeline import score as pipeline

        earlier = late.earlier_runs(lake, add_to, model_run, method) if add_to else []
        if earlier:
            model = pipeline.load(lake, earlier[0].model_run_id, earlier[0].method)
        else:
            model = pipeline.load(lake, study_or_earlier_run, method)
        json_line.note(run_id=run_id)
        pipeline.score(
            lake, inputs, model, changes, run_id, allow_sensitive, "estimate" if shapley else "exact", earlier
        )
        print_scoring(lake, run_id)


def _replay(location: str, run_id: str) -> None:
    with writable_lake(location) as (lake, _):
        from fairrank.pipeline.replay import replay

        json_line.note(run_id=run_id)
        print(replay(lake, run_id))
