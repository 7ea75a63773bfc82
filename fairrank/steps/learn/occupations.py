"""Encodes and scales one occupation's training sample, and chooses its terms and items.

The scaler describes the applicants, so it reads the representative rows. The terms and items are chosen from all rows.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array

from fairrank.applications import Applications
from fairrank.arrays import scaling
from fairrank.arrays.seeds import derive_seed
from fairrank.arrays.types import LEAST_REPRESENTATIVE_VALUES, Array, Column, State, TrainingSet
from fairrank.config import Config
from fairrank.config.names import fold
from fairrank.features import KINDS
from fairrank.features.encoder import layout, without
from fairrank.features.relevance import job_related
from fairrank.steps.learn.groups import Plan
from fairrank.steps.learn.learning_order import affordable_rows, learning_order
from fairrank.trained import Parts

MOST_CELLS = 16_000_000
"""The rows × columns that a fit reads beyond the representative rows. It holds a few copies, of 8 bytes a cell."""
MOST_TEXT_BYTES = 40_000_000
"""The text from which terms are chosen, beyond the representative rows'. Its words take several times as much."""


@dataclass(frozen=True)
class Occupation:
    """One occupation's training sample in one split."""

    name: str
    sample_rows: Array
    """Its row numbers in the sample."""
    unscaled_features: Array
    unscaled_score: Array
    flags: csr_array
    learnt: Parts
    """The states that ranking needs: the scaler, the protected groups, the terms and the muted items."""
    rows: TrainingSet
    """Without the flags, which no pre-processor sees."""
    representative: Array
    learning_order: Array
    obstacle: str | None
    """Why nothing can be fitted to it, if so."""


@dataclass(frozen=True)
class Sample:
    """The sampled rows of some occupations in one split, in training order."""

    people: Applications
    pool: Array
    person: Array
    split: int
    encoder: Parts
    """The states that all occupations share."""

    @property
    def score(self) -> Array:
        return self.people.table["score"].to_numpy()

    def groupings(self, rows: Array) -> list[Array]:
        """The group codes of these rows, for each sensitive attribute."""
        return [self.people.groupings[attribute].codes[rows] for attribute in self.people.source.sensitive]


def prepare_occupation(sample: Sample, name: str, sample_rows: Array, plan: Plan, config: Config) -> Occupation:
    """Learns one occupation's scaler, terms and items, and leaves out the rows that a fit has no room for."""
    people = sample.people
    representative = people.table["representative"].to_numpy()[sample_rows]
    if not representative.any():  # Everyone who was drawn is tested in another pool.
        representative = np.ones(len(sample_rows), bool)
    unscaled_score = sample.score[sample_rows]
    pool = np.unique(sample.pool[sample_rows], return_inverse=True)[1]
    order = learning_order(pool, unscaled_score, representative)

    unscaled = people.features.matrix(sample_rows, sample.encoder["encoder"])
    shared_columns = layout(people.kinds, sample.encoder)
    names = tuple(_name_of(column) for column in shared_columns[: unscaled.shape[1]])
    scaler = fit_scaler(unscaled, unscaled_score, representative, config.clip, config.threshold)
    scaler["columns"] = np.array(names)
    score = scaling.scale_score(scaler, unscaled_score)
    terms = _choose_terms(sample, sample_rows, score, pool, representative, order)
    learnt = {"scaler": scaler, "protected": {"groups": np.array(plan.protected[name])}, "terms": terms}

    width = len(layout(people.kinds, sample.encoder | learnt))
    kept = affordable_rows(order, representative, np.full(len(order), width), MOST_CELLS)
    sample_rows = sample_rows[kept]
    unscaled = unscaled[kept]
    rows = TrainingSet(
        features=scaling.scale_features(scaler, unscaled),
        score=score[kept],
        pool=np.unique(pool[kept], return_inverse=True)[1],
        group=people.finest.codes[sample_rows],
        protected=people.protected(sample_rows, config.protected_attribute, plan.protected[name]),
        seed=derive_seed(config.seed, sample.split, fold(name)),
        group_names=people.finest.names,
        feature_names=names,
        threshold=scaling.scaled_threshold(scaler),
        reference=fold(config.reference_group) if config.reference_group else config.reference_group,
        blanks=np.isnan(unscaled),
        representative=None if representative.all() else representative[kept],
    )

    flags = people.features.flags(sample_rows, sample.encoder | learnt)
    muted = _items_to_mute(flags, shared_columns[len(names) :], rows, sample.groupings(sample_rows))
    if muted is not None:
        learnt["muted"] = {"flags": muted}
        flags = without(flags, muted)
    return Occupation(
        name=name,
        sample_rows=sample_rows,
        unscaled_features=unscaled,
        unscaled_score=unscaled_score[kept],
        flags=flags,
        learnt=learnt,
        rows=rows,
        representative=representative[kept],
        learning_order=order[kept],
        obstacle=plan.skipped.get(name) or _obstacle(scaler, flags),
    )


def fit_scaler(features: Array, score: Array, representative: Array, clip: bool, threshold: float | None) -> State:
    """Fits the scaler to the representative rows.

    All rows stand in for a feature that few of those have, and for the score if those hold no hire.
    """
    scaler = scaling.fit_scaler(features[representative], score[representative], clip, threshold)
    is_rare = (~np.isnan(features[representative])).sum(axis=0) < LEAST_REPRESENTATIVE_VALUES
    from_all_rows = scaling.fit_scaler(features[:, is_rare], score, clip, threshold)
    for name in ("median", "low", "span"):
        scaler[name][is_rare] = from_all_rows[name]
    if np.ptp(score[representative]) == 0:
        scaler["score"] = from_all_rows["score"]
    return scaler


def score_range(scaler: State) -> float:
    _lowest, span = scaler["score"]
    return span


def _name_of(column: Column) -> str:
    return column.feature if column.level is None else f"{column.feature}={column.level}"


def _choose_terms(
    sample: Sample, sample_rows: Array, score: Array, pool: Array, representative: Array, order: Array
) -> State:
    """Returns the state `terms`: for each text, the words that this occupation's ranker reads."""
    terms = {}
    for feature, kind in sample.people.kinds.items():
        if kind != "text":
            continue
        cells = sample.people.features.values[feature].take(sample_rows)
        sizes = pc.binary_length(cells).fill_null(0).to_numpy()
        is_read = affordable_rows(order, representative, sizes, MOST_TEXT_BYTES)
        read_rows = sample_rows[is_read]
        chosen = KINDS[kind].chosen_terms(
            cells.filter(is_read), sample.person[read_rows], score[is_read], pool[is_read], sample.groupings(read_rows)
        )
        if chosen:
            terms[feature] = np.array(chosen)
    return terms


def _items_to_mute(
    flags: csr_array, flag_columns: list[Column], rows: TrainingSet, groupings: list[Array]
) -> Array | None:
    """Returns the numbers of the list items that only tell a group here, or None if there is no list."""
    items = [number for number, column in enumerate(flag_columns) if column.kind == "list"]
    if not items:
        return None
    item_names = [str(flag_columns[number].level) for number in items]
    is_related = job_related(flags[:, items], item_names, rows.score, rows.pool, groupings)
    return np.array(items)[~is_related]


def _obstacle(scaler: State, flags: csr_array) -> str | None:
    if score_range(scaler) == 0:
        return "all its training scores are equal"
    users = flags.sum(axis=0)
    some_flag_varies = ((users > 0) & (users < flags.shape[0])).any()
    if not scaler["span"].any() and not some_flag_varies:
        return "no feature varies in its training rows"
    return None
