"""Each method's lowest impact ratio in a whole study, and whether one method's is clearly higher than another's.

A group's index is how many of it were shortlisted, over how many each occupation's own rate would give. An attribute's
impact ratio is its lowest index over its highest. docs/recommendation.md says more.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from fairrank.arrays.segments import segments
from fairrank.arrays.types import UNKNOWN, Array
from fairrank.columns import as_matrix, combined, encode, firsts, records, unpacked
from fairrank.config import Config
from fairrank.metrics.base import UNKNOWN_NAME
from fairrank.metrics.impact import SMALL_GROUP_PERCENT
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps.learn.groups import Plan

LEAST_EXPECTED = 20
"""A group that a shuffle would shortlist fewer of has too noisy a ratio to steer by."""
BY_OCCUPATION = ""
"""In place of an attribute: each occupation's protected group and the rest. Gaps can run both ways, and cancel."""
PROTECTED = "protected"
OTHERS = "not protected"
Z_95 = 1.96
"""The standard errors in a 95% margin."""
HALF_A_PERSON = 0.5
"""Stands in for a count of nobody, which has no logarithm."""


class Group(NamedTuple):
    attribute: str
    name: str


class Lowest(NamedTuple):
    """A method's lowest impact ratio: the index of `group` over that of `reference`."""

    ratio: float
    group: Group
    reference: Group

    @property
    def groups(self) -> tuple[Group, Group]:
        return self.group, self.reference


class Rise(NamedTuple):
    """The log of one method's lowest impact ratio over another's, and its 95% margin."""

    log_ratio: float
    margin: float


class ShortlistChange(NamedTuple):
    """How many more of a group are in every 100 shortlisted, and whether that is more than chance."""

    more_in_100: float
    is_clear: bool


def overlaps(outcomes: pa.Table, plan: Plan, config: Config) -> pa.Table:
    """For each group and two methods, the sum over people of the products of how often each shortlisted them.

    `Fairness` takes its variances from these. All applications of a person must be among the `outcomes`.
    """
    # The first columns of outcomes are for the first k, which is the size of the shortlist.
    is_shortlisted = as_matrix(outcomes["outcome"])[:, : len(config.methods)] == 1
    by_any_method = is_shortlisted.any(axis=1)
    outcomes = outcomes.filter(by_any_method)
    is_shortlisted = is_shortlisted[by_any_method]
    groups = unpacked(outcomes["groups"], config.source.attributes)
    groups[BY_OCCUPATION] = _side_column(outcomes["occupation"], groups[config.protected_attribute], plan)
    person = np.unique(outcomes["person"].to_numpy(), return_inverse=True)[1]

    products = []
    for attribute, group_of_row in groups.items():
        codes, names = encode(group_of_row)
        for rows in segments(codes):
            if codes[rows[0]] == UNKNOWN:
                continue
            labels = {"attribute": attribute, "group_name": names[codes[rows[0]]]}
            member = combined(person[rows])
            times = np.array([np.bincount(member, by_method) for by_method in is_shortlisted[rows].T])
            for (first, second), product in np.ndenumerate(times @ times.T):
                products.append(labels | {"first": first, "second": second, "product": product})
    return records(products)


