"""The words of a text column that one occupation's ranker reads."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, vstack
from scipy.special import ndtr

from fairrank.arrays.types import Array
from fairrank.columns import single
from fairrank.features.relevance import job_related, strength
from fairrank.features.unlisted_names import used_as_names
from fairrank.features.word_lists import may_be_term
from fairrank.features.words import words_of

LEAST_USERS = 20
MOST_TERMS = 300
FALSE_DISCOVERIES = 0.2
"""The share of the words with clear evidence that may be expected to owe it to luck."""
BOILERPLATE = 0.9
"""A word in a larger share of the cells belongs to the form, not to the person."""
BLOCK_BYTES = 16_000_000
"""Text that is cut into words at a time."""


def choose_terms(
    cells: pa.Array, person: Array, score: Array, pool: Array, groupings: Sequence[Array], most: int = MOST_TERMS
) -> list[str]:
    """Chooses the words that go with the score within pools and groups, and then the commonest others.

    `person` has a code for each cell's writer, since one may apply several times. The terms come in alphabetical order.
    """
    from scipy.stats import false_discovery_control  # Slow to import, and ranking needs only `presence`.

    people = np.unique(person, return_inverse=True)[1]
    if people.max(initial=0) + 1 < LEAST_USERS:
        return []
    words = words_of(cells)
    present = words.present()
    rows_of = csr_array((np.ones(len(people), bool), (people, np.arange(len(people)))))
    common = np.flatnonzero((rows_of @ present).sum(axis=0) >= LEAST_USERS)
    wanted = common[[may_be_term(word) for word in words.vocabulary.take(common).to_pylist()]]
    is_name, is_proper = used_as_names(words, wanted)
    terms = np.array(words.vocabulary.take(wanted).to_pylist(), dtype=str)
    present = present[:, wanted]
    allowed = ~is_name & job_related(present, terms.tolist(), score, pool, groupings)
    terms = terms[allowed]
    present = present[:, allowed]
    is_proper = is_proper[allowed]

    evidence = np.abs(strength(present, score, pool, groupings))
    users = present.sum(axis=0)
    clear = false_discovery_control(2 * ndtr(-evidence)) <= FALSE_DISCOVERIES
    # The rest go by how common they are: the ranker learns from these same rows, and would trust the lucky ones.
    order = np.lexsort((terms, -users, -evidence * clear))
    # A proper noun may be someone's name, and boilerplate says nothing, so those need evidence.
    eligible = clear | (~is_proper & (users <= BOILERPLATE * len(people)))
    best_first = order[eligible[order]]
    return sorted(terms[best_first[:most]].tolist())


def presence(cells: pa.Array, terms: Sequence[str]) -> csr_array:
    """Returns rows × terms, true where the cell uses the term. A null cell uses none."""
    cells = single(cells)
    wanted = pa.array(list(terms), pa.string())
    if len(cells) == 0 or len(terms) == 0:
        return csr_array((len(cells), len(terms)), dtype=bool)
    sizes = pc.binary_length(cells.cast(pa.large_string())).fill_null(0).to_numpy()
    starts = np.unique(np.cumsum(sizes) // BLOCK_BYTES, return_index=True)[1]
    blocks = []
    for start, end in zip(starts, [*starts[1:], len(cells)], strict=True):
        words = words_of(cells[start:end])
        blocks.append(words.present(pc.index_in(wanted, words.vocabulary).fill_null(-1).to_numpy()))
    return vstack(blocks, format="csr")
