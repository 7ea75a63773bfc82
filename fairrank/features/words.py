"""Cuts a column of text into words.

The text is only split at white space. The slower work is done once for each distinct token, of which there are few.
"""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from fairrank.arrays.types import Array
from fairrank.columns import single
from fairrank.config.spelling import plain

CONTACT = r"@|://|www\.|\.(com|org|edu|gov)\b"
NUMBER = r"^[-+\d().]*$"
MARKS = "".join(chr(code) for code in range(0x300, 0x2000) if unicodedata.category(chr(code)).startswith("M"))
"""Such as the vowel signs of Devanagari, which Python does not count as part of a word."""
WORD = re.compile(
    rf"(?:ci/cd|tcp/ip|ui/ux|pl/sql|a/b|r&d|p&l|\.net)\b|(?:[^\W_]+[{MARKS}]*)+(?:\.js\b|\.net\b|\+\+|#)?"
)
SOFT_HYPHEN = "\u00ad"
BROKEN_WORD = re.compile(rf"{SOFT_HYPHEN}([ \t\r]*\n\s*)?")
"""What a PDF puts into a word that it breaks at the end of a line."""


@dataclass(frozen=True)
class Words:
    """A column of text, as the tokens of each cell and the words of each token."""

    tokens: pa.Array
    """The distinct tokens as they were written, such as `(SQL/Python),`."""
    sequence: Array
    """All the cells' tokens in order, as indexes into `tokens`."""
    starts: Array
    """Where each cell starts in `sequence`, and where the last one ends."""
    vocabulary: pa.Array
    """The distinct words, in lower case."""
    spelling: csr_array
    """Tokens × vocabulary: the words that a token holds."""

    def present(self, wanted: Array | None = None) -> csr_array:
        """Returns cells × words, true where the cell holds the word.

        `wanted` picks the words by their index in the vocabulary, and -1 gives an empty column.
        """
        spelling = self.spelling
        if wanted is not None:
            columns = np.flatnonzero(wanted >= 0)
            selection = csr_array(
                (np.ones(len(columns), bool), (wanted[columns], columns)), shape=(len(self.vocabulary), len(wanted))
            )
            spelling = spelling @ selection
        return self.uses() @ spelling

    def uses(self, where: Array | None = None) -> csr_array:
        """Returns cells × tokens, true where the cell holds the token. `where` marks the places that count."""
        sequence = self.sequence
        starts = self.starts
        if where is not None:
            places = np.flatnonzero(where)
            sequence = sequence[places]
            starts = np.searchsorted(places, starts)
        return csr_array((np.ones(len(sequence), bool), sequence, starts), (len(starts) - 1, len(self.tokens)))


def words_of(cells: pa.Array) -> Words:
    """Cuts a column of text into words. A blank cell has none."""
    cells = single(cells).cast(pa.string()).fill_null("")
    tokens_by_cell = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(cells))
    coded_tokens = tokens_by_cell.flatten().dictionary_encode()
    if pc.ends_with(coded_tokens.dictionary, SOFT_HYPHEN).true_count:
        return words_of(pc.replace_substring_regex(cells, BROKEN_WORD.pattern, ""))
    tokens = _without_typography(coded_tokens.dictionary)

    words_by_token = pc.ascii_split_whitespace(_spaced(tokens))
    coded_words = words_by_token.flatten().dictionary_encode()
    is_word = pc.not_equal(words_by_token.flatten(), "").to_numpy(zero_copy_only=False)
    # Copies, because `eliminate_zeros` writes to them and Arrow's own memory is read-only.
    word_codes = coded_words.indices.to_numpy().copy()
    token_starts = words_by_token.offsets.to_numpy().copy()
    spelling = csr_array((is_word, word_codes, token_starts), shape=(len(tokens), len(coded_words.dictionary)))
    spelling.eliminate_zeros()
    return Words(
        tokens=tokens,
        sequence=coded_tokens.indices.to_numpy(),
        starts=tokens_by_cell.offsets.to_numpy(),
        vocabulary=coded_words.dictionary,
        spelling=spelling,
    )


def _without_typography(tokens: pa.Array) -> pa.Array:
    beyond_ascii = pc.invert(pc.string_is_ascii(tokens))
    respelt = [plain(token) for token in tokens.filter(beyond_ascii).to_pylist()]
    return pc.replace_with_mask(tokens, beyond_ascii, pa.array(respelt, pa.string()))


def _spaced(tokens: pa.Array) -> pa.Array:
    """Returns each token's words in lower case, with spaces between. An address or a phone number has none."""
    tokens = pc.ascii_ltrim(pc.utf8_lower(tokens), "(\"'")
    tokens = pc.ascii_rtrim(tokens, ".,;:!?)\"'")
    # Most tokens are one word by now, and only the others go through Python.
    has_punctuation = pc.invert(pc.utf8_is_alnum(tokens))
    others = tokens.filter(has_punctuation)
    others = pc.if_else(pc.match_substring_regex(others, f"{CONTACT}|{NUMBER}"), "", others)
    spaced = [" ".join(WORD.findall(token)) if token else "" for token in others.to_pylist()]
    return pc.replace_with_mask(tokens, has_punctuation, pa.array(spaced, pa.string()))
