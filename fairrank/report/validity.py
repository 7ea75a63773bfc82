"""Whether the score predicts later work, for the terminal, a study's report and its dossier."""

from typing import NamedTuple

from fairrank.metrics.validity import USUAL_CORRELATION
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.report.formats import counted, number, people_of, short
from fairrank.report.run import Row, Run

MOST_OCCUPATIONS = 15
FALSE_FINDINGS = 0.05
"""Of all the groups of one criterion together."""


class Criterion(NamedTuple):
    name: str
    method: str
    finding: str
    warnings: list[str]
    """On the groups that one line does not predict."""
    methods: list[Row]
    """Each method's row for everyone."""
    groups: list[Row]
    occupations: list[Row]


def of(run: Run, method: str | None) -> list[Criterion]:
    """Each criterion's figures for this method or, if it has none, for the first that has."""
    if not run.written.get("validity"):
        return []
    overall = run.rows(
        """FROM validity WHERE run_id = $1 AND occupation IS NULL
           ORDER BY list_position($2, method), attribute, group_name""",
        run.methods,
    )
    measured = [row["method"] for row in overall]
    shown = method if method and method in measured else measured[0]
    criteria = []
    for name in run.config["source"]["criteria"]:
        methods = [row for row in overall if row["criterion"] == name and row["attribute"] is None]
        groups = [row for row in overall if (row["criterion"], row["method"]) == (name, shown) and row["attribute"]]
        [everyone] = [row for row in methods if row["method"] == shown]
        occupations = run.rows(
            """SELECT *, count(*) OVER () AS total FROM validity WHERE run_id = $1 AND method = $2 AND criterion = $3
                 AND occupation IS NOT NULL AND attribute IS NULL AND correlation IS NOT NULL
               ORDER BY applicants DESC, occupation LIMIT $4""",
            shown,
            name,
            MOST_OCCUPATIONS,
        )
        criteria.append(Criterion(name, shown, _finding(everyone), _warnings(groups), methods, groups, occupations))
    return criteria


def _finding(row: Row) -> str:
    score = f"{row['method']}'s score"
    criterion = short(row["criterion"], 40)
    count = row["applicants"]
    hires = f"under {LEAST_PEOPLE} hires" if count is None else counted(count, "hire")
    needed = f"About {row['needed']} are needed to show a correlation of {USUAL_CORRELATION}." if row["needed"] else ""
    if row["correlation"] is None:
        question = f"Whether {score} predicts {criterion}"
        cause = needed or "One of the two does not vary among them."
        return f"{question} cannot be told: it is known for {hires} in the held-out pools. {cause}"
    seen = f"the correlation is {number(row['correlation'], 2)} ({number(row['low'], 2)} to {number(row['high'], 2)})"
    if row["low"] > 0:
        corrected = f"{number(row['corrected'], 2)} corrected for range"
        return f"Among {hires}, {score} predicts {criterion}: {seen}, or {corrected}."
    if row["high"] < 0:
        return f"Among {hires}, {score} runs against {criterion}: {seen}."
    return f"Among {hires}, {score} is not shown to predict {criterion}: {seen}. {needed}".strip()


def _warnings(groups: list[Row]) -> list[str]:
    tested = [row for row in groups if row["one_line_p"] is not None]
    lines = []
    for row in tested:
        if row["one_line_p"] * len(tested) >= FALSE_FINDINGS:
            continue
        people = people_of(row["group_name"])
        criterion = short(row["criterion"], 40)
        if row["above_others_low"] > 0:
            lines.append(
                f"The score underrates {people}: on {criterion} they do better than others with the same score."
            )
        elif row["above_others_high"] < 0:
            lines.append(f"The score overrates {people}: on {criterion} they do worse than others with the same score.")
        else:
            lines.append(f"A point of the score goes with another gain in {criterion} for {people} than for others.")
    return lines
