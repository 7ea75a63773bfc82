"""Reading and validating, mostly without a lake."""

import pandas as pd
import pytest

from fairrank.config import Config
from fairrank.config.sources import DemoSource, TableSource
from fairrank.errors import FairrankError, InputError, explained
from fairrank.sources import demo, table
from fairrank.stages import expectations, parse
from fairrank.stages.impact import lower_median, outcome_counts

from .conftest import fairrank, rows
from .export import CONFIG, MARKER, all_rows

PEOPLE = pd.DataFrame(
    {"id": ["007", "7", "8"], "job": "a", "x": [1.5, 39.0, None], "y": [1, 0, 1], "sex": ["F", "m", None]}
)


def source(path, **changes):
    given = {"path": str(path), "occupation": "job", "score": "y", "features": ["x"], "sensitive": ["sex"]}
    return TableSource(**given | changes)


def parsed(spark, settings, *columns):
    raw = table.read(spark, settings, {})
    found = parse.parse(raw, settings, parse.profile(raw, settings))
    return sorted(map(tuple, found.select(*(columns or ("candidate_id", "f0", "score", "g0"))).collect()), key=str)


def test_every_format_gives_the_same_rows_and_the_same_made_up_ids(spark, tmp_path):
    PEOPLE.to_csv(tmp_path / "a [1] 00:00.csv", index=False)
    PEOPLE.to_excel(tmp_path / "a.xlsx", index=False)
    PEOPLE.assign(x=["1,5", "39", "n/a"]).rename(columns={"y": " Y"}).to_parquet(
        tmp_path / "p.parquet", partition_cols=["job"]
    )
    spark.createDataFrame(PEOPLE[::-1]).write.format("delta").save(str(tmp_path / "delta"))
    spark._jsc.hadoopConfiguration().set("fs.viewfs.mounttable.test.link./in", tmp_path.as_uri())
    expected = parsed(spark, source(tmp_path / "a [1] 00:00.csv"))
    assert sorted((row[1:] for row in expected), key=str) == [(1.5, 1, "female"), (39, 0, "male"), (None, 1, None)]
    for path in (tmp_path / "*.xlsx", tmp_path / "p.parquet", tmp_path / "delta", "viewfs://test/in/a.xlsx"):
        assert parsed(spark, source(path)) == expected, path

    recorded = table.inputs(spark, source(tmp_path / "delta"))
    spark.createDataFrame(PEOPLE).write.format("delta").mode("append").save(str(tmp_path / "delta"))
    assert table.read(spark, source(tmp_path / "delta"), recorded).count() == 3


def test_partition_folders_stay_as_typed_and_may_not_hold_an_attribute(spark, tmp_path):
    PEOPLE.assign(req=PEOPLE.id).to_parquet(tmp_path / "by_pool", partition_cols=["req"])
    assert parsed(spark, source(tmp_path / "by_pool", pool="req"), "pool") == [("007",), ("7",), ("8",)]
    PEOPLE.to_parquet(tmp_path / "by_sex", partition_cols=["sex"])
    with pytest.raises(InputError, match="folder names hold 'sex'"):
        parsed(spark, source(tmp_path / "by_sex"))


def test_attributes_come_from_a_second_file_and_are_never_guessed(spark, tmp_path):
    PEOPLE.drop(columns="sex").to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "eeo.csv").write_text("person;Sex\n007;F\n007;female\n7;F\n7;M\n99;M\n")
    settings = source(tmp_path / "a.csv", id="id", sensitive_path=str(tmp_path / "eeo.csv"), sensitive_id="person")
    assert parsed(spark, settings, "candidate_id", "g0") == [("007", "female"), ("7", None), ("8", None)]


@pytest.mark.parametrize(
    ("scores", "order", "expected"),
    [
        (["Yes", "no", "?"], [], [1, 0, None]),
        (["A-", "f", "B"], [], [11, 0, 9]),
        (["Offer", "phone  screen", "withdrew"], ["Rejected", "Phone Screen", "Offer"], [2, 1, None]),
        (["3", "3D", "4"], [], [3, None, 4]),
    ],
)
def test_kinds_of_score(spark, tmp_path, scores, order, expected):
    PEOPLE.assign(y=scores).to_csv(tmp_path / "a.csv", index=False)
    assert [
        score
        for _, score in parsed(spark, source(tmp_path / "a.csv", id="id", score_order=order), "candidate_id", "score")
    ] == expected


