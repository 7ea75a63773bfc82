"""Adds noise to an audit's counts, and works out the rates, ratios and intervals that follow from the noisy counts.

An exact figure beside a noisy count would give the count back, so none is kept. Flags and findings are the exact
table's, or null: noise must neither raise an alarm nor hide one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from fairrank import chance
from fairrank.arrays.segments import places
from fairrank.arrays.types import Array
from fairrank.metrics.base import UNKNOWN_NAME
from fairrank.metrics.impact import FALSE_FINDINGS, FOUR_FIFTHS, ratio_interval, row_of_first
from fairrank.privacy import noise
from fairrank.privacy.audit_rows import CELL, COMPARED, FINDINGS, FLAGS, SCOPE, TESTS, rows_to_list
from fairrank.privacy.rule import LEAST_PEOPLE

FIGURES = ["applicants", "selected", "rate", "ratio", "low", "high", "noise", *TESTS]

DEVIATIONS = {("all", "single"): 5, ("all", "crossed"): 9, ("dated", "single"): 9, ("dated", "crossed"): 15}
"""The noise's standard deviation, by period and kind of attribute. The rows that are read most get the least."""
SHOWN_FROM = 2
"""A count must be this many times its noise, or its rate would mean nothing."""
CLEAR_FROM = 1.5
"""A ratio is clear of four-fifths from this many times its noise."""
REFERENCE_FROM = 2
"""The reference has the highest rate less this many times its noise. A lucky small group would lower every ratio."""


@dataclass(frozen=True)
class Ends:
    """The ways in which an application can end. Each gets noise of its own, so the steps of a funnel still add up."""

    selected: Array
    """Columns of outcomes × ends: 1 where an application with that end counts as selected."""
    rejected: Array
    """The same for rejected. An application that is neither does not count in that column."""

    @classmethod
    def of_one_decision(cls, columns: int = 1) -> Self:
        """The two ends no and yes, for columns that all hold the same decision."""
        return cls(selected=np.tile([0, 1], (columns, 1)), rejected=np.tile([1, 0], (columns, 1)))

    @classmethod
    def of_stages(cls, steps: int, selecting: int, has_unjudged: bool) -> Self:
        """The ends of a funnel: decided at each stage and, with `has_unjudged`, undecided at each but the first.

        There is a column for each step, and a last one for the decided who passed the step `selecting`.
        """
        last_stage = np.arange(steps + 1)
        if has_unjudged:
            last_stage = np.append(last_stage, last_stage[1:])
        is_decided = np.arange(len(last_stage)) <= steps
        step = np.arange(1, steps + 1)[:, None]
        passed_step = last_stage >= step
        failed_step = is_decided & (last_stage == step - 1)
        selected = np.vstack([passed_step, is_decided & (last_stage >= selecting)])
        rejected = np.vstack([failed_step, is_decided & (last_stage < selecting)])
        return cls(selected.astype(int), rejected.astype(int))


def open_rows(
    exact: pa.Table,
    scope_sums: pa.Table,
    ends: Ends,
    attributes: Mapping[str, Sequence[str]],
    rare: Mapping[str, Sequence[str]],
    scale: float = 1.0,
) -> pa.Table:
    """Returns the open rows for the `exact` ones, which have the columns in CELL.

    `scope_sums` come from `audits.scopes`. `rare` holds the names to merge, by column. `scale` widens the noise.
    """
    rows = rows_to_list(exact, scope_sums, len(ends.selected), attributes, rare)
    rows = _with_noise(rows, ends, attributes, scale)
    # Whether a row is withheld follows from the noisy count, or that would tell the exact one.
    rows["withheld"] = (rows.noisy_applicants < SHOWN_FROM * rows.noise) | (rows.people < LEAST_PEOPLE)
    rows["shortfall"] = _shortfalls(rows)
    rows = _with_figures(rows)
    _blank_telling_flags(rows, ends)

    # Where not every group has a row, one with nothing to say would only show that somebody is in that group.
    has_something_to_say = ~rows.withheld | rows[FLAGS].notna().any(axis=1)
    stands_for_unlisted = rows.group_name.isna()
    rows = rows[rows.all_listed | stands_for_unlisted | has_something_to_say]
    rows.loc[rows.withheld, FIGURES] = np.nan
    rows = rows[[*CELL, *FIGURES, *FLAGS, *FINDINGS, "withheld"]]
    rows = rows.replace({name: {"": None} for name in SCOPE})
    return pa.Table.from_pandas(rows, preserve_index=False)


