"""From the features of some applications to the matrix that the methods read."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, hstack

from fairrank.arrays.types import Array, Column, State
from fairrank.columns import unpacked
from fairrank.features import KINDS
from fairrank.features.base import as_level

FLAGS = ("flags", "terms")
"""The states that name the flags: those that all occupations share, then one occupation's own."""


def layout(kinds: Mapping[str, str], parts: Mapping[str, State]) -> list[Column]:
    """Returns what each column of the matrix stands for, and after them each flag."""
    columns = []
    for feature, kind in kinds.items():
        if KINDS[kind].numeric:
            columns.append(Column(feature, kind))
        elif feature in parts["encoder"]:
            columns += [Column(feature, kind, level) for level in parts["encoder"][feature].tolist()]
    for feature, levels in _flagged(parts):
        columns += [Column(feature, kinds[feature], level) for level in levels.tolist()]
    return columns


def columns_by_feature(columns: Iterable[Column]) -> dict[str, list[int]]:
    """Returns the numbers of each feature's columns."""
    numbers: dict[str, list[int]] = {}
    for number, column in enumerate(columns):
        numbers.setdefault(column.feature, []).append(number)
    return numbers


class _Flags(NamedTuple):
    """The flags of some rows, with the levels of each feature that they stand for."""

    rows: Array
    levels: list[tuple[str, list[str]]]
    matrix: csr_array


class Features:
    """The parsed features of a table's rows. With `ages`, a date is read as its age in days at the application."""

    def __init__(self, table: pa.Table, kinds: Mapping[str, str], ages: bool = False) -> None:
        self._kinds = {name: KINDS[kind] for name, kind in kinds.items()}
        self.values: dict[str, pa.Array] = {}
        stored: dict[str, pa.Array] = {}
        for store in {kind.stored_in for kind in self._kinds.values()}.intersection(table.column_names):
            stored |= unpacked(table[store], [name for name, kind in self._kinds.items() if kind.stored_in == store])
        for name in kinds:
            if name in stored:
                self.values[name] = stored[name]
            if ages and kinds[name] == "date":
                self.values[name] = pc.subtract(table["date"].combine_chunks(), self.values[name])
        self._latest_flags: _Flags | None = None

    def matrix(self, rows: Array, levels: State) -> Array:
        """Returns rows × columns, unscaled. `levels` is the state `encoder`: each category's values with a column."""
        columns = []
        for name, prepared in self._prepared.items():
            columns += self._kinds[name].columns(prepared, rows, _spelt(levels.get(name, ())))
        return np.column_stack(columns) if columns else np.zeros((len(rows), 0))

    def flags(self, rows: Array, parts: Mapping[str, State]) -> csr_array:
        """Returns rows × the flags that `parts` names. Muted items are false for everyone."""
        wanted = [(name, _spelt(levels)) for name, levels in _flagged(parts)]
        # The methods of a study ask for the same rows in turn, and cutting text into words is slow.
        latest = self._latest_flags
        if latest is None or latest.rows is not rows or latest.levels != wanted:
            blocks = [self._kinds[name].flags(self.values[name].take(rows), levels) for name, levels in wanted]
            matrix = hstack(blocks, format="csr") if blocks else csr_array((len(rows), 0), dtype=bool)
            latest = _Flags(rows, wanted, matrix)
            self._latest_flags = latest
        return without(latest.matrix, parts["muted"]["flags"]) if parts.get("muted") else latest.matrix

    @cached_property
    def is_filled(self) -> dict[str, Array]:
        return {name: values.is_valid().to_numpy(zero_copy_only=False) for name, values in self.values.items()}

    @cached_property
    def _prepared(self) -> dict[str, Any]:
        return {name: self._kinds[name].prepare(values) for name, values in self.values.items()}


def _flagged(parts: Mapping[str, State]) -> Iterator[tuple[str, Array]]:
    """Yields each feature that has flags with their levels, in the order of the flags."""
    for part in FLAGS:
        yield from parts.get(part, {}).items()


def _spelt(levels: Iterable[str]) -> list[str]:
    """Gives levels their one spelling. A model of an earlier lake format holds them as typed, such as `10 m²`."""
    return [as_level(str(level)) for level in levels]


def without(flags: csr_array, muted: Array) -> csr_array:
    """Clears the flags that only tell a group in this occupation."""
    kept = csr_array(flags, copy=True)
    kept.data &= ~np.isin(kept.indices, muted)
    kept.eliminate_zeros()
    return kept
