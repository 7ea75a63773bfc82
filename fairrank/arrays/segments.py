"""Working on rows by the pool or occupation that they belong to."""

from collections.abc import Callable

import numpy as np

from fairrank.arrays.types import Array


def sorted_by(codes: Array) -> Array:
    """The row numbers in the order of the codes, and within a code in their own order."""
    # numpy sorts 16-bit integers by their digits, which is many times as quick.
    fits_16_bits = codes.dtype.kind == "i" and np.abs(codes).max(initial=0) < 2**15
    return np.argsort(codes.astype(np.int16) if fits_16_bits else codes, kind="stable")


def segments(codes: Array) -> list[Array]:
    """The row numbers of each distinct code, in the order of the codes, and within a code in their own order."""
    if len(codes) == 0:
        return []
    order = sorted_by(codes)
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def places(pool: Array, predicted: Array, tie_breaks: Callable[[Array], Array] | None = None) -> Array:
    """Each row's rank in its pool, from 1.

    Of equal predictions the earlier row goes first, or the lower number that `tie_breaks` gives for those rows.
    """
    best_first = np.argsort(-predicted)  # The quick sort, which leaves ties in any order.
    order = best_first[sorted_by(pool[best_first])]
    sorted_pool = pool[order]
    continues_pool = sorted_pool[1:] == sorted_pool[:-1]
    _break_ties(order, continues_pool, predicted, tie_breaks)
    position = np.arange(len(pool), dtype=np.int32)
    starts_pool = np.ones(len(pool), bool)
    starts_pool[1:] = ~continues_pool
    start_of_pool = np.maximum.accumulate(position * starts_pool)
    ranks = np.empty(len(pool), dtype=np.int32)
    ranks[order] = position - start_of_pool + 1
    return ranks


def _break_ties(
    order: Array, continues_pool: Array, predicted: Array, tie_breaks: Callable[[Array], Array] | None
) -> None:
    """Sorts, within `order` itself, each stretch of rows that have the same pool and prediction."""
    sorted_predicted = predicted[order]
    is_equal = sorted_predicted[1:] == sorted_predicted[:-1]
    # NaN is sorted last, so within a pool another follows it.
    ties_with_next = continues_pool & (is_equal | np.isnan(sorted_predicted[:-1]))
    if not ties_with_next.any():
        return
    is_tied = np.append(ties_with_next, False) | np.append(False, ties_with_next)
    stretch = np.cumsum(np.append(True, ~ties_with_next))[is_tied]
    # One number holds the stretch and the row, since sorting by two keys is several times as slow.
    tied_rows = np.sort(stretch * len(order) + order[is_tied]) % len(order)
    if tie_breaks:
        tied_rows = tied_rows[np.lexsort((tie_breaks(tied_rows), stretch))]
    order[is_tied] = tied_rows


def affine(weights: Array, bias: Array, columns: Array) -> Array:
    """Returns `weights @ columns + bias`, summed in a fixed order.

    BLAS rounds differently for one row than for many, and a person's score must not depend on who else is scored.
    """
    total = np.repeat(np.reshape(bias, (-1, 1)).astype(float), columns.shape[1], axis=1)
    for weight, column in zip(weights.T, columns, strict=True):
        total += weight[:, None] * column
    return total
