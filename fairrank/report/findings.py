"""What an audit or a scoring run found, in sentences for the terminal and the report. It reads open tables only."""

import json
from collections import defaultdict
from typing import Any

from fairrank.config.names import INTERSECTION
from fairrank.report import formats, knock_outs
from fairrank.report.formats import counted
from fairrank.report.run import Row, Run

MOST_LINES = 5
"""So that the answer fits one screen."""
NOISE = "The counts and ratios carry noise, and the flags and findings do not. `report --exact` has the exact figures."
MEANS = ("mean", "length")
"""The statistics of `drift` that are means. The others are shares."""
STATISTICS = (*MEANS, "missing", "unseen", "share", "spread")
"""In the order in which they are told. A new value or a blank also moves the figures after it."""


def summary(run: Run) -> list[str]:
    """The lines for the terminal: each answer, with its details indented under it."""
    answers = [of_drift(run) if run.kind == "score" else of_funnel(run)]
    if "realised" in run.written:
        answers.append(of_realised(run))
    lines = []
    for lead, *details in answers:
        lines.append(lead)
        lines += [f"  {detail}" for detail in details]
    if run.kind == "audit":
        lines += [*knock_outs.warnings(run), *_unread(run)]
        lines.append(NOISE)
    return lines


def _unread(run: Run) -> list[str]:
    [job] = run.rows("SELECT reading FROM runs WHERE run_id = $1 AND job = 'audit'")
    unread = json.loads(job["reading"] or "{}").get("audit", {}).get("unread")
    if not unread:
        return []
    return [f"About {unread:,} applications were closed unread, and count as not selected at their last step."]


def _cut_short(lines: list[str], where_the_rest_is: str) -> list[str]:
    if len(lines) <= MOST_LINES + 1:
        return lines
    return [*lines[:MOST_LINES], f"{len(lines) - MOST_LINES} more {where_the_rest_is}."]


def of_funnel(run: Run) -> list[str]:
    """Says whether the process loses any group beyond chance, and then where each such group loses most."""
    tested = run.rows(
        """FROM funnel WHERE run_id = $1 AND (finding OR adjusted_p IS NOT NULL)
           ORDER BY len(string_split(attribute, $2)), occupation IS NULL, shortfall DESC,
             attribute, group_name, step, occupation""",
        INTERSECTION,
    )
    if not tested:
        return ["No loss can be named: too few people of two known groups were decided in the same pools."]
    losses = [row for row in tested if row["finding"]]
    if not losses:
        return ["No group loses more at any step than chance explains. A gap too small for this data may still exist."]

    groups_by_place = defaultdict(set)
    for loss in losses:
        groups_by_place[loss["step"], loss["occupation"]].add((loss["attribute"], loss["group_name"]))
    lines = []
    for loss in losses:
        # An intersection's loss is no news where one of its own groups is named.
        named_here = groups_by_place[loss["step"], loss["occupation"]]
        is_no_news = INTERSECTION in loss["attribute"] and not named_here.isdisjoint(_parts(loss))
        if loss["worst"] and not is_no_news:
            lines.append(_worst_loss(run, loss, losses))
    places = counted(len(groups_by_place), "place")
    lead = f"At {places} in the process, a group loses more people than chance explains."
    return [lead, *_cut_short(lines, "groups are in the table funnel")]


def _worst_loss(run: Run, worst: Row, losses: list[Row]) -> str:
    """Says where a group loses most, and where else among the `losses` it does."""
    text = f"The group “{worst['group_name']}” ({worst['attribute']}) loses most at {_place(worst)}"
    if not worst["withheld"]:
        text += ": " + run.about(f"{worst['selected']:,} of {worst['applicants']:,} passed")
    if (worst["shortfall"] or 0) > 0:
        text += ", " + run.about(f"{worst['shortfall']:,.0f} fewer than their pools' pass rates would give")
    others = [loss for loss in losses if loss is not worst and _parts(loss) == _parts(worst)]
    if not others:
        return f"{text}."
    more = f", and at {counted(len(others) - 1, 'more place')}" if len(others) > 1 else ""
    return f"{text}. It also loses at {_place(others[0])}{more}."


def _place(loss: Row) -> str:
    return f"{loss['stage']} in {loss['occupation'] or 'all occupations together'}"


def _parts(row: Row) -> list[tuple[str, str]]:
    """The single attributes and groups that make up a row's group."""
    return list(zip(row["attribute"].split(INTERSECTION), row["group_name"].split(INTERSECTION), strict=False))


