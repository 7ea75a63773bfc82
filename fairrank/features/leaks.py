"""Finds the features that must not be learnt from: leaks of the outcome, stand-ins for a group, and empty ones.

The bars are high, because a feature that is simply strong has to stay.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array
from scipy.stats import hypergeom

from fairrank.arrays.types import Array
from fairrank.columns import blanked, encode, single
from fairrank.features import KINDS, column_names, stand_ins
from fairrank.features.separation import FEW_VALUES, guessed, halves, one_hot, separations
from fairrank.features.words import words_of
from fairrank.privacy.rule import LEAST_PEOPLE

LUCK = 1e-6
"""The chance below which a pattern is believed. It is small because every occupation and stage is tried."""
GIVES_AWAY = 0.995
"""The share of pairs in order, or the rank correlation, from which a feature is the outcome in disguise."""
DATE_GIVES_AWAY = 0.95
BANDS_GIVE_AWAY = 0.999
LEAST_ROWS = 20
LEAST_ROWS_IN_ONE_OCCUPATION = 100
"""One occupation needs more rows than all together, because among many one will look clean by luck."""
LOOKED_AT_CHARACTERS = 400
LATE = re.compile(r"\b(reject\w*|disposition|declin\w+|offer\w*|hired?|outcome|decision|interview\w*|absage\w*)\b")
"""A name like this proves nothing, but lowers the bar."""


@dataclass(frozen=True)
class Finding:
    """A feature that is left out, and why."""

    feature: str
    status: Literal["leak", "stand_in", "empty"]
    reason: str


@dataclass(frozen=True)
class _Outcome:
    """The past judgement of each row, which no feature may give away."""

    score: Array
    occupation: Array
    pool: Array
    cuts: list[Array]
    """For each stage or tenth of the scores, the rows that got beyond it."""
    discrete: bool
    """Whether the scores are stages or a few ratings, so that there is a cut between any two."""
    staged: bool

    @property
    def upper_side(self) -> str:
        """What a message calls the rows beyond a cut."""
        return "that got past one stage" if self.staged else "with higher scores"

    @property
    def lower_side(self) -> str:
        return "that did not" if self.staged else "with lower scores"


class _Contrast(NamedTuple):
    """How the share of marked rows differs between the two sides of a cut."""

    high: float
    low: float
    evidence: str
    """The same in words."""


def screen(
    values: Mapping[str, pa.Array],
    kinds: Mapping[str, str],
    score: Array,
    occupation: Array,
    pool: Array,
    groupings: Mapping[str, Array],
    staged: bool,
    as_of: float | None = None,
) -> list[Finding]:
    """Returns a finding for each feature in `values` that must not be learnt from.

    `groupings` holds each row's group under each sensitive attribute, and `staged` says that the scores are the stages
    of a funnel. `as_of` is the latest application's day. Without it, the features' latest date stands in.
    """
    values = {name: _with_nulls(single(cells)) for name, cells in values.items()}
    numbers = {name: cells.to_numpy(zero_copy_only=False) for name, cells in values.items() if _is_numeric(cells)}
    outcome = _outcome(score, occupation, pool, staged)
    age_reasons = stand_ins.ages(numbers, kinds, as_of)
    findings = []
    for name, cells in values.items():
        if cells.null_count == len(cells):
            findings.append(Finding(name, "empty", "It is blank in every training row that was examined."))
        elif reason := column_names.forbidden(name) or age_reasons.get(name):
            findings.append(Finding(name, "stand_in", reason))
        elif reason := next(_leaks(name, cells, kinds[name], outcome), None):
            findings.append(Finding(name, "leak", reason))
        else:
            seen = KINDS[kinds[name]].as_seen(cells, score, outcome.pool, list(groupings.values()))
            if reason := stand_ins.near_copy(name, cells, seen, outcome.occupation, groupings):
                findings.append(Finding(name, "stand_in", reason))
    return findings


def _outcome(score: Array, occupation: Array, pool: Array, staged: bool) -> _Outcome:
    occupation, _ = pd.factorize(occupation)
    pool, _ = pd.factorize(pool)
    # Pools of one name in two occupations are two pools.
    pool, _ = pd.factorize(occupation.astype(np.int64) * (len(pool) + 1) + pool)
    levels = np.unique(score)
    discrete = staged or len(levels) <= FEW_VALUES
    if discrete:
        cuts = [score > level for level in levels[:-1]]
    else:
        quantile = pd.Series(score).groupby(occupation).rank(pct=True).to_numpy()
        cuts = [quantile > tenth / 10 for tenth in range(1, 10)]
    return _Outcome(score, occupation, pool, cuts, discrete, staged)


def _leaks(name: str, values: pa.Array, kind: str, outcome: _Outcome) -> Iterator[str]:
    """Yields the reasons to call a feature a leak, plainest first."""
    codes, _ = encode(values)
    yield from _telling_blanks(name, values, outcome)
    if outcome.discrete:
        yield from _telling_placeholders(codes, outcome)
        yield from _telling_values(values, kind, outcome)
    else:
        yield from _copies_of_score(values, codes, outcome)


def _telling_blanks(name: str, values: pa.Array, outcome: _Outcome) -> Iterator[str]:
    """Yields a reason if the feature is filled mainly on one side of a cut, as the score of an interview is."""
    sounds_late = bool(LATE.search(column_names.plain_name(name)))
    is_filled = values.is_valid().to_numpy(zero_copy_only=False)
    for high, low, evidence in _contrasts(is_filled, outcome):
        # The rarer the feature is, the more one-sided it has to be.
        if high - low >= 0.75 or (high >= 0.5 and high >= 10 * low) or (high >= 0.1 and high >= 50 * low):
            yield f"It is filled in {evidence}."
        elif sounds_late and high >= 5 * low:
            yield f"Its name suggests a later step, and it is filled in {evidence}."


def _telling_placeholders(codes: Array, outcome: _Outcome) -> Iterator[str]:
    """As `_telling_blanks`, for an export that writes one value, such as 0 or `none`, in place of a blank."""
    is_filled = codes >= 0
    value_counts = np.bincount(codes[is_filled])
    is_common = value_counts >= max(0.2 * is_filled.sum(), 0.5 * value_counts.max())
    # A knock-out question has two values and looks alike, but fewer people fail it.
    least_share = 0.6 if len(value_counts) > 2 else 0.9
    for placeholder in np.flatnonzero(is_common):
        for high, low, evidence in _contrasts(is_filled & (codes != placeholder), outcome):
            if high >= least_share and high >= 30 * low:
                yield f"It differs from one common value {evidence}."


def _contrasts(is_marked: Array, outcome: _Outcome) -> Iterator[_Contrast]:
    """Yields each clear difference in the share of marked rows across a cut: overall, then in each occupation."""
    for is_beyond in outcome.cuts:
        by_occupation = _cross_tables(outcome.occupation, is_beyond, is_marked)
        tables = np.concatenate([by_occupation.sum(axis=0, keepdims=True), by_occupation])
        smaller_sides = tables.sum(axis=2).min(axis=1)
        for index in np.flatnonzero(smaller_sides >= LEAST_PEOPLE):
            if contrast := _contrast(tables[index], outcome, in_one_occupation=bool(index > 0)):
                yield contrast


def _cross_tables(occupation: Array, is_beyond: Array, is_marked: Array) -> Array:
    """Counts rows by occupation × side of the cut × mark, for the occupations with both sides and both marks.

    An occupation that always or never has the feature says nothing about when it becomes known.
    """
    cells = 4 * occupation + 2 * is_beyond + is_marked
    tables = np.bincount(cells, minlength=4 * (occupation.max() + 1)).reshape(-1, 2, 2)
    has_both_marks = (tables.sum(axis=1) > 0).all(axis=1)
    has_both_sides = (tables.sum(axis=2) > 0).all(axis=1)
    return tables[has_both_marks & has_both_sides]


def _contrast(table: Array, outcome: _Outcome, in_one_occupation: bool) -> _Contrast | None:
    """Returns the contrast in one table of sides × marks, if it is large and beyond luck."""
    below = 0
    beyond = 1
    sizes = table.sum(axis=1)
    _unmarked, marked = table.T
    shares = marked / sizes
    high_side = beyond if shares[beyond] > shares[below] else below
    low_side = 1 - high_side
    high = shares[high_side]
    # Half a row is added, so that none among a few is weaker evidence than none among many.
    low = (marked[low_side] + 0.5) / sizes[low_side]

    # A gap in what most people state may itself have been rated low. What comes later, nobody that low has.
    is_rating = not outcome.staged and len(outcome.cuts) > 1
    most_state_it = high_side == beyond and 2 * marked.sum() > sizes.sum()
    if is_rating and most_state_it and high < 50 * low:
        return None
    if high <= 3 * low:
        return None
    chance = hypergeom.sf(marked[high_side] - 1, sizes.sum(), marked.sum(), sizes[high_side])  # Fisher's exact test.
    if chance >= LUCK:
        return None
    evidence = (
        f"for {shares[beyond]:.0%} of {sizes[beyond]:,} applications {outcome.upper_side} "
        f"and {shares[below]:.0%} of {sizes[below]:,} {outcome.lower_side}"
    )
    return _Contrast(high, low, f"{evidence}, in one occupation" if in_one_occupation else evidence)


def _telling_values(values: pa.Array, kind: str, outcome: _Outcome) -> Iterator[str]:
    """Yields a reason if the values say who got past a stage, as a status or the date of the last step does."""
    level_matrices = _level_matrices(values, kind)
    half = halves(outcome.score)
    bar = DATE_GIVES_AWAY if kind == "date" else GIVES_AWAY
    all_as_one = np.zeros_like(outcome.occupation)
    claim = f"Its values tell those {outcome.upper_side} from those {outcome.lower_side}"
    for is_beyond in outcome.cuts:
        guesses = [guessed(present, is_beyond, half) for present in level_matrices]
        if not guesses and _is_numeric(values):
            guesses = [values.to_numpy(zero_copy_only=False)]
        for guess in guesses:
            for separation in separations(guess, is_beyond, block=outcome.pool, part=all_as_one):
                if separation.reaches(bar, LEAST_ROWS):
                    yield f"{claim} {separation}."
            for separation in separations(guess, is_beyond, block=outcome.pool, part=outcome.occupation):
                if separation.reaches(bar, LEAST_ROWS_IN_ONE_OCCUPATION):
                    yield f"{claim} {separation}, in one occupation."


def _level_matrices(values: pa.Array, kind: str) -> list[csr_array]:
    """Returns each way to see a feature as rows × several levels: by its whole values, and by its words."""
    matrices = []
    if not _is_numeric(values) or len(values.unique()) <= FEW_VALUES:
        matrices.append(one_hot(values))
    if kind in ("list", "text"):
        present = words_of(pc.utf8_slice_codeunits(values, 0, LOOKED_AT_CHARACTERS)).present()
        # Each half of the rows needs enough people with the word.
        is_common = present.sum(axis=0) >= 2 * LEAST_PEOPLE
        matrices.append(present[:, is_common].astype(float))
    return [matrix for matrix in matrices if matrix.shape[1] > 1]


def _copies_of_score(values: pa.Array, codes: Array, outcome: _Outcome) -> Iterator[str]:
    """Yields a reason if the feature is the score on another scale, or cut into bands."""
    is_filled = codes >= 0
    codes = codes[is_filled]
    score = outcome.score[is_filled]
    occupation = outcome.occupation[is_filled]
    if codes.max() < FEW_VALUES:
        mean_scores = np.bincount(codes, score) / np.bincount(codes)
        least_rows = max(LEAST_ROWS, 0.02 * len(score))
        for edge in np.sort(mean_scores)[:-1]:
            in_higher_band = mean_scores[codes] > edge
            for separation in separations(score, in_higher_band, block=occupation, part=np.zeros_like(occupation)):
                if separation.reaches(BANDS_GIVE_AWAY, least_rows):
                    yield f"Its values are bands of the score, which they put in order {separation}."
    elif _is_numeric(values) and len(score) >= LEAST_ROWS:
        both = pd.DataFrame({"value": values.drop_null().to_numpy(), "score": score})
        ranks = both.groupby(occupation).rank(pct=True)
        ranks -= ranks.groupby(occupation).transform("mean")
        agreement = abs(ranks.corr().loc["value", "score"])
        if agreement >= GIVES_AWAY:
            yield f"It copies the score, with a rank correlation of {agreement:.3f} over {len(score):,} applications."


def _is_numeric(values: pa.Array) -> bool:
    return bool(pa.types.is_floating(values.type))


def _with_nulls(values: pa.Array) -> pa.Array:
    """Returns the values with null in place of NaN or an empty string."""
    is_blank = pc.is_nan(values) if _is_numeric(values) else pc.equal(values.cast(pa.string()), "")
    return blanked(values, is_blank)
