"""What `--json` prints: one object on one line, whether the command succeeded or failed."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any

import pyarrow as pa

from fairrank.errors import FairrankError
from fairrank.jobs.cli.output import Format, show
from fairrank.jobs.cli.streams import OutputClosed
from fairrank.progress import say

fields: dict[str, Any] = {}
"""The object's fields, filled in as the command learns them. Empty without --json."""


@contextmanager
def as_json() -> Iterator[None]:
    """Prints the object when the block ends. Whatever the block prints becomes the object's `message`."""
    fields.update(command=None, status="failed", exit_code=1, error=None, run_id=None, lake=None, rows=None)
    try:
        with redirect_stdout(io.StringIO()) as printed:
            yield
        fields.update(status="succeeded", exit_code=0)
    except SystemExit as stop:
        fields["exit_code"] = stop.code
        # Typer exits while it handles a wrong call, so its error is the context. Ours was noted by `report`.
        typer_error: Any = stop.__context__
        if hasattr(typer_error, "format_message"):
            fields["error"] = typer_error.format_message()
        raise
    finally:
        line = json.dumps(fields | {"message": printed.getvalue().strip() or None})
        fields.clear()
        _print(line)


def _print(line: str) -> None:
    try:
        print(line, flush=True)
    except FairrankError as error:
        report(error)
        if not isinstance(error, OutputClosed):
            sys.exit(error.exit_code)


def report(failure: FairrankError) -> None:
    """Says why the command failed, on standard error and in the object."""
    note(error=str(failure))
    with suppress(FairrankError):  # Standard error may be closed.
        say(f"fairrank: {failure}")


def note(**values: Any) -> None:
    """Sets fields of the object. Without --json, does nothing."""
    if fields:
        fields.update(values)


def show_rows(batches: pa.RecordBatchReader, output_format: Format = Format.table, rule: bool = True) -> None:
    """Prints a query's rows, or with --json makes them the object's `rows`."""
    if not fields:
        show(batches, output_format, rule)
        return
    with redirect_stdout(io.StringIO()) as printed:
        show(batches, Format.json)
    note(rows=json.loads(printed.getvalue()))
