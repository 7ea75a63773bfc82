"""Blanks are filled in with the median. A ranker must not learn from them what the median is worth."""

import numpy as np

from fairrank.arrays.types import Array, TrainingSet

SEVERAL = 3
"""The mean number of items in a filled cell, from which an empty one counts as a blank."""


def disguised(rows: TrainingSet) -> list[Array]:
    """Marks, for each feature whose blanks were filled in with a real value, who has one. These are controls."""
    if rows.blanks is None:
        return []
    members = []
    for column in np.flatnonzero(rows.blanks.any(axis=0)).tolist():
        member = rows.is_blank(column)
        if rows.columns and rows.columns[column].kind == "category":
            # Unless one level has a majority, a blank is in no level, and so is not taken for anyone else.
            member = member & (rows.features[:, column] > 0.5)
        members.append(member)
    return distinct(members)


def left_empty(lists: list[Array]) -> list[Array]:
    """Marks who has nothing in each list or text, which is given as booleans of items × rows. These are controls too.

    Without one, every item would earn points where an empty cell was judged lower. Where people list only an item or
    two, as with licences, an empty cell is the very thing that the items must be set against.
    """
    counts = [items.sum(axis=0) for items in lists]
    return distinct([count == 0 for count in counts if count.sum() >= SEVERAL * np.count_nonzero(count)])


def distinct(members: list[Array]) -> list[Array]:
    """Returns each set of people once, unless it is nobody or everybody."""
    return list({member.tobytes(): member for member in members if member.any() and not member.all()}.values())
