"""The groups that are large enough for `auto` to compare, and the test of whether a ranking favours one."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from fairrank.arrays.types import UNKNOWN, Array
from fairrank.rankers.auto.top import TINY

LEAST_MEMBERS = 20
"""A group is large if it has this many people, and also meets the next two limits."""
LEAST_SHARE = 0.02
"""The least share of the people whose group is known."""
LEAST_AT_TOP = 5
"""The fewest members that chance must put at the top."""


class Group(NamedTuple):
    grouping: int
    """The number of the attribute or intersection that the group belongs to."""
    is_member: Array
    is_known: Array
    """True for the rows whose group in this grouping is known."""


def large_groups(groupings: tuple[Array, ...], chance: Array) -> list[Group]:
    """Returns the large groups of every grouping that has at least two, so that each has a rival.

    `chance` is each row's chance of the top if its pool were shuffled.
    """
    groups = []
    for grouping, codes in enumerate(groupings):
        is_known = codes != UNKNOWN
        least_members = max(LEAST_MEMBERS, LEAST_SHARE * is_known.sum())
        rivals = []
        for code in np.unique(codes[is_known]):
            is_member = codes == code
            if is_member.sum() >= least_members and chance @ is_member >= LEAST_AT_TOP:
                rivals.append(Group(grouping, is_member, is_known))
        if len(rivals) > 1:
            groups.extend(rivals)
    return groups


@dataclass(frozen=True)
class Competition:
    """Who competes with whom for the top."""

    pool: Array
    chance: Array
    """Each row's chance of the top if its pool were shuffled."""
    members: Array
    """Large groups × rows: 1 for a member, and 0 otherwise."""
    rivals: Array
    """Large groups × large groups: True where both belong to one grouping, and so are compared."""

    @classmethod
    def between(cls, groups: list[Group], pool: Array, chance: Array) -> Self:
        members = np.array([group.is_member for group in groups], dtype=float).reshape(-1, len(pool))
        groupings = [group.grouping for group in groups]
        return cls(pool, chance, members, rivals=np.equal.outer(groupings, groupings))

    def take(self, rows: Array) -> Self:
        return replace(self, pool=self.pool[rows], chance=self.chance[rows], members=self.members[:, rows])


@dataclass(frozen=True)
class Contrast:
    """Sets one group against the others in the same pools. Rows of unknown group count for nothing."""

    surplus: Array
    """Each row's membership (1 or 0) minus the group's share of its pool."""
    variance: Array
    """The variance of each row's surplus if its pool were shuffled."""

    @classmethod
    def of(cls, pool: Array, is_member: Array, is_known: Array) -> Self:
        share_by_pool = np.bincount(pool, is_member) / np.maximum(np.bincount(pool, is_known), 1)
        share = share_by_pool[pool]
        return cls(surplus=is_known * (is_member - share), variance=is_known * share * (1 - share))

    def extra_places(self, top: Array) -> float:
        """Returns how many more places of `top` the group has than its share of the pools would give it."""
        return float(top @ self.surplus)

    def z_score(self, weights: Array) -> float:
        """Returns how many standard errors the rows' weights lean towards the group."""
        standard_error = np.sqrt(weights**2 @ self.variance)
        return float(weights @ self.surplus / max(standard_error, TINY))
