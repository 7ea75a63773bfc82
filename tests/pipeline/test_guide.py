"""The guide's commands, as they are written, on the files of `make example`."""

import re
import shlex
import shutil
from contextlib import chdir
from types import SimpleNamespace

import openpyxl
import pandas as pd
import pytest
import yaml

import fairrank as api
from benchmarks import example
from fairrank.columns import with_columns
from fairrank.lake import removal
from fairrank.lake.store import Lake
from tests.commands import ROOT, fairrank, files_holding, rows, table
from tests.report.browser import first_screen, needs_browser

GUIDE = (ROOT / "docs/guide.md").read_text()
RANKS = "SELECT pool, candidate_id, rank, predicted_score, tied FROM scores WHERE run_id = ? ORDER BY ALL"


def follow_the_guide(folder, engine, applications):
    new = example.write_for_guide(folder, applications, seed=7, new_applicants=150)
    config = yaml.safe_load((folder / "hiring.yaml").read_text())
    assert config["source"] == yaml.safe_load(re.search(r"```yaml\n(.*?)```", GUIDE, re.DOTALL)[1])["source"]
    config |= {"matching": {"encoder": None}, "splits": {"count": 2}, "methods": ["scorecard", "random"]}
    (folder / "hiring.yaml").write_text(yaml.dump(config))
    printed = {}
    with chdir(folder):
        for line in "".join(re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)).splitlines():
            printed[line] = fairrank(*shlex.split(line)[1:], "--engine", engine).out
    return SimpleNamespace(folder=folder, lake=folder / "lake", new=new, printed=printed)


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    return follow_the_guide(tmp_path_factory.mktemp("guide"), "embedded", 4000)


@pytest.fixture
def lake(guide, tmp_path):
    """A copy, far from any input file."""
    return shutil.copytree(guide.lake, tmp_path / "lake")


def printed_by(guide, part):
    [text] = [text for line, text in guide.printed.items() if part in line]
    return text


def words(page):
    return " ".join(re.sub(r"<style>.*?</style>|<[^>]*>", " ", page.read_text(), flags=re.DOTALL).split())


def test_the_guide_gives_the_same_on_spark(spark, tmp_path):
    guides = [follow_the_guide(tmp_path / engine, engine, 2000) for engine in ("embedded", "spark")]
    for name in ("gap_sources", "validity", "requirements"):
        assert table(guides[0].lake, name, "week-01b") == table(guides[1].lake, name, "week-01b") != []
    assert (
        table(guides[0].lake, "scoring_rates", "audit-02") == table(guides[1].lake, "scoring_rates", "audit-02") != []
    )
    assert rows(guides[0].lake, RANKS, "night-01b") == rows(guides[1].lake, RANKS, "night-01b")
    for part in ("--notice", "compare", "--replay", "hold"):
        assert printed_by(guides[0], part) == printed_by(guides[1], part)
    on_spark = ["--lake", guides[1].lake, "--engine", "spark"]
    assert "but for 50 on hold" in fairrank("prune", *on_spark, "--run-id", "night-01b").out
    assert "all 50 stored ranks" in fairrank("score", *on_spark, "--replay", "night-01b").out


def test_a_late_application_gets_its_rank_in_the_whole_pool(guide, lake):
    with chdir(guide.folder):
        fairrank(
            "score", "--lake", lake, "--model-run=week-01", "--method=scorecard", "--input=decided.csv", "--run-id=all"
        )
    assert rows(lake, RANKS, "night-01b") == rows(lake, RANKS, "all")
    assert len(rows(lake, RANKS, "night-01")) == len(pd.read_csv(guide.folder / "new.csv"))


def test_late_files_follow_one_another_and_a_correction_replaces_an_application(guide, lake, tmp_path):
    people = guide.new.applications
    late = pd.read_csv(guide.folder / "late.csv")
    corrected = people[people["Candidate ID"] == "CK000060"].assign(**{"Work Authorization": "No"})
    files = {"one": late[:2], "two": pd.concat([late[2:4], corrected])}
    files["whole"] = pd.concat([people.query("`Requisition ID` == 'KR00001'").drop(corrected.index), corrected])
    for name, applications in files.items():
        applications.to_csv(tmp_path / f"{name}.csv", index=False)

    def score(name, *more, code=0):
        return fairrank(
            "score", "--lake", lake, "--input", tmp_path / f"{name}.csv", "--run-id", name, *more, code=code
        )

    assert "names another model" in score("one", "--add-to=night-01", "--model-run=production", code=2).err
    assert "night-01b also added" in score("one", "--add-to=night-01", "--model-run=week-01").err
    assert "give way to one in this input: 1" in score("two", "--add-to=one").err
    score("whole", "--model-run=week-01", "--method=scorecard")
    assert rows(lake, RANKS, "two") == rows(lake, RANKS, "whole")
    assert rows(lake, "SELECT DISTINCT pool, pool_size FROM scores WHERE run_id = 'one'") == [("KR00000", 50)]

    fairrank("prune", "--lake", lake, "--run-id", "night-01")
    assert "was made otherwise" in score("two", "--add-to=one", code=2).err
    guide.new.jobs.assign(**{"Min Years": 9}).to_csv(tmp_path / "jobs.csv", index=False)
    late[:2].to_csv(tmp_path / "three.csv", index=False)
    changed_job = score("three", "--add-to=one", f"--set=source.join.0.path={tmp_path / 'jobs.csv'}", code=3)
    assert "The job of the pool 'KR00000' is not what it was" in changed_job.err


