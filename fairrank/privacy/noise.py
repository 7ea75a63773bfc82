"""Noise for the open figures of runs that recur.

Rounding alone would not do: whenever a rounded count moves between two nights, it names the newcomer's group. Nor would
noise that stays the same. So each scope, such as one occupation in one quarter, has a key that is a digest of its
people. One more person changes the key, and with it all of that scope's noise. A scope that has not changed keeps its
noise, so that running an audit again gives nothing to average.
"""

import hashlib
from typing import Any

import numpy as np
from scipy.special import ndtri

from fairrank import chance
from fairrank.arrays.types import Array

BASE = 5
"""Open counts are multiples of this, so that nobody takes them for exact."""


def key_of(*figures: Any) -> int:
    """Digests exact figures into a key for noise. Nobody can find the key who does not know them."""
    digest = hashlib.sha256(repr(figures).encode()).digest()
    return int.from_bytes(digest[:8], signed=True)


def draws(keys: Array, *labels: Any) -> Array:
    """A standard normal draw for each key. Each label is a column or one value, and other labels give other draws."""
    hashes = chance.extend(np.array(keys, np.int64), *labels)
    return ndtri(chance.uniform(hashes).clip(1e-9))  # A uniform draw of 0 would give minus infinity.


def rounded(counts: Any) -> Any:
    """Each count, rounded to the nearest multiple of BASE."""
    return BASE * np.round(counts / BASE) + 0.0  # Adding zero removes the sign of -0.


def p_level(p: Array, significance: float) -> Array:
    """Each p-value rounded up to 0.001, to `significance` or to 1. Its digits would give the counts back."""
    return np.select([p <= 0.001, p <= significance, p <= 1], [0.001, significance, 1], np.nan)
