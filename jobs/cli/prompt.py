"""The prompt of `fairrank sql`."""

import sys

from fairrank.errors import FairrankError
from fairrank.jobs.cli.output import Format, show
from fairrank.lake.sql import Queries
from fairrank.lake.tables import tables, views
from fairrank.progress import say

HELP = "End a query with ; and Enter. .tables lists what there is, DESCRIBE NAME; shows its columns, .quit leaves."


def prompt(queries: Queries, form: Format) -> None:
    """Also reads a script from a pipe, and then stops at the first error."""
    interactive = sys.stdin.isatty()
    if interactive:
        import readline  # noqa: F401  Gives `input` its history and line editing.

        say(HELP)
    pending, ended = "", False
    while not ended:
        try:
            try:
                line = input(("     ...> " if pending else "fairrank> ") if interactive else "")
            except EOFError:
                line, ended = "", True
            if not pending and line.strip() in (".quit", ".exit", "quit", "exit"):
                return
            if not pending and line.strip().startswith("."):
                print(_listing() if line.strip() == ".tables" else HELP)
            elif (pending := f"{pending}\n{line}".strip()) and (ended or pending.endswith(";")):
                query, pending = pending, ""
                queries.refresh()
                show(queries.stream(query), form)
        except KeyboardInterrupt:
            pending = ""
            print()
        except FairrankError as error:
            if not interactive:
                raise
            say(str(error))


def _listing() -> str:
    lines = [
        f"{name:22}{'view':11}{view.comment.split('. ')[0].split(':')[0].rstrip('.')}" for name, view in views().items()
    ]
    return "\n".join([*lines, *(f"{name:22}{table.access:11}{table.comment}" for name, table in tables().items())])
