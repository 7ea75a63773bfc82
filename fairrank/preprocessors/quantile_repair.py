"""Repairs training scores so that every group has the same quantiles (after Feldman et al.)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import Field

from fairrank.arrays.types import Fit, State, TrainingSet
from fairrank.preprocessors.base import TOO_FEW_GROUPS, Preprocessor

LEVELS = np.linspace(0, 1, 201)


class QuantileRepair(Preprocessor):
    kind: str = "quantile_repair"
    strength: float = Field(default=1.0, ge=0)
    """1 matches the quantiles. A blind ranker passes on only part of that, so more than 1 is allowed."""

    def fit(self, sets: Sequence[TrainingSet]) -> list[Fit]:
        return [self._quantiles(rows) for rows in sets]

    def prepare(self, state: State, rows: TrainingSet) -> TrainingSet:
        score, common = rows.score.copy(), state["quantiles"]
        area = np.append(0, np.cumsum(common[1:] + common[:-1]) / 2 / (len(LEVELS) - 1))
        for name in state["groups"]:
            member = rows.group == rows.group_names.index(name)
            own = rows.score[member]
            # Tied people hold a range of levels and all take its mean, so a 0/1 score is repaired too.
            usual = np.sort(rows.score[member & rows.is_representative])
            low, high = (np.searchsorted(usual, own, side) / len(usual) for side in ("left", "right"))
            mean = (np.interp(high, LEVELS, area) - np.interp(low, LEVELS, area)) / np.maximum(high - low, 1e-12)
            matched = np.where(high - low > LEVELS[1], mean, np.interp((low + high) / 2, LEVELS, common))
            score[member] += self.strength * (matched - own)
        return replace(rows, score=score)

    def _quantiles(self, rows: TrainingSet) -> Fit:
        groups = rows.comparable_groups()
        if len(groups) < 2:
            return Fit.skipped(TOO_FEW_GROUPS)
        own = np.array([np.quantile(rows.score[rows.group == g], LEVELS) for g in groups])
        common = np.average(own, axis=0, weights=[(rows.group == g).sum() for g in groups])
        return Fit({"groups": np.array([rows.group_names[g] for g in groups]), "quantiles": common})
