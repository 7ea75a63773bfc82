"""What both engines offer: they run a step on each bucket of rows, and bring the driver only what it asks for."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, Self

import pyarrow as pa

from fairrank.columns import stacked
from fairrank.engines.pieces import PIECE_ROWS, Step, Tables

Route = Callable[[pa.Table], pa.Table]
"""Adds the column `bucket` to a piece of a table. It may also drop or repeat rows."""
Merge = Callable[[pa.Table], pa.Table]
"""Shrinks what several buckets made, as a sum does. It is also given its own results, in any order."""
NO_MERGES: Mapping[str, Merge] = MappingProxyType({})


@dataclass(frozen=True)
class Rows:
    """A table that an engine holds, or knows how to read. A figure is None until the rows have been read."""

    held: Any
    """The engine's own handle on the rows."""
    count: int | None = None
    buckets: int | None = None
    """At most so many buckets hold the rows."""
    nbytes: int | None = None
    route: Route | None = None
    """A way that the rows still have to go, when they are next used."""

    def by(self, route: Route) -> Self:
        """These rows, in the buckets that `route` gives them."""
        return replace(self, route=route, buckets=None)


@dataclass
class Result:
    """The tables that a step made, by name. One that it never made reads as empty."""

    nothing: Rows
    rows: dict[str, Rows] = field(default_factory=dict)
    collected: dict[str, list[pa.Table]] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Rows:
        return self.rows.get(name, self.nothing)

    def table(self, name: str) -> pa.Table:
        """One of the tables that were brought to the driver."""
        return stacked(self.collected.get(name, ()))

    def records(self, name: str) -> list[dict[str, Any]]:
        """The same, with a dictionary for each row."""
        return [row for piece in self.collected.get(name, ()) for row in piece.to_pylist()]


class Engine(ABC):
    """Runs steps on buckets of rows.

    `collect` names the tables that the driver gets as the buckets made them. `merge` names those that it gets after
    the engine has merged all buckets' parts. Neither may hold a row for each person or pool.
    """

    name: str
    cores: int

    def versions(self) -> dict[str, str]:
        return {"engine": self.name}

    def warm_up(self, *modules: str) -> None:  # noqa: B027
        """Announces the slow imports that heavy steps will need."""

    @abstractmethod
    def cancel(self) -> None:
        """Ends the work that is under way, because the job was interrupted."""

    @abstractmethod
    def produce(
        self, tasks: Sequence[Any], read: Callable[[Any], Iterable[Tables]], collect: Collection[str] = ()
    ) -> Result:
        """Calls `read` for each task. Each set of tables that it yields is a bucket of its own."""

    @abstractmethod
    def apply(
        self,
        step: Step,
        collect: Collection[str] = (),
        heavy: bool = False,
        merge: Mapping[str, Merge] = NO_MERGES,
        **inputs: Rows,
    ) -> Result:
        """Calls `step` once for each bucket, with each input's rows in that bucket, or None if it has none there.

        Rows that the step returns stay in that bucket, unless they name another. Rows that one step left in their
        buckets do not move for the next. A `heavy` step spends its time in Python, where threads would take turns.
        """

    @abstractmethod
    def each_piece(self, step: Callable[[pa.Table], Tables], rows: Rows, collect: Collection[str] = ()) -> Result:
        """Calls `step` on the rows where they lie, a piece at a time. It is for work that needs no rows to meet."""

    @abstractmethod
    def query(self, sql: str, rows: Rows, schema: pa.Schema) -> list[dict[str, Any]]:
        """Lets the engine's own SQL sum these rows up. `sql` calls them `{rows}`, and must suit Spark and DuckDB."""

    @abstractmethod
    def hold(self, table: pa.Table) -> Rows:
        """Hands a table of the driver's to the engine."""

    @abstractmethod
    def pieces(self, rows: Rows) -> Iterator[pa.Table]:
        """Brings the rows to the driver."""

    @abstractmethod
    def release(self, keep: Iterable[Rows] = ()) -> None:
        """Frees every table but these."""

    @abstractmethod
    def _union(self, parts: Sequence[Rows]) -> Any:
        """The `held` of several tables together."""

    def union(self, *parts: Rows | pa.Table) -> Rows:
        """Tables that steps or the driver made, as one."""
        held = [self.hold(part) if isinstance(part, pa.Table) else part for part in parts]
        filled = [rows for rows in held if rows.count]
        if len(filled) < 2:
            return filled[0] if filled else held[0]
        return Rows(
            self._union(filled),
            count=sum(rows.count or 0 for rows in filled),
            buckets=max(rows.buckets or 1 for rows in filled),
            nbytes=sum(rows.nbytes or 0 for rows in filled),
        )

    def collect(self, rows: Rows) -> pa.Table:
        """Brings the rows to the driver, as one table."""
        return stacked(self.pieces(rows))


class Merger:
    """Merges the parts of a table as they arrive, so that they need not all be in memory at once."""

    def __init__(self, merge: Merge) -> None:
        self._merge = merge
        self._parts: list[pa.Table] = []
        self._new_rows = 0

    def add(self, part: pa.Table) -> None:
        self._parts.append(part)
        self._new_rows += len(part)
        # Waiting for as many new rows as there are merged ones keeps the total work linear.
        if self._new_rows > max(PIECE_ROWS, len(self._parts[0])):
            self._parts = [self.merged()]
            self._new_rows = 0

    def merged(self) -> pa.Table:
        return self._merge(stacked(self._parts))
