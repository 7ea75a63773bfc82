"""Where a report may be written. A slip of `--out` must cost no file."""

import os
import uuid
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from fairrank.errors import FairrankError, UsageError
from fairrank.lake.store import Lake
from fairrank.lake.tables import tables

PAGES = (".html", ".htm")
WORKBOOKS = (".xlsx",)


def checked(out: Path, lake: Lake) -> Path:
    """Returns the real file behind `out`. Refuses one that a report must not replace."""
    target = with_suffix_in(out, (*PAGES, *WORKBOOKS), "a report is written to a file that ends in .html or .xlsx")
    require_outside_tables(target, lake)
    if is_other_workbook(target, first_sheets=["Summary", "Impact ratios"]):
        raise UsageError(f"{out}: this workbook is no report of fairrank's; choose another name, or remove it first")
    return target


def require_outside_tables(target: Path, lake: Lake) -> None:
    reserved = {(lake.root / name).resolve() for name in (*tables(), "_locks")} if lake.root else set()
    if any(folder in reserved or (folder / "_delta_log").is_dir() for folder in target.parents):
        raise UsageError(f"{target}: this is inside a table's folder; write the file elsewhere")


def with_suffix_in(out: Path, suffixes: Collection[str], advice: str) -> Path:
    """Returns the real file behind `out`, if both have one of these suffixes."""
    target = out.expanduser().resolve()
    if not {out.suffix.lower(), target.suffix.lower()} <= set(suffixes):
        raise UsageError(f"{out}: {advice}")
    return target


def replace(target: Path, content: bytes, restricted: bool) -> None:
    """Writes the file, keeping the old one until the new is whole. Only its owner can read a restricted one."""
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    permissions = 0o600 if restricted else 0o666
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, permissions)
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.is_file() and not restricted:
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        is_wrong_call = isinstance(error, FileNotFoundError | IsADirectoryError | NotADirectoryError | PermissionError)
        error_type = UsageError if is_wrong_call else FairrankError
        raise error_type(f"{target}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def is_other_workbook(file: Path, first_sheets: list[str]) -> bool:
    """Whether the file is a workbook that does not start with these sheets, such as the user's own export."""
    if not (file.is_file() and file.suffix.lower() in WORKBOOKS):
        return False
    import python_calamine as calamine

    try:
        sheets = calamine.CalamineWorkbook.from_path(file).sheet_names
    except (calamine.CalamineError, OSError):
        return file.stat().st_size > 0  # It has a password, or is text under this name.
    return sheets[: len(first_sheets)] != first_sheets
