"""Holds out test rows, and names the protected groups."""

from fairrank.stages import split as stage

from .context import Run


def split(run: Run) -> None:
    splits, sizes = stage.split(run.read("sensitive_attributes")[0], run.config, run.cached)
    run.write(splits=splits, group_sizes=run.lake.frame("group_sizes", sizes.to_dict("records")).coalesce(1))
