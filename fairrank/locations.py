"""Paths and URIs as users write them."""

import os
import re
from pathlib import Path


def local_path(location: str) -> Path | None:
    """The path on this machine, or None for a URI of another file system."""
    if location.startswith("file:"):
        return Path(re.sub(r"^file:(//)?", "", location))
    return None if re.match(r"[A-Za-z][\w+.-]+:/", location) else Path(location)


def absolute(location: str) -> str:
    path = local_path(location)
    return location.rstrip("/") if path is None else os.path.normpath(path.expanduser().absolute())
