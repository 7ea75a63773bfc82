"""What each feature became, and how much of it a model can use."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from fairrank.applications import Applications
from fairrank.arrays import scaling
from fairrank.arrays.types import Array, Column, State
from fairrank.errors import InputError
from fairrank.features.encoder import columns_by_feature, layout
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.rankers import Ranker
from fairrank.rankers.match import MINIMUMS, PREFERRED, TITLE
from fairrank.trained import Parts

LEAST_ROWS = 20
"""A smaller input may lack a feature throughout by chance."""
UNITS = {"category": "value", "list": "item", "text": "term"}
SHARE_ROWS = (50, 300)
"""The features' shares in a score are found from about so many rows, or fewer if that would exceed SHARE_CELLS."""
SHARE_CELLS = 20_000_000
FEATURES_AT_A_TIME = 25
Counts = Sequence[Mapping[str, Any]]
"""Rows that `count` gave."""


@dataclass
class _Total:
    """One feature's counts over all occupations."""

    rows: int = 0
    filled: int = 0
    usable: int = 0
    weight: float = 0
    """Its share in the score, summed over the rows."""

    @property
    def fault(self) -> str:
        """The commoner reason why cells are unusable."""
        if self.rows - self.filled >= self.filled - self.usable:
            return "blank or unreadable"
        return "far outside what was seen in training"


def count(people: Applications, rows: Array, parts: Parts, flags: csr_array) -> Iterator[dict[str, Any]]:
    """Yields for each feature in how many of an occupation's rows it is filled, and in how many it is usable.

    A number is unusable far outside the training range, and any other cell if it holds nothing that was learnt.
    """
    columns = layout(people.kinds, parts)
    matrix = people.features.matrix(rows, parts["encoder"])
    width = matrix.shape[1]
    scaler = parts["scaler"]
    lowest, highest = (scaler["low"] + edge * scaler["span"] for edge in scaling.CLIP)
    is_in_range = (matrix >= lowest) & (matrix <= highest)
    numbers_of = columns_by_feature(columns)
    for feature, kind in people.kinds.items():
        numbers = numbers_of.get(feature, [])
        its_columns = [number for number in numbers if number < width]
        its_flags = [number - width for number in numbers if number >= width]
        is_usable = (matrix[:, its_columns] == 1 if kind in UNITS else is_in_range[:, its_columns]).any(axis=1)
        if its_flags:
            is_usable |= flags[:, its_flags].sum(axis=1) > 0
        # Format 1 stored no shares, so there the features count alike.
        share = parts["shares"].get(feature, 0) if "shares" in parts else 1 / len(people.kinds)
        yield {
            "feature": feature,
            "rows": len(rows),
            "filled": np.count_nonzero(people.features.is_filled[feature][rows]),
            "usable": np.count_nonzero(is_usable),
            "levels": [columns[number].level for number in numbers if columns[number].level],
            "share": float(share),
        }