def of_drift(run: Run) -> list[str]:
    """Says whether the scored applications differ from the training data, and then which features moved."""
    rows = run.rows("FROM drift WHERE run_id = $1 AND (drifted OR occupation IS NULL)")
    if not rows:
        return [
            "This run cannot be compared with the training data: the model stores none for these occupations. "
            "A model of an earlier release has to be trained again."
        ]
    compared = max(row["people"] or 0 for row in rows if row["occupation"] is None)
    if not any(row["drifted"] or row["adjusted_p"] is not None for row in rows):
        return ["This run has too few applications to be compared with the training data."]

    moved_by_feature = defaultdict(list)
    for row in sorted((row for row in rows if row["drifted"]), key=_clearest_first):
        moved_by_feature[row["feature"]].append(row)
    if moved_by_feature:
        moves = [_move(feature_rows) for feature_rows in moved_by_feature.values()]
        lead = "These applications differ from the training data. Check the export, or train again."
        lines = [lead, *_cut_short(moves, "features are in the table drift")]
    else:
        lines = [f"Nothing in these {compared:,} applications differs clearly from the training data."]
    if 0 < compared < run.written["scores"]:
        failing = ", or if it fails a knock-out" if run.config["source"].get("requires") else ""
        lines.append(f"An application is not compared if its occupation has no training data{failing}.")
    return lines


def _clearest_first(row: Row) -> tuple[Any, ...]:
    """The key that sorts rows of `drift`. The score comes last, as it follows from the features."""
    return (
        row["feature"] == "(score)",
        row["occupation"] is not None,
        STATISTICS.index(row["statistic"]),
        -abs(row["value"] or 0),
        row["feature"],
        row["occupation"],
    )


def _move(rows: list[Row]) -> str:
    """Says how one feature moved, from its rows of `drift` with the clearest first."""
    clearest = rows[0]
    text = f"{clearest['feature']}: {change(clearest)}"
    if clearest["occupation"]:
        text += f" in {clearest['occupation']}"
        elsewhere = {row["occupation"] for row in rows} - {None, clearest["occupation"]}
        if elsewhere:
            text += f", and it moved in {counted(len(elsewhere), 'more occupation')}"
    return f"{text}."


def change(row: Row) -> str:
    """What one row of `drift` says of its feature."""
    subject = {
        "mean": "the mean",
        "length": "the mean length",
        "spread": "the share outside the middle half of training",
        "missing": "the share left blank",
        "unseen": "the share unlike anything learnt",
        "share": f"the share of {row['level']!r}" if row["level"] else "the mix of values",
    }[row["statistic"]]
    if row["withheld"]:
        return f"{subject} changed (figures withheld)"
    about = "about " if row["noise"] else ""
    if row["statistic"] not in MEANS:
        return f"{subject} went from {row['trained']:.0%} to {about}{row['observed']:.0%}"
    means = f"{_mean(row['trained'])} to {about}{_mean(row['observed'])}"
    return f"{subject} went from {means} ({row['value']:+.1f} standard deviations)"


def _mean(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def of_realised(run: Run) -> list[str]:
    """Says whether the stored ranks did as the study promised, and then gives each ranker's NDCG and lowest ratio."""
    overall = "WHERE run_id = $1 AND occupation IS NULL AND period IS NULL"
    quality = run.rows(f"FROM realised {overall}")
    lowest = run.rows(
        f"""FROM realised_impact {overall} AND ratio IS NOT NULL AND NOT (reference OR small_group)
              AND NOT contains(attribute, $2)
            QUALIFY row_number() OVER (
              PARTITION BY model_run_id, method ORDER BY below_four_fifths DESC, ratio, attribute, group_name) = 1""",
        INTERSECTION,
    )
    lines = []
    for row in quality:
        if not row["withheld"]:
            ndcg = run.about(_beside_promise(row, "ndcg"))
            lines.append(f"For {_ranker(row)}, the NDCG of the top {row['k']} was {ndcg}.")
    for row in lowest:
        # Noise alone can make a group's ratio the lowest. The flag is exact.
        if row["below_four_fifths"] or not run.blurred:
            ratio = run.about(_beside_promise(row, "ratio"))
            people = formats.people_of(row["group_name"])
            lines.append(f"For {_ranker(row)}, the impact ratio of {people} in the top {row['k']} was {ratio}.")

    below_promise = [row["below_promise"] for row in (*quality, *lowest) if row["below_promise"] is not None]
    if any(below_promise):
        lead = "The stored ranks did worse than the study promised."
    elif below_promise:
        lead = "The stored ranks did not do clearly worse than the study promised."
    elif lines:
        lead = "The stored ranks were measured, but the study has no figure to compare them with."
    else:
        lead = "The stored ranks cannot be measured yet: too few of their pools are decided, or larger than k."
    return [lead, *_cut_short(sorted(lines), "are in the tables realised*")]


def _ranker(row: Row) -> str:
    return f"{row['method']} of {row['model_run_id']}"


def _beside_promise(row: Row, figure: str) -> str:
    """Prints a row's "ndcg" or "ratio", with its interval and the study's promise where it has them."""
    printed = formats.ratio if figure == "ratio" else formats.number
    text = printed(row[figure])
    if row["low"] is not None:
        text += f" ({printed(row['low'])} to {printed(row['high'])})"
    if row["promised"] is not None:
        text += f"; the study promised {printed(row['promised'])}"
    return text
