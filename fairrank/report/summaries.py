"""What New York City's Local Law 144 asks to be published, for an audited outcome and for fairrank's stored ranks."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from fairrank.metrics.base import UNKNOWN_NAME
from fairrank.report.run import Row, Run

MOST_FILES = 10
"""Named as the source of the data."""
ORDER = "len(attribute), attribute, group_name = 'unknown', group_name"
LIMITS = (
    "Local Law 144 also requires that an independent auditor conduct the audit. This summary holds figures for that "
    "auditor. It is not that audit, and draws no legal conclusion."
)
SHARED_FACTS = ("Figures computed on", "Source of the data", "Dates of the applications")
BLANKS = dict.fromkeys(
    ("Independent auditor, and date of their audit", "Date the tool came into use (distribution date)"),
    "To be filled in",
)
ByOccupation = dict[str | None, list[Row]]


class Tool(NamedTuple):
    """The summary of one ranker's stored ranks."""

    name: str
    facts: dict[str, str]
    tables: dict[str, ByOccupation]
    """Rates and ratios, under their headings."""


def of_stored_ranks(run: Run) -> list[Tool]:
    """A summary for each ranker that `audit --scored` measured."""
    if "realised_impact" not in run.written:
        return []
    order = f"ORDER BY occupation NULLS FIRST, {ORDER}"
    tops = run.rows(f"FROM realised_impact WHERE run_id = $1 AND period IS NULL {order}")
    rates = run.rows(f"FROM scoring_rates WHERE run_id = $1 {order}")
    shared_facts = {label: text for label, text in facts(run).items() if label in SHARED_FACTS}
    tools = []
    for ranker in sorted({(row["model_run_id"], row["method"]) for row in (*tops, *rates)}):
        its_tops = [row for row in tops if (row["model_run_id"], row["method"]) == ranker]
        its_rates = [row for row in rates if (row["model_run_id"], row["method"]) == ranker]
        of_all = [row for row in its_rates if row["median_of"] == "all" and row["occupation"] is None]
        tables = {"Scores above the median of the full sample": by_occupation(of_all)}
        # In a single occupation the two medians are one.
        if len({row["occupation"] for row in its_rates} - {None}) > 1:
            of_occupations = [row for row in its_rates if row["median_of"] == "occupation"]
            tables["Scores above their own occupation's median"] = by_occupation(of_occupations)
        if its_tops:
            tables[f"In the top {its_tops[0]['k']}"] = by_occupation(its_tops)
        its_facts = shared_facts | _facts_of_ranker(run, ranker, of_all, its_tops) | BLANKS
        tools.append(Tool(f"{ranker[1]} of {ranker[0]}", its_facts, tables))
    return tools


def _facts_of_ranker(run: Run, ranker: tuple[str, str], rates: list[Row], tops: list[Row]) -> dict[str, str]:
    [job] = run.rows("SELECT reading FROM runs WHERE run_id = $1 AND job = 'audit'")
    scored = json.loads(job["reading"])["audit"]["scored"]
    texts = {
        "Tool": f"fairrank, by the method {ranker[1]} of the study {ranker[0]}",
        "Applications counted": f"Those that it ranked, decided or not. Of the {scored['applications']:,} in the data, "
        f"{scored['matched']:,} have a stored rank by some method. One that is not in the data has no known category, "
        "and is not counted",
        "Scoring rate means": "This method stores no score, so there are only selection rates",
    }
    if rates:
        median = "" if rates[0]["median"] is None else f", {rates[0]['median']:.6g}"
        texts["Scoring rate means"] = (
            f"The share with a score above the median of the full sample{median}. Scores can be compared only within "
            "an occupation, so where there are several, each one's own median is used too. A knock-out changes no score"
        )
    if tops:
        k = tops[0]["k"]
        texts["Selection rate means"] = f"The share in the top {k}, after the knock-outs, in pools of more than {k}"
    texts["Of unknown category"] = _unknown_by_attribute(run, rates or tops)
    return texts


def by_occupation(rows: Iterable[Row]) -> ByOccupation:
    rows_of = defaultdict(list)
    for row in rows:
        # The heading names the occupation, so its rows need not.
        rows_of[row["occupation"]].append(row | {"occupation": None})
    return dict(rows_of)


def outcome_ratios(run: Run) -> list[Row]:
    return run.rows(f"FROM impact_ratios WHERE run_id = $1 ORDER BY occupation NULLS FIRST, {ORDER}")


def facts(run: Run) -> dict[str, str]:
    """What is published beside the audited outcome's rates and ratios, by label."""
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
        "Of unknown category": _unknown_by_attribute(run, outcome_ratios(run)),
        "Matched to a stored rank": f"{scored['matched']:,} of {scored['applications']:,}" if scored else "",
        **BLANKS,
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


def _unknown_by_attribute(run: Run, ratios: list[Row]) -> str:
    """Says, for each attribute, how many applicants' group is not known."""
    counts = {row["attribute"]: "0" for row in ratios if row["group_name"]}
    unknown = [row for row in ratios if row["occupation"] is None and row["group_name"] == UNKNOWN_NAME]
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
