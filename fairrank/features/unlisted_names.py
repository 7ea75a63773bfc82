"""Finds the names and addresses that no list holds, by where they stand in the text."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays.types import Array
from fairrank.features.word_lists import TITLES, names
from fairrank.features.words import Words

BEFORE_A_NAME = (TITLES - {"ms", "sr", "jr"}) | {"name", "sincerely", "regards", "faithfully", "dear"}
AFTER_A_NAME = "is has was had holds brings earned received graduated joined lives street st avenue ave road rd".split()
POSTCODE = r"^\d{5}(-\d{4})?$"
LONGEST_PHRASE = 10
"""A cell with more tokens is a document, which is likely to start with its owner's name."""


class NameSigns(NamedTuple):
    """What the way in which each word is used says about it."""

    is_name: Array
    """It mostly stands where names do, or is often part of an e-mail address."""
    is_proper: Array
    """It is nearly always written with a capital."""


class _Places:
    """Marks places in the text. A mark is an array with a boolean for each entry of `Words.sequence`."""

    def __init__(self, words: Words) -> None:
        self.words = words
        self.bare_tokens = pc.ascii_trim(pc.utf8_lower(words.tokens), ".,:;()")
        self.cell_lengths = np.diff(words.starts)
        self.starts_cell = np.arange(len(words.sequence), dtype=np.int32) == self.of_cells(words.starts[:-1])

    def of_tokens(self, is_marked: pa.Array) -> Array:
        """Marks every place of the distinct tokens for which `is_marked` is true."""
        return is_marked.to_numpy(zero_copy_only=False)[self.words.sequence]

    def of_cells(self, by_cell: Array) -> Array:
        """Gives every place the value of its cell."""
        return np.repeat(by_cell, self.cell_lengths)

    def holding(self, listed_words: Collection[str]) -> Array:
        """Marks the places that hold one of the words, in any case and with any punctuation around it."""
        return self.of_tokens(pc.is_in(self.bare_tokens, pa.array(listed_words, pa.string())))

    def after(self, marked: Array) -> Array:
        """Marks the places that follow a marked one in the same cell."""
        return np.roll(marked, 1) & ~self.starts_cell

    def before(self, marked: Array) -> Array:
        """Marks the places that a marked one follows in the same cell."""
        return np.roll(marked & ~self.starts_cell, -1)


def used_as_names(words: Words, wanted: Array) -> NameSigns:
    """Judges each wanted word, given as its index in the vocabulary, by how the cells use it."""
    places = _Places(words)
    has_capital = places.of_tokens(pc.not_equal(pc.utf8_lower(words.tokens), words.tokens))
    # A cell that is all in lower case gives no sign of which words are proper nouns.
    cell_has_capitals = places.of_cells(np.logical_or.reduceat(has_capital, words.starts[:-1]))
    may_be_proper = has_capital | ~cell_has_capitals
    stands_as_name = _places_of_names(places, has_capital, cell_has_capitals, may_be_proper)

    spelling = words.spelling[:, wanted]

    def count_cells(marked: Array | None) -> Array:
        """Counts for each wanted word the cells that hold it at a marked place."""
        return (words.uses(marked) @ spelling).sum(axis=0)

    users = count_cells(None)
    mostly_as_name = count_cells(stands_as_name) >= 0.6 * users
    rarely_common_noun = count_cells(~may_be_proper) <= 0.1 * users
    often_in_addresses = _count_addresses(words, wanted) >= 0.3 * users
    return NameSigns(
        is_name=(mostly_as_name & rarely_common_noun) | often_in_addresses,
        is_proper=count_cells(has_capital) >= 0.95 * users,
    )


def _places_of_names(places: _Places, has_capital: Array, cell_has_capitals: Array, may_be_proper: Array) -> Array:
    """Marks the places at which the name of a person, a street or a town is likely to stand."""
    tokens = places.words.tokens
    # `MS` is a degree or Microsoft, so only this spelling is a title.
    is_title = places.holding(BEFORE_A_NAME) | places.of_tokens(pc.is_in(tokens, pa.array(["Ms", "Ms."])))
    ends_name_is = places.after(places.holding(["name"])) & places.holding(["is"])
    starts_document = places.starts_cell & places.of_cells(places.cell_lengths > LONGEST_PHRASE)
    starts_name = may_be_proper & (places.after(is_title | ends_name_is) | starts_document)

    is_listed_name = places.holding(names()) & has_capital
    is_unpunctuated = places.of_tokens(pc.utf8_is_alpha(tokens))
    continues_name = places.after((starts_name | is_listed_name) & is_unpunctuated)
    leads_on = places.before(is_listed_name | places.holding(AFTER_A_NAME)) & is_unpunctuated & cell_has_capitals

    # As in `Austin, TX 78701`.
    is_state = places.before(places.of_tokens(pc.match_substring_regex(places.bare_tokens, POSTCODE)))
    is_town = places.before(is_state)
    return may_be_proper & (starts_name | continues_name | leads_on | is_state | is_town)


def _count_addresses(words: Words, wanted: Array) -> Array:
    """Counts for each wanted word the e-mail addresses that hold it before the @."""
    addresses = words.tokens.filter(pc.match_substring(words.tokens, "@"))
    owners = pc.list_element(pc.split_pattern(pc.utf8_lower(addresses), "@"), 0)
    owners_words = pc.split_pattern_regex(owners, r"\PL+").flatten()
    indexes = pc.index_in(owners_words, words.vocabulary.take(wanted))
    return np.bincount(indexes.drop_null().to_numpy(), minlength=len(wanted))
