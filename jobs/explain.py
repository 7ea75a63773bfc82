"""`fairrank explain` gives the reasons for one person's rank."""

from typing import Annotated

from typer import Option

from fairrank.errors import UsageError
from fairrank.jobs.cli.options import LakeDir


def explain(
    run_id: Annotated[str, Option(metavar="SCORING_RUN")],
    person: Annotated[str, Option("--id", metavar="PERSON")],
    pool: Annotated[str | None, Option(metavar="POOL", help="By default, every pool that they are in.")] = None,
    as_notice: Annotated[bool, Option("--notice", help="As a letter to the applicant.")] = False,
    contact: Annotated[str | None, Option(metavar="TEXT", help="Whom the letter tells them to contact.")] = None,
    location: LakeDir = "lake",
) -> None:
    """Say what counted for and against one scored applicant."""
    from fairrank.lake.sql import Queries
    from fairrank.report import explanation, notice

    if contact and not as_notice:
        raise UsageError("--contact goes with --notice")
    queries = Queries(location)
    if as_notice:
        print(notice.of_run(queries, run_id, person, pool, contact))
    else:
        print(explanation.of_run(queries, run_id, person, pool))