def test_the_shortlist_has_the_ranks_and_their_evidence(guide, tmp_path):
    fairrank("shortlist", "--lake", guide.lake, "--run-id", "night-01b", "--out", tmp_path / "all.csv")
    listed = pd.read_csv(tmp_path / "all.csv").set_index("candidate_id")
    stored = api.load_model(guide.lake, "week-01", "scorecard").rank(guide.new.applications).set_index("candidate_id")
    assert listed["rank"].to_dict() == stored["rank"].to_dict()
    assert (listed["Application ID"] == "A" + listed.index.str[1:]).all()
    assert (
        listed.knock_out.dropna().str.removeprefix("fails: ").to_dict().items()
        >= stored.failed.dropna().to_dict().items()
    )
    [(met,)] = rows(guide.lake, "SELECT count(*) FROM evidence WHERE run_id = 'night-01b' AND met")
    assert listed.met.dropna().str.split("; ").map(len).sum() == met
    book = openpyxl.load_workbook(guide.folder / "shortlist.xlsx")
    assert [cell.value for cell in book["Shortlist"]["A"]] == ["rank", *range(1, 51)]
    assert not re.search(r"(?i)\b(fe)?male\b|\b(s?he|his|her|hispanic)\b", words(guide.folder / "shortlist.html"))


def test_the_notice_has_their_data_and_nobody_elses(guide):
    letter = " ".join(printed_by(guide, "--notice").split())
    application = guide.new.applications.set_index("Candidate ID").loc["CK000010"]
    [(rank,)] = rows(guide.lake, "SELECT rank FROM scores WHERE run_id = 'night-01b' AND candidate_id = 'CK000010'")
    missed = rows(guide.lake, "SELECT requirement FROM evidence WHERE candidate_id = 'CK000010' AND NOT met")
    for fact in (f"number {rank} of 50", f"Education: {application.Education}", "recruiting@example.com"):
        assert fact in letter
    assert missed and all(f"- {requirement} (" in letter for (requirement,) in missed)
    assert set(re.findall(r"C[KN]?\d{6}", letter)) == {"CK000010"}
    assert not re.search("complian|lawful|bias", letter)


def test_never_takes_the_points_and_compare_says_who_moves(guide):
    people = pd.read_csv(guide.folder / "new.csv")
    models = [api.load_model(guide.lake, study, "scorecard") for study in ("week-01", "production")]
    before, after = (model.rank(people) for model in models)
    blanked = people.assign(Source=people.Source.replace("Referral", None))
    assert after.predicted_score.equals(models[1].rank(blanked).predicted_score)
    assert not before.predicted_score.equals(models[0].rank(blanked).predicted_score)

    reasons = models[1].explain(people[people.Source == "Referral"]).query("feature == 'Source'")
    listed = dict(
        rows(
            guide.lake,
            "SELECT occupation, points FROM scorecards WHERE run_id = 'week-01b' AND feature = 'Source' AND level = '(blank)'",
        )
    )
    assert list(reasons.points) == pytest.approx([listed.get(occupation, 0) for occupation in reasons.occupation])
    assert set(reasons.value) == {"blank or ignored"}

    comparison = printed_by(guide, "compare")
    assert re.search(r"Source +referral +\+\d\.\d +none", comparison)
    entering = before.candidate_id[(before["rank"] > 10) & (after["rank"] <= 10)]
    assert set(re.findall(r"C[KN]\d+", " ".join(re.findall("enters: .*", comparison)))) == set(entering) != set()
    for (ndcg,) in rows(guide.lake, "SELECT ndcg FROM standings WHERE method = 'scorecard'"):
        assert f"{ndcg:.3f}" in comparison


def test_a_pinned_method_is_used_until_the_next_promotion(lake):
    assert (
        "unknown method" in fairrank("promote", "--lake", lake, "--run-id=week-01", "--as=a", "--method=x", code=2).err
    )
    fairrank("promote", "--lake", lake, "--run-id=week-01", "--as=a", "--method=random")
    assert [api.load_model(lake, "a", name).method.name for name in (None, "match")] == ["random", "match"]
    assert "No method is pinned" in fairrank("promote", "--lake", lake, "--run-id=week-01", "--as=a").out
    assert api.load_model(lake, "a").method == api.load_model(lake, "week-01").method


