"""`fairrank shortlist` writes a scoring run's pools for a recruiter."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fairrank.jobs.cli.options import LakeDir


def shortlist(
    run_id: Annotated[str, Option(metavar="SCORING_RUN")],
    out: Annotated[Path, Option(metavar="FILE.html", help="Or FILE.xlsx, or FILE.csv.")],
    pool: Annotated[str | None, Option("--pool", metavar="POOL", help="By default, all of the run's.")] = None,
    location: LakeDir = "lake",
) -> None:
    """Write a scoring run's ranks with their evidence and reasons, without Spark."""
    from fairrank.lake.sql import Queries
    from fairrank.report import destination
    from fairrank.report.formats import readable
    from fairrank.report.shortlist import files, of_run

    queries = Queries(location)
    target = files.checked_target(out)
    destination.require_outside_tables(target, queries.lake)
    ranked = of_run.shortlist_of(queries, run_id, pool, files.most_people(target))
    files.write(ranked, target)
    print(*map(readable, [*ranked.summary(), *ranked.notes, target]), sep="\n")
