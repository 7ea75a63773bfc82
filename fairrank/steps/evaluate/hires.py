"""Gathers what `validity` needs: the held-out hires' scores and criteria, and the spread of the applicants' scores.

Each split has its own model. So a score is first put into standard deviations of its split's applicants.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairrank import chance
from fairrank.applications import Applications
from fairrank.arrays.types import Array
from fairrank.columns import packed, stacked, sum_of, summed, unpacked, with_columns
from fairrank.config import Config
from fairrank.engines import Merge, Tables

EVERYONE = ""
"""In the place of an attribute and a group, since pandas leaves null out of its groups."""
MODEL = ["method", "split", "occupation"]
GROUP = ["attribute", "group_name"]
SUMS = ["n", "x", "xx", "y", "yy", "xy"]
"""Of people, with x for the score and y for the criterion."""
MERGES: Mapping[str, Merge] = {"spreads": sum_of("n", "x", "xx")}


def scoring_methods(config: Config) -> list[str]:
    """The methods whose order follows from a score."""
    return [method.name for method in config.methods if not (method.reranker or method.is_control)]


def gather(people: Applications, rankings: pa.Table, config: Config, person_buckets: int) -> Tables:
    """Makes the sums of the applicants' scores as `spreads`, and sends the `hires` on by person."""
    source = config.source
    if not source.criteria:
        return {}
    has_score = pc.field("method").isin(scoring_methods(config)) & pc.field("predicted_score").is_valid()
    rankings = rankings.filter(has_score)
    row = people.find(rankings)
    # Whoever fails a knock-out is not ranked by the score.
    is_ranked = ~people.fails[row]
    row = row[is_ranked]
    scores = rankings.select(["method", "split", "predicted_score"]).filter(is_ranked)
    scores = with_columns(scores, occupation=people.table["occupation"].take(row))
    groups = {name: people.groups[name].take(row) for name in source.sensitive}
    x = scores["predicted_score"].to_numpy()
    terms = with_columns(scores.select(MODEL), n=1, x=x, xx=x * x)

    criteria = unpacked(people.table["criteria"], source.criteria)
    has_criterion = np.any([values.is_valid().to_numpy(zero_copy_only=False) for values in criteria.values()], axis=0)
    is_hire = (has_criterion & _may_be_hired(people))[row]
    applications = people.table.select(["candidate_id", "pool", "score", "date"]).take(row[is_hire])
    hires = with_columns(
        with_columns(scores, groups=packed(groups, len(row))).filter(is_hire),
        **dict(zip(applications.column_names, applications.columns, strict=True)),
        criteria=packed(criteria, len(people)).take(row[is_hire]),
        bucket=chance.digests(applications["candidate_id"]) % person_buckets,
    )
    return {"spreads": stacked(_summed_by_group(terms, groups, MODEL)), "hires": hires}


def _may_be_hired(people: Applications) -> Array:
    """Whether each judgement is the last stage, or a yes. A rating does not tell, so any will do."""
    judgement = people.table["score"].to_numpy()
    if stages := people.source.score_order:
        return judgement == len(stages) - 1
    pool_has_ratings = np.bincount(people.pool, ~np.isin(judgement, (0, 1))) > 0
    return pool_has_ratings[people.pool] | (judgement == 1)


def _summed_by_group(terms: pa.Table, groups: Mapping[str, pa.Array], keys: list[str]) -> Iterator[pa.Table]:
    """Sums the terms for everyone, and for each known group. A row with a null in it counts nowhere."""
    for attribute, group_names in {EVERYONE: EVERYONE, **groups}.items():
        labelled = with_columns(terms, attribute=attribute, group_name=group_names)
        yield summed(labelled.drop_null(), [*keys, *GROUP])


def scales(spreads: pa.Table) -> pd.DataFrame:
    """The `mean` and `deviation` of each MODEL's scores, from the merged `spreads`."""
    sums = spreads.to_pandas().reindex(columns=[*MODEL, *GROUP, "n", "x", "xx"])
    sums = sums[sums.attribute == EVERYONE]
    mean = sums.x / sums.n
    variance = sums.xx / sums.n - mean**2
    # A model that gives everyone the same score predicts nothing, and its hires count with a score of 0.
    varies = variance > 1e-12 * sums.xx / sums.n
    return sums[MODEL].assign(mean=mean, deviation=np.sqrt(variance.where(varies, np.inf)))


def sum_up(hires: pa.Table, scales: pd.DataFrame, config: Config) -> Tables:
    """Makes the `sums` for each method, criterion, occupation and group, where each person's rows have met."""
    source = config.source
    people = hires.drop_columns(["groups", "criteria"]).to_pandas()
    people = people.assign(row=np.arange(len(people))).merge(scales, on=MODEL)
    people["x"] = (people.predicted_score - people["mean"]) / people.deviation
    # A record that is joined by person is on all their applications. It is about the best judged, or else the last.
    people = people.sort_values(
        ["score", "date", "occupation", "pool", "split"], ascending=[False, False, True, True, True]
    )

    sums: list[pa.Table] = []
    for criterion, values in unpacked(hires["criteria"], source.criteria).items():
        rated = people.assign(y=values.to_numpy(zero_copy_only=False)[people.row]).dropna(subset="y")
        rated = rated.drop_duplicates(["method", "candidate_id"])
        terms = rated.assign(n=1, xx=rated.x**2, yy=rated.y**2, xy=rated.x * rated.y)[["method", "occupation", *SUMS]]
        if len(terms):
            groups = unpacked(hires["groups"].take(rated.row.to_numpy()), source.sensitive)
            table = with_columns(pa.Table.from_pandas(terms, preserve_index=False), criterion=criterion)
            sums += _summed_by_group(table, groups, ["method", "criterion", "occupation"])
    return {"sums": stacked(sums)}
