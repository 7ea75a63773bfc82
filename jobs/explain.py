"""`fairrank explain` gives the reasons for one person's rank."""

from typing import Annotated

from typer import Option

from fairrank.jobs.cli.options import LakeDir


def explain(
    run_id: Annotated[str, Option(metavar="SCORING_RUN")],
    person: Annotated[str, Option("--id", metavar="PERSON")],
    pool: Annotated[str | None, Option(metavar="POOL", help="By default, every pool that they are in.")] = None,
    location: LakeDir = "lake",
) -> None:
    """Say what counted for and against one scored applicant."""
    from fairrank.lake.sql import Queries
    from fairrank.report import explanation

    print(explanation.of_run(Queries(location), run_id, person, pool))
