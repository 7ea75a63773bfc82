"""The `fairrank` command. Each job imports what it needs when it is called, so that `sql` starts fast."""

import sys
import traceback
from contextlib import nullcontext, suppress

import typer

from fairrank import stopping
from fairrank.errors import FairrankError
from fairrank.jobs import (
    audit,
    compare,
    dossier,
    erase,
    explain,
    hold,
    match,
    migrate,
    promote,
    prune,
    report,
    score,
    shortlist,
    sql,
    study,
)
from fairrank.jobs.cli import json_line, spark_files
from fairrank.jobs.cli.options import startup, take_shared_options
from fairrank.jobs.cli.streams import OutputClosed, named_streams
from fairrank.progress import say

app = typer.Typer(
    help="Make the ranking of job applicants fairer, and see whether it worked.\n\n"
    "Every command takes --engine embedded|spark. The default is embedded, unless the call needs Spark or has one of "
    "spark-submit's options, such as --master, --remote and --conf. --json prints the result as one JSON object. "
    "--verbose shows Spark's log and tracebacks, which may quote applicants' values.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for job, summary in study.HELP.items():
    app.command(job, help=summary)(study.command_for(job))
for command in (
    match.match,
    score.score,
    shortlist.shortlist,
    explain.explain,
    audit.audit,
    sql.sql,
    report.report,
    compare.compare,
    dossier.dossier,
    promote.promote,
    hold.hold,
    erase.erase,
    prune.prune,
    migrate.migrate,
    spark_files.jars,
    spark_files.application,
):
    app.command()(command)


def main() -> None:
    """Runs the command in `sys.argv`."""
    as_json = json_line.as_json() if "--json" in sys.argv else nullcontext()
    with stopping.on_signals(), named_streams(), as_json:
        _run_and_report_failure()


def _run_and_report_failure() -> None:
    """Runs the command. A failure ends it with one plain line and the exit code of its kind."""
    try:
        command = take_shared_options(sys.argv[1:])
        json_line.note(command=command[0] if command else None)
        _invoke(command)
        sys.stdout.flush()
    except OutputClosed:
        pass  # Piped into `head`.
    except (Exception, KeyboardInterrupt) as error:
        failure = stopping.cause_of(error)
        if startup.verbose:
            with suppress(FairrankError):
                say(traceback.format_exc())
        json_line.report(failure)
        sys.exit(failure.exit_code)


def _invoke(command: list[str]) -> None:
    """Gives the command to Typer, which always exits. Returns instead on success, and raises what Typer hid."""
    try:
        app(command, prog_name="fairrank")
    except SystemExit as stop:
        # Typer exits without a word on an interruption, and on any broken pipe or socket.
        if stopping.requested():
            raise KeyboardInterrupt from stop
        if isinstance(stop.__context__, BrokenPipeError):
            raise stop.__context__ from None
        if stop.code:  # Databricks counts even SystemExit(0) as a failure.
            raise
