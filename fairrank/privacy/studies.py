"""The open tables of a study. They are exact, but for what rests on a few people or would give such a figure away.

They carry no noise, since a figure for each pool would drown in it.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, eye_array, vstack

from fairrank.arrays.segments import places, segments
from fairrank.arrays.types import Array
from fairrank.columns import blanked, combined, encode, firsts, stacked, with_columns
from fairrank.config.names import INTERSECTION
from fairrank.metrics.base import UNKNOWN_NAME, RankedPool
from fairrank.privacy.rule import LEAST_PEOPLE, few
from fairrank.privacy.subtraction import ALL_OCCUPATIONS, Cells, withheld_cells

Attributes = Mapping[str, Sequence[str]]
"""Each attribute and intersection, with the columns that make it up."""
Row = dict[str, Any]


class Cell(NamedTuple):
    """What a row of `impact_ratios` is about. Without an occupation, it is about all of them."""

    occupation: str | None
    attribute: str
    group_name: str


class Atom(NamedTuple):
    """People of one occupation who are in the same group under every attribute."""

    occupation: str
    groups: dict[str, str]
    people: int

    def cells(self, occupation: str | None) -> list[Cell]:
        """The cells of their groups in an occupation, or with None over all occupations."""
        return [Cell(occupation, attribute, group_name) for attribute, group_name in self.groups.items()]


class Denominator(NamedTuple):
    """How many people a pool's figure rests on, and whether it is withheld."""

    people: int
    withheld: bool


def withheld(table: pa.Table, hidden: Array, figures: Iterable[str]) -> pa.Table:
    """Marks the `hidden` rows as withheld, and makes their `figures` null."""
    return _blanked(with_columns(table, withheld=hidden), figures, hidden)


def _blanked(table: pa.Table, columns: Iterable[str], where: Array) -> pa.Table:
    return with_columns(table, **{name: blanked(table[name], where) for name in columns})


def _codes(table: pa.Table, *columns: str) -> Array:
    """A code, from 0, that is the same for rows that agree in these columns."""
    return combined(*(encode(table[name])[0] for name in columns))


def denominators(pool: RankedPool, attributes: Attributes) -> dict[tuple[int | None, str | None], Denominator]:
    """Decides which of a pool's figures are withheld, by k and attribute. None is for figures that have no such thing.

    An attribute's shares are withheld together, since one could be had from the others, or from those of an
    intersection. So is a top k within a few places of another, since their difference is those few people.
    """
    codes = {grouping.attribute: grouping.codes + 1 for grouping in pool.groupings}  # The unknown become 0.
    has_small_group = {}
    for attribute, columns in attributes.items():
        sizes = np.bincount(combined(*(codes[column] for column in columns)))
        has_small_group[attribute] = few(sizes).any()

    denominators: dict[tuple[int | None, str | None], Denominator] = {}
    denominators[None, None] = Denominator(pool.size, few(pool.size))
    for k in pool.ks:
        is_near_another_k = pool.selects(k) and any(few(k - other) for other in pool.ks)
        denominators[k, None] = Denominator(pool.size, is_near_another_k or few(pool.depth(k)))
        is_in_top = pool.ranks <= k
        in_top = is_in_top.sum(axis=1)
        below_top = pool.size - in_top
        for attribute, group in codes.items():
            if not pool.selects(k):
                denominators[k, attribute] = Denominator(0, False)
                continue
            known_in_top = (is_in_top & (group > 0)).sum(axis=1)
            rests_on_few = few(np.array([in_top, known_in_top, below_top])).any()
            is_withheld = is_near_another_k or has_small_group[attribute] or rests_on_few
            denominators[k, attribute] = Denominator(pool.size, bool(is_withheld))
    return denominators


def with_complements(readings: pa.Table) -> pa.Table:
    """Withholds further pools, so that each of an occupation's figures has at least five withheld, or all, or none.

    The occupation's mean, less its open pools, gives the sum of the rest.
    """
    is_withheld = readings["withheld"].to_numpy()
    figure_of_row = _codes(readings, "occupation", "metric", "k", "attribute")
    pool_of_row = combined(figure_of_row, encode(readings["pool"])[0])

    # From here on, an entry is one pool of one figure.
    first_row = firsts(pool_of_row)
    figure = figure_of_row[first_row]
    people = readings["people"].to_numpy()[first_row]
    is_withheld_anyway = np.bincount(pool_of_row, is_withheld) > 0
    # Those that are withheld anyway come first, then the smallest. A pool with no figure hides nothing.
    priority = np.select([is_withheld_anyway, people > 0], [1, -people], -np.inf)
    needs_more = few(np.bincount(figure, is_withheld_anyway))[figure]
    is_complement = needs_more & (places(figure, priority) <= LEAST_PEOPLE) & (people > 0)
    return with_columns(readings, withheld=is_withheld | is_complement[pool_of_row])


