"""The size of each group, and who is protected."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Self

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays.types import unknown_name
from fairrank.columns import summed
from fairrank.config import Config
from fairrank.config.names import INTERSECTION, fold, group_of, is_gender
from fairrank.errors import InputError, UsageError
from fairrank.metrics.base import UNKNOWN_NAME
from fairrank.steps.learn.split import LEAST_GROUP

SIDES = ["train_rows", "test_rows"]
TYPO_LIKENESS = 0.8
"""A name that is this like a group's, by difflib's measure, is taken for a slip of the pen."""


@dataclass(frozen=True)
class Plan:
    """What the later steps need to know of each occupation."""

    sizes: dict[str, int]
    """How many applications each has."""
    skipped: dict[str, str]
    """Those that are not studied, each with the reason."""
    whole_pools: frozenset[str]
    """Those in which a split holds out whole pools, and not a part of each."""
    protected: dict[str, list[str]]
    """The names of each one's protected groups."""
    untrained: tuple[tuple[int, str], ...] = ()
    """The splits and occupations with held-out rows and no others."""

    @classmethod
    def of(cls, group_sizes: pa.Table, attribute: str) -> Self:
        """Reads the plan from the exact `group_sizes`. `attribute` is the one under which groups are protected."""
        sizes = defaultdict[str, int](int)
        skipped = {}
        whole_pools = set()
        protected: dict[str, list[str]] = {}
        # Split 0 trains on everyone.
        for row in group_sizes.filter((pc.field("attribute") == attribute) & (pc.field("split") == 0)).to_pylist():
            occupation = row["occupation"]
            sizes[occupation] += row["train_rows"]
            if row["skipped"]:
                skipped[occupation] = row["skipped"]
            if row["whole_pools"]:
                whole_pools.add(occupation)
            protected_groups = protected.setdefault(occupation, [])
            if row["protected"]:
                protected_groups.append(row["group_name"])
        totals = summed(group_sizes.select(["split", "occupation", "train_rows"]), ["split", "occupation"])
        untrained = totals.filter(pc.field("train_rows") == 0).to_pylist()
        return cls(
            sizes=dict(sizes),
            skipped=skipped,
            whole_pools=frozenset(whole_pools),
            protected={occupation: sorted(groups) for occupation, groups in protected.items()},
            untrained=tuple((row["split"], row["occupation"]) for row in untrained),
        )

    @cached_property
    def studied(self) -> dict[str, int]:
        """The sizes of the occupations that are not skipped."""
        return {name: size for name, size in self.sizes.items() if name not in self.skipped}


def configured_groups(attribute: str, present: Iterable[str | None], config: Config) -> set[str | None]:
    """The groups that `protected` or `reference_group` names. However rare, they are not merged with others.

    `present` are the groups that the input has under this attribute.
    """
    protected = _meant_groups(attribute, set(filter(None, present)), config).values()
    reference = fold(config.reference_group or "").split(INTERSECTION)
    return {*protected, *reference}


def check_studied(occupations: pa.Table) -> None:
    """Refuses an input in which every occupation is skipped."""
    if not len(occupations) or not occupations["skipped"].null_count:
        raise InputError(
            f"No occupation has two known groups of at least {LEAST_GROUP} people, so nothing can be compared. "
            "Check source.occupation and source.sensitive."
        )


def group_sizes(cells: pa.Table, occupations: pa.Table, config: Config) -> pa.Table:
    """Makes the exact `group_sizes`. A skipped occupation gets only its total.

    `cells` counts, for each split and occupation, the people who are in the same group under every attribute.
    """
    cell_sizes = cells.to_pandas()
    _check_reference_group(cell_sizes, config)
    by_attribute = [_sizes_under(attribute, cell_sizes, config) for attribute in config.source.attributes]
    sizes = pd.concat(by_attribute).merge(occupations.select(["occupation", "whole_pools", "skipped"]).to_pandas())
    rows = sizes[sizes.skipped.isna()]
    # Grouping leaves out the rows whose `skipped` is null.
    keys = ["split", "occupation", "attribute", "whole_pools", "skipped"]
    skipped_totals = sizes.groupby(keys, as_index=False)[SIDES].sum()
    if len(skipped_totals):
        rows = pd.concat([rows, skipped_totals.assign(group_name=None, protected=False)])
    return pa.Table.from_pandas(rows.assign(withheld=False), preserve_index=False)


def _check_reference_group(cells: pd.DataFrame, config: Config) -> None:
    finest_attribute = list(config.source.attributes)[-1]
    groups = sorted(set(cells[f"group of {finest_attribute}"].dropna()))
    if config.reference_group and fold(config.reference_group) not in groups:
        raise UsageError(f"reference_group: {unknown_name('group', config.reference_group, groups)}")


def _sizes_under(attribute: str, cells: pd.DataFrame, config: Config) -> pd.DataFrame:
    """The size of each of one attribute's groups in each split and occupation, and whether it is protected."""
    named_cells = cells.assign(group_name=cells[f"group of {attribute}"].fillna(UNKNOWN_NAME))
    sizes = named_cells.groupby(["split", "occupation", "group_name"], as_index=False)[SIDES].sum()
    if attribute != config.protected_attribute:
        return sizes.assign(attribute=attribute, protected=False)
    is_known = sizes.group_name != UNKNOWN_NAME
    if config.protected:
        is_protected = sizes.group_name.isin(_named_as_protected(cells, config))
    else:
        is_protected = sizes.group_name != sizes.occupation.map(_largest_groups(sizes[is_known]))
    return sizes.assign(attribute=attribute, protected=is_known & is_protected)


def _largest_groups(sizes: pd.DataFrame) -> pd.Series:
    """Each occupation's largest group, among all of its people.

    Where groups are near even, a choice by each split's own sizes would flip, and the gaps would cancel.
    """
    largest_first = sizes[sizes.split == 0].sort_values(["train_rows", "group_name"], ascending=[False, True])
    return largest_first.drop_duplicates("occupation").set_index("occupation").group_name


def _named_as_protected(cells: pd.DataFrame, config: Config) -> pd.Series:
    """The groups of the protected attribute whose people are named under every attribute in `protected`."""
    is_named = pd.Series(True, cells.index)
    for attribute in config.protected:
        groups = cells[f"group of {attribute}"]
        present = set(groups.dropna())
        meant = _meant_groups(attribute, present, config)
        _check_names(attribute, meant, present)
        is_named &= groups.isin(meant.values())
    return cells[f"group of {config.protected_attribute}"][is_named]


def _meant_groups(attribute: str, present: set[str], config: Config) -> dict[str, str | None]:
    """The group that each of the attribute's names under `protected` means."""
    gender = is_gender(attribute, present)
    renames = config.source.values.get(attribute, {})
    return {name: group_of(name, gender, renames, present) for name in config.protected.get(attribute, ())}


def _check_names(attribute: str, meant: dict[str, str | None], present: set[str]) -> None:
    """Refuses a name under `protected` that looks like a slip, or names of which none is in the input.

    Any other absent name passes, since a small group may have no applicant for a week.
    """
    absent = [name for name, group in meant.items() if group not in present]
    other_groups = present - set(meant.values())
    for name in absent:
        if len(absent) == len(meant) or get_close_matches(fold(name), other_groups, cutoff=TYPO_LIKENESS):
            raise UsageError(f"protected.{attribute}: {unknown_name('group', name, sorted(present))}")
