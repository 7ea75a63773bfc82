"""Numbers, dates and gaps get one spelling, and an ambiguous one is never guessed."""

import io
import json
import pickle
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairrank.config.options import FileOptions
from fairrank.errors import InputError
from fairrank.sources.tabular import Wanted, as_text, evidence, read_file, read_table, respell, settle

SPELLINGS = {
    "1234.5": ["1,234.5", "1.234,5", "1\u202f234,5", "1'234.50", "$1,234.50", "1234,5 €", "EUR 1234.5", "1,2345E+03"],
    "-0.25": ["−0.25", "(0.25)", "0,25-", "-25%", "-.25", "-$0.25", "($0.25)", "-0,250", "'-0.25"],
    "1234567": ["1,234,567", "1.234.567", "12,34,567", "１２３４５６７", " +1234567.0\xa0"],
    "52000": ["$52,000", "52.000 €", "52.000,- €", "52k"],
    "0": ["-0", "0.000"],
    "1.234": ["1.234"],
    "10.5": ["10+", ">10", "10+ years", "10 or more", "10:30"],
    "0.5": ["<1", "< 1", "less than 1 year"],
    "4": ["3-5", "3 – 5 yrs", "3 to 5", "4 years", "~4"],
    "2024-01-31T00:00:00": ["2024-01-31", "2024/1/31", "31.01.2024", "1/31/24", "31-Jan-24", "January 31st, 2024"],
    "2024-01-31T00:30:00": ["2024-01-31T00:30:00.5+02:00", "1/31/2024 12:30 AM", "Wed, 31 Jan 2024 00:30:00 -0500"],
    None: ["", " ", "NA", "n/a", "NaN", "null", "#N/A", "#DIV/0!", "-", "inf", "1e999", None],
}
WORDS = ["None", "less than year", "2024-01", "3.9.12", "1,2,3", "10²", "(5", "2024-02-30", "yes"]


def interpret(tables, wanted, trained=None, **options):
    records = json.loads(json.dumps([record for table in tables for record in evidence(table, wanted)]))
    readings = pickle.loads(pickle.dumps(settle(records, FileOptions(**options), trained or {})))
    return [respell(table, readings) for table in tables], json.loads(json.dumps(readings.to_store()))


def column(cells, name="x", step=1000, **options):
    wanted = Wanted([], [name])
    table = pa.table({name: pa.array(cells, pa.string())})
    parts = [read_table("pool", table.slice(start, step), wanted, start + 1) for start in range(0, len(cells), step)]
    tables, stored = interpret(parts, wanted, **options)
    return [cell for table in tables for cell in as_text(table["cells"].flatten()[0]).to_pylist()], stored


def spell(cells, **options):
    return column(cells, **options)[0]


def first_cells(*files, separator="|", **options):
    wanted = Wanted([], ["a", "b"])
    tables = []
    for index, rows in enumerate(files):
        data = "\n".join(["a|b", *rows]).replace("|", separator).encode()
        tables.append(pa.concat_tables(read_file(f"pool{index}", data, wanted, FileOptions())))
    return [as_text(table["cells"].flatten()[0])[0].as_py() for table in interpret(tables, wanted, **options)[0]]


@pytest.mark.parametrize(("cell", "expected"), [(cell, key) for key in SPELLINGS for cell in SPELLINGS[key]])
def test_spellings(cell, expected):
    assert spell([cell]) == [expected]


def test_other_cells_pass_unchanged():
    assert spell(WORDS + ["1"] * 20)[: len(WORDS)] == WORDS


def test_bands_keep_their_order():
    assert spell(["8", "10+", "5+", "<1", "3-5", "5 years", "'-2.5"]) == ["8", "10.5", "5.5", "0.5", "4", "5", "-2.5"]
    for cells in ["<1", "1", "3-5", "5 years", "5+", "8", "10", "10+", "11"], ["up to 10", "11-50", "51-100", "1000+"]:
        values = list(map(float, spell(cells)))
        assert values == sorted(set(values))


def test_a_column_of_text_stays_as_typed():
    cells = ["10+", "007", "$1,234", "45%", "01/02/2024", *["junior", "senior"] * 3]
    spelt, stored = column([*cells, "NA"])
    assert spelt == [*cells, None]
    assert spell(cells[:2], trained=stored) == cells[:2]


