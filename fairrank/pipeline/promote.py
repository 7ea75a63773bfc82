"""Aliases for finished studies."""

from datetime import UTC, datetime
from typing import NamedTuple

from fairrank.arrays.types import unknown_name
from fairrank.columns import records
from fairrank.errors import UsageError
from fairrank.lake import locks
from fairrank.lake.runlog import RunLog
from fairrank.lake.store import Lake
from fairrank.lake.tables import check_name


class Promotion(NamedTuple):
    """What an alias means."""

    run_id: str
    method: str | None
    """The pinned method. With None, it is the one that the study recommends."""

    def __str__(self) -> str:
        return f"{self.method} of {self.run_id}" if self.method else self.run_id


def promote(lake: Lake, run_id: str, alias: str, method: str | None = None) -> str:
    """Makes the alias mean a finished study, or one of its methods, and returns an account of it."""
    check_name("alias", alias)
    check_name("run id", run_id)
    if alias == run_id:
        raise UsageError(f"{alias} is the id of a run, so it cannot be an alias")
    # The second lock keeps out a run that is starting under the alias's name.
    with locks.writing(lake.location, run_id), locks.writing(lake.location, alias):
        log = RunLog(lake, run_id)
        log.require_finished_study()
        if RunLog(lake, alias).rows:
            raise UsageError(f"{alias} is the id of a run, so it cannot be an alias")
        config = log.config()
        methods = [studied.name for studied in config.methods]
        if method is not None and method not in methods:
            raise UsageError(f"The run {run_id} has an {unknown_name('method', method, methods)}")
        previous = aliases(lake).get(alias)
        promotion = {"alias": alias, "promoted_at": datetime.now(UTC), "method": method}
        lake.replace("promotions", records([*lake.records("promotions", run_id=run_id), promotion]), run_id=run_id)
        if config.catalog:
            lake.register(config.catalog)

    account = f"{alias} now means {Promotion(run_id, method)}"
    if previous:
        account += f"; it meant {previous}"
    if previous and previous.method and not method:
        account += ". No method is pinned now, so score takes the recommended one"
    return account


def aliases(lake: Lake) -> dict[str, Promotion]:
    """Returns what each alias means, which is what was promoted last."""
    promotions = lake.fetch("promotions").sort_by("promoted_at").to_pylist()
    return {row["alias"]: Promotion(row["run_id"], row["method"]) for row in promotions}


def resolved(lake: Lake, name: str) -> Promotion:
    """What a run's id or an alias means."""
    return aliases(lake).get(name) or Promotion(check_name("run id", name), None)
