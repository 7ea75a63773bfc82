"""Which rows an audit's open tables have. The list must not depend on one person: a new row would show a newcomer.

In these frames an empty occupation or period stands for all of them, since pandas leaves null out of its groups.
"""

from collections.abc import Mapping, Sequence
from math import prod

import pandas as pd
import pyarrow as pa

from fairrank.config.names import INTERSECTION
from fairrank.metrics.base import UNKNOWN_NAME
from fairrank.privacy import rare_names
from fairrank.privacy.rule import LEAST_PEOPLE

SCOPE = ["occupation", "period"]
COMPARED = ["column", *SCOPE, "attribute"]
"""Rows that agree in these are set against each other. `column` numbers the steps or other outcomes."""
CELL = [*COMPARED, "group_name"]
COUNTS = ["applicants", "selected", "people"]
FLAGS = ["below_four_fifths", "beyond_chance", "reference", "small_group", "below_promise"]
FINDINGS = ["finding", "worst"]
TESTS = ["shortfall", "p_value", "adjusted_p"]

MOST_LISTED = 100
"""An attribute with more groups than this, and than a scope has people, lists only its large groups there."""


def rows_to_list(
    exact: pa.Table,
    scope_sums: pa.Table,
    columns: int,
    attributes: Mapping[str, Sequence[str]],
    rare: Mapping[str, Sequence[str]],
) -> pd.DataFrame:
    """Returns a row for each cell that may be listed, with its exact figures and its scope's `key` and `repeats`.

    `all_listed` is true where every group has a row, even if nobody is in it. `columns` is the number of outcomes.
    """
    cells = _with_rare_merged(exact, rare)
    groups = _groups_by_scope(cells, _scope_totals(scope_sums), attributes)
    rows = groups.merge(pd.DataFrame({"column": range(columns)}), "cross").merge(cells, "left", on=CELL)
    return rows.fillna({"applicants": 0, "selected": 0, "people": 0, "effect": 1})


def _with_rare_merged(exact: pa.Table, rare: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """The exact cells, with those of the rare names added up. Their flags were each about one name, and are dropped."""
    cells = rare_names.renamed(exact, rare_names.merging(rare)).to_pandas()
    cells = cells.reindex(columns=[*CELL, *COUNTS, "effect", *FLAGS, *FINDINGS, *TESTS])
    cells[SCOPE] = _empty_for_all(cells[SCOPE])
    by_cell = cells.groupby(CELL)
    is_merged = cells.group_name != exact["group_name"].to_numpy()
    marks = [*FLAGS, *FINDINGS]
    cells[marks] = cells[marks].astype("boolean").mask(is_merged, axis=0)
    for name in COUNTS:
        cells[name] = by_cell[name].transform("sum")
    # The design effect is rounded, since its digits would show who applied more than once.
    cells["effect"] = by_cell.effect.transform("max").round(1)
    return cells.drop_duplicates(CELL).astype(dict.fromkeys(marks, object))


def _empty_for_all(names: pd.DataFrame) -> pd.DataFrame:
    return names.astype("string").fillna("").astype(object)


def _scope_totals(scope_sums: pa.Table) -> pd.DataFrame:
    """Adds up the buckets' sums for each scope. `repeats` is how many applications a person makes on average."""
    sums = scope_sums.to_pandas().reindex(columns=[*SCOPE, "key", "applications", "people"])
    sums[SCOPE] = _empty_for_all(sums[SCOPE])
    totals = sums.groupby(SCOPE, as_index=False).sum()
    totals["repeats"] = (totals.applications / totals.people).round()
    return totals.rename(columns={"people": "scope_people"})


def _groups_by_scope(
    cells: pd.DataFrame, totals: pd.DataFrame, attributes: Mapping[str, Sequence[str]]
) -> pd.DataFrame:
    """Gives every group a row in every scope, even if nobody is in it.

    A scope that is too small for that gets the groups that occur in it, and a row without a name, which stands for
    those that are not shown.
    """
    names_by_attribute = cells.groupby("attribute").group_name.unique()
    tables = []
    for attribute, columns in attributes.items():
        if attribute not in names_by_attribute:
            continue
        answers = [sorted(set(names_by_attribute[column]) - {UNKNOWN_NAME}) for column in columns]
        group_count = prod(float(len(names)) for names in answers)
        most_groups = totals.scope_people.clip(lower=MOST_LISTED)
        lists_all = (totals.scope_people >= LEAST_PEOPLE) & (group_count <= most_groups)
        if lists_all.any():
            names = [INTERSECTION.join(group) for group in pd.MultiIndex.from_product(answers)]
            if UNKNOWN_NAME in names_by_attribute[attribute]:
                names.append(UNKNOWN_NAME)
            every_group = totals[lists_all].merge(pd.DataFrame({"group_name": names}), "cross")
            tables.append(every_group.assign(attribute=attribute, all_listed=True))

        small_scopes = totals[~lists_all]
        occurring = cells.loc[cells.attribute == attribute, [*SCOPE, "group_name"]].drop_duplicates()
        tables.append(small_scopes.merge(occurring, on=SCOPE).assign(attribute=attribute, all_listed=False))
        tables.append(small_scopes.assign(group_name=None, attribute=attribute, all_listed=False))
    return pd.concat(tables)
