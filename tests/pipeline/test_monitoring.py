"""Is the model still right? Drift on each night, and the stored ranks against later outcomes."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import ndcg_score

import fairrank
from benchmarks import drift as simulated
from benchmarks import privacy
from fairrank.errors import InputError
from fairrank.steps import buckets
from tests import commands
from tests.commands import ROOT

KEYS = {"id": "id", "occupation": "job", "pool": "req", "score": "rating", "sensitive": ["sex"]}
RARE = "zq9 a rare source"


def people(seed, count, jobs=("nurse", "welder")):
    """In requisitions of 40, each of which has its own city and its own level of experience."""
    rng = np.random.default_rng(seed)
    req = np.arange(count) // 40
    woman = rng.random(count) < 0.4
    years = rng.gamma(3, 2, count) + rng.normal(0, 1, count)[req]
    test = rng.normal(size=count) - 0.5 * woman
    rows = {
        "id": [f"{seed}-{i}" for i in range(count)],
        "job": np.array(jobs)[req % len(jobs)],
        "req": 1000 * seed + req,
    }
    rows |= {"years": years.round(1), "test": test.round(2), "city": rng.choice(list("abcdef"), count)[req]}
    rows |= {"source": rng.choice(["board", "site", "agency"], count), "sex": np.where(woman, "female", "male")}
    rows |= {"skills": ["; ".join(rng.choice(["sql", "go", "cad", "erp", "crm"], 2, False)) for _ in range(count)]}
    return pd.DataFrame(rows | {"rating": (years / 4 + test + rng.normal(size=count)).round(2)})


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    lake = tmp_path_factory.mktemp("monitoring") / "lake"
    features = ["years", "test", "city", "source", "skills"]
    quick = {"methods": ["scorecard"], "ranker": {"max_steps": 5}, "splits": {"count": 1}, "quiet": True}
    return lake, fairrank.study(people(0, 2400), lake=lake, run_id="study", features=features, **KEYS, **quick)


@pytest.fixture
def lake(trained, tmp_path):
    return shutil.copytree(trained[0], tmp_path / "lake")


def score(lake, rows, run_id, *more, method="scorecard"):
    path = lake.parent / f"{run_id}.csv"
    rows.drop(columns=["rating", "sex"]).to_csv(path, index=False)
    arguments = ["--lake", lake, "--model-run", "study", "--method", method, "--input", path, "--run-id", run_id]
    return commands.fairrank("score", *arguments, *more).out


def frame(lake, query):
    return pd.DataFrame(commands.Queries(str(lake)).rows(query))


def report(lake, run_id):
    out = lake.parent / "report.html"
    commands.fairrank("report", "--lake", lake, "--run-id", run_id, "--out", out)
    return out.read_text()


def test_a_shift_is_found_in_200_people_and_unchanged_nights_are_quiet(trained):
    model = trained[1].model("scorecard").trained
    new = people(1, 8000)
    plain, shifted = (simulated.read(model, rows) for rows in (new, new.assign(years=new.years + new.years.std())))
    assert sum(bool(simulated.moved(model, rows)) for rows in simulated.nights(plain, 40, 0)) <= 2
    assert all("years" in simulated.moved(model, rows) for rows in simulated.nights(shifted, 10, 0))
    # Beyond chance among so many, and too small to matter.
    assert not simulated.moved(model, simulated.read(model, new.assign(test=new.test + 0.15)))


@pytest.mark.parametrize(
    ("change", "feature", "statistic"),
    [
        (lambda rows: rows.test.where(rows.index % 3 > 0), "test", "missing"),
        (lambda rows: rows.test / 10 - 0.2, "test", "spread"),
        (lambda rows: rows.years * 12, "years", "unseen"),
        (lambda rows: rows.source.replace("site", "board"), "source", "share"),
        (lambda rows: rows.skills.str.replace("sql", "rust"), "skills", "unseen"),
    ],
)
def test_each_kind_of_change_is_named(trained, change, feature, statistic):
    model = trained[1].model("scorecard").trained
    new = people(2, 200)
    rows = simulated.read(model, new.assign(**{feature: change(new)}))
    drifted = simulated.compared(model, rows).to_pandas().query("drifted")
    assert statistic in set(drifted.query("feature == @feature").statistic)
    assert set(drifted.feature) <= {feature, "(score)"}


def test_a_night_says_what_moved_and_gives_nobody_away(lake):
    past = people(0, 2400)
    new = people(3, 203)
    new.loc[200:, "job"] = "welder"
    new.loc[:199, "job"] = "nurse"
    new = new.assign(years=new.years + 6, source=new.source.where(new.index % 2 > 0, RARE))
    out = score(lake, new, "night")
    page = report(lake, "night")
    for text in (out, page):
        assert (
            "years: the mean went from" in text and "source: the share unlike anything learnt went from 0% to" in text
        )
    assert RARE not in out + page and not commands.files_holding(lake / "drift", RARE)

    mean = "WHERE feature = 'years' AND statistic = 'mean'"
    exact = frame(lake, f"FROM exact_drift {mean}").set_index("occupation")
    nurses = past.query("job == 'nurse'").years
    assert exact.people.to_dict() == {"nurse": 200, "welder": 3, None: 203}
    assert exact.value["nurse"] == pytest.approx((new.years[:200].mean() - nurses.mean()) / nurses.std(ddof=0))
    shown = frame(lake, f"FROM drift {mean} AND NOT withheld").set_index("occupation")
    assert set(shown.index) == {None, "nurse"} and shown.drifted.all()
    error = (shown.observed - exact.observed[shown.index]).abs()
    assert ((error > 0) & (error < 4 * shown.noise)).all() and (shown.noise < 0.05 * nurses.std()).all()
    assert frame(lake, "FROM drift WHERE withheld")[["value", "observed", "people", "level"]].isna().all(axis=None)


def test_two_nights_do_not_show_a_newcomers_value(trained):
    model = trained[1].model("scorecard").trained
    rows = simulated.read(model, people(12, 2000))
    assert np.mean([privacy.guessed_right_from_drift(model, rows, "test", seed) for seed in range(50)]) <= 0.7


def test_drift_does_not_depend_on_the_buckets(lake, monkeypatch):
    assert "Nothing in these 600 applications differs" in score(lake, people(4, 600), "whole")
    monkeypatch.setattr(buckets, "BUCKET_ROWS", 100)
    score(lake, people(4, 600), "cut")
    whole, cut = (
        frame(lake, f"SELECT * EXCLUDE run_id FROM drift WHERE run_id = '{name}' ORDER BY ALL")
        for name in ("whole", "cut")
    )
    pd.testing.assert_frame_equal(whole, cut)


def test_what_cannot_be_compared_is_not_called_unchanged(lake):
    assert "cannot be compared" in score(lake, people(5, 80, ["pilot"]), "new")
    assert "is not compared" in score(lake, people(5, 80, ["pilot", "nurse"]), "half")
    assert "too few applications" in score(lake, people(5, 3), "three")


def audit(lake, rows, **changes):
    return fairrank.audit(rows, **{"outcome": "rating", **KEYS, "lake": lake, "scored": True, "quiet": True} | changes)


def test_stored_ranks_meet_later_outcomes_once_for_each_method(trained, lake):
    new = people(6, 800)
    later = people(7, 400)
    score(lake, new[new.index % 40 < 25], "growing", "--set", "as_of=2026-01-05")
    score(lake, new, "full", "--set", "as_of=2026-02-01")
    score(lake, new[new.rating > 2], "survivors", "--set", "as_of=2026-03-01")
    score(lake, later, "later", "--set", "as_of=2026-04-01")
    score(lake, later, "other", "--set", "as_of=2026-04-02", method="original")
    outcomes = pd.concat([new, later, people(8, 40)], ignore_index=True)
    audited = audit(lake, outcomes.assign(job=outcomes.job.str.upper()), period="month", run_id="audit-02")

    ranks = frame(lake, "SELECT candidate_id AS id, rank FROM scores WHERE run_id IN ('full', 'later')").merge(outcomes)
    relevance = (ranks.rating - ranks.job.map(people(0, 2400).groupby("job").rating.min())).clip(0)
    ndcgs = [ndcg_score([relevance[pool.index]], [-pool["rank"]], k=10) for _, pool in ranks.groupby("req")]
    quality = audited.tables["exact_realised"].query("occupation.isna()").fillna({"period": "all"})
    assert quality.set_index(["method", "period"]).pools.to_dict() == {
        **{("scorecard", "all"): 30, ("scorecard", "2026-02"): 20, ("scorecard", "2026-04"): 10},
        **{("original", "all"): 10, ("original", "2026-04"): 10},
    }
    [whole] = quality.query("method == 'scorecard' and period == 'all'").itertuples()
    assert whole.ndcg == pytest.approx(np.mean(ndcgs)) and whole.shuffled < whole.low < whole.ndcg < whole.high
    assert whole.promised == pytest.approx(trained[1].summary.query("method == 'scorecard'").ndcg.item())

    top = audited.tables["exact_realised_impact"].query("method == 'scorecard' and occupation.isna() and period.isna()")
    expected = (ranks["rank"] <= 10).groupby(ranks.sex).agg(["size", "sum"])
    assert top[["applicants", "selected"]].to_numpy().tolist() == expected.to_numpy().tolist()
    promised = trained[1].tables["impact_ratios"].query("subject == 'scorecard' and occupation.isna()")
    assert top.promised.tolist() == promised.ratio.tolist()
    [shown] = (
        audited.tables["realised"].query("method == 'scorecard' and occupation.isna() and period.isna()").itertuples()
    )
    assert 0 < abs(shown.ndcg - whole.ndcg) < 4 * shown.noise and shown.high - shown.low > whole.high - whole.low
    assert f"NDCG of the top 10 was about {shown.ndcg:.3f}" in report(lake, "audit-02")

    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/monitoring.md").read_text(), re.DOTALL)
    tables = {"drift", "exact_drift", "realised", "realised_impact", "exact_realised_impact"}
    assert tables <= set(re.findall(r"FROM (\w+)", "".join(queries)))
    assert all(commands.rows(lake, query) for query in queries)


def test_open_pools_have_no_ndcg_and_another_outcome_has_no_promise(lake):
    new = people(9, 400)
    score(lake, new, "night")
    waiting = new.req == new.req[0]
    new = new.assign(hired=(new.rating > 3) & ~waiting, status=np.where(waiting & (new.index > 9), "Active", "Closed"))
    new.loc[:2, "sex"] = "diverse"
    tables = audit(lake, new, outcome="hired", status="status", undecided=["Active"]).tables
    [whole] = tables["exact_realised"].query("occupation.isna() and period.isna()").itertuples()
    assert whole.pools == new[new.hired].req.nunique() and np.isnan(whole.promised)
    assert tables["exact_realised_impact"].query("occupation.isna() and period.isna()").applicants.sum() == 400
    assert set(tables["realised_impact"].group_name) == {"female", "male", "(rare values)"}
    with pytest.raises(InputError, match="No application of this input was ranked"):
        audit(lake, people(10, 40))


def test_either_engine_stores_a_baseline_compares_a_night_and_audits_its_ranks(engine, tmp_path):
    people(0, 400).to_csv(tmp_path / "past.csv", index=False)
    new = people(11, 200)
    new.to_csv(tmp_path / "later.csv", index=False)
    source = KEYS | {"kind": "table", "path": str(tmp_path / "past.csv"), "features": ["years", "test", "source"]}
    settings = {"dataset": "small", "source": source, "methods": ["original"], "splits": {"count": 1}}
    (tmp_path / "small.yaml").write_text(yaml.safe_dump(settings | {"ranker": {"max_steps": 5}}))
    lake = tmp_path / "lake"
    common = ["--config", tmp_path / "small.yaml", "--lake", lake, "--engine", engine]
    commands.fairrank("run", *common, "--run-id", "study")
    assert "test: the mean" in score(
        lake, new.assign(test=new.test + 1), "night", "--engine", engine, method="original"
    )
    later = ["--set", f"source.path={tmp_path / 'later.csv'}", "--outcome", "rating", "--scored", "--period", "month"]
    assert "The stored ranks" in commands.fairrank("audit", *common, "--run-id", "audit", *later).out
    assert commands.rows(lake, "SELECT max(pools) FROM exact_realised") == [(5,)]