def _with_noise(rows: pd.DataFrame, ends: Ends, attributes: Mapping[str, Sequence[str]], scale: float) -> pd.DataFrame:
    """Adds the counts with noise, and the noise's variance for the selected and for the rejected."""
    rows = rows.assign(is_crossed=rows.attribute.map(lambda name: len(attributes[name]) > 1))
    deviation = _deviations(rows, attributes) * scale
    # One draw at two sizes would give the count itself, so the size is among the labels.
    labels = [pa.array(rows.attribute), pa.array(rows.group_name, pa.string()), pa.array(deviation)]
    keys = chance.extend(rows.key.to_numpy(), *labels)
    end_count = ends.selected.shape[1]
    noise_by_end = np.column_stack([deviation * noise.draws(keys, end) for end in range(end_count)])

    selected_ends = ends.selected[rows.column]
    rejected_ends = ends.rejected[rows.column]
    counted_ends = selected_ends + rejected_ends
    return rows.assign(
        noisy_selected=rows.selected + (noise_by_end * selected_ends).sum(axis=1),
        noisy_applicants=rows.applicants + (noise_by_end * counted_ends).sum(axis=1),
        selected_variance=deviation**2 * selected_ends.sum(axis=1),
        rejected_variance=deviation**2 * rejected_ends.sum(axis=1),
        noise=(deviation * np.sqrt(counted_ends.sum(axis=1))).round(1),
        shortfall_noise=deviation * noise.draws(keys, "shortfall", pa.array(rows.column)),
    )


def _deviations(rows: pd.DataFrame, attributes: Mapping[str, Sequence[str]]) -> Array:
    """For each row, the standard deviation of the noise on one end.

    It grows with the attributes of the row's kind: a person is in one row of each, and a reader can add up what those
    rows say. It also grows with `repeats`, since someone with three applications moves a count by three.
    """
    period_kinds = np.where(rows.period == "", "all", "dated")
    attribute_kinds = np.where(rows.is_crossed, "crossed", "single")
    base = np.array([DEVIATIONS[kinds] for kinds in zip(period_kinds, attribute_kinds, strict=True)])
    crossings = sum(len(columns) > 1 for columns in attributes.values())
    looks = np.where(rows.is_crossed, crossings, len(attributes) - crossings)
    return base * np.sqrt(looks) * rows.repeats.to_numpy()


def _is_known(rows: pd.DataFrame) -> pd.Series:
    return rows.group_name.notna() & (rows.group_name != UNKNOWN_NAME)


def _shortfalls(rows: pd.DataFrame) -> pd.Series:
    """Returns the open shortfalls. Each is moved as far as the noise in the counts would move it.

    The exact one also depends on the pools that people are in, so it gets noise of its own as well.
    """
    known = rows[_is_known(rows)]

    def shortfall_without_pools(applicants: str, selected: str) -> pd.Series:
        totals = known.groupby(COMPARED)[[applicants, selected]].transform("sum")
        overall_rate = (totals[selected] / totals[applicants]).clip(0, 1)
        return known[applicants] * overall_rate - known[selected]

    with_noise = shortfall_without_pools("noisy_applicants", "noisy_selected")
    moved = with_noise - shortfall_without_pools("applicants", "selected")
    return noise.rounded(rows.shortfall.astype(float) + moved + rows.shortfall_noise)


