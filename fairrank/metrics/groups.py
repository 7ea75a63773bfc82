"""Who reaches the top k. A pool of k or fewer selects everyone, so there these are undefined."""

from collections.abc import Iterator

import numpy as np

from fairrank.metrics.base import UNKNOWN_NAME, RankedPool, Reading


def share(pool: RankedPool) -> Iterator[Reading]:
    for grouping in pool.groupings:
        names = (*grouping.names, UNKNOWN_NAME)
        for k in pool.ks:
            if pool.size <= k:
                # Without group names: in a pool of one, they would give that person's group away.
                yield Reading(pool.undefined(), k, grouping.attribute)
                continue
            shares = pool.selected(grouping, k) / k
            for g in np.flatnonzero(pool.sizes(grouping)):
                yield Reading(shares[:, g], k, grouping.attribute, names[g])


def protected_share(pool: RankedPool) -> Iterator[Reading]:
    if (protected := pool.protected) is not None:
        for k in pool.ks:
            values = pool.selected(protected, k)[:, 1] / k if pool.size > k else pool.undefined()
            yield Reading(values, k, protected.attribute, protected.names[1])


def protected_pool_share(pool: RankedPool) -> Iterator[Reading]:
    """The figure to hold `protected_share` against: the same for every method, and defined for the same pools."""
    if (protected := pool.protected) is not None:
        for k in pool.ks:
            value = (protected.codes == 1).mean() if pool.size > k else np.nan
            yield Reading(np.full(len(pool.ranks), value), k, protected.attribute, protected.names[1])


def swapped(pool: RankedPool) -> Iterator[Reading]:
    for top, whole in zip(protected_share(pool), protected_pool_share(pool), strict=True):
        yield top._replace(values=np.where(np.isnan(top.values), np.nan, (whole.values < 0.5) & (top.values > 0.5)))


def parity_gap(pool: RankedPool) -> Iterator[Reading]:
    """Among people whose group is known."""
    for grouping in pool.groupings:
        sizes = pool.sizes(grouping)[:-1]
        target = sizes > 0 if pool.equal_target else sizes
        for k in pool.ks:
            values = pool.undefined()
            if pool.size > k and sizes.any():
                selected = pool.selected(grouping, k)[:, :-1]
                known = selected.sum(axis=1, keepdims=True)
                values = np.abs(selected / np.where(known > 0, known, np.nan) - target / target.sum()).sum(axis=1) / 2
            yield Reading(values, k, grouping.attribute)
