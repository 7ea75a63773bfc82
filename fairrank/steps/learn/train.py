"""Trains the rankers: across occupations for each split, and then in each occupation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.applications import Applications
from fairrank.arrays import scaling, states
from fairrank.arrays.seeds import derive_seed
from fairrank.arrays.types import Fit, State, TrainingSet
from fairrank.columns import as_matrix, records, stacked, with_columns
from fairrank.config import Config
from fairrank.config.names import fold
from fairrank.engines import Tables
from fairrank.methods import ORIGINAL
from fairrank.rankers import Ranker
from fairrank.steps.buckets import Buckets
from fairrank.steps.learn import usage
from fairrank.steps.learn.fits import Row, fit_row, fit_tables, for_every_method
from fairrank.steps.learn.occupations import fit_scaler
from fairrank.steps.learn.sample import in_training_order
from fairrank.steps.learn.scorecards import points_factor, scorecard_rows
from fairrank.steps.learn.training_sets import directed_columns, is_representative, training_set, without_rare_values
from fairrank.trained import Parts

ONLY_FOR_REPORTS = ("features_before", "score_before")


class Pooled(NamedTuple):
    """One fit across occupations."""

    part: str
    examples: str
    """The method whose examples it learns from."""
    ranker: Ranker


def pooled_fits(config: Config) -> dict[Pooled, list[str]]:
    """Returns each fit across occupations, with the learners that rank by it.

    A fit without any is only a start for the occupations' own fits.
    """
    fits: dict[Pooled, list[str]] = {}
    for examples, methods in config.by_examples.items():
        for method in methods:
            ranker = method.ranker
            if not ranker.learns:
                continue
            start = ranker.starts_from
            if not ranker.per_occupation:
                fits.setdefault(Pooled("ranker", examples, ranker), []).append(method.name)
            elif start:
                fits.setdefault(Pooled("ranker", examples, start), [])
            # Where a ranker gives reasons, so should the one that stands in for it.
            needs_fallback_of_its_kind = start and start.kind != config.ranker.kind and examples == ORIGINAL
            if method.name == ORIGINAL or needs_fallback_of_its_kind:
                fits.setdefault(Pooled("fallback", ORIGINAL, start or ranker), []).append(method.name)
    return fits


def to_pooled_fits(examples: pa.Table, config: Config) -> pa.Table:
    """Sends the pooled examples to a bucket for each pooled fit and split."""
    examples = _for_training(examples.filter(examples["pooled"]))
    examples = with_columns(examples, representative=examples["pooled_representative"])
    tables = []
    for number, fit in enumerate(pooled_fits(config)):
        of_fit = examples.filter((pc.field("part") == fit.part) & (pc.field("method") == fit.examples))
        bucket = number * (config.splits.count + 1) + of_fit["split"].to_numpy()
        tables.append(with_columns(of_fit, fit=number, bucket=bucket))
    return stacked(tables)


def to_occupation_fits(rows: pa.Table, config: Config, occupations: Buckets) -> pa.Table:
    """Sends examples, or the states that go with them, to a bucket by occupations, pre-processor and split."""
    names = [
        name for name, methods in config.by_examples.items() if any(method.ranker.per_occupation for method in methods)
    ]
    is_wanted = pc.field("method").isin(names) & pc.field("part").isin(["ranker", "preprocessor"])
    rows = _for_training(rows.filter(is_wanted))
    method_number = pc.index_in(rows["method"].cast(pa.string()), pa.array(names)).to_numpy()
    place = occupations.first(rows) * len(names) + method_number
    return with_columns(rows, bucket=place * (config.splits.count + 1) + rows["split"].to_numpy())


def train_pooled(examples: pa.Table, kinds: Mapping[str, str], encoders: Sequence[Parts], config: Config) -> Tables:
    """Makes one of `pooled_fits` in one split. The table `starts` holds its state, for `train_each`."""
    fit_number = examples["fit"][0].as_py()
    split = examples["split"][0].as_py()
    pooled, learners = list(pooled_fits(config).items())[fit_number]
    examples, pool = in_training_order(examples, config.seed)
    columns = directed_columns(kinds, encoders[split], config)
    features = as_matrix(examples["features_after"])
    scaler = None
    if pooled.part == "fallback":
        score = examples["score_after"].to_numpy()
        scaler = fit_scaler(features, score, is_representative(examples), config.clip, None)
        features = scaling.scale_features(scaler, features)
    # One seed for all methods of a split, so that they differ by their data and not by luck.
    seed = derive_seed(config.seed, split)
    rows = training_set(examples, features, pool, columns, scaler, seed, config)
    if columns:
        fit = pooled.ranker.fit(without_rare_values(rows) if pooled.ranker.is_open else rows)
    else:
        fit = Fit.skipped("the occupations share no feature")

    results = _Results(config)
    results.add([{"method": name, "split": split} for name in learners], pooled.part, pooled.ranker, fit, rows, scaler)
    state = None if fit.status == "skipped" else states.dump(ranker=fit.state)
    return results.tables() | {"starts": records([{"fit": fit_number, "split": split, "state": state}])}


def train_each(
    examples: pa.Table | None,
    learnt: pa.Table,
    starts: Mapping[tuple[int, int], str | None],
    kinds: Mapping[str, str],
    encoders: Sequence[Parts],
    config: Config,
) -> Tables:
    """Fits the occupations' own rankers to the examples of one pre-processor and split.

    `learnt` holds the pre-processor's states, and `starts` the state of each of `pooled_fits` in each split.
    """
    if examples is None:
        return {}
    first_method = examples["method"][0].as_py()
    split = examples["split"][0].as_py()
    methods = [method for method in config.by_examples[first_method] if method.ranker.per_occupation]
    pooled_states = _pooled_states(starts, first_method, split, config)
    stored_state = dict(zip(learnt["occupation"].to_pylist(), learnt["state"].to_pylist(), strict=True))
    examples, pool = in_training_order(examples, config.seed)

    results = _Results(config)
    for occupation, row_numbers in Applications(examples, config.source, {}).by_occupation().items():
        its_examples = examples if len(row_numbers) == len(examples) else examples.take(row_numbers)
        parts = encoders[split] | states.load(stored_state[occupation])
        rows = training_set(
            its_examples,
            as_matrix(its_examples["features_after"]),
            pool[row_numbers],
            directed_columns(kinds, parts, config),
            parts["scaler"],
            derive_seed(config.seed, split, fold(occupation)),
            config,
        )
        rows = replace(rows, threshold=its_examples["threshold"].fill_null(-np.inf)[0].as_py())
        fits = _fit_each([method.ranker for method in methods], rows, pooled_states, config.k[0])
        for method in methods:
            key = {"method": method.name, "split": split, "occupation": occupation}
            results.add([key], "ranker", method.ranker, fits[method.ranker], rows, parts["scaler"])
    return results.tables()


def _fit_each(
    rankers: Sequence[Ranker], rows: TrainingSet, pooled_states: Mapping[Ranker, State], k: int
) -> dict[Ranker, Fit]:
    """Fits the rankers to one occupation. Those that refine another's fit come last."""
    open_rows = without_rare_values(rows) if any(ranker.is_open for ranker in rankers) else rows
    fits: dict[Ranker, Fit] = {}
    for ranker in sorted(rankers, key=lambda ranker: ranker.refines is not None):
        its_rows = open_rows if ranker.is_open else rows
        if ranker.refines in fits:
            fits[ranker] = ranker.refine(fits[ranker.refines], its_rows, k)
        else:
            start = pooled_states.get(ranker.starts_from) if ranker.starts_from else None
            fits[ranker] = ranker.fit_occupation(its_rows, start, k)
    return fits


