"""Joined files, rows for each stage, documents and conditions, up to the parsed rows."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairrank.config import checked
from fairrank.config.sources import TableSource
from fairrank.errors import InputError, UsageError
from fairrank.pipeline import callers_data, intake
from fairrank.pipeline.other_files import with_documents
from fairrank.sources.registry import reader_of
from fairrank.steps.intake import stages

STAGES = ["Applied", "Screen", "Interview", "Offer"]
PEOPLE = pd.DataFrame({"id": ["a", "b", "c"], "req": ["R1", "R1", "R2"], "job": "Nurse", "sex": "f"})
STAGED = {"score": "stage", "score_order": STAGES}


def read(data=PEOPLE, **keys):
    """Returns the parsed rows by id, and the accounts of the joins."""
    settings, tables = callers_data.origin(data, {"id": "id", "occupation": "job", "sensitive": ["sex"]} | keys)
    source = checked(TableSource, settings, "test")
    with callers_data.inputs(tables, source) as inputs:
        raw = intake.identified(reader_of(source), inputs, {})
        typed = intake.parsed(inputs.engine, with_documents(inputs.engine, raw.rows, source)[0], source, source.kinds)
        merged = inputs.engine.apply(
            lambda rows: {"rows": stages.merge(rows, typed.profile.repeats).rows}, rows=typed.rows
        )
        rows = inputs.engine.collect(merged["rows"]).to_pandas()
    return rows.set_index("candidate_id").sort_index(), raw.joins


def save(frame, file):
    writers = {".csv": frame.to_csv, ".xlsx": frame.to_excel, ".parquet": frame.to_parquet}
    if file.suffix == ".jsonl":
        frame.to_json(file, orient="records", lines=True)
    else:
        writers[file.suffix](file, index=False)
    return file


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_joined_columns_are_used_like_any_other_and_the_main_files_win(suffix, tmp_path):
    jobs = pd.DataFrame({"REQ": ["R1", "R9"], "job": "Welder", "grade": [7, 8], "site": ["S1", "S1"]})
    sites = pd.DataFrame({"code": ["S1"], "size": [40]})
    joins = [
        {"path": save(jobs, tmp_path / f"jobs{suffix}"), "key": "req"},
        {"path": sites, "key": "site", "other_key": "code"},
    ]
    rows, accounts = read(save(PEOPLE, tmp_path / f"main{suffix}"), join=joins, features=["grade", "size"])
    assert list(rows.occupation) == ["Nurse"] * 3
    assert list(rows.features) == [{"grade": 7, "size": 40}] * 2 + [{"grade": None, "size": None}]
    assert (accounts[0]["match"]["rows_unmatched"], accounts[0]["match"]["their_rows_unmatched"]) == (1, 1)


HISTORIES = st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 3)), min_size=1)


@given(HISTORIES)
def test_the_furthest_stage_counts_in_a_joined_file_in_any_order(history):
    stage_rows = pd.DataFrame([(person, STAGES[stage]) for person, stage in history], columns=["id", "stage"])
    rows, _ = read(join=[{"path": stage_rows, "key": "id"}], **STAGED)
    assert list(rows.index) == ["a", "b", "c"]
    assert rows.score.dropna().to_dict() == pd.DataFrame(history).groupby(0)[1].max().to_dict()


@pytest.mark.parametrize("is_joined", [False, True])
def test_a_history_gives_its_last_status_its_first_date_and_any_filled_cell(is_joined):
    history = pd.DataFrame(
        [
            ("a", "Interview", "Active", "2026-03-01", None),
            ("a", "Applied", "Passed", "2026-01-02", 5),
            ("b", "Applied", "Active", "2026-01-02", 6),
            ("b", "Screen", "Rejected", "2026-02-01", None),
            ("c", "Screen", "Passed", "2026-01-02", 7),
            ("c", None, "Withdrew", "2026-02-01", None),
        ],
        columns=["id", "stage", "status", "day", "years"],
    )
    keys = STAGED | {
        "status": "status",
        "undecided": "Active",
        "withdrawn": "Withdrew",
        "date": "day",
        "features": "years",
    }
    rows, _ = read(join=[{"path": history, "key": "id"}], **keys) if is_joined else read(PEOPLE.merge(history), **keys)
    assert list(rows.score) == [2, 1, 1]
    assert list(rows.unjudged) == ["undecided", None, "withdrawn"]
    assert set(pd.to_datetime(rows.date, unit="D")) == {pd.Timestamp("2026-01-02")}
    assert [features["years"] for features in rows.features] == [5, 6, 7]


def read_history(rows, is_joined, **keys):
    history = pd.DataFrame(rows, columns=["id", "stage", "status"])
    keys |= STAGED | {"status": "status", "undecided": "Active"}
    return (read(join=[{"path": history, "key": "id"}], **keys) if is_joined else read(PEOPLE.merge(history), **keys))[
        0
    ]


@pytest.mark.parametrize("is_joined", [False, True])
def test_an_unknown_stage_leaves_no_score_unless_it_is_named_as_none(is_joined):
    history = [("a", "Interview", None), ("a", "Offer Extended", None), ("b", "Screen", None), ("b", "Closed", None)]
    rows = read_history([*history, ("c", "Offer", None)], is_joined, missing={"stage": ["Closed"]})
    assert rows.score.dropna().to_dict() == {"b": 1, "c": 3}


@pytest.mark.parametrize("is_joined", [False, True])
def test_a_row_without_a_stage_closes_a_history(is_joined):
    history = [(person, "Screen", "Active") for person in "abc"] + [("a", None, "Rejected"), ("b", None, "Active")]
    rows = read_history(history, is_joined)
    assert list(rows.score) == [1, 1, 1]
    assert list(rows.unjudged) == [None, "undecided", "undecided"]


def test_one_history_may_not_serve_two_applications():
    history = pd.DataFrame({"id": ["a"], "stage": "Offer"})
    with pytest.raises(InputError, match=r"fits applications in several pools.*add 'req'"):
        read(PEOPLE.assign(id=["a", "b", "a"]), pool="req", join=[{"path": history, "key": "id"}], **STAGED)


def test_an_opening_that_its_file_lacks_confirms_nobody_but_a_list_of_people_may_be_short():
    joins = [
        {"path": pd.DataFrame({"req": ["R1"], "needs": [None]}), "key": "req"},
        {"path": pd.DataFrame({"id": ["a"], "barred": "Yes"}), "key": "id"},
    ]
    requires = {"Licensed": "needs IS NULL OR has = 'Yes'", "Not barred": "barred IS NULL"}
    rows, _ = read(PEOPLE.assign(has="No"), pool="req", join=joins, requires=requires)
    assert list(rows.eligible) == [False, True, None]


def test_an_answer_that_is_neither_yes_nor_no_is_not_confirmed():
    people = PEOPLE.assign(needs="RN", has=["Pending", "No", "exempt"])
    rows, _ = read(people, requires={"Licensed": "needs IS NULL OR has IN ('Yes', 'Exempt')"})
    assert list(rows.eligible) == [None, False, True]


def test_rows_of_one_key_must_agree():
    jobs = pd.DataFrame({"req": ["R1", "R1", "R2", "R2"], "grade": [7, 8, 9, 9]})
    rows, _ = read(join=[{"path": jobs, "key": "req"}], features="grade")
    assert ["differ in 'grade'" in str(problem) for problem in rows.problem] == [True, True, False]


@pytest.mark.parametrize(
    ("jobs", "words"),
    [
        ({"req": ["r-1", "r-2"], "grade": 1}, "but for their spelling"),
        ({"req": ["X1"], "grade": 1}, "none of its rows matches"),
        ({"req": [], "grade": []}, "of join 0: the joined input has no rows"),
        ({"reqs": ["R1"], "grade": 1}, r"no column 'req' \(did you mean 'reqs'"),
        ({"req": ["R1"], "grades": 1}, r"no column 'grade' \(did you mean 'grades'.*here or in"),
    ],
)
def test_a_file_that_does_not_belong_is_refused(jobs, words):
    with pytest.raises(InputError, match=words):
        read(join=[{"path": pd.DataFrame(jobs), "key": "req"}], score="grade")


def test_where_and_requires_test_joined_columns_in_any_spelling():
    people = pd.DataFrame({"id": list("abcdef"), "req": list("111123"), "has": ["Yes", "y", "NO", None, "No", "Yes"]})
    jobs = pd.DataFrame({"req": list("123"), "needs": ["RN", None, "RN"], "region": ["NA", "NA", "EU"]})
    requires = {"Licensed": "needs IS NULL OR has = 'Yes'", "Always": "id <> ''"}
    joins = [{"path": jobs, "key": "req"}]
    rows, _ = read(people.assign(job="Nurse", sex="f"), join=joins, where="region = 'NA'", requires=requires)
    assert list(rows.eligible) == [True, True, False, None, True]
    assert list(rows.failed) == [None, None, "Licensed", None, None]


@pytest.mark.parametrize(
    ("condition", "words"), [("SEX = 'f'", "sensitive"), ("stage = 'Offer'", "after the judgement")]
)
def test_a_knock_out_may_not_test_the_group_or_the_outcome(condition, words):
    with pytest.raises(UsageError, match=f"source.requires.Rule cannot test.*{words}"):
        read(PEOPLE.assign(stage="Offer"), requires={"Rule": condition}, **STAGED)


def test_any_status_column_can_say_that_there_was_no_judgement():
    people = PEOPLE.assign(
        stage="Applied", status=["Rejected", "Rejected", "Active"], why=["position filled", "Weak", None]
    )
    rows, _ = read(people, status=["status", "why"], unread="Position filled", undecided="Active", **STAGED)
    assert list(rows.unjudged) == ["unread", None, "undecided"]


def test_an_id_finds_its_own_files_and_cannot_leave_the_folder(tmp_path):
    (tmp_path / "cv").mkdir()
    texts = {"secret.txt": "Outside", "cv/a.txt": "One", "cv/a.md": "Two", "cv/ab.txt": "Three", "cv/c.pdf": "Junk"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    ids = ["../secret", str(tmp_path / "secret"), "*", "a", "c"]
    people = pd.DataFrame({"id": ids, "job": "Nurse", "sex": "f"})
    rows, _ = read(people, documents={"CV": tmp_path / "cv/{id}.*"})
    assert [texts["CV"] for texts in rows.texts[ids]] == [None, None, None, "Two\n\nOne", None]
    assert list(rows.check[ids]) == ["CV: no file was found"] * 3 + [None, "CV: the file is damaged"]
