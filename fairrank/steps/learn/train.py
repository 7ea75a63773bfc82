"""Trains the rankers: across occupations for each split, and then in each occupation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.applications import Applications
from fairrank.arrays import scaling, states
from fairrank.arrays.seeds import derive_seed
from fairrank.arrays.types import UNKNOWN, Array, Column, Fit, State, TrainingSet
from fairrank.columns import as_matrix, records, single, stacked, with_columns
from fairrank.config import Config
from fairrank.config.names import fold
from fairrank.engines import Tables
from fairrank.features.encoder import layout
from fairrank.methods import ORIGINAL
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.rankers import Ranker
from fairrank.steps.buckets import Buckets
from fairrank.steps.learn import usage
from fairrank.steps.learn.fits import fit_row, fit_tables, for_every_method
from fairrank.steps.learn.sample import in_training_order
from fairrank.steps.learn.scorecards import scorecard_rows
from fairrank.trained import Parts


class Pooled(NamedTuple):
    """One fit across occupations."""

    part: str
    examples: str
    """The method whose examples it learns from."""
    ranker: Ranker


def pooled_fits(config: Config) -> dict[Pooled, list[str]]:
    """Each with the learners that rank by it. The others are only a start for the occupations' own fits."""
    fits: dict[Pooled, list[str]] = {}
    for examples, methods in config.by_examples.items():
        for method in (method for method in methods if method.ranker.learns):
            ranker, start = method.ranker, method.ranker.starts_from
            if pooled := start if ranker.per_occupation else ranker:
                fits.setdefault(Pooled("ranker", examples, pooled), []).extend(
                    [method.name] * (not ranker.per_occupation)
                )
            # Where a ranker gives reasons, so should the one that stands in for it.
            if method.name == ORIGINAL or (start and start.kind != config.ranker.kind and examples == ORIGINAL):
                fits.setdefault(Pooled("fallback", ORIGINAL, start or ranker), []).append(method.name)
    return fits


def to_pooled_fits(examples: pa.Table, config: Config) -> pa.Table:
    """A bucket for each pooled fit and split."""
    rows, found = _projected(examples.filter(examples["pooled"])), []
    for place, fit in enumerate(pooled_fits(config)):
        own = rows.filter((pc.field("part") == fit.part) & (pc.field("method") == fit.examples))
        found.append(with_columns(own, fit=place, bucket=place * (config.splits.count + 1) + own["split"].to_numpy()))
    return stacked(found)


def to_own_fits(rows: pa.Table, config: Config, occupations: Buckets) -> pa.Table:
    """Examples, or the states of their pre-processors: a bucket for some occupations, a pre-processor and a split."""
    names = [
        name for name, methods in config.by_examples.items() if any(method.ranker.per_occupation for method in methods)
    ]
    rows = _projected(rows.filter(pc.field("method").isin(names) & pc.field("part").isin(["ranker", "preprocessor"])))
    place = (
        occupations.first(rows) * len(names) + pc.index_in(rows["method"].cast(pa.string()), pa.array(names)).to_numpy()
    )
    return with_columns(rows, bucket=place * (config.splits.count + 1) + rows["split"].to_numpy())


def train_pooled(examples: pa.Table, kinds: Mapping[str, str], encoders: Sequence[Parts], config: Config) -> Tables:
    place, split = (examples[column][0].as_py() for column in ("fit", "split"))
    pooled, methods = list(pooled_fits(config).items())[place]
    examples, pool = in_training_order(examples, config.seed)
    columns, narrow, parts = _columns(kinds, encoders[split], config), as_matrix(examples["features_after"]), {}
    if pooled.part == "fallback":
        parts["scaler"] = scaling.fit_scaler(narrow, examples["score_after"].to_numpy(), config.clip, None)
        narrow = scaling.scale_features(parts["scaler"], narrow)
    # One seed for all methods of a split, so that they differ by their data and not by luck.
    rows = _training_set(examples, narrow, pool, columns, parts.get("scaler"), derive_seed(config.seed, split), config)
    fit = (
        pooled.ranker.fit(_discreet(pooled.ranker, rows))
        if columns
        else Fit.skipped("the occupations share no feature")
    )
    made = _results(
        pooled.part, pooled.ranker, fit, rows, parts, [{"method": name, "split": split} for name in methods], config
    )
    start = {"fit": place, "split": split, "state": None if fit.status == "skipped" else states.dump(ranker=fit.state)}
    return _tables([made], config) | {"starts": records([start])}


def train_each(
    examples: pa.Table | None,
    learnt: pa.Table,
    starts: Mapping[tuple[int, int], str | None],
    kinds: Mapping[str, str],
    encoders: Sequence[Parts],
    config: Config,
) -> Tables:
    """`starts` holds the state of each of `pooled_fits` in each split."""
    if examples is None:
        return {}
    name, split = (examples[column][0].as_py() for column in ("method", "split"))
    stored = {fit: starts.get((place, split)) for place, fit in enumerate(pooled_fits(config))}
    pooled = {
        fit.ranker: states.load(own)["ranker"] for fit, own in stored.items() if own and fit[:2] == ("ranker", name)
    }
    (examples, pool), made = in_training_order(examples, config.seed), []
    state_of = dict(zip(learnt["occupation"].to_pylist(), learnt["state"].to_pylist(), strict=True))
    for occupation, at in Applications(examples, config.source, {}).by_occupation().items():
        own, parts = examples.take(at), encoders[split] | states.load(state_of[occupation])
        seed, columns = derive_seed(config.seed, split, fold(occupation)), _columns(kinds, parts, config)
        rows = _training_set(own, as_matrix(own["features_after"]), pool[at], columns, parts["scaler"], seed, config)
        rows = replace(rows, threshold=own["threshold"].fill_null(-np.inf)[0].as_py())
        for method in (method for method in config.by_examples[name] if method.ranker.per_occupation):
            ranker, key = method.ranker, {"method": method.name, "split": split, "occupation": occupation}
            fit = ranker.fit_occupation(
                _discreet(ranker, rows), pooled.get(ranker.starts_from) if ranker.starts_from else None, config.k[0]
            )
            made.append(_results("ranker", ranker, fit, rows, {}, [key], config))
    return _tables(made, config)


