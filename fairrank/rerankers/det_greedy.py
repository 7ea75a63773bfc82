"""DetGreedy (Geyik, Ambler and Kenthapadi). With four or more groups it can miss a floor that could have been met."""

from collections import deque
from fractions import Fraction
from math import ceil, floor

from fairrank.rerankers.shares import TargetShares


class DetGreedy(TargetShares):
    kind: str = "det_greedy"

    def _top(self, waiting: dict[int, deque[int]], shares: dict[int, Fraction], depth: int) -> list[int]:
        taken = dict.fromkeys(shares, 0)
        top = []
        for place in range(1, depth + 1):
            available = [group for group in shares if waiting[group]]
            below_floor = [group for group in available if taken[group] < floor(place * shares[group])]
            below_ceiling = [group for group in available if taken[group] < ceil(place * shares[group])]
            # The place goes to the best person of the groups that need it most.
            neediest = below_floor or below_ceiling or available
            chosen = min(neediest, key=lambda group: waiting[group][0])
            top.append(waiting[chosen].popleft())
            taken[chosen] += 1
        return top
