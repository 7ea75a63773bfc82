"""The figures of an audit's report."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any

from fairrank.config.names import INTERSECTION
from fairrank.metrics.base import UNKNOWN_NAME
from fairrank.report import figures, findings
from fairrank.report.run import Row, Run
from fairrank.steps.audit.periods import UNDATED

MOST_GROUPS = 12
"""In the charts. The tables have every group."""
ORDER = "len(attribute), attribute, group_name = 'unknown', group_name"
LIMITS = (
    "Local Law 144 also requires that an independent auditor conduct the audit. This summary holds figures for that "
    "auditor. It is not that audit, and draws no legal conclusion."
)


def of_audit(run: Run) -> dict[str, Any]:
    steps, scored = _drawn(run, "funnel"), "realised" in run.written
    quality = run.rows("FROM realised WHERE run_id = $1 AND occupation IS NULL ORDER BY model_run_id, method, period")
    shortlists = _drawn(run, "realised_impact")
    return figures.of_audit(run) | {
        "losses": findings.of_funnel(run) if "funnel" in run.written else [],
        "named": run.rows(f"FROM funnel WHERE run_id = $1 AND finding ORDER BY occupation, step, {ORDER}"),
        "steps": [
            {"stage": stage, "rows": [row for row in own if row["period"] is None], "trend": _trend(own)}
            for (_, stage), own in sorted(_by(steps, "step", "stage").items())
        ],
        "promises": findings.of_realised(run) if scored else [],
        "rankers": [
            {
                "name": name,
                "quality": _by(quality, "model_run_id", "method").get(name, []),
                "rows": [row for row in own if row["period"] is None],
                "trend": _trend(own),
            }
            for name in sorted({(row["model_run_id"], row["method"]) for row in (*quality, *shortlists)})
            for own in [_by(shortlists, "model_run_id", "method").get(name, [])]
        ],
        "facts": facts(run),
        "limits": LIMITS,
        # The heading names the occupation, so its rows need not.
        "occupations": {
            name: [row | {"occupation": None} for row in own] for (name,), own in _by(ratios(run), "occupation").items()
        },
    }


def ratios(run: Run) -> list[Row]:
    return run.rows(f"FROM impact_ratios WHERE run_id = $1 ORDER BY occupation NULLS FIRST, {ORDER}")


def facts(run: Run) -> dict[str, str]:
    """What New York City's Local Law 144 asks to be published beside the rates and ratios."""
    [job] = run.rows("SELECT inputs, reading, finished_at FROM runs WHERE run_id = $1 AND job = 'audit'")
    reading, source = json.loads(job["reading"] or "{}"), run.config.get("source", {})
    about = reading.get("audit", {})
    for exact in run.rows("FROM exact_audit_facts WHERE run_id = $1") if run.exact else ():
        about |= exact | {"is_score": exact["median"] is not None}
    # A folder's name is no business of the public's.
    files = sorted({PurePosixPath(name).name for name in job["inputs"] or ()})
    origin = ", ".join(files[:10]) + (f" and {len(files) - 10:,} more files" if len(files) > 10 else "")
    origin = "Generated applicants, not real ones" if source.get("kind") == "demo" else origin or run.dataset
    waiting = [run.about(f"{about[state]:,} {state}") for state in ("undecided", "withdrawn") if about.get(state)]
    unread = {"unusable": run.written.get("quarantine"), "outside the filter": reading.get("filtered")}
    left_out = [*waiting, *(f"{count:,} {why}" for why, count in unread.items() if count)]
    counted = f"{about['decided']:,}" if "decided" in about else "Not recorded"
    unknown = {
        row["attribute"]: "withheld" if row["withheld"] else run.about(f"{row['applicants']:,}")
        for row in run.rows(
            "FROM impact_ratios WHERE run_id = $1 AND occupation IS NULL AND group_name = $2", UNKNOWN_NAME
        )
    }
    attributes = dict.fromkeys(row["attribute"] for row in ratios(run) if row["group_name"])
    found = {
        "Figures computed on": f"{job['finished_at']:%Y-%m-%d}",
        "Source of the data": origin + (f", where {source['where']}" if source.get("where") else ""),
        "Dates of the applications": " to ".join(about.get("dates") or ["Not recorded"]),
        "Applications counted": run.about(counted) if waiting else counted,
        "Left out": ", ".join(left_out) or "None",
        "Selected means": _selected(source, about),
        "Of unknown category": "; ".join(f"{name}: {unknown.get(name, 0)}" for name in attributes),
        "Matched to a stored rank": about.get("scored") and "{matched:,} of {applications:,}".format(**about["scored"]),
        "Independent auditor, and date of their audit": "To be filled in",
        "Date the tool came into use (distribution date)": "To be filled in",
    }
    return {name: text for name, text in found.items() if text}


def _selected(source: Row, about: Row) -> str:
    column = source.get("score", "The outcome")
    if "decided" not in about:
        return f"{column} is yes or 1, or for a score, above the median"
    if source["score_order"] and "above" in about:
        return f"{column} is {source['score_order'][int(about['above']) + 1]} or later"
    if about.get("median") is not None:
        median = f", {about['median']:.10g}"
    elif about.get("is_score"):
        median = "" if about.get("rough_median") is None else f", about {about['rough_median']:.10g}"
    else:
        return f"{column} is yes or 1"
    return f"{column} is above the median of all applications{median}. The rates are scoring rates"


def _drawn(run: Run, table: str) -> list[Row]:
    """Over all occupations: the largest known groups of the single attributes."""
    return run.rows(
        f"""WITH own AS (FROM {table} WHERE run_id = $1 AND occupation IS NULL AND group_name <> $2
              AND NOT contains(attribute, $3))
            FROM own SEMI JOIN (
              SELECT attribute, group_name FROM own GROUP BY ALL ORDER BY max(applicants) DESC, attribute, group_name
              LIMIT $4) USING (attribute, group_name)
            ORDER BY {ORDER}, period""",
        *(UNKNOWN_NAME, INTERSECTION, MOST_GROUPS),
    )


def _trend(rows: list[Row]) -> Row:
    dated = [row for row in rows if row["period"] not in (None, UNDATED)]
    return {"periods": sorted({row["period"] for row in dated}), "groups": _by(dated, "attribute", "group_name")}


def _by(rows: Iterable[Row], *names: str) -> dict[tuple[Any, ...], list[Row]]:
    found = defaultdict(list)
    for row in rows:
        found[tuple(row[name] for name in names)].append(row)
    return dict(found)
