"""Repairs training scores so that every group has the same quantiles (after Feldman et al.)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import Field

from fairrank.arrays.types import Array, Fit, State, TrainingSet
from fairrank.preprocessors.base import TOO_FEW_GROUPS, Preprocessor

LEVELS = np.linspace(0, 1, 201)
"""The shares of a group at which its quantiles are taken."""


class QuantileRepair(Preprocessor):
    kind: str = "quantile_repair"
    strength: float = Field(default=1.0, ge=0)
    """1 matches the quantiles. A blind ranker passes on only part of that, so more than 1 is allowed."""

    def fit(self, sets: Sequence[TrainingSet]) -> list[Fit]:
        return [_common_quantiles(rows) for rows in sets]

    def prepare(self, state: State, rows: TrainingSet) -> TrainingSet:
        """Moves each person's score towards the common quantile at their place within their own group."""
        repaired = rows.score.copy()
        for name in state["groups"]:
            is_member = rows.group == rows.group_names.index(name)
            scores = rows.score[is_member]
            representative_scores = rows.score[is_member & rows.is_representative]
            matched = _matched(scores, representative_scores, state["quantiles"])
            repaired[is_member] += self.strength * (matched - scores)
        return replace(rows, score=repaired)


def _common_quantiles(rows: TrainingSet) -> Fit:
    """Learns the mean of the groups' quantiles at each of the LEVELS, weighted by the sizes of the groups."""
    groups = rows.comparable_groups()
    if len(groups) < 2:
        return Fit.skipped(TOO_FEW_GROUPS)
    group_scores = [rows.score[rows.group == group] for group in groups]
    quantiles = np.array([np.quantile(scores, LEVELS) for scores in group_scores])
    common = np.average(quantiles, axis=0, weights=[len(scores) for scores in group_scores])
    return Fit({"groups": np.array([rows.group_names[group] for group in groups]), "quantiles": common})


def _matched(scores: Array, representative_scores: Array, quantiles: Array) -> Array:
    """For each of one group's scores, the value that the common `quantiles` have at the same level.

    A score's level is the share of the group's `representative_scores` that lie below it.
    """
    in_order = np.sort(representative_scores)
    low_level = np.searchsorted(in_order, scores, "left") / len(in_order)
    high_level = np.searchsorted(in_order, scores, "right") / len(in_order)
    at_middle = np.interp((low_level + high_level) / 2, LEVELS, quantiles)
    # Tied people hold a range of levels and all take its mean, so a 0/1 score is repaired too.
    area = np.append(0, np.cumsum(quantiles[1:] + quantiles[:-1]) / 2 / (len(LEVELS) - 1))
    width = np.maximum(high_level - low_level, 1e-12)  # It is 0 for a score that no representative row has.
    mean_of_range = (np.interp(high_level, LEVELS, area) - np.interp(low_level, LEVELS, area)) / width
    return np.where(width > LEVELS[1], mean_of_range, at_middle)
