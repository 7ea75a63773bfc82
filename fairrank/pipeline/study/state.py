"""What one job of a study hands to the next. A job that runs alone finds the same in the lake."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays import states
from fairrank.columns import sum_of
from fairrank.engines import Result, Rows, Tables
from fairrank.engines.base import Route
from fairrank.pipeline.run import Run
from fairrank.steps.buckets import BUCKET_ROWS, Buckets, width_weight
from fairrank.steps.learn import sampling, train
from fairrank.steps.learn.groups import Plan
from fairrank.steps.people import gather
from fairrank.trained import Parts

TEXT_FIT_ROWS = 10_000
"""The rows in a bucket of fits, if they have texts."""
RANKER_FIT_ROWS = 10_000
"""Rankers are fitted one by one, so small buckets cost nothing and keep the cores equally busy."""
POOLED_EXAMPLES = "pooled examples"
OWN_EXAMPLES = "own examples"
SHIPPED_BYTES = 32_000_000
"""Models up to this size are sent to the people's buckets with the step, so that no row has to move."""


class StudyRun(Run):
    """A run that keeps the people, the examples and the models with the engine from job to job."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.handed_on: dict[str, Rows] = {}
        """Tables that the engine keeps for a later job. That job takes them out."""
        self.measured: Result | None = None
        """What `rank` measured on behalf of `evaluate`, while it had the rankings at hand."""

    @property
    def people(self) -> Rows:
        """The table that `steps/people.py` describes, in the buckets of its pools."""
        if "people" not in self.handed_on:
            tables = {"candidates": "candidates", "attributes": "sensitive_attributes"}
            if self.job != "evaluate":
                tables["texts"] = "texts"
            if self.job not in ("split", "evaluate"):
                tables["splits"] = "splits"
            stored = {argument: self.read(table).by(self.buckets.by_pool) for argument, table in tables.items()}
            self.people = self.apply(gather, heavy=True, source=self.config.source, **stored)["people"]  # type: ignore[arg-type]
        return self.handed_on["people"]

    @people.setter
    def people(self, rows: Rows) -> None:
        self.handed_on["people"] = rows

    def model_states(self, *jobs: str) -> Rows:
        """The rows of `model_states` that these jobs made."""
        kept = [self.handed_on.get(f"states of {job}") for job in jobs]
        if all(kept):
            return self.engine.union(*filter(None, kept))
        return self.read("model_states", job=jobs)

    def keep_states(self, model_states: Rows) -> None:
        self.handed_on[f"states of {self.job}"] = model_states

    def tested_states(self) -> Rows | pa.Table:
        """The states of the splits that hold people out, in a form that reaches the buckets of those people."""
        model_states = self.model_states("preprocess", "train")
        is_tested = pc.field("split") > 0
        if model_states.nbytes is not None and model_states.nbytes <= SHIPPED_BYTES:
            return self.engine.collect(model_states).filter(is_tested)
        buckets = self.buckets
        return model_states.by(lambda rows: buckets.to_its_pools(rows.filter(is_tested)))

    @cached_property
    def buckets(self) -> Buckets:
        """One layout of the pools for all jobs, so that people stay where they are."""
        occupations = self.read("candidates", ["occupation"])
        sizes = self.apply(_occupation_sizes, merge={"sizes": sum_of("counts")}, rows=occupations).records("sizes")
        return Buckets.for_cores(
            {row["values"]: row["counts"] for row in sizes}, self.engine.cores, self.log.feature_kinds
        )

    @cached_property
    def plan(self) -> Plan:
        return Plan.of(self.fetch("exact_group_sizes"), self.config.protected_attribute)

    @cached_property
    def encoders(self) -> list[Parts]:
        """What all occupations share, for each split."""
        rows = self.fetch("model_states", ["split", "state"], part="encoder")
        return [states.load(state) for state in rows.sort_by("split")["state"].to_pylist()]

    @cached_property
    def example_routes(self) -> dict[str, Route]:
        """How `training_examples` reach the rankers that serve all occupations, and those of single occupations."""
        routes: dict[str, Route] = {POOLED_EXAMPLES: partial(train.to_pooled_fits, config=self.config)}
        if self.config.fits_each_occupation:
            occupations = self.fit_buckets(self.plan.studied, RANKER_FIT_ROWS)
            routes[OWN_EXAMPLES] = partial(train.to_occupation_fits, config=self.config, occupations=occupations)
        return routes

    def take_examples(self, name: str) -> Rows:
        """The examples in the buckets of one of the `example_routes`."""
        return self.handed_on.pop(name, None) or self.read("training_examples").by(self.example_routes[name])

    def fit_buckets(self, sizes: Mapping[str, int], bucket_rows: int, most_rows: int | None = None) -> Buckets:
        """A layout for the samples of these occupations, each of which has at most `most_rows` rows.

        It ignores the number of cores, since fits that share a batch round together.
        """
        representative_rows = self.config.sampling.occupation_rows
        most_rows = most_rows or max(representative_rows, sampling.learning_rows(self.config, len(self.plan.sizes)))
        kinds = self.log.feature_kinds
        bucket_rows = min(
            TEXT_FIT_ROWS if "text" in kinds.values() else bucket_rows, BUCKET_ROWS // width_weight(kinds)
        )
        bucket_rows = max(representative_rows, bucket_rows)
        return Buckets.of_whole_occupations({name: min(size, most_rows) for name, size in sizes.items()}, bucket_rows)

    def _for_later_jobs(self) -> list[Rows]:
        measured = self.measured.rows.values() if self.measured else ()
        return [*self.handed_on.values(), *measured]


def _occupation_sizes(rows: pa.Table) -> Tables:
    return {"sizes": pa.Table.from_struct_array(pc.value_counts(rows["occupation"]))}