def untrained(config: Config) -> dict[str, pa.Table]:
    """A shuffle or a given score learns nothing, so it has no examples to be grouped by."""
    names = [method.name for method in config.learners if not method.ranker.learns]
    keys = ({"method": name, "split": split} for name in names for split in range(config.splits.count + 1))
    return fit_tables([key | fit_row("ranker", Fit(), 0) for key in keys], config)


def _discreet(ranker: Ranker, rows: TrainingSet) -> TrainingSet:
    """A scorecard is open, and the points of a value that a few people have would show how they were judged."""
    if not ranker.is_open:
        return rows
    usual = np.median(rows.features, axis=0)
    return replace(rows, features=np.where((rows.features != usual).sum(axis=0) < LEAST_PEOPLE, usual, rows.features))


def _results(
    part: str, ranker: Ranker, fit: Fit, rows: TrainingSet, parts: Parts, keys: list[dict[str, Any]], config: Config
) -> dict[str, list[dict[str, Any]]]:
    deployed = fit.status != "skipped" and any(key["split"] == 0 for key in keys)
    shares = {"shares": usage.shares(ranker, fit.state, rows.features, rows.columns)} if deployed else {}
    row = fit_row(part, fit, len(rows), **parts, **shares) | {"estimates_group": ranker.estimates_group(fit.state)}
    # A pooled ranker reads each occupation on that occupation's scale, so only the others have points in real units.
    cards = list(scorecard_rows(ranker, fit.state, rows, config.source)) if deployed and rows.units else []
    found = {"fits": [row], "choices": list(fit.choices), "scorecards": cards}
    return {name: [key | row for key in keys for row in own] for name, own in found.items()}


def _tables(made: list[dict[str, list[dict[str, Any]]]], config: Config) -> dict[str, pa.Table]:
    fits, choices, cards = ([row for own in made for row in own[name]] for name in ("fits", "choices", "scorecards"))
    return fit_tables(fits, config) | {
        "choices": for_every_method(choices, config),
        "scorecards": for_every_method(cards, config),
    }


def _projected(rows: pa.Table) -> pa.Table:
    return rows.drop_columns([name for name in ("features_before", "score_before") if name in rows.column_names])


def _columns(kinds: Mapping[str, str], parts: Parts, config: Config) -> tuple[Column, ...]:
    # A later date is a lower age.
    ages = [name for name, kind in kinds.items() if kind == "date" and config.source.date]
    flipped = {"up": "down", "down": "up", "any": "any"}
    directions = {name: flipped[own] if name in ages else own for name, own in config.source.directions.items()}
    return tuple(column._replace(direction=directions.get(column.feature)) for column in layout(kinds, parts))


def _training_set(
    examples: pa.Table,
    narrow: Array,
    pool: Array,
    columns: tuple[Column, ...],
    scaler: State | None,
    seed: int,
    config: Config,
) -> TrainingSet:
    features, width = np.zeros((len(examples), len(columns))), narrow.shape[1]
    features[:, :width] = narrow
    row, flag = (
        pc.list_parent_indices(flags := single(examples["flags"])).to_numpy(),
        width + flags.flatten().to_numpy(),
    )
    # A pooled fit has no columns for an occupation's own terms.
    features[row[flag < len(columns)], flag[flag < len(columns)]] = 1
    people, flagged = Applications(examples, config.source, {}), len(columns) - width
    return TrainingSet(
        features=features,
        # Occupations have their own thresholds, so each row is held to its own.
        score=np.fmax(examples["score_after"].to_numpy(), examples["threshold"].to_numpy()),
        pool=np.unique(pool, return_inverse=True)[1],
        group=people.finest.codes,
        protected=examples["protected"].cast(pa.int64()).fill_null(UNKNOWN).to_numpy(),
        seed=seed,
        group_names=people.finest.names,
        columns=columns,
        groupings=tuple(grouping.codes for grouping in people.groupings.values()),
        units=(np.append(scaler["low"], np.zeros(flagged)), np.append(scaler["span"], np.ones(flagged)))
        if scaler
        else None,
        blanks=_blanks(examples, features.shape, config),
        paper_protocol=config.source.paper_protocol,
    )


def _blanks(examples: pa.Table, shape: tuple[int, ...], config: Config) -> Array | None:
    preprocessor = config.method(examples["method"][0].as_py()).preprocessor
    if preprocessor and preprocessor.recodes:
        return None  # Each column is now a blend of all, and has a value.
    cells = single(examples["blanks"])
    blanks = np.zeros(shape, bool, order="F")
    blanks[pc.list_parent_indices(cells).to_numpy(), cells.flatten().to_numpy()] = True
    return blanks
