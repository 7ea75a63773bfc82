"""`fairrank migrate` brings a lake up to date."""

from fairrank.jobs.cli.options import LakeDir, writable_lake


def migrate(location: LakeDir = "lake") -> None:
    """Bring a lake of an earlier release up to date. Any command that writes does this first."""
    with writable_lake(location) as (lake, _):
        lake.require_runs()
        print(f"{lake.location} has lake format {lake.format()}")