def untrained(config: Config) -> dict[str, pa.Table]:
    """Returns the rows of a shuffle or a given score, which learns nothing and so has no examples."""
    rows = []
    for method in config.learners:
        if not method.ranker.learns:
            for split in range(config.splits.count + 1):
                rows.append({"method": method.name, "split": split} | fit_row("ranker", Fit(), 0))
    return fit_tables(rows, config)


@dataclass
class _Results:
    """Gathers the rows that some fits leave in the tables."""

    config: Config
    fits: list[Row] = field(default_factory=list)
    choices: list[Row] = field(default_factory=list)
    scorecards: list[Row] = field(default_factory=list)

    def add(
        self, keys: list[Row], part: str, ranker: Ranker, fit: Fit, rows: TrainingSet, scaler: State | None
    ) -> None:
        """Records one fit under each of the keys. `scaler` is that of all its rows, if they share one."""
        # The fallback stores its scaler. An occupation's is with its pre-processor.
        parts: Parts = {"scaler": scaler} if scaler and part == "fallback" else {}
        points: list[Row] = []
        if keys and fit.status != "skipped":
            applicants = rows.features[rows.is_representative]
            factor = points_factor(ranker, fit.state, applicants)
            parts["points"] = {"factor": np.array(factor)}
            if keys[0]["split"] == 0:
                parts["shares"] = usage.shares(ranker, fit.state, applicants, rows.columns)
                # A pooled ranker reads each occupation on that occupation's scale, so it has no points in real units.
                if scaler:
                    points = list(scorecard_rows(ranker, fit.state, rows, self.config.source, factor, scaler["median"]))
        status = fit_row(part, fit, len(rows), **parts) | {"estimates_group": ranker.estimates_group(fit.state)}
        for key in keys:
            self.fits.append(key | status)
            self.choices += [key | row for row in fit.choices]
            self.scorecards += [key | row for row in points]

    def tables(self) -> dict[str, pa.Table]:
        return fit_tables(self.fits, self.config) | {
            "choices": for_every_method(self.choices, self.config),
            "scorecards": for_every_method(self.scorecards, self.config),
        }


def _pooled_states(
    starts: Mapping[tuple[int, int], str | None], examples: str, split: int, config: Config
) -> dict[Ranker, State]:
    """Returns the state of each pooled ranker that was fitted to this method's examples in this split."""
    pooled_states = {}
    for number, fit in enumerate(pooled_fits(config)):
        stored = starts.get((number, split))
        if stored and fit.part == "ranker" and fit.examples == examples:
            pooled_states[fit.ranker] = states.load(stored)["ranker"]
    return pooled_states


def _for_training(rows: pa.Table) -> pa.Table:
    return rows.drop_columns([name for name in ONLY_FOR_REPORTS if name in rows.column_names])
