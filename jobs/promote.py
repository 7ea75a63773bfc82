"""Aliases for finished studies."""

from datetime import UTC, datetime

from pyspark.sql import functions as F

from fairrank.errors import UsageError
from fairrank.lake import catalog, locks
from fairrank.lake.runlog import RunLog
from fairrank.lake.store import Lake
from fairrank.lake.tables import check_name


def promote(lake: Lake, run_id: str, alias: str) -> str | None:
    """Returns the run that the alias meant before."""
    check_name("alias", alias)
    with locks.writing(lake.location, check_name("run id", run_id)):
        log = RunLog(lake, run_id)
        log.require_finished_study()
        if RunLog(lake, alias).rows:
            raise UsageError(f"{alias} is the id of a run, so it cannot be an alias")
        before = aliases(lake).get(alias)
        history = [
            *lake.read("promotions", run_id).toArrow().to_pylist(),
            {"alias": alias, "promoted_at": datetime.now(UTC)},
        ]
        lake.replace("promotions", lake.frame("promotions", history).coalesce(1), run_id)
        if name := log.config().catalog:
            catalog.register(lake, name)
        return before


def aliases(lake: Lake) -> dict[str, str]:
    if not lake.exists("promotions"):
        return {}
    return dict(lake.read("promotions").groupBy("alias").agg(F.max_by("run_id", "promoted_at")).collect())


def resolve(lake: Lake, name: str) -> str:
    return aliases(lake).get(name, name)
