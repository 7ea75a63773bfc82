"""Which features carry each group's gap in score.

A score is a sum of points by feature, and so is the difference between two groups' mean scores. The buckets add the
points up for each **cell**: the people of one occupation who gave the same answer to every sensitive question.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from fairrank import chance
from fairrank.applications import Applications
from fairrank.arrays.segments import places
from fairrank.arrays.types import Array
from fairrank.columns import combined, distinct, encode, firsts, stacked, sum_of, with_columns
from fairrank.config.sources import Source
from fairrank.engines import Merge, Tables
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.trained import Parts, TrainedMethod

SCOPE = ["method", "occupation", "attribute"]
GROUP = [*SCOPE, "group_name"]
ROWS = ""
"""In the place of a feature's name: the sum is the number of rows."""


class GapSums:
    """Adds up the points of one bucket's held-out rows, split after split."""

    def __init__(self, people: Applications) -> None:
        self._people = people
        answers = [people.groupings[name].codes for name in people.source.sensitive]
        self._cell = combined(people.occupation, *answers)
        self._first_rows = firsts(self._cell)
        self._sums: dict[tuple[str, str], Array] = defaultdict(lambda: np.zeros(len(self._first_rows)))
        """For each method and feature, a sum for each cell."""
        self._is_scored: dict[str, Array] = defaultdict(lambda: np.zeros(len(people), bool))

    def add(self, model: TrainedMethod, parts: Parts, blind: Applications, rows: Array, is_held: Array) -> None:
        """Adds those of one occupation's `rows` that are held out. `blind` has the same people, with their features."""
        method = model.method.name
        features = [column.feature for column in model.columns(parts)]
        for block, inputs in model.inputs(blind, rows, parts):
            held_rows = rows[block][is_held[block]]
            points = model.points(parts, inputs if len(held_rows) == len(inputs) else inputs[is_held[block]])
            if points is None:
                return
            cells, cell_of_row = np.unique(self._cell[held_rows], return_inverse=True)
            for column in np.flatnonzero(points.any(axis=0)):
                self._sums[method, features[column]][cells] += np.bincount(cell_of_row, points[:, column])
            self._sums[method, ROWS][cells] += np.bincount(cell_of_row)
            self._is_scored[method][held_rows] = True

    def tables(self) -> Tables:
        """Makes each group's `point_sums`, and `scored_people`, which says whether it has five."""
        point_sums: list[pa.Table] = []
        for (method, feature), sums in self._sums.items():
            cells = np.flatnonzero(sums)
            point_sums += self._by_attribute(self._first_rows[cells], method=method, feature=feature, total=sums[cells])
        scored_people: list[pa.Table] = []
        for method, is_scored in self._is_scored.items():
            rows = np.flatnonzero(is_scored)
            person = encode(self._people.table["candidate_id"].take(rows))[0]
            rows = rows[firsts(combined(self._cell[rows], person))]
            rows = rows[places(self._cell[rows], np.zeros(len(rows))) <= LEAST_PEOPLE]
            digests = chance.digests(self._people.table["candidate_id"].take(rows))
            scored_people += self._by_attribute(rows, method=method, person=digests)
        return {"point_sums": stacked(point_sums), "scored_people": stacked(scored_people)}

    def _by_attribute(self, rows: Array, **columns: object) -> Iterator[pa.Table]:
        """The `columns` beside the group of each of these rows, for each attribute under which that is known."""
        occupations = self._people.table.select(["occupation"]).take(rows)
        for attribute, groups in self._people.groups.items():
            yield with_columns(occupations, attribute=attribute, group_name=groups.take(rows), **columns).drop_null()


def _five_of_each_group(scored_people: pa.Table) -> pa.Table:
    people = distinct(scored_people)
    group = combined(*(encode(people[name])[0] for name in GROUP))
    return people.filter(places(group, np.zeros(len(people))) <= LEAST_PEOPLE)


MERGES: Mapping[str, Merge] = {"point_sums": sum_of("total"), "scored_people": _five_of_each_group}


def tables(point_sums: pa.Table, scored_people: pa.Table, source: Source) -> dict[str, pa.Table]:
    """Makes `gap_sources` and `exact_gap_sources` from the merged tables.

    The open one treats a group of a few people as unknown. Were they among "the others", their points would follow
    from the other groups' gaps. For the same reason it has no intersections.
    """
    if not len(point_sums):
        return {"gap_sources": point_sums, "exact_gap_sources": point_sums}
    sums = point_sums.to_pandas()
    people = scored_people.to_pandas().groupby(GROUP).size()
    large_groups = people[people >= LEAST_PEOPLE].reset_index()[GROUP]
    open_sums = sums[sums.attribute.isin(source.sensitive)].merge(large_groups)
    return {"gap_sources": _gaps(open_sums), "exact_gap_sources": _gaps(sums)}


def _gaps(sums: pd.DataFrame) -> pa.Table:
    is_size = sums.feature == ROWS
    groups = sums.loc[is_size, GROUP].assign(size=sums.total)
    groups["others"] = groups.groupby(SCOPE)["size"].transform("sum") - groups["size"]
    features = sums[~is_size].groupby([*SCOPE, "feature"]).total.sum().rename("of_all").reset_index()
    # A group in which nobody earns a feature's points has no sum for it.
    cells = groups[groups.others > 0].merge(features).merge(sums, "left").fillna({"total": 0})
    gap = cells.total / cells["size"] - (cells.of_all - cells.total) / cells.others
    # Rounded, since the last bits of a sum depend on the buckets.
    gaps = cells[[*GROUP, "feature"]].assign(points=gap.round(9) + 0.0)
    return pa.Table.from_pandas(gaps, preserve_index=False)
