"""Each method's lowest impact ratio in a whole study, and whether one method's is clearly higher than another's."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from fairrank.arrays.segments import segments
from fairrank.arrays.types import Array
from fairrank.columns import as_matrix, combined, encode, records, unpacked
from fairrank.config import Config
from fairrank.metrics.base import UNKNOWN_NAME
from fairrank.metrics.impact import SMALL_GROUP_PERCENT
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps.learn.groups import Plan

LEAST_EXPECTED = 20
"""A group that a shuffle would shortlist fewer of has too noisy a ratio to steer by."""
BY_OCCUPATION = ""
"""In place of an attribute: each occupation's protected group and the rest. Gaps can run both ways, and cancel."""
PROTECTED, OTHERS = "protected", "not protected"
Group = tuple[str, str]


def overlaps(outcomes: pa.Table, plan: Plan, config: Config) -> pa.Table:
    """For each group and two methods, the sum over people of the products of how often each shortlisted them."""
    chosen, found = as_matrix(outcomes["outcome"])[:, : len(config.methods)] == 1, []
    outcomes, chosen = outcomes.filter(chosen.any(axis=1)), chosen[chosen.any(axis=1)]
    groups = unpacked(outcomes["groups"], config.source.attributes)
    sides = _sides(outcomes["occupation"].to_pylist(), groups[config.protected_attribute].to_pylist(), plan)
    groups[BY_OCCUPATION] = pa.array(sides, pa.string())
    person = np.unique(outcomes["person"].to_numpy(), return_inverse=True)[1]
    for attribute, own in groups.items():
        codes, names = encode(own)
        for rows in (rows for rows in segments(codes) if codes[rows[0]] >= 0):
            times = np.zeros((len(rows), chosen.shape[1]))
            np.add.at(times, combined(person[rows]), chosen[rows])
            for (first, second), product in np.ndenumerate(times.T @ times):
                group = {"attribute": attribute, "group_name": names[codes[rows[0]]]}
                found.append(group | {"first": first, "second": second, "product": product})
    return records(found)


class Lowest(NamedTuple):
    ratio: float
    group: Group
    reference: Group


class Fairness:
    """A group's index is how many of it were shortlisted, over how many each occupation's own rate would give."""

    def __init__(self, ratios: pa.Table, products: Sequence[Mapping[str, Any]], plan: Plan, config: Config) -> None:
        self._methods = [method.name for method in config.methods]
        self._products: dict[Group, Array] = {}
        for row in products:
            key = row["attribute"], row["group_name"]
            matrix = self._products.setdefault(key, np.zeros((len(self._methods), len(self._methods))))
            matrix[row["first"], row["second"]] += row["product"]
        self._groups: dict[str, pd.DataFrame] = {}
        self.shortlisted: Mapping[str, int] = {}
        if not len(ratios):
            return
        rows = ratios.to_pandas().dropna(subset="occupation")
        rows = rows[rows.k == config.k[0]]
        totals = rows.groupby(["subject", "attribute", "occupation"])[["selected", "applicants"]].transform("sum")
        rows = rows.assign(expected=rows.applicants * totals.selected / totals.applicants)
        self.shortlisted = rows[rows.attribute == config.protected_attribute].groupby("subject").selected.sum()
        rows = rows[rows.group_name != UNKNOWN_NAME]
        sides = rows[rows.attribute == config.protected_attribute]
        sides = sides.assign(attribute=BY_OCCUPATION, group_name=_sides(sides.occupation, sides.group_name, plan))
        for method, own in pd.concat([rows, sides]).groupby("subject"):
            sums = own.groupby(["attribute", "group_name"])[["applicants", "selected", "expected"]].sum()
            share = 100 * sums.applicants / sums.applicants.groupby("attribute").transform("sum")
            # The protected group is asked about by name, so it needs no guard against being the unluckiest of many.
            least = np.where(sums.index.get_level_values("attribute") == BY_OCCUPATION, LEAST_PEOPLE, LEAST_EXPECTED)
            self._groups[method] = sums.assign(large=(sums.expected >= least) & (share >= SMALL_GROUP_PERCENT))

    def lowest(self, method: str) -> Lowest | None:
        """None if no attribute has two large groups."""
        if (groups := self._groups.get(method)) is None:
            return None
        index = (groups.selected / groups.expected)[groups.large]
        found = [
            Lowest(own.min() / own.max(), own.idxmin(), own.idxmax())
            for _, own in index.groupby("attribute")
            if len(own) > 1 and own.max() > 0
        ]
        # Where the protected group is the same everywhere, it is better called by its name.
        return min(found, key=lambda own: (round(own.ratio, 9), own.group[0] == BY_OCCUPATION), default=None)

    def interval(self, method: str, lowest: Lowest) -> tuple[float, float]:
        margin = 1.96 * np.sqrt(self._variance(method, lowest))
        return lowest.ratio * np.exp(-margin), max(
            lowest.ratio, 0.5 / self._groups[method].expected[lowest.group] * (not lowest.ratio)
        ) * np.exp(margin)

    def rise(self, method: str, base: str) -> tuple[float, float]:
        """The log of one lowest ratio over the other, and its 95% margin."""
        if not ((own := self.lowest(method)) and (other := self.lowest(base))):
            return 0.0, np.inf
        change = self._log_ratio(method, own) - self._log_ratio(base, other)
        if own[1:] != other[1:]:
            return change, 1.96 * np.sqrt(self._variance(method, own) + self._variance(base, other))
        # Only those whom one method shortlists and the other does not bring any noise.
        means = [(self._selected(method, group) + self._selected(base, group)) / 2 for group in own[1:]]
        return change, 1.96 * np.sqrt(
            sum(self._apart(method, base, group) / mean**2 for group, mean in zip(own[1:], means, strict=True))
        )

    def more_in_100(self, method: str, base: str, group: Group) -> tuple[float, bool]:
        """How many more of the group are in every 100 shortlisted, and whether that is more than chance."""
        own, other = (self._groups[name].selected.get(group, 0) / self.shortlisted[name] for name in (method, base))
        return 100 * (own - other), bool(
            abs(own - other) * self.shortlisted[base] > 1.96 * np.sqrt(self._apart(method, base, group))
        )

    def _selected(self, method: str, group: Group) -> float:
        return max(self._groups[method].selected[group], 0.5)

    def _log_ratio(self, method: str, lowest: Lowest) -> float:
        own, reference = (self._selected(method, group) / self._groups[method].expected[group] for group in lowest[1:])
        return float(np.log(own / reference))

    def _variance(self, method: str, lowest: Lowest) -> float:
        at, groups = self._methods.index(method), self._groups[method]
        squares = {
            group: max(self._products[group][at, at] if group in self._products else 0, 0.5) for group in lowest[1:]
        }
        return sum(
            own / self._selected(method, group) ** 2 - 1 / groups.applicants[group] for group, own in squares.items()
        )

    def _apart(self, method: str, base: str, group: Group) -> float:
        """The summed squares of the difference in how often the two shortlisted each person."""
        if (products := self._products.get(group)) is None:
            return 1.0
        a, b = self._methods.index(method), self._methods.index(base)
        return max(products[a, a] + products[b, b] - 2 * products[a, b], 1.0)


def _sides(occupations: Iterable[str], groups: Iterable[str | None], plan: Plan) -> list[str | None]:
    pairs = zip(occupations, groups, strict=True)
    return [group and (PROTECTED if group in plan.protected[name] else OTHERS) for name, group in pairs]