def metrics(exact: pa.Table) -> dict[str, pa.Table]:
    """Divides the readings between `metrics` and, for those marked `withheld`, `exact_metrics`.

    One open row without a group's name stands for a pool's withheld shares, as the names would say who is in the pool.
    """
    hidden = exact.filter(pc.field("withheld"))
    names = ["method", "split", "occupation", "pool", "metric", "k", "attribute"]
    marks = with_columns(hidden.group_by(names, use_threads=False).aggregate([]), withheld=True)
    return {"metrics": stacked([exact.filter(~pc.field("withheld")), marks]), "exact_metrics": hidden}


def by_occupation(occupations: Sequence[Row], overall: Row, figures: Sequence[str]) -> list[Row]:
    """Returns the open rows for the occupations, which say how many `people` they rest on, and last for their mean.

    An occupation of a few people has its `figures` withheld. So have others, or the mean would give them back.
    """
    hidden = _withheld_occupations(tuple(row["people"] for row in occupations))
    open_rows = []
    for row, is_hidden in zip([*occupations, overall], hidden, strict=True):
        blanks = dict.fromkeys(figures) if is_hidden else {}
        open_rows.append(row | blanks | {"withheld": bool(is_hidden)})
    return open_rows


@lru_cache(16)  # Most methods and metrics rest on the same people.
def _withheld_occupations(people: tuple[int, ...]) -> Array:
    """Whether to withhold each occupation with so many `people`, and last whether to withhold their sum."""
    count = len(people)
    members = vstack([eye_array(count), csr_array(np.ones((1, count)))], "csr")
    cell_people = np.array([*people, sum(people)])
    occupation = np.append(np.arange(count), ALL_OCCUPATIONS)
    # An occupation without people adds nothing to the sum, so it can hide nobody.
    filled = np.flatnonzero(people)
    largest_first = np.argsort(-cell_people, kind="stable")
    cells = Cells(
        members[largest_first][:, filled],
        people=cell_people[largest_first],
        occupation=occupation[largest_first],
        atom_people=cell_people[filled],
        atom_occupation=filled,
    )
    return withheld_cells(cells)[np.argsort(largest_first)]


def impact_ratios(exact: pa.Table, attributes: Attributes) -> pa.Table:
    """Makes the open `impact_ratios` from the exact rows of all methods.

    A group of a few people loses its figures and its flags. A larger one that is withheld to protect it loses only
    its figures, so that no adverse impact is hidden.
    """
    if not len(exact):
        return exact
    exact = exact.sort_by([(name, "ascending") for name in ("attribute", "occupation", "group_name")])
    people = exact["people" if "people" in exact.column_names else "applicants"].to_numpy()
    hidden = _withheld_rows(exact, people, attributes)
    table = withheld(exact, hidden, ["applicants", "selected", "rate", "ratio", "low", "high"])
    table = _blanked(table, ["below_four_fifths", "beyond_chance", "reference", "small_group"], few(people))

    # A group's rate over its ratio is the reference's rate.
    scope = _codes(exact, "subject", "k", "attribute", "occupation")
    is_reference = exact["reference"].fill_null(False).to_numpy()
    has_hidden_reference = np.bincount(scope, hidden & is_reference)[scope] > 0
    table = _blanked(table, ["ratio", "low", "high"], has_hidden_reference)

    # The names of the groups in an occupation of two would be those two people's, so one nameless row stands for all.
    is_tiny = few(np.bincount(scope, people))[scope]
    is_first = np.isin(np.arange(len(table)), firsts(scope))
    return _blanked(table, ["group_name"], is_tiny).filter(~is_tiny | is_first)


def _withheld_rows(exact: pa.Table, people: Array, attributes: Attributes) -> Array:
    """Whether to withhold each of the exact impact ratios. Each method and k is a table of its own."""
    cells = [Cell(**row) for row in exact.select(Cell._fields).to_pylist()]
    hidden = np.zeros(len(exact), bool)
    solved = {}  # Most methods ranked the same people.
    for rows in segments(_codes(exact, "subject", "k")):
        sizes = {cells[row]: int(people[row]) for row in rows}
        key = tuple(sizes.items())
        if key not in solved:
            solved[key] = _withheld_ratios(sizes, attributes)
        hidden[rows] = solved[key]
    return hidden


