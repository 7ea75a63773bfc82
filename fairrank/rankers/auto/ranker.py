"""`auto`: in each occupation, the scorecard with the highest lowest impact ratio that an NDCG budget buys."""

from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from fairrank.arrays.types import Array, Fit, State, TrainingSet
from fairrank.rankers.auto.choices import Search, label
from fairrank.rankers.auto.trials import Trial, Validation
from fairrank.rankers.base import Ranker
from fairrank.rankers.ranknet.offset import bonus
from fairrank.rankers.ranknet.ranker import RankNet
from fairrank.rankers.scorecard.ranker import Scorecard

Candidate = Literal["scorecard", "offset", "exposure", "quantile_repair"]
FRONTIER = (0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2)
"""The budgets at which the choice is also recorded, so that a user can pick one."""
ENOUGH = 0.9
"""The search ends at this ratio. What is left is mostly noise, and chasing it overshoots on new people."""
LEAST_RELEVANT = 10
TOO_FEW_RELEVANT = "too few people in the representative sample are relevant to show what a change would cost"


class Auto(Ranker):
    kind: str = "auto"
    per_occupation: Literal[True] = True
    is_open: ClassVar[bool] = True
    budget: float = Field(default=0.05, ge=0, le=1)
    significance: float = Field(default=0.01, gt=0, lt=1)
    candidates: tuple[Candidate, ...] = Field(default=("scorecard",), min_length=1)
    scorecard: Scorecard = Scorecard()
    """The settings of the scorecard that it starts from."""
    network: RankNet = RankNet()
    """The settings of the networks that `exposure` and `quantile_repair` train."""

    @property
    def explains(self) -> bool:
        return self.candidates == ("scorecard",)

    @property
    def starts_from(self) -> Ranker:
        return self.scorecard.model_copy(update={"per_occupation": False})

    def fit(self, rows: TrainingSet) -> Fit:
        return self.fit_occupation(rows, None, k=10)

    def fit_occupation(self, rows: TrainingSet, pooled: State | None, k: int) -> Fit:
        plain = self.scorecard.fit_occupation(rows, pooled, k)
        if plain.status != "fitted":
            return plain
        fit, search = self._improve(plain.state, rows, k)
        budgets = sorted({*FRONTIER, self.budget})
        return replace(fit, choices=tuple(row for b in budgets for row in search.records(b, b == self.budget)))

    def predict(self, state: State, features: Array) -> Array:
        score = (self.scorecard if "knots" in state else self.network).predict(state, features)
        return score + bonus(state, features) if self.estimates_group(state) else score

    def points(self, state: State, features: Array) -> Array | None:
        return self.scorecard.points(state, features) if self._adds_up(state) else None

    def curves(self, state: State) -> list[tuple[int, Array, Array]] | None:
        return self.scorecard.curves(state) if self._adds_up(state) else None

    def label(self, state: State) -> str:
        if "label" in state:
            return str(state["label"])
        # An unchanged scorecard has no label, nor has anything that an earlier release stored.
        return "scorecard" if "knots" in state else "offset" if "offset" in state else "original"

    def _adds_up(self, state: State) -> bool:
        return "knots" in state and not self.estimates_group(state)

    def _improve(self, plain: State, rows: TrainingSet, k: int) -> tuple[Fit, Search]:
        from fairrank.rankers.auto.candidates import Candidates  # Ranking needs no optimiser.

        paths: dict[str, list[Trial]] = {name: [] for name in self.candidates}

        def unchanged(search: Search) -> tuple[Fit, Search]:
            return Fit(plain, reason=search.reason(self.budget)), search

        if _has_too_few_relevant_applicants(rows):
            return unchanged(Search(paths, not_tried=TOO_FEW_RELEVANT))
        rows = rows.applicants()
        _, pool, sizes = np.unique(rows.pool, return_inverse=True, return_counts=True)
        rows = replace(rows, pool=pool).take(sizes[pool] > k)
        if len(rows) == 0:
            return unchanged(Search(paths, not_tried="no pool is larger than k"))
        validation = Validation(rows, self.scorecard.predict(plain, rows.features), k)
        if len(validation.members) == 0:
            return unchanged(Search(paths, not_tried="no attribute has two groups large enough to compare"))
        shortfall_p = validation.shortfall_p()
        search = Search(paths, validation.before(), float(shortfall_p.min()))
        if len(held_back := np.flatnonzero(shortfall_p < self.significance)) == 0:
            return unchanged(replace(search, not_tried="no clear gap"))

        candidates = Candidates(plain, rows, validation, self.network)
        for name, path in paths.items():
            for strength, held_out in candidates.path(name):
                path.append(trial := validation.trial(name, strength, held_out, held_back))
                if trial.overshoots or trial.ratio >= ENOUGH or trial.cost > max(*FRONTIER, self.budget):
                    break
        if (pick := search.pick(self.budget)) is None:
            return unchanged(search)
        fit = candidates.fit(pick.name, pick.strength)
        if fit.status == "fitted":
            fit = Fit(fit.state | {"label": np.array(label(pick))}, reason=fit.reason)
        return fit, search


def _has_too_few_relevant_applicants(rows: TrainingSet) -> bool:
    """Whether the scorecard learnt from hires that the representative rows lack, so that any change would look free."""
    if rows.representative is None:
        return False
    is_relevant = rows.score > max(rows.threshold, 0)
    return bool((is_relevant & rows.representative).sum() < LEAST_RELEVANT)
