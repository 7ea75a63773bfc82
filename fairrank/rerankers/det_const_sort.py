"""DetConstSort (Geyik, Ambler and Kenthapadi). It meets every floor that can be met, for any number of groups."""

from collections import deque
from fractions import Fraction
from math import ceil
from typing import NamedTuple

from fairrank.rerankers.shares import TargetShares


class Due(NamedTuple):
    """A person, numbered from the best, and the last place that they can take without their group missing a floor."""

    last_place: int
    person: int


class DetConstSort(TargetShares):
    kind: str = "det_const_sort"

    def _top(self, waiting: dict[int, deque[int]], shares: dict[int, Fraction], depth: int) -> list[int]:
        # A group's nth person is due at the first place where the group's floor reaches n.
        soonest_first = sorted(
            Due(ceil(nth / share), person)
            for group, share in shares.items()
            for nth, person in enumerate(waiting[group], 1)
        )
        top: list[Due] = []
        for newcomer in soonest_first[:depth]:
            # They pass everyone worse who can still move down a place.
            people_ahead = len(top)
            while people_ahead > 0:
                ahead = top[people_ahead - 1]
                if ahead.person < newcomer.person or ahead.last_place <= people_ahead:
                    break
                people_ahead -= 1
            top.insert(people_ahead, newcomer)
        return [due.person for due in top]
