"""Working on rows by the pool or occupation that they belong to."""

from collections.abc import Callable

import numpy as np

from fairrank.arrays.types import Array


def segments(codes: Array) -> list[Array]:
    """The row numbers of each distinct code, in the order of the codes, and within a code in their own order."""
    if len(codes) == 0:
        return []
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def places(pool: Array, predicted: Array, tie_breaks: Callable[[Array], Array] | None = None) -> Array:
    """Each row's rank in its pool, from 1.

    Of equal predictions the earlier row goes first, or the lower number that `tie_breaks` gives for those rows.
    """
    order = np.lexsort((-predicted, pool))
    if tie_breaks:
        _break_ties(order, pool, predicted, tie_breaks)
    sorted_pool = pool[order]
    rows_in_earlier_pools = np.searchsorted(sorted_pool, sorted_pool)
    ranks = np.empty(len(pool), dtype=np.int32)
    ranks[order] = np.arange(1, len(pool) + 1) - rows_in_earlier_pools
    return ranks


def _break_ties(order: Array, pool: Array, predicted: Array, tie_breaks: Callable[[Array], Array]) -> None:
    """Sorts, within `order` itself, each stretch of rows that have the same pool and prediction."""
    sorted_predicted = predicted[order]
    ties_with_next = (np.diff(pool[order]) == 0) & (sorted_predicted[1:] == sorted_predicted[:-1])
    if not ties_with_next.any():
        return
    is_tied = np.append(ties_with_next, False) | np.append(False, ties_with_next)
    stretch = np.cumsum(np.append(True, ~ties_with_next))
    tied_rows = order[is_tied]
    order[is_tied] = tied_rows[np.lexsort((tie_breaks(tied_rows), stretch[is_tied]))]


def affine(weights: Array, bias: Array, columns: Array) -> Array:
    """Returns `weights @ columns + bias`, summed in a fixed order.

    BLAS rounds differently for one row than for many, and a person's score must not depend on who else is scored.
    """
    total = np.repeat(np.reshape(bias, (-1, 1)).astype(float), columns.shape[1], axis=1)
    for weight, column in zip(weights.T, columns, strict=True):
        total += weight[:, None] * column
    return total
