"""Which values are codes for unknown."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairrank.steps.intake import missing

RNG = np.random.default_rng(0)
YEARS = RNG.integers(0, 36, 900)
SALARIES = RNG.normal(60_000, 4000, 900).round(-2)


def codes(values, pieces=1, kind="number", is_score=False):
    """Those that occur."""
    values = np.asarray(values, float)
    parts = np.array_split(np.arange(len(values)), pieces)
    ends = [end for rows in parts for end in missing.ends(pa.array(values[rows]), pa.array(rows.astype(str)))]
    return sorted(set(missing.codes("x", kind, ends, is_score).values) & set(values))


@pytest.mark.parametrize(
    ("real", "code"),
    [
        (YEARS, 999),
        (YEARS, 99),
        (YEARS, -1),
        (YEARS, -999),
        (YEARS, 5000),
        (SALARIES, 999_999),
        (SALARIES, -1),
        (YEARS % 5 + 1, 9),
        (YEARS % 5 + 1, -1),
        (YEARS % 2, 99),
        (YEARS / 9, 9.99),
    ],
)
def test_a_repeated_value_far_outside_is_a_code(real, code):
    assert codes([*real, *[code] * 100]) == [code]


def test_two_codes_are_found_behind_a_typing_error():
    assert codes([*YEARS, *[998] * 9, *[999] * 30, 1e9]) == [998, 999]


@pytest.mark.parametrize(
    "values",
    [
        [*SALARIES, *[0] * 300],
        [*YEARS, *[40] * 300],
        RNG.integers(0, 101, 900),
        RNG.choice([10, 50, 200, 1000, 10_000], 900),
        RNG.choice([-1, 0, 1, 2], 900),
        *(RNG.choice(scale, 900) for scale in ([-1, 0, 1], [1, 3, 9], [0, 1, 3, 9], [3, 6, 9], [7, 8, 9], [9, 11, 12])),
        RNG.integers(95, 100, 900),
        RNG.integers(0, 10, 900),
        RNG.zipf(1.7, 5000),
        RNG.lognormal(10, 1.5, 5000).round(-3),
        RNG.normal(size=900).round(1),
        [*YEARS, 400, 400],
    ],
)
def test_real_values_stay(values):
    assert codes(values) == []


def test_a_score_is_missing_only_beyond_doubt():
    assert codes([*YEARS, *[-1] * 50, *[99] * 50, *[999] * 50], is_score=True) == [999]
    assert codes([*YEARS % 5 + 1, *[9] * 50], is_score=True) == []
    assert codes([*YEARS, *[5000] * 50], is_score=True) == []


def test_a_repeated_date_decades_away_is_a_code_and_last_years_is_not():
    days = 20_000 + YEARS * 10
    assert codes([*days, *[10_957] * 20], kind="date") == [10_957]
    assert codes([*days, *[19_000] * 20], kind="date") == []


@given(
    st.lists(st.sampled_from([*range(30), 99, 500, -1, 999] + [999, -1] * 4), min_size=20, max_size=150),
    st.integers(2, 5),
)
def test_the_codes_do_not_depend_on_the_pieces(values, pieces):
    assert codes(values, pieces) == codes(values[::-1])
