"""The Python API."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fairrank
from fairrank.lake.tables import tables
from tests.commands import ENVIRONMENT, ROOT, only_embedded
from tests.export import MARKER, good_rows

KEYS = {
    "id": "Applicant",
    "occupation": "Job",
    "pool": "Req",
    "score": "Rating",
    "features": ["Test", "Years", "Degree"],
    "sensitive": ["Gender"],
    "methods": ["original", "fair_p50"],
    "splits": {"count": 1},
    "ranker": {"max_steps": 30},
}
PAST = good_rows()[10:3600:4]


@pytest.fixture(scope="module")
def small():
    return fairrank.study(PAST, **KEYS, quiet=True)


def test_without_a_lake_nothing_is_left_on_disk_or_printed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    study = fairrank.study(PAST, **KEYS, quiet=True)
    assert list(study.summary.method) == ["fair_p50", "original"] and study.summary.ndcg.min() > 0.85
    assert len(study.tables["candidates"]) == len(PAST)
    assert "original" in repr(study) and "<table" in study._repr_html_()
    assert list(tmp_path.iterdir()) == [] and capsys.readouterr().err == ""
    assert "Fair ranking study" in study.report("r.html").read_text()


def test_a_path_an_arrow_table_and_a_lake_give_the_same_model(small, tmp_path):
    PAST.to_csv(tmp_path / "past.csv", index=False)
    fairrank.study(tmp_path / "past.csv", **KEYS, lake=tmp_path / "lake", run_id="r", quiet=True)
    new = PAST.sample(frac=1, random_state=0)
    ranked = small.model("original").rank(new)
    assert list(ranked.columns) == list(tables()["scores"].columns)[1:]
    assert ranked.candidate_id.equals(new.Applicant)
    again = fairrank.load_model(tmp_path / "lake", "r", "original").rank(pa.table(new.reset_index(drop=True)))
    assert list(again["rank"]) == list(ranked["rank"]) and list(again.predicted_score) == list(ranked.predicted_score)


def test_model_rank_equals_the_score_job(own_study, tmp_path):
    new = tmp_path / "new.csv"
    good_rows()[::9].to_csv(new, index=False)
    model = ["--model-run", own_study.run_id, "--method", "auto"]
    own_study.command("score", *model, "--input", new, "--run-id", "s", "--allow-sensitive")
    ranked = fairrank.load_model(own_study.lake, own_study.run_id, "auto").rank(new, allow_sensitive=True)
    assert list(ranked.itertuples(index=False, name=None)) == own_study.rows(
        "SELECT * EXCLUDE run_id FROM scores ORDER BY row_number"
    )


def test_a_spark_dataframe_goes_in_and_comes_out_and_the_session_is_left_as_it_was(small, spark):
    settings = dict(spark.sql("SET").collect())
    past = spark.createDataFrame(PAST)
    study = fairrank.study(past, **KEYS, quiet=True)
    pd.testing.assert_frame_equal(study.summary.drop(columns="run_id"), small.summary.drop(columns="run_id"))
    ranked = study.model("original").rank(past).toPandas().set_index(["candidate_id", "pool"])["rank"].sort_index()
    assert ranked.equals(small.model("original").rank(PAST).set_index(["candidate_id", "pool"])["rank"].sort_index())
    assert dict(spark.sql("SET").collect()) == settings


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.drop(columns="Years"), "Years"),
        (lambda rows: rows.assign(Job=["Nurse", None, "Nurse"]), "row 2: the occupation is missing"),
        (lambda rows: rows.assign(Applicant=MARKER, Req="R"), "the id is already in this pool"),
    ],
)
def test_a_row_that_cannot_be_ranked_is_named_and_never_dropped(small, change, message):
    with pytest.raises(fairrank.InputError, match=message) as refused:
        small.model("original").rank(change(PAST[:3]))
    assert MARKER not in str(refused.value)


@pytest.mark.parametrize("content", ["", "Applicant,Job,Req,Test,Years,Degree\n"])
def test_a_file_without_rows_is_refused(small, tmp_path, content):
    (tmp_path / "new.csv").write_text(content)
    with pytest.raises(fairrank.InputError, match=r"new\.csv: the input has no rows"):
        small.model("original").rank(tmp_path / "new.csv")


def test_nobody_is_an_empty_frame_and_mixed_cells_are_read(small):
    model = small.model("original")
    assert len(model.rank(PAST[:0])) == 0
    mixed = PAST[:3].assign(Test=[1, "2", np.nan], Req="R", Years=0, Degree="BSc").set_index("Applicant")
    assert list(model.rank(mixed)["rank"]) == [2, 1, 3]


def test_wrong_calls(small):
    with pytest.raises(fairrank.UsageError, match="did you mean 'features'"):
        fairrank.study(PAST, feature=["Test"])
    with pytest.raises(fairrank.UsageError, match="allow_sensitive"):
        small.model("fair_p50").rank(PAST)
    with pytest.raises(fairrank.UsageError, match="give a pandas, Arrow or Spark table"):
        small.model("original").rank([1, 2])


def test_audit_counts_as_pandas_does():
    past = PAST.assign(hired=PAST.Rating.astype(float) > 1, sex=np.where(PAST.Gender == "Male", "male", "female"))
    audit = fairrank.audit(past, outcome="hired", occupation="Job", sensitive=["sex"], quiet=True)
    counts = audit.tables["exact_impact_ratios"].dropna(subset="occupation")[["applicants", "selected"]]
    expected = past.groupby(["Job", "sex"]).hired.agg(["size", "sum"])
    assert counts.to_numpy().tolist() == expected.to_numpy().tolist()


@only_embedded
def test_a_model_loads_after_its_settings_have_changed(study):
    model = fairrank.load_model(study.lake, study.run_id, "lfr")
    stored = (
        model.trained.description.row()["state"]
        .replace('"a_z"', '"retired": 1, "a_z"')
        .replace('"decimal"', '"gone": 2, "decimal"', 1)
    )
    assert type(model.trained.description).load(stored).method == model.method


@only_embedded
def test_importing_loading_and_ranking_need_no_heavy_library(study):
    program = f"""import sys, fairrank
ranked = fairrank.load_model({str(study.lake)!r}, {study.run_id!r}, "auto").rank({str(study.folder / "new.csv")!r}, True)
print(len(ranked), *(name for name in ("torch", "pyspark", "great_expectations", "sklearn") if name in sys.modules))"""
    good_rows()[:40].to_csv(study.folder / "new.csv", index=False)
    done = subprocess.run([sys.executable, "-P", "-c", program], capture_output=True, text=True, env=ENVIRONMENT)
    assert done.stdout.split() == ["40"], done.stderr


def test_the_example_notebook_runs(tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(ROOT / "docs/example.ipynb", 4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("text/html" in output.get("data", {}) for output in shown) >= 3
