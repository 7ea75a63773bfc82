"""Reading and validating."""

import pandas as pd
import pyarrow as pa
import pytest
from deltalake import write_deltalake

from fairrank.config.sources import DemoSource, TableSource
from fairrank.errors import FairrankError, InputError, explained
from fairrank.pipeline import intake
from fairrank.pipeline.startup import Startup
from fairrank.sources import demo
from fairrank.sources.registry import reader_of
from fairrank.steps.intake import expectations
from fairrank.steps.intake.cells import UNKNOWN_STAGE
from tests.commands import fairrank, rows
from tests.export import CONFIG, MARKER, all_rows

PEOPLE = pd.DataFrame(
    {"id": ["007", "7", "8"], "job": "a", "x": [1.5, 39.0, None], "y": [1, 0, 1], "sex": ["F", "m", None]}
)


def source(path, **changes):
    given = {"path": str(path), "occupation": "job", "score": "y", "features": ["x"], "sensitive": ["sex"]}
    return TableSource(**given | changes)


def parsed(engine, settings, *columns, recorded=None):
    with Startup(engine).inputs(False) as inputs:
        raw = intake.identified(reader_of(settings), inputs, recorded or {}).rows
        rows = intake.parsed(inputs.engine, raw, settings, {}).rows
        records = inputs.engine.apply(lambda rows: {"rows": rows.flatten()}, ["rows"], rows=rows).records("rows")
    columns = columns or ("candidate_id", "features.x", "score", "attributes.sex")
    return sorted((tuple(row[name] for name in columns) for row in records), key=str)


def test_every_format_gives_the_same_rows_and_the_same_made_up_ids(engine, tmp_path):
    PEOPLE.to_csv(tmp_path / "a [1] 00:00.csv", index=False)
    PEOPLE.to_excel(tmp_path / "a.xlsx", index=False)
    PEOPLE.assign(x=["1,5", "39", "n/a"]).rename(columns={"y": " Y"}).to_parquet(
        tmp_path / "p.parquet", partition_cols=["job"]
    )
    write_deltalake(tmp_path / "delta", PEOPLE[::-1])
    expected = parsed("embedded", source(tmp_path / "a [1] 00:00.csv"))
    assert sorted((row[1:] for row in expected), key=str) == [(1.5, 1, "female"), (39, 0, "male"), (None, 1, None)]
    for path in (tmp_path / "*.xlsx", tmp_path / "p.parquet"):
        assert parsed(engine, source(path)) == expected, path

    write_deltalake(tmp_path / "delta", PEOPLE, mode="append")
    assert parsed(engine, source(tmp_path / "delta"), recorded={str(tmp_path / "delta"): "Delta version 0"}) == expected


def test_spark_reads_from_hadoops_file_systems(spark, tmp_path):
    PEOPLE.to_excel(tmp_path / "a.xlsx", index=False)
    spark._jsc.hadoopConfiguration().set("fs.viewfs.mounttable.test.link./in", tmp_path.as_uri())
    assert parsed("spark", source("viewfs://test/in/a.xlsx")) == parsed("embedded", source(tmp_path / "a.xlsx"))


def test_partition_folders_stay_as_typed_and_may_not_hold_an_attribute(tmp_path):
    PEOPLE.assign(req=PEOPLE.id).to_parquet(tmp_path / "by_pool", partition_cols=["req"])
    assert parsed("embedded", source(tmp_path / "by_pool", pool="req"), "pool") == [("007",), ("7",), ("8",)]
    PEOPLE.to_parquet(tmp_path / "by_sex", partition_cols=["sex"])
    with pytest.raises(InputError, match="folder names hold 'sex'"):
        parsed("embedded", source(tmp_path / "by_sex"))


def test_attributes_come_from_a_second_file_and_are_never_guessed(engine, tmp_path):
    PEOPLE.drop(columns="sex").to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "eeo.csv").write_text("person;Sex\n007;F\n007;female\n7;F\n7;M\n99;M\n")
    settings = source(tmp_path / "a.csv", id="id", sensitive_path=str(tmp_path / "eeo.csv"), sensitive_id="person")
    assert parsed(engine, settings, "candidate_id", "attributes.sex") == [("007", "female"), ("7", None), ("8", None)]


def audit_with(folder, answers, *more, code=0):
    (folder / "a.csv").write_text("\n".join(["id,job,hired", *(f"{1000 + i},a,{i % 3 // 2}" for i in range(200))]))
    (folder / "eeo.csv").write_text("\n".join(["id,sex,race", *answers]))
    (folder / "c.yaml").write_text(
        f"dataset: x\nsource: {{kind: table, path: {folder}/a.csv, sensitive_path: {folder}/eeo.csv, id: id, occupation: job, sensitive: [sex, race]}}"
    )
    return fairrank(
        "audit",
        "--config",
        folder / "c.yaml",
        "--lake",
        folder / "lake",
        "--run-id",
        "a",
        "--outcome",
        "hired",
        *more,
        code=code,
    ).err


def test_broken_rows_of_the_second_file_are_in_quarantine_and_can_stop_the_job(tmp_path):
    answers = [f"{1000 + i},F,{'Black, African American' if i < 22 else 'White'}" for i in range(200)]
    assert "eeo.csv: too many rows of the second file are bad (22 of 200" in audit_with(tmp_path, answers, code=3)
    audit_with(tmp_path, answers, "--set", "max_bad_share=0.2")
    assert rows(tmp_path / "lake", "SELECT count(*) FROM quarantine WHERE source_file LIKE '%eeo.csv'") == [(22,)]


