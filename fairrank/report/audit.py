"""What the page of an audit shows."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from fairrank.config.names import INTERSECTION
from fairrank.metrics.base import UNKNOWN_NAME
from fairrank.report import findings, impact, input_checks, knock_outs, summaries
from fairrank.report.run import Row, Run
from fairrank.report.summaries import ORDER
from fairrank.steps.audit.periods import UNDATED

MOST_GROUPS = 12
"""In a chart or a trend. The summaries have every group."""
MOST_PLACES = 4
MOST_PERIODS = 12
LEAST_PERIODS = 3
"""Fewer marks are no trend."""


class Trend(NamedTuple):
    periods: list[str]
    groups: dict[tuple[Any, ...], list[Row]]
    """The dated rows of each attribute and group."""


class Step(NamedTuple):
    """One step of the funnel, named by the stage that it leads to. `rows` are over all periods."""

    stage: str
    rows: list[Row]
    trend: Trend


class Place(NamedTuple):
    """One step in one occupation at which a group loses people. `rows` are all groups of its attribute."""

    stage: str
    occupation: str | None
    rows: list[Row]
    trend: Trend


class Ranker(NamedTuple):
    """A model whose stored ranks were measured."""

    model_run_id: str
    method: str
    quality: list[Row]
    """Its rows of `realised`."""
    rows: list[Row]
    """Its rows of `realised_impact` over all periods."""
    trend: Trend


def page_variables(run: Run) -> dict[str, Any]:
    """Reads the variables of audit.html."""
    named = run.rows(f"FROM funnel WHERE run_id = $1 AND finding ORDER BY occupation, step, {ORDER}")
    return {
        "impact": impact.by_subject(run),
        "checks": input_checks.of(run),
        "losses": findings.of_funnel(run) if "funnel" in run.written else [],
        "named": named,
        "places": _places(run, named),
        "has_stages": bool(run.config.get("source", {}).get("score_order")),
        "most_periods": MOST_PERIODS,
        "tools": summaries.of_stored_ranks(run),
        "steps": _steps(run),
        "promises": findings.of_realised(run) if "realised" in run.written else [],
        "rankers": _rankers(run),
        "knock_outs": knock_outs.by_condition(run),
        "knock_out_warnings": list(knock_outs.warnings(run)),
        "facts": summaries.facts(run),
        "limits": summaries.LIMITS,
        "occupations": summaries.by_occupation(summaries.outcome_ratios(run)),
    }


def _places(run: Run, losses: list[Row]) -> list[Place]:
    """The places of the groups' worst losses, those of single attributes and the largest first."""
    worst = [loss for loss in losses if loss["worst"]]
    worst.sort(key=lambda loss: (loss["attribute"].count(INTERSECTION), -(loss["shortfall"] or 0)))
    attribute_at: dict[tuple[int, str | None], list[str]] = defaultdict(list)
    for loss in worst:
        attributes = attribute_at[loss["step"], loss["occupation"]]
        # An intersection adds nothing to a place that is drawn already.
        if loss["attribute"] not in attributes and not (attributes and INTERSECTION in loss["attribute"]):
            attributes.append(loss["attribute"])
    cells = [(*place, attribute) for place, attributes in attribute_at.items() for attribute in attributes]
    return [_place(run, *cell) for cell in cells[:MOST_PLACES]]


def _place(run: Run, step: int, occupation: str | None, attribute: str) -> Place:
    rows = run.rows(
        """FROM funnel WHERE run_id = $1 AND step = $2 AND occupation IS NOT DISTINCT FROM $3 AND attribute = $4
             AND group_name <> $5 ORDER BY finding DESC, applicants DESC, group_name, period""",
        step,
        occupation,
        attribute,
        UNKNOWN_NAME,
    )
    overall = sorted(_over_all_periods(rows)[:MOST_GROUPS], key=lambda row: row["group_name"])
    losing = {row["group_name"] for row in overall if row["finding"]}
    of_losing = [row for row in rows if row["group_name"] in losing]
    # Where the other groups are withheld, a group is its own reference, and its ratio says nothing.
    compared = [row for row in of_losing if row["period"] and row["low"] is not None]
    return Place(rows[0]["stage"], occupation, overall, _trend(of_losing if len(compared) >= LEAST_PERIODS else []))


def _steps(run: Run) -> list[Step]:
    by_step = _by(_charted_rows(run, "funnel"), "step", "stage")
    return [Step(stage, _over_all_periods(rows), _trend(rows)) for (_, stage), rows in sorted(by_step.items())]


def _rankers(run: Run) -> list[Ranker]:
    quality = run.rows("FROM realised WHERE run_id = $1 AND occupation IS NULL ORDER BY model_run_id, method, period")
    quality_of = _by(quality, "model_run_id", "method")
    shortlists_of = _by(_charted_rows(run, "realised_impact"), "model_run_id", "method")
    rankers = []
    for model_run_id, method in sorted({*quality_of, *shortlists_of}):
        ndcg_rows = quality_of.get((model_run_id, method), [])
        ratio_rows = shortlists_of.get((model_run_id, method), [])
        rankers.append(Ranker(model_run_id, method, ndcg_rows, _over_all_periods(ratio_rows), _trend(ratio_rows)))
    return rankers


def _charted_rows(run: Run, table: str) -> list[Row]:
    """A table's rows over all occupations, for the largest known groups of the single attributes."""
    return run.rows(
        f"""WITH known AS (FROM {table} WHERE run_id = $1 AND occupation IS NULL AND group_name <> $2
              AND NOT contains(attribute, $3))
            FROM known SEMI JOIN (
              SELECT attribute, group_name FROM known GROUP BY ALL
              ORDER BY max(applicants) DESC, attribute, group_name LIMIT $4) USING (attribute, group_name)
            ORDER BY {ORDER}, period""",
        UNKNOWN_NAME,
        INTERSECTION,
        MOST_GROUPS,
    )


def _over_all_periods(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row["period"] is None]


def _trend(rows: list[Row]) -> Trend:
    dated = [row for row in rows if row["period"] not in (None, UNDATED)]
    return Trend(periods=sorted({row["period"] for row in dated}), groups=_by(dated, "attribute", "group_name"))


def _by(rows: Iterable[Row], *names: str) -> dict[tuple[Any, ...], list[Row]]:
    """Groups the rows by their values in the named columns."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in names)].append(row)
    return dict(groups)
