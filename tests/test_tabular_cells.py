"""Numbers, dates and gaps get one spelling, and an ambiguous one is never guessed."""

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairrank.config.options import FileOptions
from fairrank.errors import InputError
from fairrank.sources.tabular import canonical, read_file

SPELLINGS = {
    "1234.5": ["1,234.5", "1.234,5", "1\u202f234,5", "1'234.50", "$1,234.50", "1234,5 €", "EUR 1234.5", "1,2345E+03"],
    "-0.25": ["−0.25", "(0.25)", "0,25-", "-25%", "-.25", "-$0.25", "($0.25)", "-0,250"],
    "1234567": ["1,234,567", "1.234.567", "12,34,567", "１２３４５６７", " +1234567.0\xa0"],
    "0": ["-0", "0.000"],
    "1.234": ["1.234"],
    "2024-01-31T00:00:00": ["2024-01-31", "2024/1/31", "31.01.2024", "1/31/24", "31-Jan-24", "January 31st, 2024"],
    "2024-01-31T00:30:00": ["2024-01-31T02:30:00.5+02:00", "1/31/2024 12:30 AM", "Tue, 30 Jan 2024 19:30:00 -0500"],
    None: ["", " ", "NA", "n/a", "NaN", "null", "#N/A", "#DIV/0!", "-", "inf", "1e999", None],
}
WORDS = ["None", "less than year", "51-100", "1000+", "3.9.12", "1,2,3", "10²", "(5", "2024-02-30", "50k", "yes"]


def spell(cells, **options):
    return canonical(pa.array(cells, pa.string()), FileOptions(**options), "table, column x").to_pylist()


def first_cell(*rows, separator="|", **options):
    data = "\n".join(["a|b", *rows]).replace("|", separator).encode()
    return next(read_file("pool", data, [], ["a", "b"], FileOptions(**options)))["c0"][0].as_py()


@pytest.mark.parametrize("expected", SPELLINGS)
def test_spellings(expected):
    assert spell(SPELLINGS[expected]) == [expected] * len(SPELLINGS[expected])


@pytest.mark.parametrize("cells", [WORDS, [], [None]])
def test_other_cells_pass_unchanged(cells):
    assert spell(cells) == cells


@pytest.mark.parametrize(
    ("cells", "setting"), [(["1,234", "0,5"], "decimal"), (["1/2/2024", "13/2/2024"], "day_first")]
)
def test_a_table_takes_no_evidence_from_its_batch(cells, setting):
    with pytest.raises(InputError, match=rf"^table, column x: .*source\.{setting}"):
        spell(cells)


def test_options_settle_only_what_is_ambiguous():
    assert spell(["1,234", "1.234", "2.5"], decimal=",") == ["1.234", "1234", "2.5"]
    assert spell(["01/02/2024", "13/02/2024"], day_first=False) == ["2024-01-02T00:00:00", "2024-02-13T00:00:00"]


def test_the_option_then_the_column_then_the_file():
    assert first_cell("1,234|", "0,5|", decimal=".") == "1234"
    assert first_cell("1,234|2.5", "0,5|") == "1.234"
    assert first_cell("1,234|2.5") == "1234"
    assert first_cell("1.234|") == "1.234"
    assert first_cell("01/02/2024|", "13/02/2024|02/13/2024") == "2024-02-01T00:00:00"
    assert first_cell("01/02/2024|02/13/2024") == "2024-01-02T00:00:00"


@pytest.mark.parametrize(
    ("rows", "separator", "setting"),
    [
        (["1,234|7"], "|", "decimal"),
        (["1.234|7"], ";", "decimal"),
        (["1.234|", "1,5|", "2.5|"], "|", "decimal"),
        (["01/02/2024|2024-02-13"], "|", "day_first"),
        (["01/02/2024|", "13/02/2024|", "02/13/2024|"], "|", "day_first"),
    ],
)
def test_missing_or_contradictory_evidence_is_refused(rows, separator, setting):
    with pytest.raises(InputError, match=rf"^pool, row 2, column 'a': .*source\.{setting}") as caught:
        first_cell(*rows, separator=separator)
    assert rows[0].split("|")[0] not in str(caught.value)


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e12, 1e12), st.integers(0, 5), st.sampled_from([",.", ".,", " ,", "'."]))
def test_formatted_numbers_keep_their_value(number, digits, marks):
    typed = f"{number:,.{digits}f}".translate(str.maketrans(",.", marks))
    assert float(spell([typed], decimal=marks[1])[0]) == float(f"{number:.{digits}f}")


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.text("0123,.-+e%/ :(٣", max_size=9), max_size=6))
def test_a_cell_is_the_same_alone_or_among_others(cells):
    options = {"decimal": ",", "day_first": True}
    assert spell(cells, **options) == [spell([cell], **options)[0] for cell in cells]