def _withheld_ratios(people: Mapping[Cell, int], attributes: Attributes) -> Array:
    """Whether to withhold each of one method's cells, given how many `people` each has."""

    def importance(cell: Cell) -> tuple[Any, ...]:
        """What is kept first: single attributes, known groups and large ones."""
        return len(attributes[cell.attribute]), cell.group_name == UNKNOWN_NAME, -people[cell]

    place_of = {cell: place for place, cell in enumerate(sorted(people, key=importance))}
    atoms = _atoms(people, attributes)
    memberships = []
    for atom_number, atom in enumerate(atoms):
        for cell in [*atom.cells(atom.occupation), *atom.cells(None)]:
            if cell in place_of:
                memberships.append((place_of[cell], atom_number))
    members = csr_array((np.ones(len(memberships)), np.transpose(memberships)), (len(people), len(atoms)))
    occupations = dict.fromkeys(atom.occupation for atom in atoms)
    occupation_numbers: dict[str | None, int] = {name: number for number, name in enumerate(occupations)}
    cells = Cells(
        members,
        people=np.array([people[cell] for cell in place_of]),
        occupation=np.array([occupation_numbers.get(cell.occupation, ALL_OCCUPATIONS) for cell in place_of]),
        atom_people=np.array([atom.people for atom in atoms]),
        atom_occupation=np.array([occupation_numbers[atom.occupation] for atom in atoms]),
        known_totals=True,  # How many are selected in an occupation follows from its pools and k.
    )
    return withheld_cells(cells)[[place_of[cell] for cell in people]]


def _atoms(people: Mapping[Cell, int], attributes: Attributes) -> list[Atom]:
    """Works out the atoms from the sizes of the cells, going from the finest cells to the coarsest.

    What the finer cells leave of a cell are the people who left some answer out.
    """
    counted = Counter[Cell]()
    atoms = []

    def finest_first(cell: Cell) -> tuple[bool, int]:
        return cell.group_name == UNKNOWN_NAME, -len(attributes[cell.attribute])

    for cell in sorted(people, key=finest_first):
        if cell.occupation is None or people[cell] <= counted[cell]:
            continue
        parts = [] if cell.group_name == UNKNOWN_NAME else cell.group_name.split(INTERSECTION)
        answers = dict(zip(attributes[cell.attribute], parts, strict=False))
        groups = {attribute: _group(answers, columns) for attribute, columns in attributes.items()}
        atom = Atom(cell.occupation, groups, people[cell] - counted[cell])
        atoms.append(atom)
        counted.update(dict.fromkeys(atom.cells(atom.occupation), atom.people))
    return atoms


def _group(answers: Mapping[str, str], columns: Sequence[str]) -> str:
    """The group, by these columns, of someone who gave these answers. It is unknown if any is missing."""
    if answers.keys() >= set(columns):
        return INTERSECTION.join(answers[name] for name in columns)
    return UNKNOWN_NAME


def group_sizes(exact: pa.Table, tiny_pools: Iterable[str], few_unseen: Iterable[str]) -> pa.Table:
    """Makes the open `group_sizes`. A group of a few people is withheld, and so is a split with a few on either side.

    `tiny_pools` names the occupations that have a pool of a few people, whose groups two splits could show.
    `few_unseen` names those where a few people are in no measured pool: the sizes, less `impact_ratios`, are theirs.
    """
    train = exact["train_rows"].to_numpy()
    test = exact["test_rows"].to_numpy()
    scope = _codes(exact, "occupation", "split", "attribute")
    is_small = few(train + test) | few(np.bincount(scope, train))[scope] | few(np.bincount(scope, test))[scope]

    occupation = exact["occupation"].to_numpy()
    shows_tiny_pool = np.isin(occupation, list(tiny_pools)) & (exact["split"].to_numpy() > 0)
    shows_unseen = np.isin(occupation, list(few_unseen))
    names_a_group = exact["group_name"].is_valid().to_numpy()
    hidden = (is_small | shows_tiny_pool | shows_unseen) & names_a_group
    return withheld(exact, hidden, ["train_rows", "test_rows"])
