"""The open tables and facts of an audit. Two audits may differ by one person, so their counts carry noise.

This file lays an audit's tables out for `noisy_ratios`, which adds the noise. docs/privacy.md says what two audits
still show.
"""

from collections.abc import Mapping, Sequence
from math import ceil, log10
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank import chance
from fairrank.columns import as_matrix, stacked, unpacked, with_columns
from fairrank.config.sources import Source
from fairrank.privacy import noise
from fairrank.privacy.audit_rows import SCOPE
from fairrank.privacy.noisy_ratios import DEVIATIONS, Ends, open_rows
from fairrank.privacy.rule import LEAST_PEOPLE

NOT_COUNTED = ("undecided", "withdrawn")
STATES = ("decided", *NOT_COUNTED)
"""What an application can be. Only the decided count in the impact ratios."""


def scopes(outcomes: pa.Table, sensitive: Sequence[str]) -> pa.Table:
    """Returns the noise's key, the applications and the people, for each occupation and period and for all.

    A key is the sum of a hash of each application's person, groups and outcomes. So any change to those gives new
    noise, the order of the rows does not, and the results of several buckets add up.
    """
    groups = unpacked(outcomes["groups"], sensitive).values()
    outcome_columns = map(pa.array, as_matrix(outcomes["outcome"]).T)
    content = chance.extend(np.zeros(len(outcomes), np.uint64), outcomes["occupation"], *groups, *outcome_columns)
    # A product of odd numbers loses no bit of either.
    rows = with_columns(outcomes, key=(outcomes["person"].to_numpy() | 1) * (content | 1))

    groupings = [[], ["occupation"]]
    if "period" in rows.column_names:
        groupings += [["period"], SCOPE]
    sums = [("key", "sum"), ("key", "count"), ("person", "count_distinct")]
    tables = [rows.group_by(columns, use_threads=False).aggregate(sums) for columns in groupings]
    names = {"key_sum": "key", "key_count": "applications", "person_count_distinct": "people"}
    return stacked(tables).rename_columns(names)


def open_tables(
    ratios: pa.Table,
    funnel: pa.Table,
    scope_sums: pa.Table,
    source: Source,
    above: float,
    rare: Mapping[str, Sequence[str]],
) -> dict[str, pa.Table]:
    """Makes the open `impact_ratios` and `funnel` from their exact rows.

    They count the same people, so they share their noise: separate draws could be averaged. Whoever got beyond the
    stage `above` counts as selected. `scope_sums` come from `scopes`, and `rare` holds each column's rare names.
    """
    stages = source.funnel_stages
    if source.score_order:
        ends = Ends.of_stages(len(stages), int(above) + 1, has_unjudged=bool(source.undecided or source.withdrawn))
    else:
        ends = Ends.of_one_decision(columns=2)

    # Each step is a column of outcomes, and being selected is the last.
    selection_column = len(stages)
    exact_tables = []
    if len(funnel):
        exact_tables.append(with_columns(funnel, column=funnel["step"].to_numpy() - 1))
    exact_tables.append(with_columns(ratios, column=selection_column))
    shown = open_rows(stacked(exact_tables), scope_sums, ends, source.attributes, rare)

    step_rows = shown.filter(pc.field("column") < selection_column)
    step_column = step_rows["column"].to_numpy()
    selection_rows = shown.filter((pc.field("column") == selection_column) & pc.field("period").is_null())
    return {
        "impact_ratios": with_columns(selection_rows, subject=source.score),
        "funnel": with_columns(step_rows, step=step_column + 1, stage=pa.array(stages).take(step_column)),
    }


def open_rankers(
    exact: pa.Table, scope_sums: pa.Table, source: Source, rare: Mapping[str, Sequence[str]], looks: int
) -> pa.Table:
    """Makes the open rows of `realised_impact` or `scoring_rates`, in which each `column` has its own scopes.

    The same people count in each of so many `looks`, and a reader could average those, so the noise is wider.
    """
    parts = []
    for column in exact["column"].unique().to_pylist():
        is_its = pc.field("column") == column
        rows = with_columns(exact.filter(is_its), column=0)
        scale = np.sqrt(2 * looks)
        noisy = open_rows(rows, scope_sums.filter(is_its), Ends.of_one_decision(), source.attributes, rare, scale=scale)
        parts.append(with_columns(noisy, column=column))
    return stacked(parts)


def open_conditions(exact: pa.Table, scope_sums: pa.Table, source: Source) -> pa.Table:
    """Makes the open rows of `knock_outs`. Each condition gets noise of its own, or two would give their difference."""
    count = len(source.requires)
    one_decision = Ends.of_one_decision()
    each_alone = np.eye(count, dtype=int)
    ends = Ends(np.kron(each_alone, one_decision.selected), np.kron(each_alone, one_decision.rejected))
    return open_rows(exact, scope_sums, ends, source.attributes, rare={}, scale=np.sqrt(2 * count))


def open_facts(facts: Mapping[str, Any], key: int, spread: float) -> dict[str, Any]:
    """Returns what the open table `runs` may say of an audit: noisy counts by state, and a rough median.

    `key` is the key of the noise. `spread` is the range of a score, or 0 if that is not known.
    """
    if facts["decided"] < LEAST_PEOPLE:
        return {}
    shown: dict[str, Any] = {"dates": facts["dates"], "is_score": facts["median"] is not None}
    for state in (*NOT_COUNTED, "unread"):
        count = facts.get(state, 0)
        noisy_count = count + DEVIATIONS["dated", "single"] * noise.draws(np.array([key]), state)[0]
        shown[state] = int(max(noise.rounded(noisy_count), noise.BASE)) if count else 0
    # The number of all rows is no secret, so the exact number of decided would give the others back.
    applications = sum(facts[state] for state in STATES)
    shown["decided"] = max(applications - sum(shown[state] for state in NOT_COUNTED), 0)
    if spread:
        shown["rough_median"] = _rough_median(facts["median"], spread, facts["decided"])
    return shown


def _rough_median(median: float, spread: float, people: int) -> float | None:
    """Rounds a median so coarsely that one more person seldom moves it. None if it would then say nothing.

    The way in which a median moves shows which side of it a newcomer is on.
    """
    digits = -ceil(log10(10 * spread / people))  # To ten times the mean distance between two neighbours, or more.
    return round(median, digits) if 10.0**-digits < spread / 4 else None
