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
"""Filled in as the command learns them. Empty without --json."""


@contextmanager
def as_json() -> Iterator[None]:
    """Whatever the command prints becomes the object's `message`."""
    fields.update(command=None, status="failed", exit_code=1, error=None, run_id=None, lake=None, rows=None)
    try:
        with redirect_stdout(io.StringIO()) as printed:
            yield
        fields.update(status="succeeded", exit_code=0)
    except SystemExit as stop:
        # Typer and `main` both exit while they handle the failure.
        cause = getattr(stop.__context__, "format_message", lambda: fields["error"])()
        fields.update(exit_code=stop.code, error=cause)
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
    note(error=str(failure))
    with suppress(FairrankError):  # Standard error may be closed.
        say(f"fairrank: {failure}")


def note(**known: Any) -> None:
    if fields:
        fields.update(known)


def show_rows(result: pa.RecordBatchReader, form: Format = Format.table, **style: Any) -> None:
    if not fields:
        return show(result, form, **style)
    with redirect_stdout(io.StringIO()) as printed:
        show(result, Format.json)
    note(rows=json.loads(printed.getvalue()))
