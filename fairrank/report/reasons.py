"""Rows of the table `reasons` in plain words, for an explanation, a notice and a shortlist."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from fairrank.rankers.match import MINIMUMS, PREFERRED, REQUIRED, TITLE
from fairrank.report.neutral import neutral
from fairrank.report.run import Row
from fairrank.steps.score.reasons import BASELINE

JOB_FEATURES = {
    REQUIRED: "What the job requires",
    PREFERRED: "What the job prefers",
    MINIMUMS: "The job's minimums",
    TITLE: "The job's title",
}
"""Their names for someone who has not seen the scorecard."""


@dataclass(frozen=True)
class Reason:
    """What one feature did for one person."""

    feature: str
    value: str | None
    """None where the items say it, or nothing is to be said."""
    items: Sequence[tuple[str, float]]
    """Of a list or text: the items or terms that have points, with those points."""
    points: float
    versus_pool: float
    places: int
    """The decimals to print. A given score can be on any scale."""

    @property
    def counts(self) -> bool:
        return round(self.versus_pool, self.places) != 0

    @property
    def subject(self) -> str:
        """The feature, with the person's value."""
        return self.feature if self.value is None else f"{self.feature}: {self.value}"

    def signed(self, points: float) -> str:
        return f"{round(points, self.places) + 0.0:+.{self.places}f}"

    def in_neutral_words(self) -> Self:
        items = [(neutral(item) or "", points) for item, points in self.items]
        return replace(self, value=neutral(self.value), items=items)

    def plainly_named(self) -> Self:
        return replace(self, feature=JOB_FEATURES.get(self.feature, self.feature))

    def ending_in_points(self) -> str:
        """Such as `Skills: sql +4.0, cobol -0.5 (+3.1)`. A spreadsheet would take a leading sign for a formula."""
        items = ", ".join(f"{item} {self.signed(points)}" for item, points in self.items)
        return f"{self.subject}{': ' if items else ''}{items} ({self.signed(self.versus_pool)})"


def weightiest_first(rows: Sequence[Row]) -> list[Reason]:
    """One application's reasons. A missing given score has no points, and so is none."""
    rows = [row for row in rows if row["feature"] != BASELINE and row["points"] is not None]
    places = places_for([points for row in rows for points in (row["points"], row["versus_pool"])])
    reasons = []
    for row in rows:
        items = sorted(dict(row["items"] or {}).items(), key=lambda item: (-item[1], item[0]))
        value = None if items else _value(row)
        reasons.append(Reason(row["feature"], value, items, row["points"], row["versus_pool"], places))
    return sorted(reasons, key=lambda reason: (-abs(reason.versus_pool), reason.feature))


def places_for(points: Sequence[float]) -> int:
    return 1 if max(map(abs, points), default=0) >= 1 else 2


def _value(row: Row) -> str | None:
    if row["value"] is None:
        # An estimate stores no values, and a name in brackets is no column of the application.
        if row["estimate"] or row["feature"].startswith("("):
            return None
        return "not known" if row["feature"] in JOB_FEATURES else "not given"
    if row["feature"] == PREFERRED:
        # Its share is thinned where a job prefers little, and so is no share of the items.
        return "some found" if float(row["value"]) else "none found"
    if row["feature"] in JOB_FEATURES:
        return f"{float(row['value']):.0%} met"
    if row["value"].endswith(" days before"):
        return f"{row['value']} the application"
    return row["value"] or "nothing that has points"
