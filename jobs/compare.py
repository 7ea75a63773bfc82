"""`fairrank compare` sets two studies side by side."""

from typing import Annotated

from typer import Argument

from fairrank.jobs.cli.options import (
    AllowSensitive,
    InputOverrides,
    InputPath,
    LakeDir,
    MethodName,
    input_changes,
    writable_lake,
)


def compare(
    first: Annotated[str, Argument(metavar="STUDY", help="An id or alias, such as the one in use.")],
    second: Annotated[str, Argument(metavar="STUDY", help="The one to set against it.")],
    path: InputPath = None,
    method: MethodName = None,
    location: LakeDir = "lake",
    allow_sensitive: AllowSensitive = False,
    overrides: InputOverrides = None,
) -> None:
    """Say which points differ between two studies, and who enters and leaves each top of one input."""
    changes, source = input_changes(path, overrides)
    with writable_lake(location, source) as (lake, inputs):
        from fairrank.lake.sql import Queries
        from fairrank.pipeline import compare as pipeline
        from fairrank.pipeline.score import load
        from fairrank.report import comparison

        models = [load(lake, study, method) for study in (first, second)]
        moves = pipeline.compare(lake, inputs, models, changes, allow_sensitive)
        print(comparison.text(Queries(lake), models, moves))
