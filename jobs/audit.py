"""`fairrank audit` measures a real outcome."""

from typing import Annotated, Literal

from typer import Option

from fairrank.jobs.cli import json_line
from fairrank.jobs.cli.options import ConfigFile, LakeDir, Overrides, RunId, writable_lake


def audit(
    config_file: ConfigFile,
    run_id: RunId,
    outcome: Annotated[str, Option(metavar="COLUMN", help="Stages, 0/1 or yes/no, or a score.")],
    location: LakeDir = "lake",
    period: Annotated[
        Literal["month", "quarter"] | None, Option(help="Of the trend. With source.date, quarter by default.")
    ] = None,
    scored: Annotated[bool, Option("--scored", help="Also measure the ranks that score stored.")] = False,
    overrides: Overrides = None,
) -> None:
    """Impact ratios of a real outcome, and the steps at which a group loses people."""
    from fairrank.config import load_config

    config = load_config(config_file, overrides or ())
    with writable_lake(location, config.source, bool(config.catalog)) as (lake, inputs):
        from fairrank.jobs.cli.results import print_audit
        from fairrank.pipeline import audit as pipeline

        json_line.note(run_id=run_id)
        pipeline.audit(lake, inputs, config, run_id, outcome, period, scored)
        print_audit(lake, run_id)
