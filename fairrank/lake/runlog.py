"""A run's rows in `runs`: which jobs have finished, and on what configuration and input."""

import json
import platform
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import pyarrow as pa

from fairrank.config import Config
from fairrank.errors import UsageError
from fairrank.lake.store import Commit, Lake
from fairrank.lake.tables import tables

STUDY = ("ingest", "validate", "split", "preprocess", "train", "rank", "evaluate")
"""A study's jobs, in order."""
MOST_CHANGES_LISTED = 10


def open_counts(job: str, rows: Mapping[str, int]) -> dict[str, int]:
    """Returns those of a job's row counts, by table, that anyone may see.

    An audit's exact tables gain a row with the first person of a group, so their sizes would show a newcomer.
    """
    hidden = ("exact_", "rare_groups") if job == "audit" else ()
    return {table: count for table, count in rows.items() if not table.startswith(hidden)}


class RunLog:
    """One run's record, with a row for each job in `rows`.

    Changes are kept in memory until `save`, so that one job's end and the next one's start are one commit.
    """

    def __init__(self, lake: Lake, run_id: str) -> None:
        self.lake = lake
        self.run_id = run_id
        self.rows: dict[str, dict[str, Any]] = {row["job"]: row for row in lake.records("runs", run_id=run_id)}
        self._last_started: str | None = None

    def succeeded(self, job: str) -> bool:
        return self.rows.get(job, {}).get("status") == "succeeded"

    def config(self) -> Config:
        """Returns the configuration that a study was started with."""
        return Config.from_stored(json.loads(self.rows["ingest"]["config"]))

    @property
    def feature_kinds(self) -> dict[str, str]:
        """The kind of each feature that a study uses, in the configuration's order."""
        kinds = self.rows["validate"]["feature_kinds"]
        findings = self.reading("validate").get("findings", {})
        used_kinds = {}
        for feature in self.config().source.all_features:
            if findings.get(feature, {}).get("status", "used") == "used":
                used_kinds[feature] = kinds[feature]
        return used_kinds

    def reading(self, job: str) -> dict[str, Any]:
        """Returns what the job found out about its input."""
        return json.loads(self.rows[job].get("reading") or "{}")

    def require_finished_study(self) -> None:
        """Fails unless the run is a study, and all of its jobs have succeeded."""
        if "ingest" not in self.rows:
            raise UsageError(f"{self.lake.location} holds no study or alias named {self.run_id}")
        unfinished = [job for job in STUDY if not self.succeeded(job)]
        if unfinished:
            raise UsageError(f"The run {self.run_id} is unfinished: run `{unfinished[0]}` or `run` with its id first")

    def require_same(self, job: str, settings: Mapping[str, Any], inputs: Mapping[str, str] | None) -> None:
        """Fails if the run's id belongs to another kind of run, another configuration or other input.

        `inputs` has a fingerprint for each input. With None, the input is not compared.
        """
        first_job = STUDY[0] if job in STUDY else job
        if self.rows and first_job not in self.rows:
            owner = "study" if "ingest" in self.rows else next(name for name in self.rows if name != "prune")
            raise UsageError(f"The run id {self.run_id} belongs to a {owner}; give `{job}` an id of its own")
        if not any(row["row_counts"] for row in self.rows.values()):
            return  # Nothing was ever finished, so a corrected call may take the id over.

        if job in STUDY:
            stored_settings = self.config().model_dump(mode="json")
        else:
            stored_settings = json.loads(self.rows[first_job]["config"])
        # Through JSON, like the stored ones, so that a tuple equals a list.
        changes = list(_changed_settings(stored_settings, json.loads(json.dumps(settings))))
        if inputs is not None:
            changes += _changed_inputs(self.rows[first_job]["inputs"], inputs)
        if changes:
            listed = "; ".join(changes[:MOST_CHANGES_LISTED])
            if len(changes) > MOST_CHANGES_LISTED:
                listed += f"; and {len(changes) - MOST_CHANGES_LISTED} more"
            raise UsageError(
                f"The run {self.run_id} was made otherwise: {listed}. Use a new run id, or prune this one."
            )

    def start(self, job: str, config: Config, settings: Mapping[str, Any], inputs: Mapping[str, str] | None) -> None:
        """Saves that the job is running, and that a study's later jobs are stale. Fails if the job cannot run yet."""
        if "prune" in self.rows:
            raise UsageError(f"The people of the run {self.run_id} were pruned, so its jobs cannot be redone")
        if job in STUDY:
            position = STUDY.index(job)
            for earlier in STUDY[:position]:
                if not self.succeeded(earlier):
                    raise UsageError(f"`{job}` has no input yet in the run {self.run_id}: run `{earlier}` first")
            for later in STUDY[position + 1 :]:
                if later in self.rows:
                    self.rows[later]["status"] = "stale"
        now = datetime.now(UTC)
        # A run that is resumed on a later day keeps its date.
        date_of_run = next((row["as_of"] for row in self.rows.values()), now.date())
        self._last_started = job
        self.rows[job] = {
            "job": job,
            "status": "running",
            "dataset": config.dataset,
            "as_of": config.as_of or date_of_run,
            "attribute": config.protected_attribute if job in STUDY else None,
            "started_at": now,
            "finished_at": None,
            # Kept from an earlier attempt: they mark the id as taken, even if this attempt dies.
            "row_counts": self.rows.get(job, {}).get("row_counts"),
            "config": json.dumps(settings),
            "seed": config.seed,
            "inputs": inputs,
            "versions": _package_versions() | self.lake.engine.versions(),
        }
        self.save()

    def succeed(self, job: str, commits: Mapping[str, Commit]) -> None:
        """Notes that the job has succeeded, with its commit to each table. The next `save` stores that."""
        self.rows[job] |= {
            "status": "succeeded",
            "finished_at": datetime.now(UTC),
            "row_counts": open_counts(job, {table: commit.rows for table, commit in commits.items()}),
            "table_versions": {table: commit.version for table, commit in commits.items()},
        }

    def save_failure(self, message: str) -> None:
        """Saves that the job which this process is running has failed. Between two jobs, saves the first's success."""
        if self._last_started is None:
            return
        row = self.rows.get(self._last_started, {})
        if row.get("status") == "running":
            row |= {"status": "failed", "finished_at": datetime.now(UTC), "error": message}
        self.save()

    def mark_pruned(self, whole: bool) -> None:
        """Saves that the run's people are being removed. With `whole` the rest goes too, so its jobs become stale."""
        if whole:
            for row in self.rows.values():
                row["status"] = "stale"
        elif "prune" in self.rows:
            return
        now = datetime.now(UTC)
        any_job = next(iter(self.rows.values()))
        shared = {name: any_job[name] for name in ("dataset", "as_of", "attribute")}
        self.rows["prune"] = shared | {"job": "prune", "status": "succeeded", "started_at": now, "finished_at": now}
        self.save()

    def save(self) -> None:
        rows = pa.Table.from_pylist(list(self.rows.values()), tables()["runs"].schema_of())
        self.lake.replace("runs", rows, run_id=self.run_id)