def test_a_period_is_converted_to_the_one_in_the_name():
    assert spell(["4", "3 months"], name="Years_of_experience") == ["4", "0.25"]
    assert spell(["4", "2 years"], name="tenureMonths") == ["4", "24"]
    assert spell(["30", "90 days"], name="notice_days") == ["30", "90"]


@pytest.mark.parametrize(
    "cells", [["45%", "45"], ["$5", "€5"], ["5 years", "6 months"], ["4", "3 months"], ["55", "70k"]]
)
def test_mixed_units_are_refused(cells):
    with pytest.raises(InputError, match="pool, row 2"):
        spell(cells)
    with pytest.raises(InputError, match="pool1, row 2"):
        first_cells([cells[0] + "|"], [cells[1] + "|"])


def test_one_unit_may_be_spelt_in_several_ways():
    assert spell(["$5", "USD 6", "7000", "$8k"]) == ["5", "6", "7000", "8000"]


@pytest.mark.parametrize(("before", "after"), [("60", "60%"), ("60%", "60"), ("$5", "€5"), ("5 years", "5 months")])
def test_a_change_of_unit_is_refused(before, after):
    with pytest.raises(InputError, match="training"):
        spell([after], trained=column([before])[1])


def test_a_small_file_reads_as_in_training():
    stored = column(["52.000", "1.200.000"])[1]
    assert spell(["52.000"], trained=stored) == ["52000"]
    assert spell(["52.000", "2.5"], trained=stored) == ["52", "2.5"]
    assert spell(["52.000"], trained=stored, decimal=".") == ["52"]
    assert spell(["01/02/2024"], trained=column(["13/02/2024"])[1]) == ["2024-02-01T00:00:00"]
    assert first_cells(["52.000|2.5"], trained={"a": stored["x"], "b": column(["2.5"])[1]["x"]}) == ["52000"]
    with pytest.raises(InputError, match=r"source\.decimal"):
        spell(["52.000"], trained=column(["1,5", "2.5"])[1])


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (["3,5|", "3,125|"], {"decimal": "."}),
        (["3,125|3,5"], {"decimal": "."}),
        (["$52,000|"], {"decimal": ","}),
        (["28/02/2024|", "01/03/2024|"], {"day_first": False}),
    ],
)
def test_a_file_that_contradicts_a_setting_is_refused(rows, options):
    with pytest.raises(InputError, match=rf"contradict source\.{next(iter(options))}"):
        first_cells(rows, **options)


def test_a_setting_matters_only_to_what_is_ambiguous():
    assert spell(["1,234", "1.234"], decimal=",") == ["1.234", "1234"]
    assert spell(["1,5", "2.5"], decimal=",") == ["1.5", "2.5"]


def test_the_column_then_the_file():
    assert first_cells(["1,234|2.5", "0,5|"], ["1,234|2.5"], ["1.234|"]) == ["1.234", "1234", "1.234"]
    assert first_cells(["$52,000|1,2"]) == first_cells(['"$52,000"|"1,2"'], separator=",") == ["52000"]
    assert first_cells(["01/02/2024|", "13/02/2024|02/13/2024"]) == ["2024-02-01T00:00:00"]
    assert first_cells(["01/02/2024|02/13/2024"]) == ["2024-01-02T00:00:00"]


@pytest.mark.parametrize(
    ("rows", "separator", "fix"),
    [
        (["1,234|7"], "|", "source.decimal"),
        (["1.234|7"], ";", "source.decimal"),
        (['"52,000"|"1,2"'], ",", "source.decimal"),
        (["1.234|", "1,5|", "2.5|"], "|", "alike"),
        (["01/02/2024|2024-02-13"], "|", "source.day_first"),
        (["01/02/2024|", "13/02/2024|", "02/13/2024|"], "|", "alike"),
    ],
)
def test_missing_or_contradictory_evidence_is_refused(rows, separator, fix):
    with pytest.raises(InputError, match=rf"^pool0, row 2, column 'a': .*{fix}") as caught:
        first_cells(rows, separator=separator)
    assert rows[0].split("|")[0] not in str(caught.value)


