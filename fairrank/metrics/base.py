"""What a metric is given, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from fairrank.arrays.types import Array

MOST_PAIRS = 5000
"""A pool with more pairs of people is measured on a sample of them, so that nothing is quadratic."""
UNKNOWN_NAME = "unknown"


class Grouping(NamedTuple):
    """One attribute, or an intersection of several. Codes index `names`, or are UNKNOWN."""

    attribute: str
    codes: Array
    names: tuple[str, ...]


class Reading(NamedTuple):
    """One figure of a metric for a pool, with the k, attribute and group that it is about, if any."""

    values: Array
    """One for each method; NaN where it is undefined."""
    k: int | None = None
    attribute: str | None = None
    group_name: str | None = None


@dataclass(frozen=True)
class RankedPool:
    """The held-out people of one pool, in a seeded random order, as every method ranked them."""

    ranks: Array
    """Methods × people: the place among all who were ranked, from 1."""
    relevance: Array
    """For each person: how good the past judgement of them was."""
    features: Array
    """People × features, scaled."""
    groupings: tuple[Grouping, ...] = ()
    """The groups by each attribute and intersection. The last is the finest."""
    protected: Grouping | None = None
    """Codes are 1, 0 or UNKNOWN; the name at 1 says who is protected."""
    original: int | None = None
    """The row of `ranks` that holds `original`."""
    ks: tuple[int, ...] = (10,)
    equal_target: bool = False
    """Whether the groups should have equal shares of the top, and not their shares of the pool."""
    others: int = 0
    """How many more people were ranked with these, and were not held out."""
    tier: Array | None = None
    """For each person, their tier by the knock-outs. Every method ranks a lower one first."""

    @property
    def size(self) -> int:
        return self.ranks.shape[1]

    @cached_property
    def order(self) -> Array:
        """Methods × people: the place among the held-out alone, from 1."""
        if self.ranks.max() == self.size:
            return self.ranks
        return self.ranks.argsort(axis=1).argsort(axis=1) + 1

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        return pairs_of(self.size)

    def selects(self, k: int) -> bool:
        """Whether the top k leaves anyone out. If not, the pool says nothing of who reaches the top."""
        return self.size + self.others > k

    def depth(self, k: int) -> int:
        """How many of the held-out make up as large a share as the top k does of the whole pool."""
        return min(self.size, max(1, round(k * self.size / (self.size + self.others))))

    def undefined(self) -> Array:
        """NaN for each method."""
        return np.full(len(self.ranks), np.nan)

    def selected(self, grouping: Grouping, k: int) -> Array:
        """Methods × groups: how many are in the top k. The last column counts the unknown."""
        width = len(grouping.names) + 1
        method, person = np.nonzero(self.ranks <= k)
        # UNKNOWN is -1, which the remainder turns into the last column.
        cells = method * width + grouping.codes[person] % width
        return np.bincount(cells, minlength=len(self.ranks) * width).reshape(-1, width)

    def sizes(self, grouping: Grouping) -> Array:
        """How many people each group has. The last entry counts the unknown."""
        width = len(grouping.names) + 1
        return np.bincount(grouping.codes % width, minlength=width)


Metric = Callable[[RankedPool], Iterator[Reading]]


def pairs_of(size: int) -> tuple[Array, Array]:
    """All pairs of row numbers, or in a large pool a sample that is the same for every method."""
    if size * (size - 1) // 2 <= MOST_PAIRS:
        return _all_pairs(size)
    left_fraction, step_fraction = _fractions()
    left = (left_fraction * size).astype(int)
    # A step of 1 to size - 1 round the pool never pairs someone with themselves.
    step = 1 + (step_fraction * (size - 1)).astype(int)
    return left, (left + step) % size


@cache
def _all_pairs(size: int) -> tuple[Array, Array]:
    return np.triu_indices(size, 1)


@cache
def _fractions() -> Array:
    # A fixed seed is enough, because the order of the people is already seeded.
    return np.random.default_rng(0).random((2, MOST_PAIRS))
