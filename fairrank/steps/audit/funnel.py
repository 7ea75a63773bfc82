"""Who passes each step of hiring, and where a group loses more than chance explains."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.applications import Applications
from fairrank.arrays.types import UNKNOWN, Array
from fairrank.columns import combined, firsts, stacked, summed, with_columns
from fairrank.metrics import mantel_haenszel
from fairrank.metrics.base import UNKNOWN_NAME
from fairrank.metrics.impact import FALSE_FINDINGS
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps.audit import outcome as outcomes
from fairrank.steps.impact import NOT_COUNTED

SCOPE = ["column", "attribute", "occupation"]
"""Groups are compared within these. `column` is the number of the step, from 0."""
CELL = [*SCOPE, "group_name"]
TEST_FIGURES = ["shortfall", "p_value", "adjusted_p"]
TEST_FLAGS = ["finding", "worst"]
LEAST_VARIANCE = 1.0
"""A comparison with less can hardly give a finding, and would only add to the looks."""


def passed_stages(rows: pa.Table, steps: int) -> Array:
    """Whether each application passed each step: 1, 0 or NOT_COUNTED, as applications × steps.

    An open or withdrawn application counts only in the steps that it passed.
    """
    stage_reached = outcomes.stage_reached(rows).to_numpy()[:, None]
    is_decided = outcomes.is_decided(rows).to_numpy()[:, None]
    stage_after_step = np.arange(1, steps + 1)
    passed = stage_reached >= stage_after_step
    failed = is_decided & (stage_reached == stage_after_step - 1)
    return np.select([passed, failed], [1, 0], NOT_COUNTED).astype(np.int8)


def passed_cut(rows: pa.Table, cut: float, is_score: bool) -> Array:
    """The same for a single step, which is passed by an outcome above `cut`.

    Whoever has a score counts, whatever their status. A stage or a no counts only once it is decided.
    """
    is_counted = outcomes.is_decided(rows)
    if is_score:
        is_counted = pc.or_(is_counted, rows["score"].is_valid())
    passed = np.where(is_counted.to_numpy(), rows["score"].to_numpy() > cut, NOT_COUNTED)
    return passed.astype(np.int8)[:, None]


def within_pools(people: Applications, passed: Array) -> pa.Table:
    """The sums of the test, for each step and group against everyone else of known group. Pools must be whole."""
    tables = []
    for attribute, group, group_names in people.groupings.values():
        for column, outcome in enumerate(passed.T):
            rows = np.flatnonzero((outcome != NOT_COUNTED) & (group != UNKNOWN))
            if not len(rows):
                continue
            pool = people.pool[rows]
            selected = outcome[rows]
            group_in_pool = combined(pool, group[rows])
            # One row stands for each group in each pool.
            first_rows = rows[firsts(group_in_pool)]
            terms = mantel_haenszel.terms(
                applicants=np.bincount(group_in_pool),
                selected=np.bincount(group_in_pool, selected),
                pool_applicants=np.bincount(pool)[people.pool[first_rows]],
                pool_selected=np.bincount(pool, selected)[people.pool[first_rows]],
            )
            labels = {
                "occupation": people.table["occupation"].take(first_rows),
                "group_name": pa.array(group_names, pa.string()).take(group[first_rows]),
            }
            tables.append(summed(with_columns(pa.table(labels | terms), column=column, attribute=attribute), CELL))
    return stacked(tables)


def funnel(ratios: pa.Table, sums: pa.Table, stages: Sequence[str]) -> pa.Table:
    """Makes `exact_funnel` from `periods.ratios` and the sums of `within_pools`. Each step enters one of `stages`."""
    ratios = with_columns(ratios, step=ratios["column"].to_numpy() + 1, stage=pa.array(stages).take(ratios["column"]))
    cells = ratios.select([*CELL, "period", "applicants", "selected", "effect"]).to_pandas()
    compared = cells[cells.period.isna() & (cells.group_name != UNKNOWN_NAME)]
    tests = _tests(compared, sums.to_pandas()) if len(sums) else pd.DataFrame()
    tests = tests.reindex(cells.index, columns=[*TEST_FIGURES, *TEST_FLAGS])
    figures = {name: pa.array(tests[name], pa.float64(), from_pandas=True) for name in TEST_FIGURES}
    flags = {name: tests[name].eq(True).to_numpy() for name in TEST_FLAGS}
    return with_columns(ratios, **figures, **flags)


def _tests(cells: pd.DataFrame, sums: pd.DataFrame) -> pd.DataFrame:
    """The TEST_FIGURES and TEST_FLAGS of those cells that can be tested. Each is a look that the others allow for."""
    tests = _with_sums(_large_enough(cells), sums)
    if tests.empty:
        return tests
    tests["p_value"] = mantel_haenszel.p_values(tests.shortfall, tests.variance)
    tests["adjusted_p"] = np.minimum(tests.cautious_p * len(tests), 1)
    tests["finding"] = (tests.adjusted_p < FALSE_FINDINGS) & (tests.shortfall > 0)
    tests["finding"] &= ~_evens_out(tests)
    tests["finding"] &= tests.occupation.notna() | _remains_without_named(tests, sums)
    return tests.assign(worst=_is_worst(tests))


def _large_enough(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells with five people both in the group and outside it, with the design effect of that comparison."""
    scope = cells.assign(weighted=cells.applicants * cells.effect).groupby(SCOPE, dropna=False)
    everyone = scope.applicants.transform("sum")
    # The difference is as uncertain as the side with more repeated applications.
    cells = cells.assign(effect=np.maximum(cells.effect, scope.weighted.transform("sum") / everyone))
    return cells[np.minimum(cells.applicants, everyone - cells.applicants) >= LEAST_PEOPLE]