def shares(ranker: Ranker, state: State, features: Array, columns: Sequence[Column]) -> State:
    """Returns each feature's share in the spread of the scores: how far they move when it is the same for everyone."""
    numbers_of = columns_by_feature(columns)
    affordable_rows = SHARE_CELLS // (len(numbers_of) * len(columns) + 1)
    features = features[:: len(features) // int(np.clip(affordable_rows, *SHARE_ROWS)) + 1]
    scores = ranker.predict(state, features)
    means = features.mean(axis=0)
    names = list(numbers_of)
    movements: dict[str, float] = {}
    for start in range(0, len(names), FEATURES_AT_A_TIME):
        batch = names[start : start + FEATURES_AT_A_TIME]
        # A copy of the rows for each feature, in which everyone has its mean.
        levelled = np.tile(features, (len(batch), 1, 1))
        for copy, name in zip(levelled, batch, strict=True):
            copy[:, numbers_of[name]] = means[numbers_of[name]]
        changes = ranker.predict(state, np.concatenate(levelled)).reshape(len(batch), -1) - scores
        movements.update(zip(batch, changes.var(axis=1), strict=True))
    total = sum(movements.values()) or 1
    return {feature: np.array(round(movement / total, 4)) for feature, movement in movements.items()}


def table(counts: Counts, kinds: Mapping[str, str], findings: Mapping[str, Mapping[str, str]]) -> list[dict[str, Any]]:
    """Returns the rows of `feature_usage`. `findings` holds what the checks said of each feature."""
    totals = _totals(counts)
    levels = defaultdict(set)
    for counted in counts:
        levels[counted["feature"]].update(counted["levels"])
    rows = []
    for feature, kind in kinds.items():
        row: dict[str, Any] = {"feature": feature, "kind": kind, "status": "used", "reason": None}
        row |= findings.get(feature, {})
        if row["status"] == "used":
            row |= _use(kind, totals[feature], len(levels[feature]), row["reason"])
        rows.append(row)
    return rows


def remarks(counts: Counts, origin: str) -> list[str]:
    """Returns what is wrong with the features of an input to score. Refuses one that would be ranked by lot.

    A row of `counts` without a feature counts the people and the pools in which everyone ties.
    """
    totals = _totals([row for row in counts if row["feature"]])
    _refuse_a_lottery(totals, origin)
    lines = []
    tied = [row for row in counts if not row["feature"]]
    tied_people = sum(row["rows"] for row in tied)
    if tied_people:
        pools = sum(row["pools"] for row in tied)
        lines.append(
            f"  {tied_people:,} people are ranked by lot, since everyone in their pool ties ({pools:,} such pools)"
        )
    for feature, total in totals.items():
        # Many a job has no title, minimum or preferred skill.
        if total.usable <= total.rows / 2 and feature not in (PREFERRED, MINIMUMS, TITLE):
            unusable = total.rows - total.usable
            lines.append(f"  {feature} is unusable in {unusable:,} of {total.rows:,} rows: {total.fault}")
    return lines


def _use(kind: str, total: _Total, level_count: int, finding: str | None) -> dict[str, Any]:
    """Returns the columns of `feature_usage` that say what a feature became."""
    width = 1
    learnt = "It is read as one number."
    if kind in UNITS:
        width = level_count
        learnt = f"The rankers read {width:,} of its {UNITS[kind]}s."
    filled = total.filled / total.rows
    usable = None
    reason = f"{learnt} It is filled in {filled:.0%} of the training rows."
    if total.filled >= LEAST_PEOPLE:
        usable = total.usable / total.filled
        reason = f"{reason.removesuffix('.')}, and {usable:.0%} of those are usable."
    return {
        "columns": width,
        "filled": filled,
        "usable": usable,
        "status": "used" if width else "empty",
        "reason": f"{finding} {reason}" if finding else reason,
    }


def _refuse_a_lottery(totals: Mapping[str, _Total], origin: str) -> None:
    """Raises if the features that are unusable in every row carry most of the score."""
    unusable = {feature: total for feature, total in totals.items() if total.usable == 0}
    has_enough_rows = any(total.rows >= LEAST_ROWS for total in unusable.values())
    if has_enough_rows and sum(total.weight / total.rows for total in unusable.values()) > 0.5:
        named = [f"{feature} ({total.fault})" for feature, total in unusable.items() if total.weight]
        raise InputError(
            f"{origin}: the features that carry most of the score are unusable in every row: {', '.join(named)}. "
            "The ranks would be a lottery. Mend the export, or train without them."
        )


def _totals(counts: Counts) -> dict[str, _Total]:
    totals: dict[str, _Total] = defaultdict(_Total)
    for row in counts:
        total = totals[row["feature"]]
        total.rows += row["rows"]
        total.filled += row["filled"]
        total.usable += row["usable"]
        total.weight += row["share"] * row["rows"]
    return totals
