"""Chance that follows from the seed and the names of things, so that row order and partitioning cannot matter."""

from typing import Any

import numpy as np
import pyarrow as pa
from xxhash import xxh64_intdigest

from fairrank.arrays.types import Array
from fairrank.columns import map_distinct, single

SPARK_SEED = 42
"""What Spark's xxhash64 starts from."""
UNIFORM_STEPS = 2**40
"""Few enough that a float holds each exactly."""


def draw(seed: int, purpose: str, rows: pa.Table, *more: Any) -> Array:
    """A 64-bit hash of each row's occupation, its pool and `more`, each of which is a column or one value.

    This is Spark's xxhash64 of the same texts, so that a split or a tie can be checked in SQL.
    """
    start = xxh64_intdigest(f"{seed} {purpose}".encode(), SPARK_SEED)
    occupation = map_distinct(rows["occupation"], str.lower, pa.string())
    pool = map_distinct(rows["pool"], str.lower, pa.string())
    return extend(np.full(len(rows), start, np.uint64), occupation, pool, *more)


def extend(hashes: Array, *parts: Any) -> Array:
    """What `draw` would have given with these further parts. The hash so far is the seed for each next part."""
    hashes = hashes.view(np.uint64)
    for part in parts:
        if isinstance(part, pa.Array | pa.ChunkedArray):
            hashes = _hash_column(part, seeds=hashes)
        else:
            only_text = np.array([str(part).encode()], object)
            hashes = _hash_repeated(only_text, codes=np.zeros(len(hashes), int), seeds=hashes)
    return hashes.view(np.int64)


def uniform(hashes: Array) -> Array:
    """Turns hashes into numbers that are spread evenly from 0 up to 1."""
    return hashes % UNIFORM_STEPS / UNIFORM_STEPS


def digests(column: Any) -> Array:
    """A hash of each text alone, without the study's seed."""
    return extend(np.zeros(len(column), np.uint64), column)


def _hash_column(column: Any, seeds: Array) -> Array:
    """Hashes each row's text under that row's seed. Null is the empty text."""
    texts = single(column).cast(pa.string()).fill_null("").cast(pa.binary())
    encoded = texts.dictionary_encode()
    if len(encoded.dictionary) > len(texts) // 2:  # Too few repeat to be worth looking for.
        return _hash_each(texts.to_numpy(zero_copy_only=False), seeds)
    return _hash_repeated(encoded.dictionary.to_numpy(zero_copy_only=False), encoded.indices.to_numpy(), seeds)


def _hash_repeated(texts: Array, codes: Array, seeds: Array) -> Array:
    """Gives what `_hash_each(texts[codes], seeds)` would, but hashes each different pair of text and seed once."""
    encoded_seeds = pa.array(seeds).dictionary_encode()
    pair_of_row = encoded_seeds.indices.to_numpy().astype(np.int64) * len(texts) + codes
    pairs = pa.array(pair_of_row).dictionary_encode()
    seed_code, text_code = np.divmod(pairs.dictionary.to_numpy(), max(len(texts), 1))
    hash_of_pair = _hash_each(texts[text_code], encoded_seeds.dictionary.to_numpy()[seed_code])
    return hash_of_pair[pairs.indices.to_numpy()]


def _hash_each(texts: Array, seeds: Array) -> Array:
    return np.fromiter(map(xxh64_intdigest, texts, seeds.tolist()), np.uint64, len(texts))
