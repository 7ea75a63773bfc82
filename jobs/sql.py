"""`fairrank sql` queries the lake."""

from typing import Annotated

from typer import Argument, Option

from fairrank import stopping
from fairrank.jobs.cli import json_line
from fairrank.jobs.cli.options import LakeDir
from fairrank.jobs.cli.output import Format


def sql(
    query: Annotated[str | None, Argument(help="In DuckDB's dialect. Without one, a prompt opens.")] = None,
    location: LakeDir = "lake",
    output_format: Annotated[Format, Option("--format")] = Format.table,
) -> None:
    """Query the tables and views, without Spark."""
    from fairrank.jobs.cli.prompt import prompt
    from fairrank.lake.sql import Queries

    if query is None:
        stopping.leave_to_prompt()
        prompt(Queries(location), output_format)
    else:
        json_line.show_rows(Queries(location).stream(query), output_format)
