"""Generated applicants with a known bias against each occupation's minority gender."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays.seeds import derive_seed
from fairrank.arrays.types import Array
from fairrank.columns import packed, with_columns
from fairrank.config.sources import DemoSource
from fairrank.engines import Rows, Tables
from fairrank.sources.base import Reader
from fairrank.sources.inputs import Inputs

WEIGHTS = {"test_score": 1.0, "experience": 0.8, "education": 0.5}
NOISE = 0.5
DIRECT_EFFECT = -0.5
"""What being in the minority does to the score at a bias of 1, with the features held equal."""
EXPERIENCE_GAP = -0.8
"""What it does to experience, which mediates the rest of the bias."""
MINORITY_SHARES = (0.25, 0.42)
"""Each occupation's lies between these."""
HIRING_SCORE = 1.5
"""Those who score higher are hired."""
BLOCK = 20_000
TRADES = "accountant architect chef driver electrician engineer lawyer nurse pharmacist pilot teacher welder".split()


class DemoReader(Reader):
    def read(self, inputs: Inputs, recorded: Mapping[str, str]) -> Rows:
        block_count = math.ceil(self.source.applicants / BLOCK)
        return inputs.engine.produce(range(block_count), partial(_raw_rows, self.source))["rows"]


class _Market(NamedTuple):
    """What all blocks share, with an entry for each occupation. Its applicants are consecutive rows."""

    ends: Array
    """The row after its last."""
    sizes: Array
    pool_counts: Array
    minority_share: Array
    women_are_minority: Array


def _raw_rows(source: DemoSource, number: int) -> Iterator[Tables]:
    """Yields one block in the form that every reader gives."""
    applicants = pa.table(block(source, number))
    applicants = with_columns(applicants, hired=applicants["hired"].cast(pa.string()), source_file="demo")
    wanted = {name: applicants[name] for name in (*source.text_columns, *source.value_columns)}
    rows = with_columns(
        applicants.select(["source_file", "row_number"]),
        candidate_id=applicants["id"],
        problem=pa.nulls(len(applicants), pa.string()),
        cells=packed(wanted, len(applicants)),
    )
    yield {"rows": rows}


def block(source: DemoSource, number: int) -> dict[str, Array | pa.Array]:
    """Returns the columns of up to BLOCK consecutive applicants.

    Each block has its own seed, so any executor can make any block.
    """
    market = _market(source)
    row = np.arange(number * BLOCK, min((number + 1) * BLOCK, source.applicants))
    occupation = np.searchsorted(market.ends, row, side="right")
    pool = _pools(market, row, occupation)

    rng = np.random.default_rng(derive_seed(source.seed, "block", number))
    is_minority = rng.random(len(row)) < market.minority_share[occupation]
    is_female = is_minority == market.women_are_minority[occupation]
    features = {name: rng.normal(size=len(row)) for name in (*WEIGHTS, "writing_style")}
    features["experience"] += source.bias * EXPERIENCE_GAP * is_minority
    # Says nothing of merit, but hints at gender, as the wording of a CV does.
    features["writing_style"] += source.proxy * is_female
    from_features = sum(weight * features[name] for name, weight in WEIGHTS.items())
    score = from_features + source.bias * DIRECT_EFFECT * is_minority + NOISE * rng.normal(size=len(row))

    occupations_in_block, occupation_index = np.unique(occupation, return_inverse=True)
    occupation_names = pa.array([_occupation_name(code) for code in occupations_in_block])
    pool_names = pa.array([f"R{code + 1}" for code in range(pool[0], pool[-1] + 1)])
    return {
        "row_number": row + 1,
        "id": pc.binary_join_element_wise("A", pa.array(row + 1).cast(pa.string()), ""),
        "occupation": occupation_names.take(occupation_index),
        "pool": pool_names.take(pool - pool[0]),
        "gender": pa.array(["male", "female"]).take(is_female.astype(int)),
        **{name: values.round(3) for name, values in features.items()},
        "score": score.round(3),
        "hired": score > HIRING_SCORE,
    }


def _market(source: DemoSource) -> _Market:
    """Shares the applicants among the occupations by Zipf's law, and draws each occupation's minority."""
    cumulative_weights = np.cumsum(1 / np.arange(1, source.occupations + 1) ** source.zipf)
    ends = np.round(source.applicants * cumulative_weights / cumulative_weights[-1]).astype(int)
    sizes = np.diff(ends, prepend=0)
    pool_counts = np.maximum(1, np.round(sizes / source.pool_size)).astype(int)
    rng = np.random.default_rng(derive_seed(source.seed, "occupations"))
    minority_share = rng.uniform(*MINORITY_SHARES, size=source.occupations)
    women_are_minority = rng.random(source.occupations) < 0.5
    return _Market(ends, sizes, pool_counts, minority_share, women_are_minority)


def _pools(market: _Market, row: Array, occupation: Array) -> Array:
    """Returns each row's pool, numbered across all occupations. Each occupation is cut into equal pools."""
    first_rows = market.ends - market.sizes
    first_pools = np.cumsum(market.pool_counts) - market.pool_counts
    row_in_occupation = row - first_rows[occupation]
    pool_in_occupation = row_in_occupation * market.pool_counts[occupation] // market.sizes[occupation]
    return first_pools[occupation] + pool_in_occupation


def _occupation_name(code: int) -> str:
    """Goes through the trades, and then through them again as `accountant 2` and so on."""
    lap, index = divmod(code, len(TRADES))
    return f"{TRADES[index]} {lap + 1}" if lap else TRADES[index]
