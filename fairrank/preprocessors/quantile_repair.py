"""Repairs training scores so that every group has the same quantiles (after Feldman et al.)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import Field

from fairrank.arrays.types import Fit, State, TrainingSet
from fairrank.preprocessors.base import TOO_FEW_GROUPS, Preprocessor

LEVELS = np.linspace(0, 1, 51)


class QuantileRepair(Preprocessor):
    kind: str = "quantile_repair"
    strength: float = Field(1.0, ge=0)
    """1 matches the quantiles. A blind ranker passes on only part of that, so more than 1 is allowed."""

    def fit(self, sets: Sequence[TrainingSet]) -> list[Fit]:
        return [self._quantiles(rows) for rows in sets]

    def prepare(self, state: State, rows: TrainingSet) -> TrainingSet:
        score = rows.score.copy()
        for name, shift in zip(state["groups"], state["shifts"], strict=True):
            member = rows.group == rows.group_names.index(name)
            own = rows.score[member]
            ordered = np.sort(own)
            # Tied people hold a range of levels and all move by its mean shift, so a 0/1 score is repaired too.
            low, high = (np.searchsorted(ordered, own, side) / len(own) for side in ("left", "right"))
            area = np.append(0, np.cumsum(shift[1:] + shift[:-1]) / 2 / (len(LEVELS) - 1))
            score[member] += (
                self.strength * (np.interp(high, LEVELS, area) - np.interp(low, LEVELS, area)) / (high - low)
            )
        return replace(rows, score=score)

    def _quantiles(self, rows: TrainingSet) -> Fit:
        groups = rows.comparable_groups()
        if len(groups) < 2:
            return Fit.skipped(TOO_FEW_GROUPS)
        own = np.array([np.quantile(rows.score[rows.group == g], LEVELS) for g in groups])
        common = np.average(own, axis=0, weights=[(rows.group == g).sum() for g in groups])
        return Fit({"groups": np.array([rows.group_names[g] for g in groups]), "shifts": common - own})
