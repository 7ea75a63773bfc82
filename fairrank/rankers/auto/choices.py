"""Which trial a budget buys, and the record of why."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from fairrank.rankers.auto.trials import Trial

COST_MARGIN = 1.3
"""This many standard errors of the cost must also fit in the budget."""
CLEAR_GAIN_P = 0.05
"""A gain counts only if its p-value is below this."""
ABOUT_EQUAL = 0.01
"""Of two trials whose impact ratios are this close, the cheaper is taken."""
RAISES_RATIO = "raises the lowest impact ratio"
NO_ALTERNATIVE = "these features hold no fairer alternative within the budget"
OUTDONE = "another candidate does better, or as well for less"


class Verdict(NamedTuple):
    """How one candidate fared at one budget."""

    trial: Trial | None
    """Its best trial that passes every guard, or else the nearest miss. None if it has no trials."""
    fault: str | None = None
    """Why the candidate cannot be chosen. None if it can."""


class Choice(NamedTuple):
    """What one budget buys."""

    trial: Trial | None
    """None if the scorecard stays as it is."""
    reason: str
    verdicts: dict[str, Verdict]
    """How each candidate fared."""


@dataclass(frozen=True)
class Search:
    """Everything that was tried for one occupation, from which the choice at any budget follows."""

    trials: dict[str, list[Trial]]
    """Each candidate's trials, weakest first."""
    baseline: Trial | None = None
    """The unchanged scorecard. None if there were too few people to judge it."""
    gap_p: float | None = None
    """The p-value of the clearest shortfall of any large group under the baseline."""
    why_not_tried: str | None = None
    """The reason, if the search ended before any trial."""

    def choose(self, budget: float) -> Choice:
        """Returns the best trial of any candidate that passes every guard at this budget, with the reasons."""
        verdicts = {candidate: self._judge(trials, budget) for candidate, trials in self.trials.items()}
        passing = [verdict.trial for verdict in verdicts.values() if verdict.trial and not verdict.fault]
        if passing:
            return Choice(_best(passing), RAISES_RATIO, verdicts)
        return Choice(None, self.why_not_tried or NO_ALTERNATIVE, verdicts)

    def records(self, budget: float, applied: bool) -> list[dict[str, Any]]:
        """Returns a row of the table `choices` for each candidate: the choice at this budget, and how it fared.

        `applied` says whether this is the budget that the stored model was chosen by.
        """
        choice = self.choose(budget)
        chosen = choice.trial
        before = self.baseline
        after = chosen or before
        choice_columns = {
            "budget": budget,
            "applied": applied,
            "chosen": label(chosen),
            "strength": chosen.strength if chosen else 0.0,
            "reason": choice.reason,
            "gap_before": before.gap if before else None,
            "gap_after": after.gap if after else None,
            "gap_p": self.gap_p,
            "gain_p": chosen.gain_p if chosen else None,
            "expected_cost": chosen.cost if chosen else 0.0,
            "ratio_before": before.ratio if before else None,
            "ratio_after": after.ratio if after else None,
        }
        rows = []
        for candidate, verdict in choice.verdicts.items():
            is_kept = chosen is not None and verdict.trial is chosen
            reason_if_passing = RAISES_RATIO if is_kept else OUTDONE
            candidate_columns = {
                "candidate": candidate,
                "kept": is_kept,
                "candidate_reason": verdict.fault or reason_if_passing,
                "trials": len(self.trials[candidate]),
                "candidate_ratio": verdict.trial.ratio if verdict.trial else None,
                "candidate_cost": verdict.trial.cost if verdict.trial else None,
            }
            rows.append(choice_columns | candidate_columns)
        return rows

    def _judge(self, trials: list[Trial], budget: float) -> Verdict:
        """Puts one candidate's trials through each guard in turn."""
        if self.baseline is None or not trials:
            return Verdict(None, self.why_not_tried or "could not be fitted")
        fairer = [trial for trial in trials if trial.ratio > self.baseline.ratio]
        if not fairer:
            return Verdict(_best(trials), "does not raise the lowest impact ratio")
        clear = [trial for trial in fairer if trial.gain_p is not None and trial.gain_p < CLEAR_GAIN_P]
        if not clear:
            return Verdict(_best(fairer), "its gain could be chance")
        modest = [trial for trial in clear if not trial.overshoots]
        if not modest:
            return Verdict(clear[0], "carries a group past its share")
        # A strength that looks cheap after a weaker one broke the budget was lucky.
        too_strong = _first_strength_over_budget(trials, budget)
        affordable = [trial for trial in modest if abs(trial.strength) < too_strong]
        if not affordable:
            return Verdict(modest[0], "may cost more than the budget")
        return Verdict(_best(affordable))


def label(chosen: Trial | None) -> str:
    """Returns the name that the choice ranks under. An unchanged scorecard keeps its name; a reshaped one is `auto`."""
    if chosen is None:
        return "scorecard"
    return "auto" if chosen.candidate == "scorecard" else chosen.candidate


def _first_strength_over_budget(trials: list[Trial], budget: float) -> float:
    """Returns the size of the weakest strength that may cost more than the budget, or infinity if none does."""
    for trial in trials:
        if trial.cost + COST_MARGIN * trial.cost_error > budget:
            return abs(trial.strength)
    return float("inf")


def _best(trials: list[Trial]) -> Trial:
    """Returns the cheapest of the trials whose ratio is about the highest."""
    highest_ratio = max(trial.ratio for trial in trials)
    fairest = [trial for trial in trials if trial.ratio >= highest_ratio - ABOUT_EQUAL]
    return min(fairest, key=lambda trial: trial.cost)
