"""Where does the process lose people?"""

import re
import resource
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
import yaml
from statsmodels.stats.contingency_tables import StratifiedTable

import fairrank
from benchmarks import funnel as simulated
from benchmarks.funnel import KEYS, STAGES, Process
from fairrank.errors import UsageError
from fairrank.steps import buckets
from tests import commands
from tests.commands import ROOT

PROCESS = Process(occupations=3, applications=1500, bias=1, sorting=1)
FORMULA = '=HYPERLINK("x")\a<b>'


def audit(rows, **changes):
    return fairrank.audit(rows, **{"outcome": "stage", **KEYS, "date": "date", "quiet": True} | changes)


def at_step(rows, step):
    """Those who count in a step, by plain pandas."""
    place = rows.stage.map(STAGES.index)
    rows = rows.assign(passed=place >= step, **{"sex × race": rows.sex + " × " + rows.race})
    return rows[rows.passed | ((place == step - 1) & (rows.status == "Closed"))]


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    rows = PROCESS.export(3)
    lake = tmp_path_factory.mktemp("funnel")
    rows["job"] = rows.job.replace("job 2", FORMULA)
    rows.loc[::50, "date"] = None
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(buckets, "BUCKET_ROWS", 700)  # So that an occupation and its people lie in several buckets.
        return rows, audit(rows, lake=lake, run_id="audit-01"), lake


@pytest.mark.parametrize(("judgement", "selected", "median"), [("rating", 50, 50.5), ("other", 100, 0.5)])
def test_an_unread_application_has_no_rating_but_keeps_a_tools_score(judgement, selected, median, tmp_path):
    rows = pd.DataFrame({"rating": [*range(1, 101), *[0] * 100], "status": ["Closed"] * 100 + ["Filled"] * 100})
    rows = rows.assign(job="Clerk", sex=["f", "m"] * 100, other=1)
    keys = {"occupation": "job", "sensitive": ["sex"], "score": judgement, "status": "status", "unread": "Filled"}
    fairrank.audit(rows, outcome="rating", lake=tmp_path, quiet=True, **keys)
    unread = 100 if judgement == "rating" else 0
    assert commands.rows(tmp_path, "SELECT decided, unread, median FROM exact_audit_facts") == [(200, unread, median)]
    counts = "SELECT sum(applicants)::int, sum(selected)::int FROM exact_impact_ratios WHERE occupation IS NULL"
    assert commands.rows(tmp_path, counts) == [(200, selected)]


def test_every_count_is_that_of_pandas(audited):
    rows, audit_run, _ = audited
    quarter = rows.date.dt.to_period("Q").dt.strftime("%Y-Q%q").fillna("undated")
    expected = {}
    for step in (1, 2, 3):
        counted = at_step(rows.assign(quarter=quarter, whole="all"), step)
        for attribute in ("sex", "race", "sex × race"):
            for scope in (["job", "quarter"], ["job", "whole"], ["whole", "quarter"], ["whole", "whole"]):
                counts = counted.groupby(
                    [*(counted[name] for name in scope), counted[attribute].fillna("unknown")]
                ).passed
                for key, *figures in counts.agg(["size", "sum"]).itertuples():
                    expected[STAGES[step], attribute, *key] = figures
    exact = audit_run.tables["exact_funnel"].fillna({"occupation": "all", "period": "all"})
    exact = exact.set_index(["stage", "attribute", "occupation", "period", "group_name"])
    assert {key: figures for key, *figures in exact[["applicants", "selected"]].itertuples()} == expected
    assert audit_run.tables["quarantine"].empty


def test_the_test_is_that_of_statsmodels(audited):
    rows, audit_run, _ = audited
    tested = audit_run.tables["exact_funnel"].query("p_value.notna() and attribute != 'sex × race'")
    assert len(tested) > 50
    for row in tested[::3].itertuples():
        counted = at_step(rows[rows.job == row.occupation] if row.occupation else rows, row.step)
        counted = counted.dropna(subset=row.attribute)
        cell = 2 * (counted[row.attribute] == row.group_name) + counted.passed
        tables = [np.bincount(pool, minlength=4).reshape(2, 2) for _, pool in cell.groupby([counted.job, counted.req])]
        test = StratifiedTable([table for table in tables if table.sum() > 1]).test_null_odds()
        assert row.p_value == pytest.approx(test.pvalue, abs=1e-8)


def test_it_names_the_planted_places_and_not_the_harder_requisitions(audited):
    rows = audited[1].tables["funnel"]
    assert set(rows[rows.finding][["stage", "occupation"]].itertuples(index=False)) == PROCESS.planted
    women = rows.query("group_name == 'female' and period.isna()")
    assert women.query("step == 1").high.max() < 0.95
    assert women.query("worst").shortfall.tolist() == [women.query("finding").shortfall.max()]


