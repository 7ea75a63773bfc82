"""A lake's finished scoring runs, as its run log describes them."""

import json
from datetime import date
from typing import Any, NamedTuple

from fairrank.config.sources import SOURCES, Source
from fairrank.errors import UsageError
from fairrank.lake.store import Lake
from fairrank.lake.tables import check_name


class ScoringRun(NamedTuple):
    run_id: str
    as_of: date
    settings: dict[str, Any]
    row_counts: dict[str, int]
    is_pruned: bool
    """Whether its people were removed, but for any who are held."""

    @property
    def model_run_id(self) -> str:
        return self.settings["model_run_id"]

    @property
    def method(self) -> str:
        return self.settings["method"]

    @property
    def k(self) -> int:
        return self.settings.get("k", 10)

    @property
    def added_to(self) -> str | None:
        """The run to whose pools this one added late applications."""
        return next(iter(self.settings.get("added_to", ())), None)

    @property
    def source(self) -> Source:
        stored = self.settings["source"]
        return SOURCES[stored["kind"]].from_stored(stored)

    @property
    def ranked(self) -> int:
        return self.row_counts["scores"]

    @property
    def has_inputs(self) -> bool:
        """Whether it stored what it read. The runs of earlier releases did not."""
        return "raw_scored" in self.row_counts

    @property
    def is_reranked(self) -> bool:
        """Only a method with a re-ranker reads the attributes."""
        return bool(self.settings["source"]["sensitive"])

    def require_inputs(self) -> None:
        if not self.has_inputs:
            raise UsageError(f"An earlier release made the run {self.run_id}, and did not store its input")


def finished(lake: Lake, **where: Any) -> list[ScoringRun]:
    """The finished scoring runs, in the order of time."""
    columns = ["run_id", "job", "as_of", "finished_at", "config", "row_counts"]
    jobs = lake.records("runs", columns, job=("score", "prune"), status="succeeded", **where)
    pruned = {job["run_id"] for job in jobs if job["job"] == "prune"}
    scorings = sorted(
        (job for job in jobs if job["job"] == "score"), key=lambda job: (job["as_of"], job["finished_at"])
    )
    return [
        ScoringRun(job["run_id"], job["as_of"], json.loads(job["config"]), job["row_counts"], job["run_id"] in pruned)
        for job in scorings
    ]


def named(lake: Lake, run_id: str) -> ScoringRun:
    runs = finished(lake, run_id=check_name("run id", run_id))
    if not runs:
        raise UsageError(f"{lake.location} holds no finished scoring run named {run_id}")
    return runs[0]
