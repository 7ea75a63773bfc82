"""`fairrank migrate` brings a lake up to date."""

from fairrank.jobs.cli.options import LakeDir, writable_lake


def migrate(lake: LakeDir = "lake") -> None:
    """Bring a lake of an earlier release up to date. Any command that writes does this first."""
    with writable_lake(lake) as (opened, _):
        opened.require_runs()
        print(f"{opened.location} has lake format {opened.format()}")