def test_planted_bias_is_named_and_none_is_invented():
    small = replace(PROCESS, applications=1000)
    assert simulated.right(replace(small, step=1, merit=0.7), range(20)) >= 0.9
    assert simulated.right(replace(small, bias=0, repeats=4, merit=0.7), range(40)) >= 0.95


def test_a_faint_loss_everywhere_is_named_for_all_occupations_together():
    rows = Process(occupations=40, applications=150).export(0)
    rows.loc[(rows.sex == "female") & (rows.index % 7 == 0), ["stage", "status"]] = "Applied", "Closed"
    assert simulated.named(rows) == {("Screen", None)}


def test_periods_take_nothing_from_the_rows_of_all_periods():
    rows = Process(occupations=3, applications=300).export(0)
    dated, plain = (audit(rows, run_id="a", **changes).tables for changes in ({"period": "month"}, {"date": None}))
    pd.testing.assert_frame_equal(dated["impact_ratios"], plain["impact_ratios"])
    whole = dated["funnel"].query("period.isna()").reset_index(drop=True)
    pd.testing.assert_frame_equal(whole, plain["funnel"])


def test_impact_ratios_of_stages_count_the_decided_above_the_median():
    rows = Process(occupations=1, applications=400, passing=0.95).export(0)
    tables = audit(rows, period="month").tables
    decided = rows[rows.status == "Closed"]
    assert (decided.stage == "Offer").mean() > 0.5
    overall = tables["exact_impact_ratios"].query("attribute == 'sex' and occupation.isna()")
    assert overall.selected.tolist() == (decided.stage == "Offer").groupby(decided.sex).sum().tolist()
    assert set(tables["funnel"].period.dropna()) == {f"2026-{month:02}" for month in range(1, 13)}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"period": "month", "date": None}, "source.date"),
        ({"period": "week"}, "unknown period"),
        ({"scored": True}, "no finished scoring run"),
        ({"scored": True, "id": None}, "source.id"),
    ],
)
def test_wrong_calls_are_refused(audited, changes, message):
    with pytest.raises(UsageError, match=message):
        audit(audited[0], **changes)


def test_the_report_has_the_answer_the_trend_and_what_new_york_city_asks_for(audited, tmp_path):
    rows, audit_run, _ = audited
    page = audit_run.report(tmp_path / "audit.html", exact=True).read_text()
    text = " ".join(re.sub("<[^>]*>", " ", page).split())
    assert re.search(r"“female” \(sex\) loses most at Interview in job [01]: \d+ of \d+ passed", text)
    decided = rows[rows.status == "Closed"]
    first = STAGES[int(decided.stage.map(STAGES.index).median()) + 1]
    for fact in (f"{rows.date.min():%F} to {rows.date.max():%F}", f"race: {decided.race.isna().sum()};", "2026-Q4"):
        assert fact in text
    assert "independent auditor" in text and f"Selected means stage is {first} or later" in text
    assert "&lt;b&gt;" in page and not re.search("unbiased|complian|<script|https?:", page)


def test_whoever_has_a_score_counts_in_the_median_and_the_rates(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"job": "a", "sex": ["female", "male"] * 500})
    rows["test"] = (rng.normal(70, 10, 1000) - 4 * (rows.sex == "female")).round(1)
    # The best are still waiting, as they do.
    rows["status"] = np.select([rows.test > 75, rows.index % 9 == 0], ["Active", "Withdrew"], "Rejected")
    rows.loc[rows.index % 18 == 0, "test"] = np.nan
    rows.loc[rows.test.isna(), "status"] = "Withdrew"
    statuses = {"status": "status", "undecided": "Active", "withdrawn": "Withdrew"}
    audit_run = fairrank.audit(rows, outcome="test", occupation="job", sensitive=["sex"], quiet=True, **statuses)

    scored = rows.dropna()
    expected = (scored.test > scored.test.median()).groupby(scored.sex).agg(["size", "sum"]).to_numpy().tolist()
    for name in ("exact_impact_ratios", "exact_funnel"):
        assert (
            audit_run.tables[name].query("occupation.isna()")[["applicants", "selected"]].to_numpy().tolist()
            == expected
        )
    exact, shown = (audit_run.report(tmp_path / "a.html", exact).read_text() for exact in (True, False))
    assert f"median of all applications, {scored.test.median():g}." in exact and "56 withdrawn" in exact
    assert f"median of all applications, about {scored.test.median():.0f}." in shown


