"""What a metric is given, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from fairrank.arrays.types import Array

MOST_PAIRS = 5000
UNKNOWN_NAME = "unknown"


class Grouping(NamedTuple):
    """One attribute, or the intersection of all. Codes index `names`, or are UNKNOWN."""

    attribute: str
    codes: Array
    names: tuple[str, ...]


class Reading(NamedTuple):
    values: Array
    """One for each method; NaN where it is undefined."""
    k: int | None = None
    attribute: str | None = None
    group_name: str | None = None


@dataclass(frozen=True)
class RankedPool:
    """One pool as every method ranked it. People are in a seeded random order."""

    ranks: Array
    """Methods × people, from 1."""
    relevance: Array
    features: Array
    groupings: tuple[Grouping, ...] = ()
    """The last is the finest."""
    protected: Grouping | None = None
    """Codes are 1, 0 or UNKNOWN; the name at 1 says who is protected."""
    original: int | None = None
    """The row of `ranks` that holds `original`."""
    ks: tuple[int, ...] = (10,)
    equal_target: bool = False

    @property
    def size(self) -> int:
        return self.ranks.shape[1]

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        return pairs_of(self.size)

    def undefined(self) -> Array:
        return np.full(len(self.ranks), np.nan)

    def selected(self, grouping: Grouping, k: int) -> Array:
        """Methods × groups: how many are in the top k. The last column counts the unknown."""
        width = len(grouping.names) + 1
        method, person = np.nonzero(self.ranks <= k)
        cells = method * width + grouping.codes[person] % width
        return np.bincount(cells, minlength=len(self.ranks) * width).reshape(-1, width)

    def sizes(self, grouping: Grouping) -> Array:
        width = len(grouping.names) + 1
        return np.bincount(grouping.codes % width, minlength=width)


Metric = Callable[[RankedPool], Iterator[Reading]]


def pairs_of(size: int) -> tuple[Array, Array]:
    """All pairs of row numbers, or in a large pool a sample that is the same for every method."""
    if size * (size - 1) // 2 <= MOST_PAIRS:
        return _all_pairs(size)
    first, step = _fractions()
    left = (first * size).astype(int)
    return left, (left + 1 + (step * (size - 1)).astype(int)) % size


@cache
def _all_pairs(size: int) -> tuple[Array, Array]:
    return np.triu_indices(size, 1)


@cache
def _fractions() -> Array:
    # A fixed seed is enough, because the order of the people is already seeded.
    return np.random.default_rng(0).random((2, MOST_PAIRS))
