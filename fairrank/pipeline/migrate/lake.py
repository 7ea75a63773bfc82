"""The order of a migration."""

from fairrank.lake import format_1, locks
from fairrank.lake.runlog import RunLog
from fairrank.lake.store import Lake
from fairrank.lake.tables import format_version
from fairrank.pipeline.migrate.format_1 import from_format_1
from fairrank.pipeline.migrate.format_2 import from_format_2
from fairrank.progress import say, showing
from fairrank.sources.inputs import Inputs


@showing("migrate")
def migrate(lake: Lake, inputs: Inputs) -> None:
    """Brings a lake of an earlier format up to date.

    Each part can be repeated, and the format of `runs` changes last. So if it dies, the next command finishes it.
    """
    with locks.table_lock(lake.location, "migration"):
        if lake.format() == format_version():
            return  # Another job was first.
        with locks.removing(lake.location):
            say(f"Migrating {lake.location} to lake format {format_version()}, once")
            run_ids = sorted({row["run_id"] for row in lake.records("runs")})
            logs = [RunLog(lake, run_id) for run_id in run_ids]
            if format_1.is_format_1(lake):
                from_format_1(lake, logs, inputs)
            from_format_2(lake, logs)
            lake.replace("runs", lake.fetch("runs"))  # Writing a table whole gives it the current format.