def test_the_scoring_rates_are_those_of_the_stored_scores(guide):
    scores = pd.DataFrame(
        rows(guide.lake, "SELECT candidate_id, occupation, predicted_score FROM scores WHERE run_id = 'night-01b'"),
        columns=["Candidate ID", "occupation", "score"],
    ).merge(guide.new.attributes)
    medians = {"all": scores.score.median(), "occupation": scores.groupby("occupation").score.transform("median")}
    query = "SELECT group_name, rate FROM exact_scoring_rates WHERE attribute = 'Race' AND occupation IS NULL AND median_of = ?"
    for name, median in medians.items():
        expected = (scores.score > median).groupby(scores.Race.str.lower()).mean()
        assert dict(rows(guide.lake, query, name)) == pytest.approx(expected.to_dict())
    page = words(guide.folder / "audit-02.html")
    assert f"median of the full sample, {medians['all']:.6g}" in page and "In the top 10" in page


def test_the_dossier_comes_from_the_open_tables(guide, lake, tmp_path):
    fairrank("hold", "--lake", lake, "--pool", "KR00000", "--release")
    fairrank("prune", "--lake", lake, "--older-than", 0)
    fairrank("dossier", "--lake", lake, "--run-id", "week-01b", "--out", tmp_path / "later.html")
    [(points,)] = rows(lake, "SELECT max(points) FROM scorecards WHERE run_id = 'week-01b'")
    [(hires,)] = rows(lake, "SELECT max(applicants) FROM validity WHERE run_id = 'week-01b'")
    for page in map(words, (guide.folder / "dossier.html", tmp_path / "later.html")):
        for fact in (
            f"+{points:.1f}",
            f"{hires} hires",
            "2025-01 to 2026-",
            "not been given: Referral",
            "Phlebotomy",
            "still in force",
        ):
            assert fact in page
        assert not re.search(r"C[KN]?\d{6}|complian", page)


def test_a_rank_is_replayed_from_the_lake_and_a_changed_one_is_noticed(guide, lake):
    assert "The ranks agree: all 300" in printed_by(guide, "--replay")
    removal.rewrite(Lake(str(lake)), "evidence", "night-01", lambda evidence: with_columns(evidence, credit=1.0))
    assert "with another rank now" in fairrank("score", "--lake", lake, "--replay", "night-01", code=1).err


def test_a_held_person_stays_until_released_and_then_is_in_no_byte(guide, lake, tmp_path):
    def command(name, *more):
        return fairrank(name, "--lake", lake, *more).out

    people = {"by id": "CK000060", "with the pool": "CK000010", "free": "CK000110"}
    resume = guide.new.truth.set_index("Candidate ID").resume
    traces = {person: [person, resume[person].split("\n")[1].split()[0]] for person in people.values()}
    assert all(files_holding(lake / "raw_scored", address) for _, address in traces.values())
    explanation = command("explain", "--run-id=night-01b", "--id=CK000060").splitlines()[0]
    (tmp_path / "held").write_text("CK000060")
    (tmp_path / "all").write_text("\n".join(people.values()))
    command("hold", "--ids", tmp_path / "held")

    assert "on hold: the ids on line 1, 2." in command("erase", "--ids", tmp_path / "all")
    assert "night-01b: people removed, but for 51 on hold" in (pruned := command("prune", "--older-than", 0))
    assert "week-01: people removed; its models" in pruned and "audit-01: removed" in pruned
    assert rows(lake, "SELECT count(DISTINCT candidate_id) FROM raw_scored") == [(51,)]
    assert "1 of 51 are in pools from which people were removed" in command("score", "--replay=night-01b")
    assert command("explain", "--run-id=night-01b", "--id=CK000060").startswith(explanation)

    command("hold", "--ids", tmp_path / "held", "--release")
    command("hold", "--pool", "KR00000", "--release")
    assert "Removed 2 of 3" in command("erase", "--ids", tmp_path / "all")
    assert [trace for person in traces for trace in traces[person] if files_holding(lake, trace)] == []
    assert "week-01: removed" in command("prune", "--older-than", 0)


def test_the_documented_queries_give_rows(guide):
    for query in re.findall(r"```sql\n(.*?)```", (ROOT / "docs/review.md").read_text(), re.DOTALL):
        assert rows(guide.lake, query)


@needs_browser
@pytest.mark.parametrize("page", ["shortlist", "dossier", "audit-02", "week-01"])
def test_a_page_fits_a_laptop(guide, page, tmp_path):
    seen = first_screen((guide.folder / f"{page}.html").read_text(), tmp_path)
    assert seen["overflow"] == seen["scripts"] == 0
