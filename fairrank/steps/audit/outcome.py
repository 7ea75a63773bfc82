"""What an audit's outcome is, and where it divides the selected from the rest.

An outcome is a stage of hiring, a yes or no, or a score. Stages and scores are cut at their median.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from math import floor
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import blanked, distinct, with_columns
from fairrank.config import checked
from fairrank.config.sources import Source
from fairrank.engines import Merge, Tables
from fairrank.errors import InputError, UsageError
from fairrank.privacy import audits, rare_names
from fairrank.steps.audit import median
from fairrank.steps.intake import first_place

STRAY_SHARE = 0.1
"""An outcome with so few values besides 0 and 1 is more likely a yes or no with slips than a score."""
FIGURES = {"rows": "sum", "lowest": "min", "highest": "max", "first_day": "min", "last_day": "max"}
"""The figures of the table `states`, and how each is merged."""
Records = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Cut:
    """Whoever has an outcome `above` this counts as selected."""

    above: float
    median: float | None = None
    """Set only if the outcome is a score."""
    spread: float = 0
    """From the lowest score to the highest."""
    remark: str = ""
    """A line that tells the user what being selected means."""

    @property
    def is_score(self) -> bool:
        return self.median is not None


def source_with_outcome(source: Source, outcome: str) -> Source:
    """The source as an audit reads it: with the outcome as its score, and nothing to learn from."""
    stages = source.score_order if source.score in (outcome, None) else ()
    if len(stages) == 1:
        raise UsageError("source.score_order needs at least two stages, the lowest first")
    changes: dict[str, Any] = {"score": outcome, "score_order": stages, "status": _status_of(source)}
    changes |= {"features": (), "kinds": {}, "allow": (), "directions": {}, "given": None, "keep": ()}
    changes |= {"documents": {}, "job": None, "never": {}, "criteria": ()}
    changes["missing"] = {name: values for name, values in source.missing.items() if name in (outcome, source.date)}
    return checked(type(source), source.model_dump() | changes, "--outcome")


def _status_of(source: Source) -> str | tuple[str, ...] | None:
    """The status stays in the judgement's column, even where the outcome is another."""
    return source.status or next(iter(source.status_columns), None)


def is_decided(rows: pa.Table) -> pa.ChunkedArray:
    """An application that was closed unread is no judgement, but its applicant was not selected."""
    return pc.equal(rows["unjudged"], "unread").fill_null(True)


def without_unread_scores(rows: pa.Table) -> Tables:
    """Nobody judged an unread application, so a rating in its row is a placeholder, such as 0."""
    is_unread = pc.equal(rows["unjudged"], "unread").fill_null(False)
    return {"rows": with_columns(rows, score=blanked(rows["score"], is_unread))}


def stage_reached(rows: pa.Table) -> pa.ChunkedArray:
    """Each row's stage. An unread one without a stage ended at the first."""
    return pc.if_else(is_decided(rows), rows["score"].fill_null(0), rows["score"])


def survey(rows: pa.Table, source: Source, rare: Mapping[str, Sequence[str]]) -> Tables:
    """Describes one bucket's valid rows: the tables of a `Survey`, the `outcomes` for the median, and `rare_groups`."""
    score = rows["score"]
    states = pa.table({"unjudged": rows["unjudged"].cast(pa.string()), "has_score": score.is_valid()})
    states = with_columns(states, rows=1, lowest=score, highest=score, first_day=rows["date"], last_day=rows["date"])

    places = with_columns(rows.select([*first_place.PLACE, "score"]), is_decided=rows["unjudged"].is_null())
    not_binary = places.filter(pc.field("score").is_valid() & ~pc.field("score").isin([0, 1]))
    # A stage counts only once it is decided. Whoever has a score counts, whatever their status.
    outcomes = stage_reached(rows).filter(is_decided(rows)) if source.score_order else score.drop_null()
    return {
        "states": _merge_states(states),
        "not_binary": first_place.count(not_binary, is_decided=not_binary["is_decided"]),
        "outcomes": median.counts(outcomes.to_numpy()),
        "rare_groups": rare_names.rare_group_rows(rows, rare),
    }