def _with_sums(cells: pd.DataFrame, sums: pd.DataFrame) -> pd.DataFrame:
    """The cells that vary enough, with their sums and `cautious_p`. One without an occupation gets the sums of all."""
    with_overall = pd.concat([sums, sums.assign(occupation=None)])
    # Rounded, since the last bits of a sum depend on the buckets.
    totals = with_overall.groupby(CELL, dropna=False, as_index=False).sum().round(9)
    tests = cells[[*CELL, "selected", "effect"]].reset_index().merge(totals, on=CELL).set_index("index")
    tests = tests[tests.variance >= LEAST_VARIANCE]
    moments = [tests[name].to_numpy() for name in (*mantel_haenszel.SUMS, "effect")]
    return tests.assign(cautious_p=mantel_haenszel.cautious_p_values(*moments))


def _evens_out(tests: pd.DataFrame) -> pd.Series:
    """Marks the losses of a group that gained at an earlier step with a finding, and is still ahead.

    Those who clear a higher bar are stronger, and pass the next step more often. That is no loss of the others.
    """
    tests = tests.sort_values("column")
    expected = tests.selected + tests.shortfall
    gain = np.log(tests.selected.clip(0.5) / expected)  # Half a person keeps the logarithm finite.
    is_ahead = gain.groupby([tests.attribute, tests.occupation, tests.group_name], dropna=False).cumsum() > 0
    first_finding = tests.column.where(tests.finding).groupby(tests.occupation, dropna=False).transform("min")
    return is_ahead & (first_finding < tests.column)


def _remains_without_named(tests: pd.DataFrame, sums: pd.DataFrame) -> Array:
    """Marks the losses in all occupations together that the occupations with a finding do not account for."""
    first_finding = sums.occupation.map(tests[tests.finding].groupby("occupation").column.min())
    is_accounted_for = first_finding <= sums.column
    rest = _with_sums(tests[tests.occupation.isna()], sums[~is_accounted_for])
    remains = (rest.shortfall > 0) & (rest.cautious_p * len(tests) < FALSE_FINDINGS)
    return tests.index.isin(rest.index[remains])


def _is_worst(tests: pd.DataFrame) -> Array:
    """Marks each group's finding with the largest shortfall."""
    findings = tests.assign(overall=tests.occupation.isna())[tests.finding]
    # A named occupation says more than the sum of all, which is nearly always larger.
    findings = findings.sort_values(["overall", "shortfall"], ascending=[True, False])
    return tests.index.isin(findings.drop_duplicates(["attribute", "group_name"]).index)