def _with_figures(rows: pd.DataFrame) -> pd.DataFrame:
    """Replaces the exact figures by those of the open counts. The intervals allow for the noise too."""
    applicants = noise.rounded(rows.noisy_applicants).clip(lower=noise.BASE)
    selected = noise.rounded(rows.noisy_selected).clip(0, applicants)
    rate = selected / applicants
    # A rate of 0 or 1 may be the noise's doing, so the variances are taken a little way inside.
    inner_rate = (selected + rows.noise) / (applicants + 2 * rows.noise)
    noise_variance = (1 - inner_rate) ** 2 * rows.selected_variance + inner_rate**2 * rows.rejected_variance
    rate_variance = noise_variance / applicants**2
    # So many people, counted exactly, would say as much as the noisy count does.
    effective_size = applicants / (rows.effect + noise_variance / (applicants * inner_rate * (1 - inner_rate)))

    # The exact reference often turns on one person, so the open rates choose their own.
    is_known = _is_known(rows)
    can_be_reference = is_known & ~rows.withheld & ~rows.small_group.eq(True) & (selected > 0)
    cautious_rate = rate - REFERENCE_FROM * np.sqrt(rate_variance)
    reference = _row_of_highest(cautious_rate.where(can_be_reference), rows)
    reference_rate = rate.to_numpy()[reference]
    has_ratio = is_known & can_be_reference.to_numpy()[reference]
    is_reference = has_ratio & (reference == np.arange(len(rows)))
    has_interval = has_ratio & ~is_reference
    with np.errstate(divide="ignore", invalid="ignore"):
        interval = ratio_interval(rate.to_numpy(), effective_size.to_numpy(), reference)

    margin = rate - FOUR_FIFTHS * reference_rate
    margin_noise = np.sqrt(rate_variance + FOUR_FIFTHS**2 * rate_variance.to_numpy()[reference])
    # A p-value is no larger than its adjusted one, whose level turns on one person far less often.
    p_level = noise.p_level(rows.adjusted_p.to_numpy(float), FALSE_FINDINGS)
    return rows.assign(
        applicants=applicants,
        selected=selected,
        rate=rate,
        ratio=(rate / reference_rate).where(has_ratio),
        low=np.where(has_interval, interval.low, np.nan),
        high=np.where(has_interval, interval.high, np.nan),
        reference=is_reference,
        near_four_fifths=~has_ratio | (margin.abs() < CLEAR_FROM * margin_noise),
        p_value=p_level,
        adjusted_p=p_level,
    )


def _row_of_highest(values: pd.Series, rows: pd.DataFrame) -> Array:
    """For each row, the number of the row with the highest value among those that it is compared with."""
    scope = rows.groupby(COMPARED).ngroup().to_numpy()
    return row_of_first(scope, places(scope, values.fillna(-np.inf).to_numpy()))


def _blank_telling_flags(rows: pd.DataFrame, ends: Ends) -> None:
    """Makes null, in place, the flags that one newcomer could well turn. A flag is exact, so that shows who came."""
    rows[FINDINGS] = rows[FINDINGS].eq(True)
    rows[FLAGS] = rows[FLAGS].astype("boolean")
    # In a small group, a flag often turns on one person. It stays only where it is beyond chance.
    is_beyond_chance = rows.finding | rows.beyond_chance.fillna(False)
    rows.loc[rows.withheld & ~is_beyond_chance, FLAGS] = None
    rows.loc[rows.people < LEAST_PEOPLE, FLAGS] = None
    rows.loc[_is_detail(rows, ends) & rows.near_four_fifths & ~rows.finding, "below_four_fifths"] = None


def _is_detail(rows: pd.DataFrame, ends: Ends) -> pd.Series:
    """Marks the kinds of row that are so many that some flag among them would often turn for a newcomer."""
    is_step = rows.column < len(ends.selected) - 1
    has_several_crossings = rows.attribute[rows.is_crossed].nunique() > 1
    return (rows.period != "") | (rows.is_crossed & (is_step | has_several_crossings))
