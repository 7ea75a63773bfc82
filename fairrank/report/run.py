"""The run that a report is about, and access to its rows."""

import json
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from fairrank.errors import UsageError
from fairrank.lake.sql import Queries
from fairrank.lake.store import UnreadableTable
from fairrank.lake.tables import format_version

Row = dict[str, Any]
ORIGINAL = "original"


@dataclass(frozen=True)
class Run:
    """A finished study, audit or scoring run."""

    queries: Queries
    run_id: str
    kind: str
    dataset: str
    as_of: date | None
    attribute: str
    """The attribute that says who is protected."""
    config: dict[str, Any]
    written: dict[str, int]
    """Rows by table, as the jobs counted them; pruning leaves these."""
    pruned: bool

    @property
    def exact(self) -> bool:
        """Whether the figures come from the restricted tables."""
        return self.queries.exact

    @cached_property
    def blurred(self) -> bool:
        """Whether the figures carry noise. Those in a lake that has not been migrated do not."""
        return self.kind != "study" and not self.exact and self.queries.lake.format() == format_version()

    def about(self, figure: str) -> str:
        """Puts "about" before a figure if it carries noise."""
        return f"about {figure}" if self.blurred else figure

    @property
    def k(self) -> int | None:
        """The study's first k, which everything but Table 1 is about. Other runs have none."""
        return self.config["k"][0] if self.kind == "study" else None

    @property
    def methods(self) -> list[str]:
        return [method["name"] for method in self.config.get("methods", ())]

    @property
    def control(self) -> str | None:
        """The method that only shuffles, and so shows what chance gives."""
        reranked = self.using("reranker")
        return next((name for name in self.using("ranker", "random") if name not in reranked), None)

    def using(self, part: str, kind: str | None = None) -> list[str]:
        """The methods that have this part, such as a "reranker". With `kind`, only those whose part is of that kind."""
        methods = [method for method in self.config.get("methods", ()) if method.get(part)]
        return [method["name"] for method in methods if kind is None or method[part]["kind"] == kind]

    def label(self, method: str) -> str:
        """A method's name, with a note if it is not blind or is the control."""
        if method in self.using("reranker"):
            return f"{method} (not blind)"
        return f"{method} (control)" if method == self.control else method

    def rows(self, query: str, *parameters: Any) -> list[Row]:
        """Runs a query in which `$1` is the run's id, and `$2` and so on are the `parameters`."""
        rows = self.queries.rows(query, [self.run_id, *parameters])
        return [{name: _steady(value) for name, value in row.items()} for row in rows]

    def withheld(self, table: str) -> str | None:
        """Says why this run's rows of a restricted table cannot be shown, or returns None if they can."""
        if self.pruned:
            return "this run's people were pruned from the lake"
        try:
            present = self.rows(f"SELECT 1 FROM {table} WHERE run_id = $1 LIMIT 1")
        except UnreadableTable:
            return f"the restricted table {table} could not be read"
        if self.written.get(table) and not present:
            return f"the table {table} no longer holds this run's rows"
        return None


def _steady(value: Any) -> Any:
    """Rounds off a float's last bits, which depend on the order in which a sum was taken."""
    return round(value, 12) + 0.0 if isinstance(value, float) else value  # Adding zero removes the sign of -0.


def find_run(queries: Queries, run_id: str | None) -> Run:
    """Returns the run with this id, or the study that finished last. Refuses one that can have no report."""
    if run_id is None:
        last = queries.rows("SELECT run_id FROM finished_runs WHERE kind = 'study' ORDER BY finished_at DESC, run_id")
        if not last:
            raise UsageError(f"{queries.location} holds no finished study")
        run_id = last[0]["run_id"]
    jobs = queries.rows("SELECT job, config, row_counts FROM runs WHERE run_id = ? ORDER BY job", [run_id])
    if not jobs:
        raise UsageError(f"{queries.location} holds no run named {run_id}")
    finished = queries.rows("SELECT kind, dataset, as_of, attribute FROM finished_runs WHERE run_id = ?", [run_id])
    if not finished:
        raise UsageError(f"The run {run_id} has not finished, so it has no report")
    pruned = any(job["job"] == "prune" for job in jobs)
    if queries.exact and pruned:
        raise UsageError(f"The exact figures of the run {run_id} were pruned with its people")
    if queries.exact and queries.lake.format() != format_version():
        raise UsageError("An exact report needs a lake of the current format: run `fairrank migrate` first")

    last_job = next(job for job in jobs if job["job"] in ("evaluate", "audit", "score"))
    written: dict[str, int] = {}
    for job in jobs:
        written |= job["row_counts"] or {}
    return Run(queries, run_id, **finished[0], config=json.loads(last_job["config"]), written=written, pruned=pruned)
