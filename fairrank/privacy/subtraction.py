"""Which cells of a table to withhold, so that no sum or difference of the others gives the figure of a few people.

A cell is a sum of atoms: sets of people that no cell tells apart. A reader can work out a sum exactly if no change to
the atoms moves it while it leaves every shown cell as it is. One random change of that kind tests all sums at once.

The occupations are solved in batches of a bounded size, so the time grows in step with the table.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.sparse import block_diag, csr_array, vstack

from fairrank.arrays.segments import segments
from fairrank.arrays.types import Array
from fairrank.privacy.rule import LEAST_PEOPLE, few

ALL_OCCUPATIONS = -1
BATCH_ATOMS = 200
"""About this many atoms are solved together."""
MOST_TRIED = 1000
"""The most cells of a batch that can be shown. Only an occupation with thousands of groups has more."""
ZERO = 1e-9
"""A smaller change is rounding error."""
NOTHING_NEW = 1e-6
"""A sum that lies closer than this to what a reader knows follows from it."""


@dataclass(frozen=True)
class Cells:
    """A table's cells, those that matter most first."""

    members: csr_array
    """Cells × atoms, with a 1 where the cell includes the atom."""
    people: Array
    """How many each cell has. Someone who applied to two occupations is in two atoms, and counts once here."""
    occupation: Array
    """For each cell: a number from 0, or ALL_OCCUPATIONS."""
    atom_people: Array
    atom_occupation: Array
    known_totals: bool = False
    """Whether a reader knows each occupation's sum in any case."""


class _Batch(NamedTuple):
    """The numbers of the atoms and of the cells of some occupations."""

    atoms: Array
    cells: Array


def withheld_cells(cells: Cells) -> Array:
    """True for each cell of a few people, and for as many others as keep their figures from being worked out.

    The occupations' cells are settled batch by batch. The cells over all occupations come last, against all of those.
    """
    withheld = few(cells.people)
    if not few(cells.atom_people).any():
        return withheld
    overall = np.flatnonzero(cells.occupation == ALL_OCCUPATIONS)
    batches = _batches_at_risk(cells)

    known_by_batch = []
    for batch in batches:
        totals = _known_totals(cells, batch.atoms)
        # The batch's share of each overall cell is tried first, which leaves room for the overall cells.
        tried = np.append(overall, batch.cells)
        members = cells.members[tried][:, batch.atoms]
        reader = _Reader(vstack([members, totals], "csr"), cells.atom_people[batch.atoms], _basis(totals))
        is_shown = reader.show(~withheld[tried])[len(overall) :]
        withheld[batch.cells] = ~is_shown
        shown_members = members[len(overall) :][is_shown]
        known_by_batch.append(_basis(vstack([totals, shown_members])))

    atoms = np.concatenate([batch.atoms for batch in batches])
    watched = np.concatenate([overall, *(batch.cells for batch in batches)])
    reader = _Reader(cells.members[watched][:, atoms], cells.atom_people[atoms], block_diag(known_by_batch, "csr"))
    withheld[overall] = ~reader.show(~withheld[overall])
    return withheld


class _Reader:
    """Someone who adds and subtracts the sums that they are shown."""

    def __init__(self, sums: csr_array, atom_people: Array, known: csr_array) -> None:
        """`sums` is sums × atoms. `known` is an orthonormal basis of what the reader knows from the start."""
        self._sums = sums
        self._atom_people = atom_people
        self._known = known
        # A random change to the atoms, less all of it that the reader would notice.
        change = np.random.default_rng(0).normal(size=len(atom_people))
        self._unseen_change = change - known.T @ (known @ change)

    def show(self, wanted: Array) -> Array:
        """Offers the first sums in turn, and shows each that is `wanted` and gives nothing away. True if shown."""
        shown = np.zeros(len(wanted), bool)
        tried = np.flatnonzero(wanted)[:MOST_TRIED]
        learnt = np.zeros((0, len(self._atom_people)))
        exposed_anyway = self._exposed(self._unseen_change)
        for place, row in zip(tried, self._sums[tried].toarray(), strict=True):
            # The part of this sum that does not follow from what the reader knows.
            news = row - self._known.T @ (self._known @ row) - (learnt @ row) @ learnt
            length = np.linalg.norm(news)
            if length < NOTHING_NEW:
                shown[place] = True
                continue
            news /= length
            still_unseen = self._unseen_change - news * (news @ self._unseen_change)
            if (self._exposed(still_unseen) <= exposed_anyway).all():
                shown[place] = True
                self._unseen_change = still_unseen
                learnt = np.vstack([learnt, news])
        return shown

    def _exposed(self, unseen_change: Array) -> Array:
        """Lists what the reader can work out of a few people: a mark for each atom and sum, and a count of pairs.

        A figure can be worked out if the change that the reader cannot see leaves it as it is.
        """
        atom_follows = np.abs(unseen_change) < ZERO
        sum_follows = np.abs(self._sums @ unseen_change) < ZERO
        # A sum, less those of its atoms that follow, gives the rest of it.
        people_in_rest = self._sums @ (self._atom_people * ~atom_follows)
        exposed_atoms = atom_follows & few(self._atom_people)
        exposed_sums = sum_follows & few(people_in_rest)
        return np.concatenate([exposed_atoms, exposed_sums, [self._exposed_pairs(unseen_change)]])

    def _exposed_pairs(self, unseen_change: Array) -> int:
        """Counts the pairs of atoms that hold a few people together, and whose sum follows as their changes cancel."""
        pairs = 0
        for size in range(1, LEAST_PEOPLE // 2 + 1):
            partners = np.sort(unseen_change[self._atom_people < LEAST_PEOPLE - size])
            opposite = -unseen_change[self._atom_people == size]
            pairs += (np.searchsorted(partners, opposite + ZERO) - np.searchsorted(partners, opposite - ZERO)).sum()
        return pairs


def _batches_at_risk(cells: Cells) -> list[_Batch]:
    """The batches that have an atom of a few people. The others have nothing to give away."""
    batch_of_occupation = _batch_numbers(cells)
    batch_of_atom = batch_of_occupation[cells.atom_occupation]
    # ALL_OCCUPATIONS indexes the added entry, so the overall cells are in no batch.
    batch_of_cell = np.append(batch_of_occupation, -1)[cells.occupation]
    cells_by_batch = {batch_of_cell[rows[0]]: rows for rows in segments(batch_of_cell)}
    batches = []
    for atoms in segments(batch_of_atom):
        if few(cells.atom_people[atoms]).any():
            batches.append(_Batch(atoms, cells_by_batch[batch_of_atom[atoms[0]]]))
    return batches


def _batch_numbers(cells: Cells) -> Array:
    """Deals the occupations into batches by size, so that each batch has large ones to hide its small ones among."""
    sizes = np.bincount(cells.atom_occupation, cells.atom_people)
    batches = len(cells.atom_people) // BATCH_ATOMS + 1
    place_by_size = np.argsort(np.argsort(-sizes, kind="stable"))
    return place_by_size % batches


def _known_totals(cells: Cells, atoms: Array) -> csr_array:
    """The totals that a reader knows in any case, as occupations × these atoms."""
    if not cells.known_totals:
        return csr_array((0, len(atoms)))
    occupation = np.unique(cells.atom_occupation[atoms], return_inverse=True)[1]
    return csr_array((np.ones(len(atoms)), (occupation, np.arange(len(atoms)))))


def _basis(sums: csr_array) -> csr_array:
    """Orthonormal rows that span all that follows from these sums."""
    return csr_array(orth(sums.toarray().T).T) if sums.shape[0] else sums
