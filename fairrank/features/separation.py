"""How cleanly a column's values tell two sets of rows apart."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from fairrank.arrays.types import Array
from fairrank.columns import encode
from fairrank.privacy.rule import LEAST_PEOPLE

FEW_VALUES = 12
"""With no more distinct values than this, numbers are also treated as categories."""


@dataclass(frozen=True)
class Separation:
    """How well values tell the rows inside some set from those outside it."""

    share: float
    """Of the pairs with one row from each set, the share that the values put in order. 0.5 is chance."""
    inside: int
    """How many rows inside the set were compared."""
    outside: int

    def reaches(self, share: float, least_rows: float) -> bool:
        """Says whether it is at least this clean, with at least so many rows on either side."""
        return self.share >= share and min(self.inside, self.outside) >= least_rows

    def __str__(self) -> str:
        return f"in {self.share:.1%} of comparisons between {self.inside:,} and {self.outside:,} applications"


def separations(values: Array, inside: Array, block: Array, part: Array) -> list[Separation]:
    """Measures how well high values, or low ones, tell the rows that are `inside` from the others.

    Rows are compared only within their `block`, such as a pool. There is one result for each `part`, such as an
    occupation, which is made of whole blocks. Rows whose value is NaN are left out.
    """
    rows = pd.DataFrame({"value": values, "inside": inside, "block": block, "part": part}).dropna()
    rows["rank_if_inside"] = rows.groupby("block")["value"].rank() * rows["inside"]
    blocks = rows.groupby("block").agg(
        part=("part", "first"), inside=("inside", "sum"), rows=("inside", "size"), rank_sum=("rank_if_inside", "sum")
    )
    blocks["outside"] = blocks["rows"] - blocks["inside"]
    blocks["wins"] = blocks["rank_sum"] - blocks["inside"] * (blocks["inside"] + 1) / 2  # Mann and Whitney's U.
    blocks["pairs"] = blocks["inside"] * blocks["outside"]
    parts = blocks[blocks["pairs"] > 0].groupby("part").sum()
    return [
        Separation(max(sums.wins, sums.pairs - sums.wins) / sums.pairs, sums.inside, sums.outside)
        for sums in parts.itertuples()
    ]


def one_hot(values: pa.Array) -> csr_array:
    """Returns rows × the values that are common enough to judge, with a 1 where the row has the value."""
    codes, names = encode(values)
    rows = np.flatnonzero(codes >= 0)
    matrix = csr_array((np.ones(len(rows)), (rows, codes[rows])), shape=(len(codes), len(names)))
    return matrix[:, matrix.sum(axis=0) >= LEAST_PEOPLE]


def guessed(present: csr_array, inside: Array, half: Array) -> Array:
    """Returns each row's log-odds of being `inside`, by naive Bayes on the levels that are `present` in it.

    Each `half` of the rows is judged from the other, so that no row vouches for itself. A row of whose levels the other
    half says nothing gets NaN.
    """
    log_odds = np.full(len(inside), np.nan)
    for is_judged in (half, ~half):
        is_example = ~is_judged
        inside_counts = (is_example & inside) @ present
        outside_counts = (is_example & ~inside) @ present
        base_rate = ((is_example & inside).sum() + 1) / (is_example.sum() + 2)
        is_common = inside_counts + outside_counts >= LEAST_PEOPLE
        # One more row at the base rate keeps the odds finite.
        odds = (inside_counts + base_rate) / (outside_counts + 1 - base_rate)
        weights = is_common * np.log(odds * (1 - base_rate) / base_rate)
        has_guess = is_judged & (present @ is_common > 0)
        log_odds[has_guess] = (present @ weights)[has_guess]
    return log_odds


def halves(pool: Array) -> Array:
    """Marks every other row of each pool, or of each value of any other array, so that both halves are alike."""
    place_when_sorted = np.argsort(np.argsort(pool, kind="stable"))
    return place_when_sorted % 2 == 0
