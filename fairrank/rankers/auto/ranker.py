"""`auto`: in each occupation, the scorecard with the highest lowest impact ratio that an NDCG budget buys."""

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from fairrank.arrays.types import Array, Fit, State, TrainingSet
from fairrank.rankers.auto.choices import Search, label
from fairrank.rankers.auto.trials import Trial, Validation
from fairrank.rankers.base import Ranker
from fairrank.rankers.ranknet.offset import bonus
from fairrank.rankers.ranknet.ranker import RankNet
from fairrank.rankers.scorecard.ranker import Scorecard

if TYPE_CHECKING:
    from fairrank.rankers.auto.candidates import Candidates

Candidate = Literal["scorecard", "offset", "exposure", "quantile_repair"]
FRONTIER = (0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2)
"""The budgets at which the choice is also recorded, so that a user can pick one."""
ENOUGH_RATIO = 0.9
"""The search ends at this ratio. What is left is mostly noise, and chasing it overshoots on new people."""
LEAST_RELEVANT = 10
"""With fewer relevant people than this in the representative sample, the cost of a change cannot be judged."""
TOO_FEW_RELEVANT = "too few people in the representative sample are relevant to show what a change would cost"


class Outcome(NamedTuple):
    fit: Fit
    search: Search
    """What was tried on the way to the fit."""


class Auto(Ranker):
    """Fits a scorecard and, if that clearly holds a group back, the fairest change to it that the budget allows."""

    kind: str = "auto"
    per_occupation: Literal[True] = True
    is_open: ClassVar[bool] = True
    budget: float = Field(default=0.05, ge=0, le=1)
    """The share of the scorecard's NDCG that may be spent."""
    significance: float = Field(default=0.01, gt=0, lt=1)
    """A group is clearly held back if the p-value of its shortfall is below this."""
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

    @property
    def refines(self) -> Ranker:
        return self.scorecard

    def fit(self, rows: TrainingSet) -> Fit:
        return self.fit_occupation(rows, None, k=10)

    def fit_occupation(self, rows: TrainingSet, pooled: State | None, k: int) -> Fit:
        return self.refine(self.scorecard.fit_occupation(rows, pooled, k), rows, k)

    def refine(self, first_fit: Fit, rows: TrainingSet, k: int) -> Fit:
        if first_fit.status != "fitted":
            return first_fit
        outcome = self._improve(first_fit.state, rows, k)
        choices = []
        for budget in sorted({*FRONTIER, self.budget}):
            choices.extend(outcome.search.records(budget, applied=budget == self.budget))
        return replace(outcome.fit, choices=tuple(choices))

    def predict(self, state: State, features: Array) -> Array:
        ranker = self.scorecard if _holds_scorecard(state) else self.network
        scores = ranker.predict(state, features)
        if self.estimates_group(state):
            return scores + bonus(state, features)
        return scores

    def points(self, state: State, features: Array) -> Array | None:
        return self.scorecard.points(state, features) if self._adds_up(state) else None

    def curves(self, state: State) -> list[tuple[int, Array, Array]] | None:
        return self.scorecard.curves(state) if self._adds_up(state) else None

    def label(self, state: State) -> str:
        if "label" in state:
            return str(state["label"])
        # An unchanged scorecard has no label, nor has anything that an earlier release stored.
        if _holds_scorecard(state):
            return "scorecard"
        return "offset" if "offset" in state else "original"

    def _adds_up(self, state: State) -> bool:
        """Returns whether the score is the sum of a scorecard's points, with no bonus on top."""
        return _holds_scorecard(state) and not self.estimates_group(state)

    def _improve(self, scorecard: State, rows: TrainingSet, k: int) -> Outcome:
        """Tests the scorecard for a gap, tries the candidates if it has one, and fits the one that the budget buys."""
        from fairrank.rankers.auto.candidates import Candidates  # Ranking needs no optimiser.

        search = Search(trials={candidate: [] for candidate in self.candidates})
        if _has_too_few_relevant_applicants(rows):
            return _not_tried(scorecard, search, TOO_FEW_RELEVANT)
        rows = _in_pools_larger_than(rows.applicants(), k)
        if len(rows) == 0:
            return _not_tried(scorecard, search, "no pool is larger than k")
        validation = Validation(rows, self.scorecard.predict(scorecard, rows.features), k)
        if not validation.has_groups_to_compare:
            return _not_tried(scorecard, search, "no attribute has two groups large enough to compare")

        shortfall_p = validation.shortfall_p()
        search = replace(search, baseline=validation.baseline(), gap_p=float(shortfall_p.min()))
        held_back = np.flatnonzero(shortfall_p < self.significance)
        if len(held_back) == 0:
            return _not_tried(scorecard, search, "no clear gap")

        candidates = Candidates(scorecard, rows, validation, self.network)
        trials: dict[str, list[Trial]] = {}
        for candidate in self.candidates:
            trials[candidate] = self._run_trials(candidates, candidate, held_back)
        search = replace(search, trials=trials)
        choice = search.choose(self.budget)
        if choice.trial is None:
            return Outcome(Fit(scorecard, reason=choice.reason), search)

        fit = candidates.fit(choice.trial.candidate, choice.trial.strength)
        if fit.status == "fitted":
            fit = Fit(fit.state | {"label": np.array(label(choice.trial))}, reason=fit.reason)
        return Outcome(fit, search)

    def _run_trials(self, candidates: "Candidates", candidate: str, held_back: Array) -> list[Trial]:
        """Tries one candidate at rising strengths, until a stronger trial would be of no use at any budget."""
        largest_budget = max(*FRONTIER, self.budget)
        trials = []
        for held_out in candidates.cross_validate(candidate):
            trial = candidates.validation.trial(candidate, held_out.strength, held_out.scores, held_back)
            trials.append(trial)
            if trial.overshoots or trial.ratio >= ENOUGH_RATIO or trial.cost > largest_budget:
                break
        return trials


def _holds_scorecard(state: State) -> bool:
    return "knots" in state


def _not_tried(scorecard: State, search: Search, reason: str) -> Outcome:
    """Returns the scorecard as it is, with the reason why no change was tried."""
    return Outcome(Fit(scorecard, reason=reason), replace(search, why_not_tried=reason))


def _in_pools_larger_than(rows: TrainingSet, k: int) -> TrainingSet:
    """Returns the rows of the pools where the order matters: in the others, everyone is shortlisted."""
    _, pool, pool_sizes = np.unique(rows.pool, return_inverse=True, return_counts=True)
    return replace(rows, pool=pool).take(pool_sizes[pool] > k)


def _has_too_few_relevant_applicants(rows: TrainingSet) -> bool:
    """Returns whether the representative rows hold so few relevant people that any change would look free."""
    if rows.representative is None:
        return False
    is_relevant = rows.score > max(rows.threshold, 0)
    return bool((is_relevant & rows.representative).sum() < LEAST_RELEVANT)
