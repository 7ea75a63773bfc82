"""What a shortlist keeps from a recruiter, and that users' text stays text in it."""

import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest

import fairrank as api
from fairrank.report.neutral import neutral
from tests.commands import fairrank
from tests.export import ODD


@pytest.mark.parametrize(
    ("quote", "shown"),
    [
        ("She led her team of SQL analysts", "… led … team of SQL analysts"),
        ("Chairwoman of the Women's SQL Club", "… of the …'s SQL Club"),
        ("Ella dirigió; Er nutzte SQL", "… dirigió; … nutzte SQL"),
        ("Ms. Ode was a waitress and foreman", "… Ode was a … and foreman"),
        ("My fiancée and grandmas, at age 58", "My … and …, at …"),
        ("ER nurse with MS Excel, Ms Word, Postman and human resources; they host it", None),
    ],
)
def test_a_word_that_tells_a_gender_is_taken_out(quote, shown):
    assert neutral(quote, allowed="Has worked as Foreman") == (shown or quote)


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shortlist")
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"id": [f"={number}+1" for number in range(600)], "job": ODD, "req": np.arange(600) // 30})
    people = people.assign(
        test=rng.normal(size=600), sex=rng.choice(["female", "male"], 600), rank="@x", Pronouns="she"
    )
    people = people.assign(rating=people.test + rng.normal(size=600), **{"=note": "<script>1</script>"})
    people["M/F"] = people.sex.str[0]
    people.to_csv(folder / "people.csv", index=False)
    source = {"id": "id", "occupation": "job", "pool": "req", "score": "rating", "features": "test", "sensitive": "sex"}
    source["given"] = "test"
    methods = ["scorecard", {"name": "quota", "ranker": "scorecard", "reranker": "fair"}]
    keep = ["rank", "=note", "Pronouns", "M/F"]
    api.study(people, lake=folder / "lake", run_id="s", **source, keep=keep, methods=methods, splits={"count": 1})
    for method in ("scorecard", "quota", "given"):
        scoring = ["--model-run=s", "--method", method, "--run-id", method, "--allow-sensitive"]
        fairrank("score", "--lake", folder / "lake", "--input", folder / "people.csv", *scoring)
    return folder


def write(scored, run_id, out, *more, code=0):
    return fairrank("shortlist", "--lake", scored / "lake", "--run-id", run_id, "--out", scored / out, *more, code=code)


def test_users_text_stays_text(scored):
    for out in ("out.csv", "out.xlsx", "out.html"):
        assert "protected trait are left out: Pronouns and M/F" in write(scored, "scorecard", out).out
    header, first, *others = csv.reader((scored / "out.csv").read_text().splitlines())
    assert header[:6] == ["rank", "candidate_id", "pool", "occupation", "rank (kept)", "'=note"] and len(others) == 599
    assert first[1].startswith("'=") and first[3:5] == [ODD, "'@x"]
    cells = [cell for sheet in openpyxl.load_workbook(scored / "out.xlsx") for row in sheet for cell in row]
    assert "=1+1" in [cell.value for cell in cells] and "f" not in {cell.data_type for cell in cells}
    page = (scored / "out.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page and "<b>O" not in page


def test_a_given_score_keeps_its_own_scale(scored):
    write(scored, "given", "given.csv")
    best = pd.read_csv(scored / "given.csv").query("rank == 1").set_index("pool").score
    assert best.to_dict() == pd.read_csv(scored / "people.csv").groupby("req").test.max().round(2).to_dict()


def test_a_rerankers_shortlist_does_not_show_who_was_moved(scored):
    write(scored, "quota", "quota.csv", "--pool", "3")
    listed = pd.read_csv(scored / "quota.csv")
    assert list(listed["rank"]) == list(range(1, 31)) and listed[["score", "tied", "reasons"]].isna().all(axis=None)
    assert "The ranks agree" in fairrank("score", "--lake", scored / "lake", "--replay", "quota").out
    letter = fairrank("explain", "--lake", scored / "lake", "--run-id=quota", "--id==1+1", "--notice").out
    assert "answers on sex, yours included. In the end, yours was number" in " ".join(letter.split())
    assert "was not given" not in letter


@pytest.mark.parametrize(
    ("run_id", "out", "more", "message"),
    [
        ("s", "a.csv", [], "no finished scoring run"),
        ("scorecard", "a.csv", ["--pool", "3' OR '1"], "holds nobody of a pool"),
        ("scorecard", "people.csv", [], "no shortlist of fairrank's"),
        ("scorecard", "lake/scores/a.csv", [], "inside a table's folder"),
    ],
)
def test_a_wrong_call_costs_no_file(scored, run_id, out, more, message):
    assert message in write(scored, run_id, out, *more, code=2).err
