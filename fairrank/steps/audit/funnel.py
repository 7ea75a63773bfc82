"""Who passes each step of hiring, and where a group loses more than chance explains."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from fairrank.applications import Applications
from fairrank.arrays.types import UNKNOWN, Array
from fairrank.columns import combined, firsts, stacked, summed, with_columns
from fairrank.metrics import mantel_haenszel
from fairrank.metrics.base import UNKNOWN_NAME
from fairrank.metrics.impact import FALSE_FINDINGS
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps.impact import NOT_COUNTED

CELL = ["column", "attribute", "occupation", "group_name"]
LEAST_VARIANCE = 1.0
"""A comparison with less can hardly give a finding, and would only add to the looks."""


def passed_stages(rows: pa.Table, steps: int) -> Array:
    """Applications × steps: 1, 0 or NOT_COUNTED. An open or withdrawn one counts only in the steps that it passed."""
    stage, entered = rows["score"].to_numpy()[:, None], np.arange(1, steps + 1)
    failed = rows["unjudged"].is_null().to_numpy()[:, None] & (stage == entered - 1)
    return np.select([stage >= entered, failed], [1, 0], NOT_COUNTED).astype(np.int8)


def counted(rows: pa.Table, is_score: bool) -> Array:
    """Whoever has a score counts, whatever their status. A stage or a no counts only once it is decided."""
    return (rows["score"].is_valid() if is_score else rows["unjudged"].is_null()).to_numpy()


def passed_cut(rows: pa.Table, cut: float, is_score: bool) -> Array:
    """The same for one step: an outcome above `cut`, among those who are `counted`."""
    return np.where(counted(rows, is_score), rows["score"].to_numpy() > cut, NOT_COUNTED).astype(np.int8)[:, None]


def within_pools(people: Applications, passed: Array) -> pa.Table:
    """The sums of the test, for each step and group against everyone else of known group. Pools must be whole."""
    found = []
    for attribute, codes, names in people.groupings.values():
        for column, outcome in enumerate(passed.T):
            if not len(rows := np.flatnonzero((outcome != NOT_COUNTED) & (codes != UNKNOWN))):
                continue
            pool, selected = people.pool[rows], outcome[rows]
            first = firsts(cell := combined(pool, codes[rows]))
            own = np.bincount(cell), np.bincount(cell, selected)
            terms = mantel_haenszel.terms(
                *own, np.bincount(pool)[pool[first]], np.bincount(pool, selected)[pool[first]]
            )
            labels = {
                "occupation": people.table["occupation"].take(rows[first]),
                "group_name": pa.array(names, pa.string()).take(codes[rows[first]]),
            }
            found.append(summed(with_columns(pa.table(labels | terms), column=column, attribute=attribute), CELL))
    return stacked(found)


def funnel(ratios: pa.Table, sums: pa.Table, stages: Sequence[str]) -> pa.Table:
    """`exact_funnel`, from `periods.ratios` and the sums of all buckets. `stages` are those that the steps enter."""
    ratios = with_columns(ratios, step=ratios["column"].to_numpy() + 1, stage=pa.array(stages).take(ratios["column"]))
    rows = ratios.select([*CELL, "period", "applicants", "selected", "effect"]).to_pandas()
    compared = rows[rows.period.isna() & (rows.group_name != UNKNOWN_NAME)]
    tests = _tests(compared, sums.to_pandas()) if len(sums) else pd.DataFrame()
    tests = tests.reindex(rows.index, columns=["shortfall", "p_value", "adjusted_p", "finding", "worst"])
    figures = {name: pa.array(tests[name], pa.float64(), from_pandas=True) for name in tests.columns[:3]}
    return with_columns(ratios, **figures, **{name: tests[name].eq(True).to_numpy() for name in tests.columns[3:]})


def _tests(rows: pd.DataFrame, sums: pd.DataFrame) -> pd.DataFrame:
    scope = rows.assign(weighted=rows.applicants * rows.effect).groupby(CELL[:3], dropna=False)
    everyone = scope.applicants.transform("sum")
    # The difference is as uncertain as the side with more repeated applications.
    rows = rows.assign(effect=np.maximum(rows.effect, scope.weighted.transform("sum") / everyone))
    rows = _with_sums(rows[np.minimum(rows.applicants, everyone - rows.applicants) >= LEAST_PEOPLE], sums)
    if rows.empty:
        return rows
    rows["p_value"] = mantel_haenszel.p_values(rows.shortfall, rows.variance)
    rows["adjusted_p"] = np.minimum(rows.cautious_p * len(rows), 1)
    rows["finding"] = (rows.adjusted_p < FALSE_FINDINGS) & (rows.shortfall > 0)
    rows["finding"] &= ~_evens_out(rows)

    # All occupations together are named only for a loss that the named occupations do not account for.
    overall = rows.occupation.isna()
    first_named = sums.occupation.map(rows[rows.finding].groupby("occupation").column.min())
    rest = _with_sums(rows[overall], sums[~(first_named <= sums.column)])
    remains = rest.index[(rest.shortfall > 0) & (rest.cautious_p * len(rows) < FALSE_FINDINGS)]
    rows["finding"] &= ~overall | rows.index.isin(remains)

    # A named occupation says more than their sum, which is nearly always larger.
    found = rows.assign(overall=overall)[rows.finding].sort_values(["overall", "shortfall"], ascending=[True, False])
    return rows.assign(worst=rows.index.isin(found.drop_duplicates(["attribute", "group_name"]).index))


def _evens_out(rows: pd.DataFrame) -> pd.Series:
    """Losses of a group that gained at an earlier step with a finding, and is still ahead.

    Those who clear a higher bar are stronger, and pass the next step more often. That is no loss of the others.
    """
    rows = rows.sort_values("column")
    gain = np.log(rows.selected.clip(0.5) / (rows.selected + rows.shortfall))
    ahead = gain.groupby([rows[name] for name in CELL[1:]], dropna=False).cumsum() > 0
    first_named = rows.column.where(rows.finding).groupby(rows.occupation, dropna=False).transform("min")
    return ahead & (first_named < rows.column)


def _with_sums(rows: pd.DataFrame, sums: pd.DataFrame) -> pd.DataFrame:
    """Those of the rows that can be tested. A row without an occupation gets the sums of all."""
    both = pd.concat([sums, sums.assign(occupation=None)]).groupby(CELL, dropna=False, as_index=False).sum()
    # Rounded, since the last bits of a sum depend on the buckets.
    found = rows[[*CELL, "selected", "effect"]].reset_index().merge(both.round(9), on=CELL).set_index("index")
    found = found[found.variance >= LEAST_VARIANCE]
    moments = (found[name].to_numpy() for name in (*mantel_haenszel.SUMS, "effect"))
    return found.assign(cautious_p=mantel_haenszel.cautious_p_values(*moments))
