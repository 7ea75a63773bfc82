"""Which trial a budget buys, and the record of why."""

from dataclasses import dataclass
from typing import Any

from fairrank.rankers.auto.trials import Trial

MARGIN = 1.3
"""Standard errors of the cost that must also fit in the budget."""
GAIN_P = 0.05
ABOUT_EQUAL = 0.01
"""Of impact ratios this close, the cheaper is taken."""
RAISES = "raises the lowest impact ratio"
NO_ALTERNATIVE = "these features hold no fairer alternative within the budget"


@dataclass(frozen=True)
class Search:
    """What was tried. It may have ended before any trial, for a reason."""

    paths: dict[str, list[Trial]]
    before: Trial | None = None
    gap_p: float | None = None
    not_tried: str | None = None

    def pick(self, budget: float) -> Trial | None:
        judged = (self._judge(name, budget) for name in self.paths)
        return _best([trial for trial, fault in judged if trial and not fault])

    def reason(self, budget: float) -> str:
        return self.not_tried or (RAISES if self.pick(budget) else NO_ALTERNATIVE)

    def records(self, budget: float, applied: bool) -> list[dict[str, Any]]:
        """A row of the table `choices` for each candidate: the choice at this budget, and how the candidate fared."""
        pick = self.pick(budget)
        after = pick or self.before
        choice = {
            "budget": budget,
            "applied": applied,
            "chosen": label(pick),
            "strength": pick.strength if pick else 0.0,
            "reason": self.reason(budget),
            "gap_before": self.before and self.before.gap,
            "gap_after": after and after.gap,
            "gap_p": self.gap_p,
            "gain_p": pick and pick.gain_p,
            "expected_cost": pick.cost if pick else 0.0,
            "ratio_before": self.before and self.before.ratio,
            "ratio_after": after and after.ratio,
        }
        rows = []
        for name, path in self.paths.items():
            trial, fault = self._judge(name, budget)
            kept = pick is not None and trial is pick
            fared = {
                "candidate": name,
                "kept": kept,
                "candidate_reason": RAISES if kept else fault or "another candidate does better, or as well for less",
                "trials": len(path),
                "candidate_ratio": trial and trial.ratio,
                "candidate_cost": trial and trial.cost,
            }
            rows.append(choice | fared)
        return rows

    def _judge(self, name: str, budget: float) -> tuple[Trial | None, str | None]:
        """The candidate's best trial that passes every guard, or else the nearest miss and its fault."""
        if not (self.before and (path := self.paths[name])):
            return None, self.not_tried or "could not be fitted"
        fairer = [trial for trial in path if trial.ratio > self.before.ratio]
        if not fairer:
            return _best(path), "does not raise the lowest impact ratio"
        clear = [trial for trial in fairer if trial.gain_p is not None and trial.gain_p < GAIN_P]
        if not clear:
            return _best(fairer), "its gain could be chance"
        modest = [trial for trial in clear if not trial.overshoots]
        if not modest:
            return clear[0], "carries a group past its share"
        # A strength that looks cheap after a weaker one broke the budget was lucky.
        limit = next((abs(t.strength) for t in path if t.cost + MARGIN * t.cost_error > budget), float("inf"))
        affordable = [trial for trial in modest if abs(trial.strength) < limit]
        return (_best(affordable), None) if affordable else (modest[0], "may cost more than the budget")


def label(pick: Trial | None) -> str:
    """An unchanged scorecard keeps its name, and a reshaped one is `auto`."""
    if pick is None:
        return "scorecard"
    return "auto" if pick.name == "scorecard" else pick.name


def _best(trials: list[Trial]) -> Trial | None:
    highest = max((trial.ratio for trial in trials), default=0)
    return min((t for t in trials if t.ratio >= highest - ABOUT_EQUAL), key=lambda t: t.cost, default=None)
