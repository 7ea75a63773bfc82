"""Features that stand in for age or for a sensitive attribute."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from fairrank.arrays.types import UNKNOWN, Array
from fairrank.features.column_names import plain_name, tells_age
from fairrank.features.separation import FEW_VALUES, guessed, halves, one_hot, separations

LEAST_ROWS = 20
"""Nothing is concluded from fewer."""
NEAR_COPY = 0.95
"""The rank correlation, or share of pairs in order, from which one column is as good as another."""
LEAST_GROUP_SHARE = 0.02
"""A value that marks a tinier group says little about the attribute as a whole."""
DAYS_A_YEAR = 365.25
EXPERIENCE = re.compile(r"experience|\bexp\b|\byoe\b|tenure|seniority|service|erfahrung|\bwork|^years$")


def ages(numbers: Mapping[str, Array], kinds: Mapping[str, str], as_of: float | None) -> dict[str, str]:
    """Returns the numbers and dates whose values tell age, each with the reason.

    Dates, and `as_of`, are days since 1970. Without `as_of`, the latest date among the features stands for today.
    """
    table = pd.DataFrame(numbers).dropna(axis=1, thresh=LEAST_ROWS)
    experience = [name for name in table if kinds[name] == "number" and EXPERIENCE.search(plain_name(name))]
    years = {name: _as_year(table[name].dropna()) for name in table if kinds[name] == "date"}
    if as_of is None:
        this_year = max((column.quantile(0.99) for column in years.values()), default=0)
    else:
        this_year = _as_year(as_of)
    for name in table:
        if kinds[name] == "number" and _are_years(table[name].dropna()):
            years[name] = table[name].dropna()

    reasons = _birth_dates(years, this_year)
    reasons |= _ages_beside_experience(table, table.columns.difference([*experience, *years]), experience)
    age_columns = [name for name in table if name in reasons or tells_age(name)]
    reasons |= _copies_of_ages(table, table.columns.difference([*age_columns, *experience]), age_columns)
    return reasons


def _birth_dates(years: Mapping[str, pd.Series], this_year: float) -> dict[str, str]:
    """Finds the columns of years that lie as far back, and vary as much, as the births of working people."""
    reasons = {}
    for name, column in years.items():
        share = (this_year - column).between(16, 90).mean()
        if share >= 0.98 and column.std() >= 2:
            reasons[name] = f"{share:.0%} of its {len(column):,} dates lie 16 to 90 years back, as birth dates do."
    return reasons


def _ages_beside_experience(table: pd.DataFrame, suspects: Iterable[str], experience: Sequence[str]) -> dict[str, str]:
    """Finds the suspects that exceed years of experience by an age at which people start work, and rise with them."""
    reasons = {}
    for name, other in product(suspects, experience):
        gap = (table[name] - table[other]).dropna()
        if len(gap) < LEAST_ROWS:
            continue
        share = gap.between(15, 40).mean()
        # Scores and ages can have the same range, so the range alone is no evidence.
        if share >= 0.95 and _agreement(table[name], table[other]) >= 0.8:
            reasons[name] = (
                f"It is 15 to 40 more than {other!r} in {share:.0%} of {len(gap):,} applications, as an age is."
            )
    return reasons


def _copies_of_ages(table: pd.DataFrame, suspects: Iterable[str], age_columns: Sequence[str]) -> dict[str, str]:
    """Finds the suspects that put people in nearly the same order as a column that is known to tell age."""
    reasons = {}
    for name, other in product(suspects, age_columns):
        agreement = _agreement(table[name], table[other])
        if agreement >= NEAR_COPY:
            count = len(table[[name, other]].dropna())
            reasons[name] = (
                f"It follows {other!r}, with a rank correlation of {agreement:.2f} over {count:,} applications."
            )
    return reasons


def near_copy(
    name: str, values: pa.Array, seen: csr_array | None, occupation: Array, groupings: Mapping[str, Array]
) -> str | None:
    """Returns a reason if the values tell one group from the others almost without fail, within an occupation.

    Of a list or text, only what the ranker would see is judged: the items or terms in `seen`. `groupings` holds each
    row's group under each sensitive attribute.
    """
    is_numeric = pa.types.is_floating(values.type)
    if is_numeric and EXPERIENCE.search(plain_name(name)):
        return None  # It rises with age, and is still what employers ask for.
    if is_numeric and len(values.unique()) > FEW_VALUES:
        levels = None  # The numbers are judged by their order.
    else:
        levels = one_hot(values) if seen is None else seen.astype(float)
        if levels.shape[1] < 2:
            return None
    for attribute, codes in groupings.items():
        answered = np.flatnonzero(codes != UNKNOWN)
        groups, sizes = np.unique(codes[answered], return_counts=True)
        for group in groups[sizes >= max(LEAST_ROWS, LEAST_GROUP_SHARE * len(answered))]:
            in_group = codes[answered] == group
            if levels is None:
                guess = values.to_numpy(zero_copy_only=False)[answered]
            else:
                guess = guessed(levels[answered], in_group, halves(codes[answered]))
            for separation in separations(guess, in_group, block=occupation[answered], part=np.zeros(len(answered))):
                if separation.reaches(NEAR_COPY, LEAST_ROWS):
                    return f"It tells one group of {attribute!r} from the rest {separation}."
    return None


def _as_year(days_since_1970: Any) -> Any:
    return 1970 + days_since_1970 / DAYS_A_YEAR


def _are_years(values: pd.Series) -> bool:
    is_year = (values % 1 == 0) & values.between(1920, 2100)
    return bool(is_year.mean() >= 0.98)


def _agreement(first: pd.Series, second: pd.Series) -> float:
    """Returns the size of the rank correlation, or NaN if too few rows have both values."""
    both = pd.concat([first, second], axis=1).dropna()
    return abs(both.corr("spearman", min_periods=LEAST_ROWS).iloc[0, 1])
