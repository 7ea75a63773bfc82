"""The open tables `drift` and `realised`. Their means carry noise, and their flags are exact."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from fairrank.arrays.types import Array
from fairrank.privacy import noise
from fairrank.privacy.rule import LEAST_PEOPLE

DRIFT_NOISE = 8
"""The noise on a sum over people, in standard deviations of training. A mean gets it divided by their number."""
SHARE_DEVIATION = 0.5
"""What stands for the standard deviation in a share: the largest that a yes or no can have."""
NEAR_THE_END = 2.5
"""A share that is within this many times its noise of 0% or 100% may be shown as that."""
LEAST_COMPARED = 20
"""Among fewer applications, the noise would be most of a drift figure."""
NDCG_NOISE = 1.0
"""The noise on a sum of NDCG over pools. One person moves their pool's by about 0.15."""
SHUFFLED_NOISE = 0.3
"""The same for the NDCG of a shuffle."""
POOLS_NOISE = 3.0
"""A pool counts only once someone in it is relevant, so even the number of pools can show an outcome."""
LEAST_POOLS = 10
"""Among fewer pools, the noise would be most of an NDCG."""


def drift(exact: pa.Table, significance: float) -> pa.Table:
    """Makes `drift` from the rows of `exact_drift`, with each feature's standard deviation in training as `deviation`.

    Two nights' exact means would give a newcomer's value, so each mean and share gets noise. Everything else that is
    shown follows from those, or is rounded too coarsely to give them back.
    """
    rows = exact.to_pandas()
    keys = _keys(rows, scope=["occupation"], figures=["feature", "statistic", "people", "observed"])
    draw = noise.draws(keys, pa.array(rows.feature), pa.array(rows.statistic))
    is_mean = rows.statistic.isin(["mean", "length"])
    unit = rows.deviation.where(is_mean, SHARE_DEVIATION)
    observed = rows.observed + DRIFT_NOISE * unit * draw / rows.people
    observed = observed.where(is_mean, _tidied_shares(observed, unit, rows))
    people = _people_compared(observed, rows)

    precision = 10 ** np.floor(np.log10(unit / 100))
    trained = _rounded_to(rows.trained, precision)
    observed = _rounded_to(observed, precision)
    change = (observed - trained) / unit.where(is_mean, 1)
    figures = {
        "people": people,
        "trained": trained,
        "observed": observed,
        "value": change.round(3),
        "noise": _two_digits(DRIFT_NOISE * unit / people.clip(lower=1)),
        "adjusted_p": noise.p_level(rows.adjusted_p.to_numpy(float), significance),
        "level": rows.level,
    }
    has_enough = people >= LEAST_COMPARED  # False for NaN too.
    withheld = ~has_enough | (rows.people < LEAST_PEOPLE) | observed.isna()
    return _table(rows, figures, withheld)


def _tidied_shares(noisy: pd.Series, unit: pd.Series, rows: pd.DataFrame) -> pd.Series:
    """Keeps noisy shares between 0 and 1, and moves one that is near an end, and has not drifted, to that end.

    Where nothing is blank, noise should not send anyone looking for blanks.
    """
    near = NEAR_THE_END * DRIFT_NOISE * unit / rows.people * ~rows.drifted
    return noisy.mask(noisy < near, 0).mask(noisy > 1 - near, 1).clip(0, 1)


def _people_compared(observed: pd.Series, rows: pd.DataFrame) -> pd.Series:
    """How many people each row is said to rest on: all for the share of blanks, and otherwise those without a blank.

    That number follows from the noisy share of blanks. The exact one would show whether a newcomer has a blank.
    """
    is_share_of_blanks = rows.statistic == "missing"
    filled = (rows.people * (1 - observed)).where(is_share_of_blanks)
    filled_in_feature = filled.groupby([rows.occupation.fillna(""), rows.feature]).transform("max")
    return rows.people.where(is_share_of_blanks, filled_in_feature.round())


def realised(exact: pa.Table) -> pa.Table:
    """Makes `realised` from the rows of `exact_realised`.

    One more hire moves an NDCG, so it gets noise, as does the number of pools. The interval is widened by that noise.
    """
    rows = exact.to_pandas()
    keys = _keys(rows, scope=["model_run_id", "method", "occupation", "period"], figures=["pools", "ndcg", "shuffled"])
    pools = noise.rounded(rows.pools + POOLS_NOISE * noise.draws(keys, "pools"))
    ndcg = (rows.ndcg + NDCG_NOISE * noise.draws(keys, "ndcg") / rows.pools).clip(0, 1)
    shuffled = (rows.shuffled + SHUFFLED_NOISE * noise.draws(keys, "shuffled") / rows.pools).clip(0, 1)
    deviation = NDCG_NOISE / pools.clip(lower=1)
    exact_margin = np.fmax(rows.high - rows.ndcg, rows.ndcg - rows.low)
    margin = np.hypot(exact_margin, 1.96 * deviation).round(2)
    figures = {
        "pools": pools,
        "ndcg": ndcg.round(3),
        "low": (ndcg - margin).clip(lower=0).round(3),
        "high": (ndcg + margin).clip(upper=1).round(3),
        "shuffled": shuffled.round(3),
        "promised": rows.promised.astype(float).round(3),
        "noise": _two_digits(deviation),
    }
    return _table(rows, figures, withheld=(pools < LEAST_POOLS) | rows.low.isna())


def _keys(rows: pd.DataFrame, scope: Sequence[str], figures: Sequence[str]) -> Array:
    """For each row, a key that follows from all the exact figures of its scope."""
    keys = np.zeros(len(rows), np.int64)
    content = rows[list(figures)].round(9).astype(str).to_numpy()
    by_scope = rows.groupby([rows[name].fillna("") for name in scope])
    for scope_rows in by_scope.indices.values():
        keys[scope_rows] = noise.key_of(sorted(content[scope_rows].tolist()))
    return keys


def _rounded_to(values: pd.Series, precision: pd.Series) -> pd.Series:
    return (np.round(values / precision) * precision).round(12)


def _two_digits(values: pd.Series) -> pd.Series:
    return values.map(lambda value: float(f"{value:.2g}"))


def _table(rows: pd.DataFrame, figures: dict[str, pd.Series | Array], withheld: pd.Series) -> pa.Table:
    """The rows with the open `figures` in place of the exact ones, and null where they are `withheld`."""
    rows = rows.assign(**figures, withheld=withheld)
    rows.loc[withheld, list(figures)] = None
    return pa.Table.from_pandas(rows, preserve_index=False)
