"""The items of a list cell, and whether a column of strings holds categories, lists or text."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import encode, map_distinct, single
from fairrank.config.spelling import BAND
from fairrank.features.base import as_level
from fairrank.features.word_lists import FUNCTION_WORDS

SEPARATORS = r"""[;|\n\r\t•\[\]{}"“”；，｜、]+|' +'"""
"""Besides the comma. Brackets and double quotes never belong to an item, and numpy prints a list as `['a' 'b']`."""
NUMBERS_OF_NUMPY = r"^\[[-\d.\s]+\]$"
EDGES = re.compile(r"^(?:[-*'‘’ ]|and |& )+|['‘’. ]{1,9}$")
"""Bullets, quotes, a leading `and` and a last full stop, which are no part of an item."""
SENTENCE_END = re.compile(r"(?<=\w\w)[.!?।]\s+")
ABOUT_SOMEONE = frozenset("he she his her him".split())
LOOKED_AT = 2000
"""How many cells of each piece of an input are judged."""
LOOKED_AT_CHARACTERS = 600
MOST_CHOICES = 12
"""A multiple-choice question has no more answers than this."""


def items(cells: pa.Array) -> pa.ListArray:
    """Returns each cell's distinct items, in lower case and in alphabetical order. Null stays null."""
    cells = single(cells).cast(pa.string())
    pieces = _pieces(cells)
    piece_codes, names = encode(map_distinct(pieces.flatten(), _item, pa.string()))
    # With one number for each pair of a row and an item, a single sort orders them and drops the repeats.
    name_count = max(len(names), 1)
    pairs = pc.list_parent_indices(pieces).to_numpy() * name_count + piece_codes
    rows, codes = np.divmod(np.unique(pairs[piece_codes >= 0]), name_count)
    offsets = pa.array(np.searchsorted(rows, np.arange(len(cells) + 1)), pa.int32())
    return pa.ListArray.from_arrays(offsets, pa.array(names, pa.string()).take(codes), mask=cells.is_null())


def looks_like(cells: pa.Array) -> dict[str, int]:
    """Returns the counts from which `kind_of` decides. They can be summed over the pieces of an input.

    Only `cells`, `bracketed` and `cells_with_several` count a value as often as it is repeated.
    """
    cells = single(cells).drop_null()
    evenly_spread = np.linspace(0, len(cells) - 1, min(len(cells), LOOKED_AT)).astype(int)
    cells = cells.take(evenly_spread).cast(pa.string())
    beginnings = pc.utf8_lower(pc.utf8_slice_codeunits(cells, 0, LOOKED_AT_CHARACTERS))
    distinct, repeats = pc.value_counts(beginnings).flatten()
    values = distinct.to_pylist()

    item_lists = [_distinct_items(pieces) for pieces in _pieces(distinct).to_pylist()]
    later_items = {item for item_list in item_lists for item in item_list[1:]}
    sentences_of = {value: set(SENTENCE_END.split(value.rstrip(".!?। "))) for value in values}
    sentence_uses: Counter[str] = Counter()
    for sentences in sentences_of.values():
        sentence_uses.update(sentence for sentence in sentences if " " in sentence)

    counts = Counter({"pieces": int(len(cells) > 0), "cells": len(cells), "distinct": len(values)})
    for value, cell_count, item_list in zip(values, repeats.to_pylist(), item_lists, strict=True):
        words = " ".join(item_list).split()
        shares_a_sentence = any(sentence_uses[sentence] > 1 for sentence in sentences_of[value])
        is_printed_list = value.startswith(("['", '["')) or re.match(NUMBERS_OF_NUMPY, value)
        counts["templated"] += shares_a_sentence or not ABOUT_SOMEONE.isdisjoint(words)
        counts["sentences"] += value.endswith((".", "!", "।"))
        counts["bracketed"] += cell_count if is_printed_list else 0
        counts["words"] += len(words)
        counts["function_words"] += sum(word in FUNCTION_WORDS for word in words)
        counts["items"] += len(item_list)
        if len(item_list) > 1 and not _is_band(value):
            counts["several"] += 1
            counts["cells_with_several"] += cell_count
            # In `Austin, TX` each part has its place. In a list, what one person puts first another puts later.
            counts["listed"] += item_list[0] in later_items or len(item_list) > 3 or ";" in value or "[" in value
    return dict(counts)


def kind_of(summed: Mapping[str, int]) -> Literal["category", "list", "text"]:
    """Decides what a column of strings holds, from the summed counts of `looks_like`."""
    counts = Counter(summed)
    if counts["bracketed"] > counts["cells"] / 2:
        return "list"
    if _is_text(counts):
        return "text"
    some_have_several = counts["cells_with_several"] > 0.1 * counts["cells"]
    those_look_listed = counts["listed"] > 0.3 * counts["several"]
    return "list" if some_have_several and those_look_listed else "category"


def _is_text(counts: Counter[str]) -> bool:
    """Says whether the values are prose that people wrote freely, or else are too long to be anything but text."""
    distinct = counts["distinct"]
    words = counts["words"]
    has_long_items = words >= 3 * counts["items"]
    has_grammar = counts["function_words"] >= 0.12 * words
    if not counts["cells"] or not (has_long_items or has_grammar):
        return False
    # The long answers of a multiple-choice question are prose too, but they are few, and share no sentence.
    seldom_repeats = distinct > 0.3 * counts["cells"]
    is_templated = counts["templated"] > distinct / 2
    has_many_sentences = distinct > MOST_CHOICES * counts["pieces"] and counts["sentences"] > distinct / 2
    least_mean_words = 5 if seldom_repeats or is_templated or has_many_sentences else 25
    return words >= least_mean_words * distinct


def _is_band(value: str) -> bool:
    """`(20, 30]` is a band, but `[20, 30]` is taken for a list."""
    return bool(BAND.fullmatch(value)) and not (value.startswith("[") and value.endswith("]"))


def _pieces(cells: pa.Array) -> pa.ListArray:
    """Cuts each cell at every separator. The pieces may still be blank, or have bullets and quotes."""
    is_from_numpy = pc.match_substring_regex(cells, NUMBERS_OF_NUMPY)
    if is_from_numpy.true_count:
        cells = pc.if_else(is_from_numpy, pc.replace_substring(cells, " ", ","), cells)
    return pc.split_pattern(pc.replace_substring_regex(cells, SEPARATORS, ","), ",")


def _distinct_items(pieces: list[str]) -> list[str]:
    """Returns the items among one cell's pieces, in the order in which they were written."""
    cell_items = [item for item in map(_item, pieces) if item]
    return list(dict.fromkeys(cell_items))


def _item(piece: str) -> str | None:
    """Returns the item that a piece holds, or None."""
    item = as_level(piece)
    if item.count("(") != item.count(")"):  # `Office (Word, Excel)` was cut inside its brackets.
        item = " ".join(item.replace("(", " ").replace(")", " ").split())
    return EDGES.sub("", item) or None