class Fairness:
    """Says how each method's shortlists served the groups over a whole study."""

    def __init__(self, ratios: pa.Table, products: Sequence[Mapping[str, Any]], plan: Plan, config: Config) -> None:
        """`ratios` are the study's exact impact ratios, and `products` the rows of `overlaps`."""
        self._methods = [method.name for method in config.methods]
        self._products = _product_matrices(products, len(self._methods))
        self._counts: dict[str, pd.DataFrame] = {}
        """For each method, what `_group_counts` gives."""
        self._lowest: dict[str, Lowest | None] = {}
        self.shortlisted: Mapping[str, int] = {}
        """How many applications each method shortlisted."""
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
        for method, its_rows in pd.concat([rows, sides]).groupby("subject"):
            self._counts[method] = _group_counts(its_rows)
            self._lowest[method] = _lowest_ratio(self._counts[method])

    def lowest(self, method: str) -> Lowest | None:
        """The method's lowest impact ratio, or None if no attribute has two large groups."""
        return self._lowest.get(method)

    def interval(self, method: str, lowest: Lowest) -> tuple[float, float]:
        """The low and the high end of the ratio's 95% interval."""
        margin = Z_95 * np.sqrt(self._variance(method, lowest))
        # No factor could widen a ratio of 0.
        positive_ratio = lowest.ratio or HALF_A_PERSON / self._counts[method].expected[lowest.group]
        return lowest.ratio * np.exp(-margin), positive_ratio * np.exp(margin)

    def rise(self, method: str, base: str) -> Rise:
        """How much higher the method's lowest impact ratio is than that of the method `base`."""
        lowest = self.lowest(method)
        base_lowest = self.lowest(base)
        if lowest is None or base_lowest is None:
            return Rise(0.0, margin=np.inf)
        if lowest.groups == base_lowest.groups:
            # Only those whom one method shortlists and the other does not bring any noise.
            variance = 0.0
            for group in lowest.groups:
                mean_selected = (self._selected(method, group) + self._selected(base, group)) / 2
                variance += self._disagreement(method, base, group) / mean_selected**2
        else:
            variance = self._variance(method, lowest) + self._variance(base, base_lowest)
        log_ratio = self._log_ratio(method, lowest) - self._log_ratio(base, base_lowest)
        return Rise(log_ratio, margin=Z_95 * np.sqrt(variance))

    def shortlist_change(self, method: str, base: str, group: Group) -> ShortlistChange:
        """Compares the group's share of the method's shortlists with its share of those of the method `base`."""
        change = self._share_of_shortlist(method, group) - self._share_of_shortlist(base, group)
        margin_in_people = Z_95 * np.sqrt(self._disagreement(method, base, group))
        return ShortlistChange(100 * change, is_clear=bool(abs(change) * self.shortlisted[base] > margin_in_people))

    def _share_of_shortlist(self, method: str, group: Group) -> float:
        return self._counts[method].selected.get(group, 0) / self.shortlisted[method]

    def _selected(self, method: str, group: Group) -> float:
        return max(self._counts[method].selected[group], HALF_A_PERSON)

    def _log_ratio(self, method: str, lowest: Lowest) -> float:
        expected = self._counts[method].expected
        index = self._selected(method, lowest.group) / expected[lowest.group]
        reference_index = self._selected(method, lowest.reference) / expected[lowest.reference]
        return float(np.log(index / reference_index))

    def _variance(self, method: str, lowest: Lowest) -> float:
        """The variance of the log of the ratio. A person's applications count together."""
        place = self._methods.index(method)
        variance = 0.0
        for group in lowest.groups:
            squares = self._products[group][place, place] if group in self._products else 0
            applicants = self._counts[method].applicants[group]
            variance += max(squares, HALF_A_PERSON) / self._selected(method, group) ** 2 - 1 / applicants
        return variance

    def _disagreement(self, method: str, base: str, group: Group) -> float:
        """The summed squares of the difference in how often the two methods shortlisted each person, or at least 1."""
        if group not in self._products:
            return 1.0
        products = self._products[group]
        first = self._methods.index(method)
        second = self._methods.index(base)
        return max(products[first, first] + products[second, second] - 2 * products[first, second], 1.0)


def _product_matrices(products: Sequence[Mapping[str, Any]], method_count: int) -> dict[Group, Array]:
    """The rows of `overlaps` as methods × methods, for each group."""
    matrices: dict[Group, Array] = {}
    for row in products:
        group = Group(row["attribute"], row["group_name"])
        matrix = matrices.setdefault(group, np.zeros((method_count, method_count)))
        matrix[row["first"], row["second"]] += row["product"]
    return matrices


def _group_counts(rows: pd.DataFrame) -> pd.DataFrame:
    """Sums one method's rows over occupations, and marks the groups that are `large` enough to be compared."""
    sums = rows.groupby(["attribute", "group_name"])[["applicants", "selected", "expected"]].sum()
    percent = 100 * sums.applicants / sums.applicants.groupby("attribute").transform("sum")
    # The protected group is asked about by name, so it needs no guard against being the unluckiest of many.
    is_side = sums.index.get_level_values("attribute") == BY_OCCUPATION
    least_expected = np.where(is_side, LEAST_PEOPLE, LEAST_EXPECTED)
    return sums.assign(large=(sums.expected >= least_expected) & (percent >= SMALL_GROUP_PERCENT))


def _lowest_ratio(counts: pd.DataFrame) -> Lowest | None:
    """The lowest of the attributes' impact ratios, from one method's `_group_counts`."""
    all_indexes = (counts.selected / counts.expected)[counts.large]
    ratios = []
    for _, indexes in all_indexes.groupby("attribute"):
        if len(indexes) > 1 and indexes.max() > 0:
            group = Group(*indexes.idxmin())
            reference = Group(*indexes.drop(indexes.idxmin()).idxmax())  # Another group, even if all are equal.
            ratios.append(Lowest(indexes.min() / indexes.max(), group, reference))

    def lowest_first(lowest: Lowest) -> tuple[float, bool]:
        # Where the protected group is the same everywhere, two ratios tie, and it is better called by its name.
        return round(lowest.ratio, 9), lowest.group.attribute == BY_OCCUPATION

    return min(ratios, key=lowest_first, default=None)


def _sides(occupations: Iterable[str], groups: Iterable[str | None], plan: Plan) -> list[str | None]:
    """PROTECTED or OTHERS for each occupation and group, or None where the group is not known."""
    sides: list[str | None] = []
    for occupation, group in zip(occupations, groups, strict=True):
        if group is None:
            sides.append(None)
        else:
            sides.append(PROTECTED if group in plan.protected[occupation] else OTHERS)
    return sides


def _side_column(occupation: Any, group: pa.Array, plan: Plan) -> pa.Array:
    """The `_sides` of two long columns. Each different pair is looked up once."""
    pair = combined(encode(occupation)[0], encode(group)[0])
    first_rows = firsts(pair)
    sides = _sides(occupation.take(first_rows).to_pylist(), group.take(first_rows).to_pylist(), plan)
    return pa.array(sides, pa.string()).take(pair)
