"""Aliases for finished studies."""

from datetime import UTC, datetime

from fairrank.columns import records
from fairrank.errors import UsageError
from fairrank.lake import locks
from fairrank.lake.runlog import RunLog
from fairrank.lake.store import Lake
from fairrank.lake.tables import check_name


def promote(lake: Lake, run_id: str, alias: str) -> str:
    """Makes the alias mean a finished study, and returns an account of it."""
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
        previous_run = aliases(lake).get(alias)
        history = [*lake.records("promotions", run_id=run_id), {"alias": alias, "promoted_at": datetime.now(UTC)}]
        lake.replace("promotions", records(history), run_id=run_id)
        if catalog := log.config().catalog:
            lake.register(catalog)
    if previous_run:
        return f"{alias} now means {run_id}; it meant {previous_run}"
    return f"{alias} now means {run_id}"


def aliases(lake: Lake) -> dict[str, str]:
    """Returns the run that each alias means, which is the one that was promoted last."""
    promotions = lake.fetch("promotions").sort_by("promoted_at").to_pylist()
    return {promotion["alias"]: promotion["run_id"] for promotion in promotions}
