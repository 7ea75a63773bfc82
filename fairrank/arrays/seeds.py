"""Seeds that are the same in every process."""

import hashlib
import json

SEED_BYTES = 7
"""So that a seed fits a signed 64-bit integer."""


def derive_seed(*parts: int | str | None) -> int:
    """A seed that follows from these parts alone, such as the study's seed, a split and an occupation."""
    digest = hashlib.sha256(json.dumps(parts).encode()).digest()
    return int.from_bytes(digest[:SEED_BYTES])