def test_the_unmatched_of_both_files_are_counted_apart(tmp_path):
    audit_with(tmp_path, [f"{1007 + i},F,White" for i in range(205)])
    counts = "SELECT failed_rows FROM validation_results WHERE expectation LIKE '%unmatched' ORDER BY 1"
    assert rows(tmp_path / "lake", counts) == [(7,), (12,)]


@pytest.mark.parametrize(("ids", "message"), [("{}.0", "but for their spelling"), ("x{}", "only 0 of its 200 ids")])
def test_ids_that_do_not_match_stop_the_job(tmp_path, ids, message):
    assert message in audit_with(tmp_path, [f"{ids.format(1000 + i)},F,White" for i in range(200)], code=3)


def test_an_empty_second_file_is_named(tmp_path):
    assert "the input has no rows" in audit_with(tmp_path, [], code=3)


@pytest.mark.parametrize(
    ("scores", "order", "expected"),
    [
        (["Yes", "no", "?"], [], [1, 0, None]),
        (["A-", "f", "B"], [], [11, 0, 9]),
        (["Offer", "phone  screen", "withdrew"], ["Rejected", "Phone Screen", "Offer"], [2, 1, UNKNOWN_STAGE]),
        (["3", "3D", "4"], [], [3, None, 4]),
    ],
)
def test_kinds_of_score(tmp_path, scores, order, expected):
    PEOPLE.assign(y=scores).to_csv(tmp_path / "a.csv", index=False)
    people = parsed("embedded", source(tmp_path / "a.csv", id="id", score_order=order), "candidate_id", "score")
    assert [score for _, score in people] == expected


def test_a_workers_refusal_arrives_as_one_line_and_other_errors_lose_their_text(engine, tmp_path):
    PEOPLE.drop(columns="x").to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(Exception, match=r"a\.csv") as refused:
        parsed(engine, source(tmp_path / "a.csv"))
    assert isinstance(explained(refused.value), InputError) and "\n" not in str(explained(refused.value))
    with (
        Startup(engine).inputs(False) as inputs,
        pytest.raises(Exception, match=r"ValueError|invalid literal") as failed,
    ):
        inputs.engine.apply(lambda rows: int(rows["a"][0].as_py()), rows=inputs.engine.hold(pa.table({"a": [MARKER]})))
    # Spark logs a failed task's message on the executor, so there it must be clean already.
    assert MARKER not in str(failed.value if engine == "spark" else explained(failed.value))


def test_the_demo_follows_from_its_seed():
    first, again, other = (pa.table(demo.block(DemoSource(applicants=500, seed=seed), 0)) for seed in (1, 1, 2))
    assert first == again != other and len(first["id"].unique()) == 500


@pytest.mark.parametrize("action", ["quarantine", "stop"])
def test_an_expectation_that_errors_fails_the_job(action):
    sound = expectations.Check("expect_column_values_to_be_null", {"column": "problem"}, "quarantine", "x")
    broken = expectations.Check("expect_column_values_to_not_be_null", {"column": "absent"}, action, "x", "absent")
    with pytest.raises(FairrankError, match="on absent could not be evaluated"):
        expectations.validate(pa.table({"problem": pa.nulls(1, pa.string())}), [sound, broken])


@pytest.mark.parametrize(
    ("chosen", "message"), [(slice(3900, None), "too many rows are bad (401 of 532"), (slice(0), "has no rows")]
)
def test_bad_or_empty_input_stops_the_run_with_code_3(engine, tmp_path, chosen, message):
    all_rows()[chosen].to_csv(tmp_path / "in.csv", index=False)
    (tmp_path / "c.yaml").write_text(CONFIG)
    settings = ["--config", tmp_path / "c.yaml", "--set", f"source.path={tmp_path / 'in.csv'}"]
    printed = fairrank("run", *settings, "--lake", tmp_path / "lake", "--engine", engine, code=3).err
    assert message in printed and "in.csv" in printed and MARKER not in printed
    assert rows(tmp_path / "lake", "SELECT count(*) FROM quarantine") == [(401 if chosen.start else 0,)]
    assert rows(tmp_path / "lake", "SELECT job, status FROM runs ORDER BY 1") == [
        ("ingest", "succeeded"),
        ("validate", "failed"),
    ]


def test_audit_of_new_york_citys_example(engine, tmp_path):
    people = ["a,M,yes"] * 667 + ["a,M,no"] * 723 + ["a,F,Yes"] * 555 + ["a,F,No"] * 626 + ["a,,no"] * 9 + ["b,,no"] * 1
    (tmp_path / "in.csv").write_text("\n".join(["job,sex,hired", *people]))
    (tmp_path / "c.yaml").write_text(
        f"dataset: x\nsource: {{kind: table, path: {tmp_path}/in.csv, occupation: job, sensitive: sex}}"
    )
    fairrank(
        "audit",
        "--config",
        tmp_path / "c.yaml",
        "--lake",
        tmp_path / "lake",
        "--run-id",
        "a",
        "--outcome",
        "hired",
        "--engine",
        engine,
    )
    assert rows(
        tmp_path / "lake",
        "SELECT group_name, applicants, selected, round(ratio, 3) FROM exact_impact_ratios "
        "WHERE occupation IS NULL ORDER BY 1",
    ) == [
        ("female", 1181, 555, 0.979),
        ("male", 1390, 667, 1.0),
        ("unknown", 10, 0, None),
    ]
    # The one person in b is in no open figure, and cannot be had by taking a from the total.
    assert rows(tmp_path / "lake", "SELECT occupation, group_name FROM impact WHERE withheld ORDER BY 1") == [
        ("a", "unknown"),
        ("b", None),
    ]
