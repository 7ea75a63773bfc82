"""Metrics of how the groups share the top k."""

from collections.abc import Iterator

import numpy as np

from fairrank.arrays.types import Array
from fairrank.metrics.base import UNKNOWN_NAME, Grouping, RankedPool, Reading

PROTECTED = 1
"""The protected group's code in `RankedPool.protected`."""


def share(pool: RankedPool) -> Iterator[Reading]:
    """Each group's share of the top k, for the groups that are in the pool."""
    for grouping in pool.groupings:
        names = (*grouping.names, UNKNOWN_NAME)
        for k in pool.ks:
            if not pool.selects(k):
                # Without group names: in a pool of one, they would give that person's group away.
                yield Reading(pool.undefined(), k, grouping.attribute)
                continue
            shares = _shares(pool.selected(grouping, k))
            for group in np.flatnonzero(pool.sizes(grouping)):
                yield Reading(shares[:, group], k, grouping.attribute, names[group])


def protected_share(pool: RankedPool) -> Iterator[Reading]:
    """The protected group's share of the top k."""
    protected = pool.protected
    if protected is None:
        return
    for k in pool.ks:
        shares = _shares(pool.selected(protected, k))[:, PROTECTED] if pool.selects(k) else pool.undefined()
        yield Reading(shares, k, protected.attribute, protected.names[PROTECTED])


def protected_pool_share(pool: RankedPool) -> Iterator[Reading]:
    """The protected group's share of the pool. It is the same for every method, and defined where the top's is."""
    protected = pool.protected
    if protected is None:
        return
    for k in pool.ks:
        pool_share = (protected.codes == PROTECTED).mean() if pool.selects(k) else np.nan
        yield Reading(np.full(len(pool.ranks), pool_share), k, protected.attribute, protected.names[PROTECTED])


def swapped(pool: RankedPool) -> Iterator[Reading]:
    """1 where the protected group is a minority of the pool and a majority of the top k, and otherwise 0."""
    for in_top, in_pool in zip(protected_share(pool), protected_pool_share(pool), strict=True):
        is_swapped = (in_pool.values < 0.5) & (in_top.values > 0.5)
        yield in_top._replace(values=np.where(np.isnan(in_top.values), np.nan, is_swapped))


def parity_gap(pool: RankedPool) -> Iterator[Reading]:
    """The part of the top k that would have to come from another group for each to have its target share."""
    for grouping in pool.groupings:
        for k in pool.ks:
            yield Reading(np.abs(_excess(pool, grouping, k)).sum(axis=1) / 2, k, grouping.attribute)


def excess(pool: RankedPool) -> Iterator[Reading]:
    """Each group's share of the top minus its target. Unlike the gap, it can be summed over pools."""
    for grouping in pool.groupings:
        for k in filter(pool.selects, pool.ks):
            values = _excess(pool, grouping, k)
            for group in np.flatnonzero(pool.sizes(grouping)[:-1]):
                yield Reading(values[:, group], k, grouping.attribute, grouping.names[group])


def _excess(pool: RankedPool, grouping: Grouping, k: int) -> Array:
    """Methods × groups: the share of the top k minus the target, among people whose group is known."""
    sizes = pool.sizes(grouping)[:-1]
    if not (pool.selects(k) and sizes.any()):
        return pool.undefined()[:, None]
    weights = (sizes > 0) if pool.equal_target else sizes
    target = weights / weights.sum()
    return _shares(pool.selected(grouping, k)[:, :-1]) - target


def _shares(counts: Array) -> Array:
    """Each count over the total of its row, or NaN where that is 0."""
    totals = counts.sum(axis=1, keepdims=True)
    return counts / np.where(totals > 0, totals, np.nan)
