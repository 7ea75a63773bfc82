"""What the page of an audit shows."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from fairrank.config.names import INTERSECTION
from fairrank.metrics.base import UNKNOWN_NAME
from fairrank.report import findings, impact, input_checks, knock_outs
from fairrank.report.run import Row, Run
from fairrank.steps.audit.periods import UNDATED

MOST_GROUPS = 12
"""In the charts. The tables have every group."""
MOST_FILES = 10
"""Named as the source of the data."""
ORDER = "len(attribute), attribute, group_name = 'unknown', group_name"
LIMITS = (
    "Local Law 144 also requires that an independent auditor conduct the audit. This summary holds figures for that "
    "auditor. It is not that audit, and draws no legal conclusion."
)


class Trend(NamedTuple):
    periods: list[str]
    groups: dict[tuple[Any, ...], list[Row]]
    """The dated rows of each attribute and group."""


class Step(NamedTuple):
    """One step of the funnel, named by the stage that it leads to. `rows` are over all periods."""

    stage: str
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
    return {
        "impact": impact.by_subject(run),
        "checks": input_checks.of(run),
        "losses": findings.of_funnel(run) if "funnel" in run.written else [],
        "named": run.rows(f"FROM funnel WHERE run_id = $1 AND finding ORDER BY occupation, step, {ORDER}"),
        "steps": _steps(run),
        "promises": findings.of_realised(run) if "realised" in run.written else [],
        "rankers": _rankers(run),
        "knock_outs": knock_outs.by_condition(run),
        "knock_out_warnings": list(knock_outs.warnings(run)),
        "facts": facts(run),
        "limits": LIMITS,
        "occupations": _ratios_by_occupation(run),
    }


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


def _ratios_by_occupation(run: Run) -> dict[str | None, list[Row]]:
    by_occupation = defaultdict(list)
    for row in _ratios(run):
        # The heading names the occupation, so its rows need not.
        by_occupation[row["occupation"]].append(row | {"occupation": None})
    return dict(by_occupation)


def _ratios(run: Run) -> list[Row]:
    return run.rows(f"FROM impact_ratios WHERE run_id = $1 ORDER BY occupation NULLS FIRST, {ORDER}")


def facts(run: Run) -> dict[str, str]:
    """What New York City's Local Law 144 asks to be published beside the rates and ratios, by label."""
    [job] = run.rows("SELECT inputs, reading, finished_at FROM runs WHERE run_id = $1 AND job = 'audit'")
    source = run.config.get("source", {})
    reading = json.loads(job["reading"] or "{}")
    recorded = reading.get("audit", {})
    if run.exact:
        for exact in run.rows("FROM exact_audit_facts WHERE run_id = $1"):
            recorded |= exact | {"is_score": exact["median"] is not None}

    states = [state for state in ("undecided", "withdrawn") if recorded.get(state)]
    left_out = [run.about(f"{recorded[state]:,} {state}") for state in states]
    if unusable := run.written.get("quarantine"):
        left_out.append(f"{unusable:,} unusable")
    if filtered := reading.get("filtered"):
        left_out.append(f"{filtered:,} outside the filter")
    decided = f"{recorded['decided']:,}" if "decided" in recorded else "Not recorded"
    unread = run.about(f"{recorded['unread']:,}") if recorded.get("unread") else ""
    scored = recorded.get("scored")
    texts = {
        "Figures computed on": f"{job['finished_at']:%Y-%m-%d}",
        "Source of the data": _origin(run, source, job["inputs"] or ()),
        "Dates of the applications": " to ".join(recorded.get("dates") or ["Not recorded"]),
        # Where every application is decided, their number carries no noise.
        "Applications counted": run.about(decided) if states else decided,
        "Of those, closed unread and counted as not selected": unread,
        "Left out": ", ".join(left_out) or "None",
        "Selected means": _meaning_of_selected(source, recorded),
        "Of unknown category": _unknown_by_attribute(run),
        "Matched to a stored rank": f"{scored['matched']:,} of {scored['applications']:,}" if scored else "",
        "Independent auditor, and date of their audit": "To be filled in",
        "Date the tool came into use (distribution date)": "To be filled in",
    }
    return {label: text for label, text in texts.items() if text}


def _origin(run: Run, source: Row, inputs: Iterable[str]) -> str:
    """Names the files that were audited, and the filter. A folder's name is no business of the public's."""
    files = sorted({PurePosixPath(path).name for path in inputs})
    if source.get("kind") == "demo":
        origin = "Generated applicants, not real ones"
    else:
        origin = ", ".join(files[:MOST_FILES]) or run.dataset
        if len(files) > MOST_FILES:
            origin += f" and {len(files) - MOST_FILES:,} more files"
    return f"{origin}, where {source['where']}" if source.get("where") else origin


def _unknown_by_attribute(run: Run) -> str:
    """Says, for each attribute, how many applicants' group is not known."""
    counts = {row["attribute"]: "0" for row in _ratios(run) if row["group_name"]}
    unknown = run.rows("FROM impact_ratios WHERE run_id = $1 AND occupation IS NULL AND group_name = $2", UNKNOWN_NAME)
    for row in unknown:
        counts[row["attribute"]] = "withheld" if row["withheld"] else run.about(f"{row['applicants']:,}")
    return "; ".join(f"{attribute}: {count}" for attribute, count in counts.items())


def _meaning_of_selected(source: Row, recorded: Row) -> str:
    """Says which outcomes the audit counted as selected, from the facts that it `recorded`."""
    column = source.get("score", "The outcome")
    if "decided" not in recorded:
        return f"{column} is yes or 1, or for a score, above the median"
    if source["score_order"] and "above" in recorded:
        return f"{column} is {source['score_order'][int(recorded['above']) + 1]} or later"
    if recorded.get("median") is not None:
        median = f", {recorded['median']:.10g}"
    elif recorded.get("is_score"):
        median = "" if recorded.get("rough_median") is None else f", about {recorded['rough_median']:.10g}"
    else:
        return f"{column} is yes or 1"
    return f"{column} is above the median of all applications{median}. The rates are scoring rates"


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