def _merge_states(states: pa.Table) -> pa.Table:
    merged = states.group_by(["unjudged", "has_score"], use_threads=False).aggregate(list(FIGURES.items()))
    return merged.rename_columns({f"{name}_{function}": name for name, function in FIGURES.items()})


MERGES: Mapping[str, Merge] = {"states": _merge_states, "not_binary": first_place.merge, "rare_groups": distinct}


@dataclass(frozen=True)
class Survey:
    """What `survey` found in all buckets."""

    states: Records
    """The FIGURES of the decided, the undecided, the withdrawn and the unread, each with a score and without."""
    not_binary: Records
    """How many outcomes are neither 0 nor 1, and where the first is, among the decided and among the others."""
    source: Source

    def is_yes_or_no(self) -> bool:
        """Whether the outcome needs no median. Refuses one that nobody has, or that is nearly always 0 or 1."""
        has_stages = bool(self.source.score_order)
        decided = sum(state["rows"] for state in self.states if state["unjudged"] is None)
        if decided:
            not_binary = [row for row in self.not_binary if row["is_decided"]]
            return not has_stages and not self._is_score(decided, not_binary)
        # Only a score counts before anything has been decided.
        scored = sum(state["rows"] for state in self.states if state["has_score"])
        if has_stages or not self._is_score(scored, self.not_binary):
            raise InputError("No decided application has a readable outcome")
        return False

    def cut_at(self, middle: median.Middle) -> Cut:
        """Cuts stages or scores at their median. No outcome lies between the two middle ones, so the lower will do."""
        column = self.source.score
        if stages := self.source.score_order:
            # Where most reach the last stage, nobody is above the median.
            above = min(middle.low, len(stages) - 2)
            return Cut(above, remark=f"  In impact_ratios, selected means reaching {stages[int(above) + 1]}")
        highest = max(self._known("highest"))
        if middle.low == highest:
            raise InputError(
                f"Nobody's outcome {column!r} is above its median, so nobody is selected. Code it as 0 or 1."
            )
        remark = f"  {column} is not 0 or 1, so selected means above the median of all who have a score"
        return Cut(middle.low, middle.median, spread=highest - self.lowest, remark=remark)

    @property
    def lowest(self) -> float:
        return min(self._known("lowest"))

    def facts(self, cut: Cut) -> dict[str, Any]:
        """The row of `exact_audit_facts`, and the first and last date as `dates`."""
        facts: dict[str, Any] = dict.fromkeys((*audits.STATES, "unread"), 0)
        for state in self.states:
            is_counted = state["has_score"] if cut.is_score else state["unjudged"] is None
            facts["decided" if is_counted else state["unjudged"]] += state["rows"]
        facts["decided"] += facts["unread"]
        days = [*self._known("first_day"), *self._known("last_day")]
        dates = [_spelt_day(min(days)), _spelt_day(max(days))] if days else None
        return facts | {"dates": dates, "median": cut.median}

    def _known(self, figure: str) -> list[float]:
        return [state[figure] for state in self.states if state[figure] is not None]

    def _is_score(self, outcomes: int, not_binary: Records) -> bool:
        """Whether some of so many outcomes are neither 0 nor 1. Refuses them if only a few are."""
        others = sum(row["rows"] for row in not_binary)
        if 0 < others <= outcomes * STRAY_SHARE:
            # These are all decided or all not, so they have one row.
            [first] = not_binary
            raise InputError(
                f"{first_place.spelt(first)}: the outcome {self.source.score!r} is 0 or 1 in all but {others:,} of "
                f"{outcomes:,} rows, and this is the first of those. Make them 0, 1 or blank."
            )
        return others > 0


def open_facts(facts: Mapping[str, Any], cut: Cut, noise_key: int) -> dict[str, Any]:
    """What the open table `runs` may say of an audit, from `Survey.facts`."""
    shown = audits.open_facts(facts, noise_key, cut.spread)
    if shown and not cut.is_score:
        shown["above"] = cut.above
    return shown


def _spelt_day(days: float) -> str:
    return str(date(1970, 1, 1) + timedelta(floor(days)))
