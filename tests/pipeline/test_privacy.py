"""What a name, or two audits that differ by one person, could show of them."""

import numpy as np
import pandas as pd
import pytest

import fairrank
from benchmarks import privacy
from benchmarks.funnel import KEYS, Process
from fairrank.lake.tables import tables
from fairrank.privacy.rare_names import digest
from tests import commands
from tests.commands import files_holding

SENTENCE = "zq9 i was once called sam"
RARE = "(rare values)"
CELL = ["step", "occupation", "period", "attribute", "group_name"]


def audit(rows, **changes):
    return fairrank.audit(rows, **{"outcome": "stage", **KEYS, "date": "date", "quiet": True, "run_id": "a"} | changes)


@pytest.fixture(scope="module")
def beside_exact():
    audited = audit(Process(occupations=4, applications=3000, bias=0.8).export(0)).tables
    both = audited["funnel"].merge(audited["exact_funnel"], "outer", on=CELL, suffixes=("", "_exact"), indicator=True)
    return both, both[~both.withheld]


def test_every_row_stays_and_flags_and_findings_are_exact(beside_exact):
    both, shown = beside_exact
    assert "right_only" not in set(both._merge) and both.finding.any()
    assert both.finding.tolist() == both.finding_exact.eq(True).tolist()
    flagged = shown.dropna(subset="below_four_fifths")
    assert flagged.below_four_fifths.tolist() == flagged.below_four_fifths_exact.tolist()
    main = shown[shown.period.isna() & (shown.attribute != "sex × race")]
    assert main.below_four_fifths.tolist() == main.below_four_fifths_exact.tolist()
    for flag in ("small_group", "worst"):
        assert shown[flag].tolist() == shown[f"{flag}_exact"].tolist()
    assert not both[both.applicants_exact > 200].withheld.any()


def test_a_ratio_just_under_four_fifths_is_flagged_whatever_the_noise():
    for selected in (79, 80):
        hired = np.append(np.arange(200) < selected, np.arange(200) < 100)
        rows = pd.DataFrame({"job": "a", "sex": ["female"] * 200 + ["male"] * 200, "hired": hired})
        audited = fairrank.audit(rows, outcome="hired", occupation="job", sensitive="sex", quiet=True).tables
        assert set(audited["impact_ratios"].query("group_name == 'female'").below_four_fifths) == {selected == 79}


def test_the_noise_has_the_stated_size_and_no_figure_gives_a_count_back(beside_exact):
    _, shown = beside_exact
    large = shown[shown.applicants_exact > 5 * shown.noise]
    error = (large.applicants - large.applicants_exact) / large.noise
    assert abs(error.mean()) < 0.25 and 0.85 < error.std() < 1.15
    assert (shown[["applicants", "selected", "shortfall"]].fillna(0) % 5 == 0).all(axis=None)
    assert np.allclose(shown.rate, shown.selected / shown.applicants)
    compared = shown.dropna(subset="ratio")
    reference = compared.rate.where(compared.reference.eq(True)).groupby(
        [compared[name] for name in CELL[:4]], dropna=False
    )
    assert np.allclose(compared.ratio, compared.rate / reference.transform("max"))
    assert set(shown.adjusted_p.dropna()) <= {0.001, 0.05, 1}
    assert (shown.adjusted_p.dropna() >= shown.adjusted_p_exact.dropna()).all()


def test_an_open_interval_holds_the_exact_ratio(beside_exact):
    rows = beside_exact[1].dropna(subset="low")
    assert len(rows) > 200 and rows.ratio_exact.between(rows.low, rows.high).mean() > 0.92


def test_two_audits_do_not_show_a_newcomer():
    simple = next(iter(privacy.AUDITS.values()))
    right = [simple.guessed_right(seed, secret) for seed in range(15) for secret in ("group", "outcome")]
    assert np.mean(right) < 0.75


def test_what_did_not_change_keeps_its_noise_and_no_row_appears_for_a_newcomer():
    rows = Process(occupations=2, applications=400).export(1)
    rows = rows[(rows.job != "job 0") | (rows.race != "other")]
    newcomer = rows[:1].assign(id="new", race="other", stage="Offer", status="Closed")
    before, shuffled, after = (audit(given).tables for given in (rows, rows[::-1], pd.concat([rows, newcomer])))
    pd.testing.assert_frame_equal(before["funnel"], shuffled["funnel"])
    pd.testing.assert_frame_equal(before["funnel"][CELL], after["funnel"][CELL])
    pd.testing.assert_frame_equal(
        *(run["funnel"].query("occupation == 'job 1'")[["applicants", "selected"]] for run in (before, after))
    )
    assert not set(before["validation_results"].column_name) & {"sex", "race"}
    counts = [run["runs"].row_counts[0] for run in (before, after)]
    assert counts[0] == counts[1]


