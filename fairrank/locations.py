"""Paths and URIs as users write them."""

import os
import re
from pathlib import Path

from fairrank.errors import UsageError

GLOB = re.compile(r"[*?\[]")
STORES = {"s3": "S3", "s3a": "S3", "abfs": "Azure", "abfss": "Azure", "az": "Azure", "gs": "GCS"}
URI_SCHEME = re.compile(r"[A-Za-z][\w+.-]+:/")
PASSWORD_IN_URI = re.compile(r"^[^/]+//[^/@:]*:(?!\d+/)[^@]*@")
"""As in s3://key:secret@bucket. Digits after the colon are a port."""
SIGNATURE_IN_URI = re.compile(r"[?&](sig|X-\w+-Signature)=")


def local_path(location: str) -> Path | None:
    """Returns the path on this machine, or None for a URI of another file system."""
    if location.startswith("file:"):
        return Path(re.sub(r"^file:(//)?", "", location))
    return None if URI_SCHEME.match(location) else Path(location)


def object_store(location: str) -> str | None:
    """Returns "S3", "Azure" or "GCS", or None if the location is on none of them."""
    scheme, separator, _ = location.partition("://")
    return STORES.get(scheme) if separator else None


def needs_hadoop(location: str) -> bool:
    """Says whether only Spark can write there, as on hdfs: and dbfs:."""
    return local_path(location) is None and object_store(location) is None


def absolute(location: str) -> str:
    """Returns a path in full, or a URI without its last slash. Fails if the URI holds a credential."""
    path = local_path(location)
    if path is not None:
        return os.path.normpath(path.expanduser().absolute())
    # Locations are printed, and kept in the run log.
    if PASSWORD_IN_URI.search(location) or SIGNATURE_IN_URI.search(location):
        scheme = location.partition(":")[0]
        raise UsageError(f"A {scheme}: URI holds a credential. Give that in the environment.")
    return location.rstrip("/")
