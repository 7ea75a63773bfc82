"""The prompt of `fairrank sql`."""

import sys

from fairrank.errors import FairrankError
from fairrank.jobs.cli.output import Format, show
from fairrank.lake.sql import Queries
from fairrank.lake.tables import tables, views
from fairrank.progress import say

HELP = "End a query with ; and Enter. .tables lists what there is, DESCRIBE NAME; shows its columns, .quit leaves."
QUIT_WORDS = (".quit", ".exit", "quit", "exit")


def prompt(queries: Queries, output_format: Format) -> None:
    """Reads queries from standard input and prints their rows. A script from a pipe stops at its first error."""
    interactive = sys.stdin.isatty()
    if interactive:
        import readline  # noqa: F401  Gives `input` its history and line editing.

        say(HELP)
    unfinished_query = ""
    input_has_ended = False
    while not input_has_ended:
        try:
            line = _read_line(interactive, continues_query=bool(unfinished_query))
            input_has_ended = line is None
            line = line or ""
            if not unfinished_query and line.strip() in QUIT_WORDS:
                return
            if not unfinished_query and line.strip().startswith("."):
                print(_listing() if line.strip() == ".tables" else HELP)
                continue
            query = f"{unfinished_query}\n{line}".strip()
            if query and (input_has_ended or query.endswith(";")):
                unfinished_query = ""
                queries.refresh()
                show(queries.stream(query), output_format)
            else:
                unfinished_query = query
        except KeyboardInterrupt:
            unfinished_query = ""
            print()
        except FairrankError as error:
            if not interactive:
                raise
            say(str(error))


def _read_line(interactive: bool, continues_query: bool) -> str | None:
    """Returns the next line, or None at the end of the input."""
    label = "     ...> " if continues_query else "fairrank> "
    try:
        return input(label if interactive else "")
    except EOFError:
        return None


def _listing() -> str:
    """Returns a line for each view and table, with its access and what it holds."""
    lines = []
    for name, view in views().items():
        first_sentence = view.comment.partition(". ")[0]
        summary = first_sentence.partition(":")[0].rstrip(".")
        lines.append(f"{name:22}{'view':11}{summary}")
    for name, table in tables().items():
        lines.append(f"{name:22}{table.access:11}{table.comment}")
    return "\n".join(lines)
