"""What the stored ranks were worth, beside what their study promised: the tables `realised` and `realised_impact`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import as_matrix, records, stacked, with_columns
from fairrank.config.names import fold, occupation_key
from fairrank.config.sources import Source
from fairrank.engines import Tables
from fairrank.privacy import audits, monitoring
from fairrank.steps.audit import periods
from fairrank.steps.audit.stored_ranks import Ranker
from fairrank.steps.impact import NOT_COUNTED

LEAST_POOLS = 5
"""With fewer, a mean NDCG gets no interval."""
PROMISED_COLUMNS = {"promised": "ratio", "promised_low": "low", "promised_high": "high"}
"""Each with the column of the study's `impact_ratios` that it repeats."""
Promises = Sequence[Sequence[Mapping[str, Any]]]
"""For each ranker, its rows in one table of its study."""


def quality_tables(sums: pa.Table, rankers: Sequence[Ranker], averages: Promises) -> dict[str, pa.Table]:
    """Makes `realised` and `exact_realised`, from the merged `quality` of `stored_ranks.join`."""
    if not len(sums):
        return {"realised": sums, "exact_realised": sums}
    exact = _with_ranker_names(_quality(sums.to_pandas(), averages), "ranker", rankers)
    return {"realised": monitoring.realised(exact), "exact_realised": exact}


def _quality(sums: pd.DataFrame, averages: Promises) -> pa.Table:
    """The mean NDCG with its 95% interval, for each ranker, occupation and period, and with a null for all."""
    from scipy.stats import t as student_t

    sums = sums.assign(promised=sums.weight * _promised_ndcg(sums, averages))
    sums = pd.concat([sums, sums.assign(occupation=None)])
    sums = pd.concat([sums, sums.assign(period=None)])
    totals = sums.groupby(["ranker", "occupation", "period"], dropna=False).sum(min_count=1)
    means = totals[["ndcg", "squares", "shuffled", "promised"]].div(totals.weight, axis=0)
    freedom = (totals.weight - 1).where(totals.weight >= LEAST_POOLS)
    margin = student_t.ppf(0.975, freedom) * np.sqrt((means.squares - means.ndcg**2).clip(0) / freedom)
    means["pools"] = totals.pools
    means["low"] = (means.ndcg - margin).clip(0)
    means["high"] = (means.ndcg + margin).clip(upper=1)
    means["below_promise"] = (means.high < means.promised).where(means.high.notna() & means.promised.notna(), None)
    return pa.Table.from_pandas(means.round(12).reset_index().assign(withheld=False), preserve_index=False)


def _promised_ndcg(sums: pd.DataFrame, averages: Promises) -> list[float]:
    """For each row, its ranker's NDCG in the study: in that occupation, or else in all, or else NaN."""
    promised: dict[tuple[int, str | None], float] = {}
    for ranker, rows in enumerate(averages):
        for row in rows:
            if row["ndcg"] is not None:
                promised[ranker, occupation_key(row["occupation"]) if row["occupation"] else None] = row["ndcg"]
    return [
        promised.get((ranker, occupation_key(occupation)), promised.get((ranker, None), np.nan))
        for ranker, occupation in zip(sums.ranker, sums.occupation, strict=True)
    ]


def count_people(outcomes: pa.Table, source: Source) -> Tables:
    """As `selection.count_people`. Each `column` of outcomes, such as a ranker's, has `scopes` of its own."""
    scopes = []
    for column, is_counted in enumerate(as_matrix(outcomes["outcome"]).T != NOT_COUNTED):
        if is_counted.any():
            sums = audits.scopes(outcomes.filter(is_counted), source.sensitive)
            # Two columns may count the same people. Shared noise would give their difference away.
            key = sums["key"].to_numpy() * (2 * column + 1)
            scopes.append(with_columns(sums, column=column, key=key))
    return {"counts": periods.count(outcomes, source.attributes), "scopes": stacked(scopes)}


def impact_tables(
    counts: pa.Table,
    scopes: pa.Table,
    rankers: Sequence[Ranker],
    impact_ratios: Promises,
    source: Source,
    rare: Mapping[str, Sequence[str]],
) -> dict[str, pa.Table]:
    """Makes `realised_impact` and `exact_realised_impact`, from the merged tables of `count_people`."""
    if not len(counts):
        return {"realised_impact": counts, "exact_realised_impact": counts}
    exact = _with_promised_ratios(_with_ranker_names(periods.ratios(counts), "column", rankers), impact_ratios)
    exact = with_columns(exact, below_promise=pc.less(exact["high"], exact["promised"]))
    noisy = audits.open_rankers(exact, scopes, source, rare, len(rankers))
    shown = _with_promised_ratios(_with_ranker_names(noisy, "column", rankers), impact_ratios)
    return {"realised_impact": shown, "exact_realised_impact": exact}


def _with_ranker_names(rows: pa.Table, number_column: str, rankers: Sequence[Ranker]) -> pa.Table:
    """Adds the study, the method and the k of the ranker whose number each row has in `number_column`."""
    labels = [{"model_run_id": ranker.model_run_id, "method": ranker.method, "k": ranker.k} for ranker in rankers]
    of_rows = records(labels).take(rows[number_column])
    return with_columns(rows, **{name: of_rows[name] for name in of_rows.column_names})


def _with_promised_ratios(ratios: pa.Table, impact_ratios: Promises) -> pa.Table:
    """Adds the PROMISED_COLUMNS. They are null for a group or an occupation that the study did not have."""
    promised = [{_cell(row): row for row in rows} for rows in impact_ratios]
    keys = ratios.select(["column", "occupation", "attribute", "group_name"]).to_pylist()
    study_rows = [promised[key["column"]].get(_cell(key), {}) for key in keys]
    columns = {
        name: pa.array([row.get(name_in_study) for row in study_rows], pa.float64())
        for name, name_in_study in PROMISED_COLUMNS.items()
    }
    return with_columns(ratios, **columns)


def _cell(row: Mapping[str, Any]) -> tuple[str, ...]:
    """Names a group in an occupation, however the study's and the audit's files spelt them."""
    return occupation_key(row["occupation"] or ""), fold(row["attribute"]), row["group_name"]
