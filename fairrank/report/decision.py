"""A study's recommendation in a few sentences, for the report's first screen, the terminal and a notebook."""

from collections.abc import Iterator
from dataclasses import dataclass

from fairrank.report import knock_outs
from fairrank.report.formats import counted, people_of, ratio, short
from fairrank.report.run import ORIGINAL, Row, Run

LEFT_OUT = {"leak": "known only after the judgement", "stand_in": "standing in for a group or age"}
"""Why a feature was left out, by its status."""
MOST_NAMED = 3
"""How many of the features that were left out for one reason are named."""
NO_RECOMMENDATION: Row = {
    "method": None,
    "reason": "An earlier release made this run. Run the study again for a recommendation.",
}


@dataclass(frozen=True)
class Decision:
    method: str | None
    headline: str
    reason: str
    effect: str | None
    """What it gains and costs, in people."""
    caveats: list[str]
    """The weightiest first."""
    standings: list[Row]
    left_out: list[Row]
    """The rows of `feature_usage` for the features that were not used."""


def of(run: Run) -> Decision:
    """Reads a study's recommendation, and puts it into words."""
    [recommendation] = run.rows("FROM recommendations WHERE run_id = $1") or [NO_RECOMMENDATION]
    method = recommendation["method"]
    standings = run.rows("FROM standings WHERE run_id = $1 ORDER BY list_position($2, method)", run.methods)
    left_out = run.rows("FROM feature_usage WHERE run_id = $1 AND status <> 'used' ORDER BY status, feature")
    return Decision(
        method=method,
        headline=f"Recommended: {method}." if method else "No method is recommended.",
        reason=recommendation["reason"],
        effect=_effect(run, recommendation) if method else None,
        caveats=caveats_on(run, method, standings, left_out),
        standings=standings,
        left_out=left_out,
    )


def caveats_on(run: Run, method: str | None, standings: list[Row], left_out: list[Row]) -> list[str]:
    """What to beware of in the study, and in one of its methods. The weightiest come first."""
    caveats = [*_features_left_out(left_out), *_misleading(standings)]
    for standing in standings:
        if standing["method"] == method:
            caveats += _held_back(run, standing)
    caveats += knock_outs.warnings(run)
    caveats += _data_lost(run)
    caveats += _unmeasured(run, standings)
    return [*caveats, "Accuracy means agreeing with past judgements, which may be biased."]


def people_of_row(run: Run, row: Row) -> str:
    """What to call the people of a row's group. A row without a group's name is about the protected."""
    if row["group_name"] is not None:
        return people_of(row["group_name"])
    if run.config.get("protected"):
        return "protected applicants"
    return f"applicants from their occupation's {short(row['attribute'], 30)} minority"


def _effect(run: Run, recommendation: Row) -> str | None:
    """Says how the recommended method changes a shortlist of 100."""
    if recommendation["method"] == ORIGINAL:
        return None
    sentences = []
    if (more_of_group := recommendation["more_of_group"]) is not None:
        people = people_of_row(run, recommendation)
        if _is_noticeable(more_of_group):
            doubt = "" if recommendation["clear_change"] else ", which could be chance"
            sentences.append(f"every 100 shortlisted include {_more_or_fewer(more_of_group)} {people}{doubt}.")
        else:
            sentences.append(f"the shortlist's share of {people} hardly changes.")
    if (more_of_best := recommendation["more_of_best"]) is not None:
        best = f"whom past judgements put in the top {run.k}"
        if _is_noticeable(more_of_best):
            shortlisted = "they" if _is_noticeable(more_of_group or 0) else "every 100 shortlisted"
            sentences.append(f"{shortlisted} include {_more_or_fewer(more_of_best)} of the people {best}.")
        else:
            sentences.append(f"it finds about as many of the people {best}.")
    if not sentences:
        return None
    first, *others = sentences
    return " ".join([f"Compared with original, the uncorrected ranker, {first}", *map(str.capitalize, others)])


def _is_noticeable(people: float) -> bool:
    return abs(round(people)) > 1


def _more_or_fewer(people: float) -> str:
    return f"{abs(round(people))} {'more' if people > 0 else 'fewer'}"


def _features_left_out(left_out: list[Row]) -> Iterator[str]:
    clauses = []
    for status, why in LEFT_OUT.items():
        names = [short(row["feature"], 30) for row in left_out if row["status"] == status]
        if not names:
            continue
        listed = ", ".join(names[:MOST_NAMED])
        if len(names) > MOST_NAMED:
            listed += f" and {len(names) - MOST_NAMED} more"
        clauses.append(f"{listed}, as {why}")
    if clauses:
        yield f"Left out: {'; '.join(clauses)}."


def _misleading(standings: list[Row]) -> Iterator[str]:
    """Warns of the first method that ranks by an existing score which was itself left out."""
    suspect = next((row for row in standings if "given score was" in (row["excluded"] or "")), None)
    if suspect:
        yield f"The figures of {suspect['method']} mislead: {suspect['excluded']}."


def _held_back(run: Run, standing: Row) -> Iterator[str]:
    """Warns of the groups that the recommended method still shortlists at under four-fifths."""
    lowest = standing["lowest_ratio"]
    if lowest is not None and lowest < 0.8:
        doubt = "" if standing["high"] < 0.8 else ", though the true ratio may exceed 0.8"
        people = people_of_row(run, standing)
        yield f"The method still shortlists {people} at {ratio(lowest)} of the best-placed group's rate{doubt}."

    # A group can be too small to steer by, and still be plainly held back.
    flagged = run.rows(
        """FROM impact_ratios WHERE run_id = $1 AND subject = $2 AND k = $3 AND occupation IS NULL AND high < 0.8
           ORDER BY high, group_name LIMIT 1""",
        standing["method"],
        run.k,
    )
    if flagged:
        [group] = flagged
        says_more_than_the_lowest = lowest is None or group["high"] < lowest or standing["high"] >= 0.8
        if says_more_than_the_lowest:
            counts = f"{group['selected']:,} of {group['applicants']:,} {people_of_row(run, group)}"
            yield f"In testing, it shortlisted {counts}, clearly under four-fifths of the best-placed group's rate."
    elif lowest is None:
        yield "Too few people were shortlisted in testing to say whether the method holds any group back."


def _data_lost(run: Run) -> Iterator[str]:
    """Says how many occupations and rows the recommendation does not rest on."""
    [sizes] = run.rows(
        """SELECT count(DISTINCT occupation)
             - (SELECT coalesce(max(occupations), 0) FROM summary WHERE run_id = $1) AS untested
           FROM group_sizes WHERE run_id = $1"""
    )
    losses = []
    if sizes["untested"]:
        losses.append(f"{counted(sizes['untested'], 'occupation')} could not be tested")
    if quarantined := run.written.get("quarantine"):
        losses.append(f"{counted(quarantined, 'row')} could not be used")
    if losses:
        yield f"{', and '.join(losses)}."


def _unmeasured(run: Run, standings: list[Row]) -> Iterator[str]:
    """Names the methods that have no figures, with the commonest reason why a fit failed."""
    methods = [row["method"] for row in standings if row["ndcg"] is None]
    if not methods:
        return
    causes = run.rows(
        "SELECT reason FROM unfitted WHERE run_id = $1 AND split > 0 GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 1"
    )
    cause = f" ({causes[0]['reason']})" if causes else ""
    yield f"Not measured: {', '.join(methods)}{cause}."
