"""From rows of `training_examples` to the arrays that a ranker is fitted to."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.applications import Applications
from fairrank.arrays.types import UNKNOWN, Array, Column, State, TrainingSet, Units
from fairrank.columns import single
from fairrank.config import Config
from fairrank.features.encoder import layout
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.rankers.match import POINTS
from fairrank.trained import Parts

OPPOSITE = {"up": "down", "down": "up", "any": "any"}


def directed_columns(kinds: Mapping[str, str], parts: Parts, config: Config) -> tuple[Column, ...]:
    """Returns what each column of the features stands for, with the direction that the user gave it."""
    # Meeting more of a job never costs points.
    directions: dict[str, str] = dict.fromkeys(POINTS if config.source.job else (), "up") | config.source.directions
    for feature, direction in directions.items():
        if config.source.date and kinds.get(feature) == "date":
            directions[feature] = OPPOSITE[direction]  # It is read as an age, and a later date is a lower age.
    return tuple(column._replace(direction=directions.get(column.feature)) for column in layout(kinds, parts))


def training_set(
    examples: pa.Table,
    scaled: Array,
    pool: Array,
    columns: tuple[Column, ...],
    scaler: State | None,
    seed: int,
    config: Config,
) -> TrainingSet:
    """Returns the examples as arrays. `scaled` holds the first of the `columns`, and the examples' flags the rest."""
    features = _with_flags(scaled, single(examples["flags"]), len(columns))
    people = Applications(examples, config.source, {})
    units = None
    if scaler:
        flag_count = len(columns) - scaled.shape[1]
        units = Units(np.append(scaler["low"], np.zeros(flag_count)), np.append(scaler["span"], np.ones(flag_count)))
    representative = is_representative(examples)
    has_learning_sample = not representative.all()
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
        units=units,
        blanks=blank_cells(examples, features.shape, config),
        paper_protocol=config.source.paper_protocol,
        representative=representative if has_learning_sample else None,
        learning_order=examples["learning_order"].to_numpy() if has_learning_sample else None,
    )


def is_representative(examples: pa.Table) -> Array:
    """In a run of an earlier release the column is null, and every example is representative."""
    return examples["representative"].fill_null(True).to_numpy()


def blank_cells(examples: pa.Table, shape: tuple[int, ...], config: Config) -> Array | None:
    """Returns rows × columns, true where the median stands in for a missing value."""
    preprocessor = config.method(examples["method"][0].as_py()).preprocessor
    if preprocessor and preprocessor.recodes:
        return None  # Each column is a blend of all, and has a value.
    cells = single(examples["blanks"])
    blanks = np.zeros(shape, bool, order="F")
    blanks[pc.list_parent_indices(cells).to_numpy(), cells.flatten().to_numpy()] = True
    return blanks


def without_rare_values(rows: TrainingSet) -> TrainingSet:
    """Makes each column constant in which only a few people differ from the rest.

    A scorecard is open, and the points of a value that a few people have would show how they were judged.
    """
    features = rows.features
    for number, values in enumerate(rows.features.T):
        usual = np.median(values)
        if 0 < np.count_nonzero(values != usual) < LEAST_PEOPLE:
            if features is rows.features:
                features = features.copy()
            features[:, number] = usual
    return replace(rows, features=features)


def _with_flags(scaled: Array, flags: pa.Array, width: int) -> Array:
    features = np.zeros((len(scaled), width))
    features[:, : scaled.shape[1]] = scaled
    row = pc.list_parent_indices(flags).to_numpy()
    column = scaled.shape[1] + flags.flatten().to_numpy()
    has_column = column < width  # A pooled fit has no columns for an occupation's own terms.
    features[row[has_column], column[has_column]] = 1
    return features