def test_an_executors_refusal_arrives_as_one_line_and_other_errors_lose_their_text(spark, tmp_path):
    PEOPLE.drop(columns="x").to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(Exception, match="InputError") as refused:
        parsed(spark, source(tmp_path / "a.csv"))
    assert isinstance(explained(refused.value), InputError) and "\n" not in str(explained(refused.value))
    with pytest.raises(Exception, match=MARKER) as failed:
        spark.sql(f"SELECT cast('{MARKER}' AS int)").collect()
    assert MARKER not in str(explained(failed.value)) and "CAST_INVALID_INPUT" in str(explained(failed.value))


def test_the_demo_follows_from_its_seed(spark):
    first, again, other = (
        demo.applicants(spark, DemoSource(applicants=500, seed=seed)).collect() for seed in (1, 1, 2)
    )
    assert first == again != other and len({row.id for row in first}) == 500


@pytest.mark.parametrize("action", ["quarantine", "stop"])
def test_an_expectation_that_errors_fails_the_job(spark, action):
    sound = expectations.Check("expect_column_values_to_be_null", {"column": "problem"}, "quarantine", "x")
    broken = expectations.Check("expect_column_values_to_not_be_null", {"column": "absent"}, action, "x", "absent")
    with pytest.raises(FairrankError, match="on absent could not be evaluated"):
        expectations.validate(spark.sql("SELECT cast(null AS string) AS problem"), [sound, broken], 0.1)


@pytest.mark.parametrize(
    ("chosen", "message"), [(slice(3900, None), "too many rows are bad (401 of 532"), (slice(0), "has no rows")]
)
def test_bad_or_empty_input_stops_the_run_with_code_3(tmp_path, chosen, message):
    all_rows()[chosen].to_csv(tmp_path / "in.csv", index=False)
    (tmp_path / "c.yaml").write_text(CONFIG)
    settings = ["--config", tmp_path / "c.yaml", "--set", f"source.path={tmp_path / 'in.csv'}"]
    said = fairrank("run", *settings, "--lake", tmp_path / "lake", code=3).err
    assert message in said and "in.csv" in said and MARKER not in said
    assert rows(tmp_path / "lake", "SELECT count(*) FROM quarantine") == [(401 if chosen.start else 0,)]
    assert rows(tmp_path / "lake", "SELECT job, status FROM runs ORDER BY 1") == [
        ("ingest", "succeeded"),
        ("validate", "failed"),
    ]


def test_audit_of_new_york_citys_example(tmp_path):
    people = ["a,M,yes"] * 667 + ["a,M,no"] * 723 + ["a,F,Yes"] * 555 + ["a,F,No"] * 626 + ["a,,no"] * 9 + ["b,,no"]
    (tmp_path / "in.csv").write_text("\n".join(["job,sex,hired", *people]))
    (tmp_path / "c.yaml").write_text(
        f"dataset: x\nsource: {{kind: table, path: {tmp_path}/in.csv, occupation: job, sensitive: sex}}"
    )
    fairrank(
        "audit", "--config", tmp_path / "c.yaml", "--lake", tmp_path / "lake", "--run-id", "a", "--outcome", "hired"
    )
    assert rows(
        tmp_path / "lake",
        "SELECT group_name, applicants, selected, round(ratio, 3) FROM impact WHERE occupation IS NULL ORDER BY 1",
    ) == [
        ("female", 1181, 555, 0.979),
        ("male", 1390, 667, 1.0),
        ("unknown", 10, 0, None),
    ]
    assert rows(tmp_path / "lake", "SELECT DISTINCT occupation FROM impact ORDER BY 1") == [("a",), (None,)]


@pytest.mark.parametrize(
    ("outcomes", "message"), [([1] * 12 + [9] + [0] * 7, "f.csv, row 14: .* all but 1 of 20"), ([1, 2, 2], "Nobody")]
)
def test_an_outcome_whose_median_would_mislead_is_refused(spark, outcomes, message):
    people = pd.DataFrame({"score": outcomes, "source_file": "f.csv", "row_number": range(2, len(outcomes) + 2)})
    with pytest.raises(InputError, match=message):
        outcome_counts(spark.createDataFrame(people), Config(dataset="x", source=source("f.csv")))


@pytest.mark.parametrize(("count", "expected"), [(1, 0), (4, 1), (5, 4), (100_000, 49_999**2)])
def test_the_median_is_exact(spark, count, expected):
    assert lower_median(spark.range(count).selectExpr("cast(id * id AS double) AS score"), count) == expected
