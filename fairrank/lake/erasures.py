"""The list of erased people, as digests that only the holder of a key can test an id against."""

import hashlib
import hmac
import os
import secrets
import uuid
from collections.abc import Callable, Collection

import pyarrow as pa

from fairrank.columns import records
from fairrank.errors import UsageError
from fairrank.lake.store import Lake

KEY_VARIABLE = "FAIRRANK_ERASURE_KEY"
SHORTEST_KEY = 32
"""In characters. Whoever guesses the key can test ids against the list."""


def bar(lake: Lake, ids: Collection[str]) -> None:
    """Adds people to the list, so that later jobs leave them out."""
    key = _key(lake, create=True)
    digests = [{"id_digest": _digest(key, person), "key_id": _key_id(key)} for person in ids]
    lake.replace("erasures", records(digests).sort_by("id_digest"), run_id=uuid.uuid4().hex)


def barred(lake: Lake) -> Callable[[str], bool] | None:
    """Returns a function that says whether an id is on the list, or None if the list is empty."""
    digests = frozenset(lake.fetch("erasures", ["id_digest"])["id_digest"].to_pylist())
    if not digests:
        return None
    key = _key(lake)
    return lambda person: _digest(key, person) in digests


def readmit(lake: Lake, ids: Collection[str]) -> set[str]:
    """Lets erased ids into later jobs again. Returns those that had been barred."""
    erasures = lake.fetch("erasures")
    if not len(erasures):
        return set()
    key = _key(lake)
    stored_digests = erasures["id_digest"].to_pylist()
    id_of_digest = {_digest(key, person): person for person in ids}
    lake.replace("erasures", erasures.filter([digest not in id_of_digest for digest in stored_digests]))
    return {id_of_digest[digest] for digest in stored_digests if digest in id_of_digest}


def key_old_digests(lake: Lake) -> None:
    """Signs the digests of a lake of format 1, which are plain SHA-256 that anyone could test an id against."""
    if any(row["key_id"] is None for row in lake.records("erasures", ["key_id"])):
        key = _key(lake, create=True)
        rows = lake.records("erasures")
        for row in rows:
            if not row["key_id"]:
                row["id_digest"] = _signed(key, row["id_digest"])
                row["key_id"] = _key_id(key)
        lake.replace("erasures", records(rows))
    lake.vacuum("erasures")


def _key(lake: Lake, create: bool = False) -> bytes:
    """Returns the key from the environment or else the lake, and fails unless it is the one that signed the list.

    With `create`, a lake that has never had a key is given one.
    """
    key_ids_in_use = set(lake.fetch("erasures", ["key_id"])["key_id"].drop_null().to_pylist())
    secret = os.environ.get(KEY_VARIABLE) or _stored_secret(lake)
    if secret is None and create and not key_ids_in_use:
        secret = secrets.token_hex(32)
        lake.replace("erasure_key", pa.table({"secret": [secret]}), run_id="key")
    if secret is None:
        raise _unusable_key(lake, "missing")
    key = secret.encode()
    if key_ids_in_use - {_key_id(key)}:
        raise _unusable_key(lake, "not the one that erase used")
    if len(secret) < SHORTEST_KEY:
        raise UsageError(f"{KEY_VARIABLE} is too short to be secret; use at least {SHORTEST_KEY} random characters")
    return key


def _stored_secret(lake: Lake) -> str | None:
    rows = lake.records("erasure_key")
    return rows[0]["secret"] if rows else None


def _unusable_key(lake: Lake, fault: str) -> UsageError:
    return UsageError(
        f"The erasure key of {lake.location} is {fault}, "
        f"so erased people cannot be kept out. Restore the table erasure_key, or set {KEY_VARIABLE} to the key."
    )


def _digest(key: bytes, person: str) -> str:
    # The inner hash is what format 1 stored, so its digests can be signed without knowing the ids.
    return _signed(key, hashlib.sha256(f"fairrank:{person}".encode()).hexdigest())


def _signed(key: bytes, text: str) -> str:
    return hmac.digest(key, text.encode(), "sha256").hex()


def _key_id(key: bytes) -> str:
    """Returns a label that tells keys apart and does not reveal them."""
    return _signed(key, "key id")[:16]
