"""Seeds that are the same in every process."""

import hashlib
import json


def derive_seed(*parts: int | str | None) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:7])