def _changed_settings(old: Any, new: Any, key: str = "") -> Iterator[str]:
    """Describes each setting that differs. `key` is the dotted path to these values, such as `source.path`."""
    if isinstance(old, dict) and isinstance(new, dict):
        # A release may add keys to the top two levels. Below them, and in `protected`, a new key is the user's.
        keys_are_the_users = "." in key or key == "protected"
        names = old.keys() | new.keys() if keys_are_the_users else old.keys() & new.keys()
        for name in sorted(names):
            yield from _changed_settings(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif key == "methods":
        yield from _changed_methods(old, new)
    elif old != new:
        yield _change(key, old, new)


def _changed_methods(old: list[dict[str, Any]], new: list[dict[str, Any]]) -> Iterator[str]:
    """Describes a change in the list of methods, or else the changes in each method's settings."""
    old_names = [method["name"] for method in old]
    new_names = [method["name"] for method in new]
    if old_names != new_names:
        yield _change("methods", old_names, new_names)
        return
    old_by_name = dict(zip(old_names, old, strict=True))
    new_by_name = dict(zip(new_names, new, strict=True))
    yield from _changed_settings(old_by_name, new_by_name, "methods")


def _change(key: str, old: Any, new: Any) -> str:
    return f"{key} was {json.dumps(old)} and is now {json.dumps(new)}"


def _changed_inputs(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    """Describes each input whose fingerprint differs."""
    for name in sorted({*old, *new}):
        if old.get(name) == new.get(name):
            continue
        if name not in old:
            yield f"{name} is new"
        elif name not in new:
            yield f"{name} is gone"
        else:
            yield f"{name} has changed"


@cache
def _package_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in ("fairrank", "deltalake", "great-expectations", "torch", "numpy"):
        with suppress(PackageNotFoundError):  # A managed platform brings some without pip's records.
            versions[package] = version(package)
    return versions
