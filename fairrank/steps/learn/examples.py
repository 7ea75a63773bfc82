"""The table `training_examples`: the rows that the rankers learn from, before and after pre-processing."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from fairrank.arrays.types import UNKNOWN, Array, State, TrainingSet
from fairrank.columns import with_columns
from fairrank.config import Config
from fairrank.preprocessors import Preprocessor
from fairrank.steps.learn.occupations import Occupation
from fairrank.steps.learn.sample import first_of_each_pool
from fairrank.steps.learn.sampling import pooled_learning_rows

LEAST_EXAMPLES = 10
"""However many occupations there are, a pooled ranker reads so many rows of each."""


class Quota(NamedTuple):
    """An occupation's equal part of the two samples that a pooled ranker reads."""

    representative_rows: int
    learning_rows: int

    @classmethod
    def of(cls, config: Config, occupations: int) -> "Quota":
        representative_rows = max(LEAST_EXAMPLES, config.sampling.ranker_rows // occupations)
        return cls(representative_rows, pooled_learning_rows(config) // occupations)


@dataclass(frozen=True)
class Examples:
    """One occupation's rows of the table. The arrays hold what its columns of the same names do."""

    sample_rows: Array
    representative: Array
    learning_order: Array
    pooled: Array
    pooled_representative: Array
    before: TrainingSet
    after: TrainingSet
    flags: csr_array


def ranker_examples(
    occupation: Occupation, preprocessor: Preprocessor | None, state: State, quota: Quota, all_rows: bool
) -> Examples:
    """Returns the rows for a pooled ranker, or with `all_rows` those for the occupation's own ranker too."""
    examples = _unprocessed(occupation, occupation.rows, quota, all_rows)
    if preprocessor is None:
        return examples
    if all_rows or examples.representative.all():
        return replace(examples, after=preprocessor.prepare(state, examples.before))
    # A pre-processor may place each row among the applicants, and the quota holds too few of those.
    is_chosen = np.isin(occupation.sample_rows, examples.sample_rows)
    is_prepared = is_chosen | occupation.representative
    prepared = preprocessor.prepare(state, occupation.rows.take(is_prepared))
    chosen = np.searchsorted(occupation.sample_rows[is_prepared], examples.sample_rows)
    return replace(examples, after=prepared.take(chosen))


def fallback_examples(occupation: Occupation, quota: Quota) -> Examples:
    """Returns the rows for the fallback, unscaled, since it has one scale for all occupations."""
    rows = replace(
        occupation.rows, features=occupation.unscaled_features, score=occupation.unscaled_score, threshold=-np.inf
    )
    return _unprocessed(occupation, rows, quota, all_rows=False)


def example_table(keys: pa.Table, occupations: list[Examples], part: str, method: str) -> pa.Table:
    """Returns the rows of `training_examples`. `keys` has a row for each row of the sample."""
    tables = [_table(keys, examples) for examples in occupations]
    return with_columns(pa.concat_tables(tables).combine_chunks(), part=part, method=method)


def _unprocessed(occupation: Occupation, rows: TrainingSet, quota: Quota, all_rows: bool) -> Examples:
    representative_rows = np.flatnonzero(occupation.representative)
    drawn_blind = first_of_each_pool(rows.pool[representative_rows], quota.representative_rows)
    pooled_representative = np.zeros(len(rows), bool)
    pooled_representative[representative_rows[drawn_blind]] = True
    pooled = pooled_representative | (occupation.learning_order < quota.learning_rows)

    chosen = np.arange(len(rows)) if all_rows else np.flatnonzero(pooled)
    # A representative row that was picked for its judgement no longer stands for the applicants.
    representative = occupation.representative if all_rows else pooled_representative
    chosen_rows = rows.take(chosen)
    return Examples(
        sample_rows=occupation.sample_rows[chosen],
        representative=representative[chosen],
        learning_order=occupation.learning_order[chosen],
        pooled=pooled[chosen],
        pooled_representative=pooled_representative[chosen],
        before=chosen_rows,
        after=chosen_rows,
        flags=occupation.flags[chosen],
    )


def _table(keys: pa.Table, examples: Examples) -> pa.Table:
    before = examples.before
    assert before.blanks is not None
    widths = np.full(len(before), before.features.shape[1])
    threshold = np.full(len(before), before.threshold)
    _blank_rows, blank_columns = np.nonzero(before.blanks)
    return with_columns(
        keys.take(examples.sample_rows),
        representative=examples.representative,
        learning_order=examples.learning_order.astype(np.int32),
        pooled=examples.pooled,
        pooled_representative=examples.pooled_representative,
        protected=pa.array(before.protected == 1, mask=before.protected == UNKNOWN),
        features_before=_lists(widths, before.features.ravel()),
        features_after=_lists(widths, examples.after.features.ravel()),
        flags=_lists(np.diff(examples.flags.indptr), examples.flags.indices.astype(np.int32)),
        blanks=_lists(before.blanks.sum(axis=1), blank_columns.astype(np.int32)),
        score_before=before.score,
        score_after=examples.after.score,
        threshold=pa.array(threshold, mask=np.isinf(threshold)),
    )


def _lists(lengths: Array, values: Array) -> pa.Array:
    """Cuts the values into lists of these lengths."""
    return pa.ListArray.from_arrays(np.append(0, np.cumsum(lengths)).astype(np.int32), values)
