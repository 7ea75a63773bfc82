"""One condition keeps the same people on every kind of input."""

import pandas as pd
import pytest
from deltalake import write_deltalake

from fairrank.config.sources import TableSource
from fairrank.errors import InputError, UsageError
from fairrank.pipeline import callers_data, intake
from fairrank.sources.registry import reader_of

PEOPLE = pd.DataFrame(
    {
        "id": list("abcdef"),
        "job": "welder",
        "sex": "f",
        "App Status": ["open", "withdrawn", "open", "hired", " withdrawn ", None],
        "note": ["", "  ", None, "it`s fine", 'it"s fine', "it's `fine`"],
        'odd `"name': [1, 2, 3, 4, 5, 6],
        "region": ["NA", "EMEA", "APAC", "NA", "", "N/A"],
        "remote": [True, False] * 3,
        "applied": pd.to_datetime(["2024-12-31", "2025-01-01"] * 3).astype("datetime64[us]"),
    }
)
KEPT = {
    "\"App Status\" <> 'withdrawn'": "acd",
    "`App Status` <> 'withdrawn' AND \"app status\" <> 'hired'": "ac",
    "note IS NULL": "abc",
    "region IN ('NA', 'EMEA')": "abd",
    "remote = 'True'": "ace",
    "remote = 'false' AND NOT remote": "bdf",
    "note = 'it`s fine' OR note = 'it''s `fine`'": "df",
    "note = $$it`s fine$$ OR note = E'it\\'s `fine`'": "df",
    '`odd ``"name` > 4 -- it\'s `odd\n OR "odd `""name" = 1': "aef",
    "applied >= '2025-01-01' AND applied < current_date": "bdf",
}


def kept(data, condition, **origin):
    columns = {"id": "id", "occupation": "job", "sensitive": ["sex"], "where": condition}
    keys, tables = callers_data.origin(data, columns | origin)
    source = TableSource(**keys)
    with callers_data.inputs(tables, source) as inputs:
        rows = intake.identified(reader_of(source), inputs, {}).rows
        return "".join(sorted(inputs.engine.collect(rows)["candidate_id"].to_pylist()))


@pytest.mark.parametrize("condition", KEPT)
def test_on_a_file_a_delta_table_and_pandas(condition, tmp_path):
    PEOPLE.to_csv(tmp_path / "a.csv", index=False)
    write_deltalake(tmp_path / "delta", PEOPLE)
    assert kept(tmp_path / "a.csv", condition) == KEPT[condition]
    assert kept(tmp_path / "delta", condition) == KEPT[condition]
    assert kept(PEOPLE, condition) == KEPT[condition]


def test_on_a_spark_dataframe_and_a_catalog_table(spark):
    """Each clause alone decides about one person."""
    frame = spark.createDataFrame(PEOPLE)
    condition = "(\"App Status\" <> 'withdrawn' AND note IS NULL AND applied < '2025-01-01') OR `note` = 'it`s fine'"
    assert kept(frame, condition) == kept(PEOPLE, condition) == "acd"
    frame.createOrReplaceTempView("people")
    assert kept(None, "\"App Status\" <> 'withdrawn'", table="people") == "acd"


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("applied = max(applied)", "aggregates"),
        ("row_number() OVER (ORDER BY id) < 3", "window"),
        ("applied > (SELECT min(applied) FROM applications)", "subquery"),
        ("nvl2(note, true, false)", "nvl2"),
    ],
)
def test_a_condition_on_other_rows_or_in_sparks_dialect_is_refused(condition, words):
    with pytest.raises(UsageError, match=f"source.where.*{words}"):
        kept(PEOPLE, condition)


def test_text_in_double_quotes_is_a_missing_column():
    with pytest.raises(InputError, match="no column 'withdrawn'"):
        kept(PEOPLE, '`App Status` <> "withdrawn"')