def test_an_attribute_of_many_groups_lists_only_those_that_show():
    rng = np.random.default_rng(0)
    town = np.where(rng.random(1500) < 0.5, "big", rng.integers(150, size=1500).astype(str))
    rows = pd.DataFrame(
        {
            "job": np.arange(1500) % 30,
            "town": town,
            "sex": rng.choice(["f", "m"], 1500),
            "hired": rng.random(1500) < 0.5,
        }
    )
    audited = fairrank.audit(rows, outcome="hired", occupation="job", sensitive=["town", "sex"], quiet=True).tables
    crossed = audited["impact_ratios"].query("attribute == 'town × sex' and occupation.notna()")
    assert crossed[crossed.withheld].group_name.isna().all() and crossed.withheld.sum() == 30


def applications():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"id": np.arange(400), "job": "a", "req": np.arange(400) % 8, "x": rng.normal(size=400)})
    rows = rows.assign(sex=rng.choice(["female", "male", "male"], 400).astype(object), y=rows.x + rng.normal(size=400))
    # One person's six applications are still one person's.
    rows.loc[:5, ["id", "sex"]] = 999, SENTENCE
    rows.loc[6:7, "sex"] = "zq8 two people"
    return rows


def test_a_rare_name_is_in_nothing_open_and_after_erase_in_no_byte(engine, tmp_path):
    applications().to_csv(tmp_path / "in.csv", index=False)
    source = f"{{kind: table, path: {tmp_path}/in.csv, id: id, occupation: job, pool: req, score: y, features: x, sensitive: sex}}"
    more = "methods: [cif_rank, fair_p50]\nsplits: {count: 1}\nranker: {max_steps: 5}"
    config = tmp_path / "c.yaml"
    config.write_text(f"dataset: x\nsource: {source}\n{more}")
    lake = tmp_path / "lake"
    common = ["--lake", lake, "--engine", engine]
    lines = [
        ["run", "--config", config, "--run-id", "study"],
        [
            "score",
            "--model-run",
            "study",
            "--method",
            "fair_p50",
            "--input",
            tmp_path / "in.csv",
            "--run-id",
            "night",
            "--allow-sensitive",
        ],
        ["audit", "--config", config, "--outcome", "y", "--scored", "--run-id", "audit"],
    ]
    outputs = [commands.fairrank(*command, *common) for command in lines]
    outputs.append(commands.fairrank("audit", "--config", config, "--outcome", "y", "--run-id", "again", *common))
    texts = [text for outcome in outputs for text in (outcome.out, outcome.err)]
    texts += [str(commands.rows(lake, f"FROM {name}")) for name, table in tables().items() if table.access == "open"]
    assert not [text for text in texts if "zq9" in text or "zq8" in text]
    assert commands.rows(lake, "SELECT DISTINCT run_id FROM impact_ratios WHERE group_name = ? ORDER BY 1", RARE) == [
        ("again",),
        ("audit",),
        ("study",),
    ]
    exact = "SELECT group_name, applicants FROM exact_impact_ratios WHERE run_id = 'audit' AND occupation IS NULL AND applicants < 9 ORDER BY 2"
    assert commands.rows(lake, exact) == [("zq8 two people", 2), (SENTENCE, 6)]

    (tmp_path / "ids.txt").write_text("999\n6")
    assert files_holding(lake, digest(SENTENCE))
    commands.fairrank("erase", "--ids", tmp_path / "ids.txt", *common)
    assert files_holding(lake, SENTENCE) == files_holding(lake, digest(SENTENCE)) == []
    assert commands.rows(lake, exact) == [("zq8 two people", 2), ("(erased value 1)", 6)]


def test_a_reranker_still_knows_a_rare_group_and_one_that_is_named_is_not_pooled():
    keys = {"id": "id", "occupation": "job", "pool": "req", "score": "y", "features": "x", "sensitive": "sex"}
    keys |= {"methods": ["fair_p90"], "splits": {"count": 1}, "ranker": {"max_steps": 5}, "quiet": True}
    night = pd.DataFrame({"id": range(30), "job": "a", "req": 0, "x": np.linspace(2, -2, 30), "sex": "male"})
    night.loc[[28, 29], "sex"] = SENTENCE, "zq8 two people"
    for protected, lifted in (({}, [True, True]), ({"sex": ["zq8 two people"]}, [False, True])):
        model = fairrank.study(applications(), protected=protected, **keys).model("fair_p90")
        assert (model.rank(night, allow_sensitive=True)["rank"][28:] <= 10).tolist() == lifted
