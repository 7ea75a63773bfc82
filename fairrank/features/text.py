"""Free text, such as a résumé."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from fairrank.arrays.types import Array
from fairrank.columns import map_distinct
from fairrank.config.spelling import plain
from fairrank.features.base import ColumnKind, as_level
from fairrank.features.terms import choose_terms, presence
from fairrank.features.words import BROKEN_WORD


class Text(ColumnKind):
    stored_in = "texts"

    def parse(self, cells: pa.Array) -> pa.Array:
        return cells.cast(pa.string())

    def without(self, values: pa.Array, barred: Sequence[str]) -> pa.Array:
        """Cuts out each word or phrase, but not a part of a longer one: `Java` of `JavaScript`, or `C` of `C++`."""
        longest_first = sorted(map(as_level, barred), key=len, reverse=True)
        phrases = "|".join(r"\s+".join(map(re.escape, phrase.split())) for phrase in longest_first)
        pattern = re.compile(rf"(?<![^\W_])(?:{phrases})(?![^\W_]|\+\+|#|\.js\b|\.net\b)", re.IGNORECASE)

        def others(text: str) -> str | None:
            # A PDF's ligatures and invisible characters would hide a word from the pattern, and not from a ranker.
            rest, cuts = pattern.subn("", text if text.isascii() else plain(BROKEN_WORD.sub("", text)))
            if not cuts:
                return text
            return rest if rest.strip() else None

        return map_distinct(values, others, pa.string())

    def flags(self, values: pa.Array, levels: Sequence[str]) -> csr_array:
        return presence(values, levels)

    def chosen_terms(
        self, values: pa.Array, person: Array, score: Array, pool: Array, groupings: Sequence[Array]
    ) -> list[str]:
        return choose_terms(values, person, score, pool, groupings)

    def as_seen(self, values: pa.Array, score: Array, pool: Array, groupings: Sequence[Array]) -> csr_array:
        return presence(values, choose_terms(values, np.arange(len(values)), score, pool, groupings))
