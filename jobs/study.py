"""`fairrank run`, and each of its seven jobs alone."""

from collections.abc import Callable

from fairrank.errors import UsageError
from fairrank.jobs.cli import json_line
from fairrank.jobs.cli.options import ConfigFile, LakeDir, OptionalRunId, Overrides, writable_lake

HELP = {
    "run": "The whole study. With the id of an unfinished run, resumes it.",
    "ingest": "Read the source into its raw table.",
    "validate": "Sort the raw rows into candidates and quarantine.",
    "split": "Hold rows out for testing.",
    "preprocess": "Fit the scalers and pre-processors.",
    "train": "Train the rankers.",
    "rank": "Rank the held-out rows by every method.",
    "evaluate": "Measure the rankings and compare the methods.",
}


def command_for(job: str) -> Callable[..., None]:
    """Returns the command for one of the names in `HELP`. They all take the same options."""

    def command(
        config_file: ConfigFile, location: LakeDir = "lake", run_id: OptionalRunId = None, overrides: Overrides = None
    ) -> None:
        from fairrank.config import load_config

        config = load_config(config_file, overrides or ())
        if run_id is None and job != "run":
            raise UsageError(f"`{job}` needs --run-id, which ties it to the other jobs of its run")
        with writable_lake(location, config.source, bool(config.catalog)) as (lake, inputs):
            from fairrank.jobs.cli.results import print_decision
            from fairrank.pipeline.study.order import new_run_id, study

            if run_id is None:
                run_id = new_run_id()
            json_line.note(run_id=run_id)
            study(lake, inputs, config, run_id, job)
            if job in ("run", "evaluate"):
                print_decision(lake, run_id)

    return command