def test_the_exact_report_is_whole_and_says_that_it_is_restricted(tmp_path):
    rows = Process(occupations=3, applications=100).export(0)
    rows.loc[:1, "race"] = "Sami"
    lake = tmp_path / "lake"
    audit(rows, lake=lake, run_id="a")
    report = ["report", "--lake", lake, "--run-id", "a", "--out"]
    for name, more in (("open.html", []), ("exact.html", ["--exact"]), ("exact.xlsx", ["--exact"])):
        commands.fairrank(*report, tmp_path / name, *more)
    shown, exact = ((tmp_path / name).read_text() for name in ("open.html", "exact.html"))
    assert ">withheld<" in shown and "sami" not in shown and "RESTRICTED" not in shown and "carry random noise" in shown
    assert ">withheld<" not in exact and "sami" in exact and "RESTRICTED" in exact and "noise" not in exact
    assert (tmp_path / "exact.html").stat().st_mode & 0o077 == 0

    book = pd.read_excel(tmp_path / "exact.xlsx", None, engine="openpyxl")
    by_race = book["Impact ratios"].query("occupation == '(all)' and attribute == 'race'").set_index("group_name")
    decided = rows[rows.status == "Closed"]
    assert by_race.applicants.to_dict() == decided.race.str.lower().fillna("unknown").value_counts().to_dict()
    assert book["Summary"].iloc[0, 0] == "RESTRICTED"
    commands.fairrank("prune", "--lake", lake, "--run-id", "a", "--people-only")
    assert "were pruned" in commands.fairrank(*report, tmp_path / "exact.html", "--exact", code=2).err


def test_a_report_costs_no_file(audited, tmp_path):
    rows, _, lake = audited
    report = ["report", "--lake", lake, "--run-id", "audit-01", "--out"]
    rows[:5].to_csv(tmp_path / "export.csv")
    rows[:5].to_excel(tmp_path / "export.xlsx")
    rows[:5].to_csv(tmp_path / "text.xlsx")
    (tmp_path / "link.html").symlink_to(tmp_path / "export.csv")
    for name in ("last.html", "last.xlsx", "last.xlsx"):
        commands.fairrank(*report, tmp_path / name)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    inside = [lake / "funnel/a.html", lake / "runs/_delta_log/a.html", lake / "scores/a.html"]
    for out in (
        tmp_path / "export.csv",
        tmp_path / "export.xlsx",
        tmp_path / "text.xlsx",
        tmp_path / "link.html",
        *inside,
    ):
        assert str(out) in commands.fairrank(*report, out, code=2).err

    # A limit on the size of files fails a write half way, as a full disk does.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        printed = commands.fairrank(*report, tmp_path / "last.html", code=1).err
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "last.html: File too large" in printed
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
    assert not any(file.exists() for file in inside)


def test_the_workbook_has_the_open_tables_and_no_formula(audited, tmp_path):
    _, audit_run, lake = audited
    out = tmp_path / "audit.xlsx"
    commands.fairrank("report", "--lake", lake, "--run-id", "audit-01", "--out", out)
    cells = [cell for sheet in openpyxl.load_workbook(out) for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if str(cell.value).startswith("=HYPERLINK")} == {"s"}
    for sheet, table in (("Funnel", "funnel"), ("Impact ratios", "impact_ratios")):
        read = pd.read_excel(out, sheet, engine="calamine")
        stored = audit_run.tables[table]
        assert np.allclose(read[["applicants", "ratio"]], stored[["applicants", "ratio"]], equal_nan=True)
    assert "Only an audit" in commands.fairrank("report", "--lake", lake, "--out", out, code=2).err


def test_the_worked_queries_run(audited):
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/audit.md").read_text(), re.DOTALL)
    assert {"funnel", "exact_funnel"} <= set(re.findall(r"FROM (\w+)", "".join(queries)))
    assert all(commands.rows(audited[2], query) for query in queries)


def test_the_command_gives_the_same_funnel_on_either_engine(audited, engine, tmp_path):
    rows, _, lake = audited
    rows.to_parquet(tmp_path / "stages.parquet")
    source = KEYS | {
        "kind": "table",
        "path": str(tmp_path / "stages.parquet"),
        "date": "date",
        "score_order": list(STAGES),
    }
    config = tmp_path / "stages.yaml"
    config.write_text(yaml.safe_dump({"dataset": "stages", "source": source}))
    arguments = ["--config", config, "--lake", tmp_path / "lake", "--engine", engine, "--run-id", "a"]
    assert "loses most at Interview" in commands.fairrank("audit", *arguments, "--outcome", "stage").out
    assert commands.table(tmp_path / "lake", "funnel", "a") == commands.table(lake, "funnel", "audit-01")
