"""A normal belief in some weights, revised as more and more of them are taken to be zero."""

import numpy as np

from fairrank.arrays.types import Array

REVISIONS_AT_ONCE = 200
"""Rewriting the covariance at each revision would take most of a wide scorecard's fit, and so would never doing so."""


class Conditional:
    """Terms are named by their positions at the start. Nothing may be asked about one that was set to zero."""

    def __init__(self, mean: Array, covariance: Array) -> None:
        self.mean = mean.copy()
        self.is_free = np.ones(len(mean), dtype=bool)
        self._terms = np.arange(len(mean))
        """Those that were free when the covariance was last rewritten. The two matrices have a column for each."""
        self._earlier_covariance = covariance
        self._revisions = np.empty((0, len(mean)))
        """R, with a row for each term set to zero since then. The covariance is now the earlier one less RᵀR."""

    def covariance(self, positions: Array) -> Array:
        """Among these terms."""
        places = self._terms.searchsorted(positions)
        revisions = self._revisions[:, places]
        return self._earlier_covariance[np.ix_(places, places)] - revisions.T @ revisions

    def set_to_zero(self, positions: Array) -> None:
        """Revises the belief in the other weights, given that these are zero."""
        places = self._terms.searchsorted(positions)
        with_all_terms = self._earlier_covariance[places] - self._revisions[:, places].T @ self._revisions
        inverse_root = np.linalg.inv(np.linalg.cholesky(with_all_terms[:, places]))
        revision = inverse_root @ with_all_terms
        self.mean[self._terms] -= (inverse_root @ self.mean[positions]) @ revision
        self._revisions = np.vstack([self._revisions, revision])
        self.is_free[positions] = False
        if len(self._revisions) >= REVISIONS_AT_ONCE:
            self._rewrite_covariance()

    def _rewrite_covariance(self) -> None:
        free_terms = np.flatnonzero(self.is_free)
        self._earlier_covariance = self.covariance(free_terms)
        self._terms = free_terms
        self._revisions = np.empty((0, len(free_terms)))