@pytest.mark.parametrize(
    ("cells", "as_value", "as_typed"),
    [
        (pa.array([1281.0, float("nan")]), "1281", "1281"),
        (pa.array([0.1, None], pa.float32()), "0.1", "0.1"),
        (pa.array([7, None], pa.uint8()), "7", "7"),
        (pa.array([Decimal("1.50"), None]), "1.5", "1.50"),
        (pa.array([" 007", ""], pa.large_string()).dictionary_encode(), "7", "007"),
        (pa.array(["1,5", None], pa.string_view()), "1.5", "1,5"),
        (pa.array([True, None]), "true", "true"),
        (pa.array([date(2024, 1, 31), None]), "2024-01-31T00:00:00", "2024-01-31"),
        (pa.array([10**9 + 5, None], pa.timestamp("ns", "Asia/Tokyo")), "1970-01-01T09:00:01", "1970-01-01 09:00:01"),
        (pa.array([timedelta(minutes=90), None]), "1.5", "5400000000"),
        (pa.nulls(2), None, None),
    ],
)
def test_typed_columns(cells, as_value, as_typed):
    wanted = Wanted(["a"], ["b"])
    [table], _ = interpret([read_table("t", pa.table({"B ": cells, "A": cells}), wanted)], wanted)
    assert [as_text(field).to_pylist() for field in table["cells"].flatten()] == [[as_typed, None], [as_value, None]]
    assert table["row_number"].null_count == 2


@pytest.mark.parametrize("cells", [[[1]], [{"a": 1}], [2.0**53], ["1,23457E+15"]])
def test_typed_ids_that_are_refused(cells):
    with pytest.raises(InputError, match="column 'id'"):
        read_table("t", pa.table({"id": cells}), Wanted(["id"], [], ["id"]))


def test_parquet_from_pandas():
    stream = io.BytesIO()
    pd.DataFrame({"id": [1, 2], "applied": pd.to_datetime(["2024-01-31", None])}).to_parquet(stream)
    name = "pool/job=R%2FD/team=007/a.parquet"
    wanted = Wanted(["id", "job", "team"], ["applied"])
    [table], _ = interpret(list(read_file(name, stream.getvalue(), wanted, FileOptions())), wanted)
    assert table["row_number"].to_pylist() == [1, 2]
    assert table["cells"][0].as_py() == {"id": "1", "job": "R/D", "team": "007", "applied": "2024-01-31T00:00:00"}
    with pytest.raises(InputError, match=r"a\.parquet: no column 'test'"):
        list(read_file(name, stream.getvalue(), Wanted(["id"], ["test"]), FileOptions()))


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e12, 1e12), st.integers(0, 9), st.sampled_from([",.", ".,", " ,", "'."]))
def test_formatted_numbers_keep_their_value(number, digits, marks):
    typed = f"{number:,.{digits}f}".translate(str.maketrans(",.", marks))
    assert float(spell([typed], decimal=marks[1])[0]) == float(f"{number:.{digits}f}")


@settings(derandomize=True, deadline=None)
@given(
    st.datetimes(datetime(1950, 1, 1), datetime(2049, 12, 31), timezones=st.just(UTC)),
    st.sampled_from(["%d/%m/%Y %H:%M", "%d.%m.%y %I:%M %p", "%a, %d %b %Y %H:%M %z", "%Y-%m-%dT%H:%MZ"]),
)
def test_formatted_dates_keep_their_value(moment, form):
    assert spell([f"{moment:{form}}"], day_first=True) == [f"{moment:%Y-%m-%dT%H:%M}:00"]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(
        st.text("0123,.-+e%/ :(٣k<", max_size=7) | st.from_regex(r"-?[019]{0,4}\.?[05]{0,4}", fullmatch=True),
        min_size=1,
        max_size=5,
    )
)
def test_order_and_batches_make_no_difference(cells):
    def outcome(cells, step, order):
        try:
            spelt, stored = column(cells[::order], step=step)
        except InputError:
            return None
        return spelt[::order], stored

    assert outcome([*cells, "NA"], 1, 1) == outcome([*cells, "NA"], 1000, -1)
