"""The size of each group, and who is protected."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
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


@dataclass(frozen=True)
class Plan:
    """What the later steps need to know of each occupation."""

    sizes: dict[str, int]
    skipped: dict[str, str]
    whole_pools: frozenset[str]
    protected: dict[str, list[str]]
    untrained: tuple[tuple[int, str], ...] = ()
    """The splits and occupations with test rows and no others."""

    @classmethod
    def of(cls, group_sizes: pa.Table, attribute: str) -> Self:
        sizes, protected = defaultdict[str, int](int), defaultdict[str, list[str]](list)
        skipped, whole = dict[str, str](), set[str]()
        for row in group_sizes.filter((pc.field("attribute") == attribute) & (pc.field("split") == 0)).to_pylist():
            name = row["occupation"]
            sizes[name] += row["train_rows"]
            skipped |= {name: row["skipped"]} if row["skipped"] else {}
            whole |= {name} if row["whole_pools"] else set()
            protected[name] = sorted(protected[name] + [row["group_name"]] * row["protected"])
        totals = summed(group_sizes.select(["split", "occupation", "train_rows"]), ["split", "occupation"]).to_pylist()
        untrained = tuple((row["split"], row["occupation"]) for row in totals if row["train_rows"] == 0)
        return cls(dict(sizes), skipped, frozenset(whole), dict(protected), untrained)

    @property
    def studied(self) -> dict[str, int]:
        return {name: size for name, size in self.sizes.items() if name not in self.skipped}


def configured_groups(attribute: str, present: Iterable[str | None], config: Config) -> set[str | None]:
    """Those that `protected` or `reference_group` names. However rare, they are not pooled."""
    named = _wanted(attribute, set(filter(None, present)), config).values()
    return {*named, *fold(config.reference_group or "").split(INTERSECTION)}


def _wanted(attribute: str, present: set[str], config: Config) -> dict[str, str | None]:
    """The group that each name under `protected` means."""
    gender, renames = is_gender(attribute, present), config.source.values.get(attribute, {})
    return {name: group_of(name, gender, renames, present) for name in config.protected.get(attribute, ())}


def check_studied(occupations: pa.Table) -> None:
    if not len(occupations) or not occupations["skipped"].null_count:
        raise InputError(
            f"No occupation has two known groups of at least {LEAST_GROUP} people, so nothing can be compared. "
            "Check source.occupation and source.sensitive."
        )


def group_sizes(cells: pa.Table, occupations: pa.Table, config: Config) -> pa.Table:
    """From the sizes of the finest groups. A skipped occupation gets only its total."""
    found = cells.to_pandas()
    finest = sorted(set(found[f"group of {list(config.source.attributes)[-1]}"].dropna()))
    if config.reference_group and fold(config.reference_group) not in finest:
        raise UsageError(f"reference_group: {unknown_name('group', config.reference_group, finest)}")
    tables = []
    for attribute in config.source.attributes:
        named = found.assign(group_name=found[f"group of {attribute}"].fillna(UNKNOWN_NAME))
        sizes = named.groupby(["split", "occupation", "group_name"], as_index=False)[SIDES].sum()
        protected = _protected(sizes, found, config) if attribute == config.protected_attribute else False
        tables.append(sizes.assign(attribute=attribute, protected=protected))
    sizes = pd.concat(tables).merge(occupations.select(["occupation", "whole_pools", "skipped"]).to_pandas())
    totals = sizes.groupby(["split", "occupation", "attribute", "whole_pools", "skipped"], as_index=False)[SIDES].sum()
    parts = [sizes[sizes.skipped.isna()], *([totals.assign(group_name=None, protected=False)] if len(totals) else [])]
    return pa.Table.from_pandas(pd.concat(parts).assign(withheld=False), preserve_index=False)


def _protected(sizes: pd.DataFrame, cells: pd.DataFrame, config: Config) -> pd.Series:
    known = sizes.group_name != UNKNOWN_NAME
    if not config.protected:
        # From all its people. Where groups are near even, each split's own choice would flip, and the gaps cancel.
        ordered = sizes[known & (sizes.split == 0)].sort_values(["train_rows", "group_name"], ascending=[False, True])
        largest = ordered.drop_duplicates("occupation").set_index("occupation").group_name
        return known & (sizes.group_name != sizes.occupation.map(largest))

    chosen = pd.Series(True, cells.index)
    for attribute in config.protected:
        column = cells[f"group of {attribute}"]
        present = set(column.dropna())
        wanted = _wanted(attribute, present, config)
        absent = [name for name, group in wanted.items() if group not in present]
        # A small group may be absent for a week. A name that is nearly another group's is a slip.
        for name in absent:
            if len(absent) == len(wanted) or get_close_matches(fold(name), present - set(wanted.values()), cutoff=0.8):
                raise UsageError(f"protected.{attribute}: {unknown_name('group', name, sorted(present))}")
        chosen &= column.isin(wanted.values())
    return known & sizes.group_name.isin(cells[f"group of {config.protected_attribute}"][chosen])
