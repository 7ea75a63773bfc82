"""Whether a 0/1 column says something about the job, or only about the group."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import bdtrc

from fairrank.arrays.types import UNKNOWN, Array
from fairrank.features.word_lists import names_a_group

LEANS = 2
LEANS_P = 0.01
"""A column leans to a group that clearly uses it so many times as often as everyone else does."""
BELONGS = 30
BELONGS_P = 0.001
"""From here it is as good as the group's name, and is never kept."""
CLEAR = 3.5
"""The strength that a column needs if it leans to a group."""
CENTRING_ROUNDS = 8


class _Lean(NamedTuple):
    """Each is groups × columns."""

    ratio: Array
    """The group's rate of use over the others' rate."""
    p_value: Array
    """The chance of so many users in the group by luck."""

    def reaches(self, ratio: float, p_value: float) -> Array:
        """Marks the columns that lean so far and so clearly to any group."""
        return np.asarray(((self.ratio >= ratio) & (self.p_value < p_value)).any(axis=0))


def job_related(present: Any, names: Sequence[str], score: Array, pool: Array, groupings: Sequence[Array]) -> Array:
    """Returns False for each column of `present` (rows × names, dense or sparse) that names a group or only tells one.

    A column that says nothing about either the group or the score is True: the ranker gives it little weight.
    """
    present = csr_array(present == 1, dtype=float)
    is_related = np.array([not names_a_group(name) for name in names], dtype=bool)
    for codes in groupings:
        # Bias also falls on those who gave no answer, and among them it cannot be told from merit.
        known = np.flatnonzero(codes != UNKNOWN)
        if len(np.unique(codes[known])) < 2:
            continue
        lean = _lean(present[known], codes[known])
        evidence = strength(present[known], score[known], pool[known], [grouping[known] for grouping in groupings])
        is_related &= ~lean.reaches(BELONGS, BELONGS_P)
        is_related &= ~lean.reaches(LEANS, LEANS_P) | (np.abs(evidence) >= CLEAR)
    return is_related


def strength(present: csr_array, score: Array, pool: Array, groupings: Sequence[Array]) -> Array:
    """Returns each column's association with the score among people of one pool and group, in standard errors."""
    residual = _without_means(score, [pool, *groupings])
    if np.abs(residual).max() <= 1e-9 * np.abs(score).max():
        return np.zeros(present.shape[1])
    noise = residual @ residual / max(len(residual) - len(np.unique(pool)), 1)
    users = present.sum(axis=0)
    share_of_others = 1 - users / len(residual)
    # Where hires are rare, everyone's noise makes two lucky hires look like a pattern, and the users' own noise hides
    # a real one. The geometric mean of the two comes close to a likelihood-ratio test.
    usual_noise = noise * users
    users_noise = residual**2 @ present * share_of_others
    variance = np.maximum(usual_noise, np.sqrt(usual_noise * users_noise)) * share_of_others
    # Rounded, so that the order in which the rows were summed decides nothing.
    return np.round(residual @ present / np.sqrt(np.where(variance > 0, variance, np.inf)), 6)


def _without_means(score: Array, factors: list[Array]) -> Array:
    """Takes out each factor's means in turn, which converges on the residual of a regression on all of them."""
    factors = [np.unique(codes, return_inverse=True)[1] for codes in factors]
    residual = score.astype(float)
    for _ in range(CENTRING_ROUNDS):
        for codes in factors:
            residual = residual - (np.bincount(codes, residual) / np.bincount(codes))[codes]
    return residual


def _lean(present: csr_array, codes: Array) -> _Lean:
    codes = np.unique(codes, return_inverse=True)[1]
    members = csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    users_inside = (members @ present).toarray().astype(int)
    group_share = np.bincount(codes)[:, None] / len(codes)
    users = users_inside.sum(axis=0)
    ratio = users_inside / group_share / np.maximum((users - users_inside) / (1 - group_share), 1e-9)
    return _Lean(ratio, bdtrc(users_inside - 1, users, group_share))
