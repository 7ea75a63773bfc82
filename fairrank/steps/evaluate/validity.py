"""The table `validity`, from the sums that `hires` made."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fairrank.config import Config
from fairrank.metrics import validity
from fairrank.privacy.rule import LEAST_PEOPLE, few
from fairrank.steps.evaluate import hires
from fairrank.steps.evaluate.hires import EVERYONE, GROUP, MODEL, SUMS

LEAST_HIRES = 30
"""With fewer, a correlation's interval would span most of its range, and its figure would mislead."""
SUBJECT = ["method", "criterion"]
KEYS = [*SUBJECT, "occupation", *GROUP]
FLAT = 1e-12
"""A sum of squares about the mean that is a smaller part of the plain sum is rounding."""


def table(sums: pa.Table, spreads: pa.Table, config: Config) -> pa.Table:
    """Every method and criterion has a row for everyone, however few the hires."""
    subjects = pd.MultiIndex.from_product([hires.scoring_methods(config), config.source.criteria], names=SUBJECT)
    rows = subjects.to_frame(index=False).assign(occupation=EVERYONE, attribute=EVERYONE, group_name=EVERYONE)
    if len(sums):
        cells = sums.to_pandas().merge(_applicants_spread(spreads))
        rows = rows.merge(_correlations(cells), "outer")
        lines = pd.DataFrame(_lines(cells))
        rows = rows.merge(lines, "left") if len(lines) else rows
    count = rows.reindex(columns=["n"]).n.fillna(0)
    rows = rows.assign(applicants=count.mask(few(count)))
    rows["needed"] = np.where(count < validity.NEEDED_HIRES, validity.NEEDED_HIRES, np.nan)
    is_group_in_occupation = (rows.occupation != EVERYONE) & (rows.attribute != EVERYONE)
    least_hires = np.where(is_group_in_occupation, LEAST_HIRES, LEAST_PEOPLE)
    is_shown = (count >= least_hires) | (rows.occupation + rows.attribute == EVERYONE)
    rows[KEYS] = rows[KEYS].replace({EVERYONE: None})
    return pa.Table.from_pandas(rows[is_shown].round(6), preserve_index=False)


def _applicants_spread(spreads: pa.Table) -> pd.DataFrame:
    """For each method, occupation and group: the `applicants_variance` of the standardised scores, and its `tested`."""
    sums = spreads.to_pandas().merge(hires.scales(spreads), on=MODEL)
    x = (sums.x - sums.n * sums["mean"]) / sums.deviation
    xx = (sums.xx - 2 * sums["mean"] * sums.x + sums.n * sums["mean"] ** 2) / sums.deviation**2
    totals = sums.assign(x=x, xx=xx).groupby(["method", "occupation", *GROUP])[["n", "x", "xx"]].sum()
    variance = totals.xx / totals.n - (totals.x / totals.n) ** 2
    return pd.DataFrame({"applicants_variance": variance, "tested": totals.n}).reset_index()


def _correlations(cells: pd.DataFrame) -> pd.DataFrame:
    """The figures of each occupation, and of all. Those of all compare people within their occupations."""
    moments = cells[[*KEYS, "n", "tested"]].assign(
        freedom=cells.n - 1,
        xx=_about_the_mean(cells.xx, cells.x, cells.n),
        yy=_about_the_mean(cells.yy, cells.y, cells.n),
        xy=cells.xy - cells.x * cells.y / cells.n,
        applicants_squares=(cells.n - 1) * cells.applicants_variance,
    )
    totals = pd.concat([moments, moments.assign(occupation=EVERYONE)]).groupby(KEYS, as_index=False).sum()
    has_figures = (totals.n >= LEAST_HIRES) & (totals.freedom >= LEAST_HIRES / 2) & (totals.xx * totals.yy > 0)
    known = totals[has_figures]
    of_hires = validity.Moments(*(known[name].to_numpy() for name in validity.Moments._fields))
    applicants_variance = (known.applicants_squares / known.freedom).to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):  # A perfect line has no scatter.
        seen = validity.correlation(of_hires)
        corrected = validity.corrected(of_hires, applicants_variance, known.tested.to_numpy())
    figures = {"correlation": seen.value, "low": seen.low, "high": seen.high} | _named("corrected", corrected)
    return totals[[*KEYS, "n"]].join(pd.DataFrame(figures, known.index))


def _about_the_mean(squares: pd.Series, total: pd.Series, count: pd.Series) -> pd.Series:
    centred = squares - total**2 / count
    return centred.where(centred > FLAT * squares, 0)


def _lines(cells: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Sets each large group against the others of known group, over all occupations."""
    for (method, criterion, attribute), of_attribute in cells[cells.attribute != EVERYONE].groupby(
        [*SUBJECT, "attribute"]
    ):
        sizes = of_attribute.groupby("group_name").n.sum()
        # Among "the others", a few people's criteria would follow from the other groups' figures.
        known = of_attribute[of_attribute.group_name.map(sizes) >= LEAST_PEOPLE]
        everyone = known.groupby("occupation")[SUMS].sum()
        for group_name, of_group in known.groupby("group_name"):
            group = of_group.set_index("occupation")[SUMS].reindex(everyone.index, fill_value=0)
            if min(group.n.sum(), everyone.n.sum() - group.n.sum()) < LEAST_HIRES:
                continue
            products = _products(everyone, group)
            freedom = everyone.n.sum() - len(everyone)
            if np.linalg.matrix_rank(products, FLAT * products.max()) == len(products):
                difference, p_value = validity.above_others(products, freedom)
                keys = dict(zip(KEYS, (method, criterion, EVERYONE, attribute, group_name), strict=True))
                yield keys | _named("above_others", difference) | {"one_line_p": p_value}


def _products(everyone: pd.DataFrame, group: pd.DataFrame) -> np.ndarray:
    """What `validity.above_others` takes, from the SUMS of each occupation. The criterion's unit is made 1."""
    plain = np.array(
        [
            [everyone.xx, group.x, group.xx, everyone.xy],
            [group.x, group.n, group.x, group.y],
            [group.xx, group.x, group.xx, group.xy],
            [everyone.xy, group.y, group.xy, everyone.yy],
        ]
    )
    totals = np.array([everyone.x, group.n, group.x, everyone.y])
    products = plain.sum(axis=2) - (totals / everyone.n.to_numpy()) @ totals.T
    unit = np.array([1, 1, 1, np.sqrt(everyone.yy.sum() / everyone.n.sum()) or 1])
    return products / np.outer(unit, unit)


def _named(name: str, estimate: validity.Estimate) -> dict[str, Any]:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
