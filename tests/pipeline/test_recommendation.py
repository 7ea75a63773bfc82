"""Which ranker do we deploy?"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import fairrank
from tests.commands import fairrank as command
from tests.commands import rows
from tests.pipeline.test_figures import people
from tests.pipeline.test_figures import study as small
from tests.report.browser import first_screen, needs_browser

PLANTED_SETTINGS = [
    "source.applicants=16000",
    "source.occupations=4",
    "source.pool_size=100",
    "methods=[original, scorecard, auto, det_greedy, random]",
    "splits.count=3",
]
PROTECTED_IN_100 = """
    SELECT 100 * avg(protected::int)
    FROM (FROM rankings WHERE method = ? QUALIFY split = min(split) OVER (PARTITION BY candidate_id))
    JOIN sensitive_attributes USING (candidate_id, occupation)
    JOIN (FROM group_sizes WHERE split = 0) USING (occupation, group_name)
    WHERE rank <= 10
"""


class PlantedStudy(NamedTuple):
    lake: Path
    printed: str


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    lake = tmp_path_factory.mktemp("planted") / "lake"
    options = [word for setting in PLANTED_SETTINGS for word in ("--set", setting)]
    return PlantedStudy(lake, command("run", "--config", "demo", *options, "--lake", lake, "--run-id", "r").out)


def test_on_planted_bias_the_fairer_scorecard_is_recommended_in_ten_lines(planted):
    lake, printed = planted
    assert printed.startswith("Recommended: auto.")
    assert len(printed.splitlines()) <= 10
    assert dict(rows(lake, "SELECT method, excluded FROM standings WHERE excluded IS NOT NULL")) == {
        "det_greedy": "it reads the group when it ranks",
        "random": "it is the control",
    }
    [(more, clear)] = rows(lake, "SELECT more_of_group, clear_change FROM recommendations WHERE group_name IS NULL")
    [(under_auto,)] = rows(lake, PROTECTED_IN_100, "auto")
    [(under_original,)] = rows(lake, PROTECTED_IN_100, "original")
    assert clear
    assert more == pytest.approx(under_auto - under_original, abs=0.06)
    assert f"{round(more)} more applicants" in printed


def test_score_and_load_model_take_the_recommended_method(planted, tmp_path):
    new = people(30, 1).rename(columns={"job": "occupation", "req": "pool", "x": "test_score", "z": "experience"})
    new.assign(occupation="chef", education=0, writing_style=0).to_csv(tmp_path / "new.csv", index=False)
    command("score", "--lake", planted.lake, "--model-run", "r", "--input", tmp_path / "new.csv", "--run-id", "s")
    assert rows(planted.lake, "SELECT DISTINCT method FROM scores") == [("auto",)]
    assert fairrank.load_model(planted.lake, "r").method.name == "auto"


def test_consistency_tells_a_ranker_from_a_shuffle_where_ynn_does_not(planted):
    consistency = dict(rows(planted.lake, "SELECT method, consistency FROM summary"))
    ynn = dict(rows(planted.lake, "SELECT method, ynn FROM summary"))
    assert consistency["original"] > 0.5
    assert abs(consistency["random"]) < 0.05
    assert abs(ynn["original"] - ynn["random"]) < 0.05


def test_a_flag_that_a_shuffle_raises_is_not_beyond_chance(planted):
    flags = """
        SELECT subject, count(DISTINCT occupation) FILTER (beyond_chance)
        FROM impact WHERE subject IN ('original', 'random') GROUP BY 1
    """
    assert dict(rows(planted.lake, flags)) == {"original": 4, "random": 0}
    rng = np.random.default_rng(0)
    fair = people(24_000, 1).assign(
        job=np.arange(24_000) // 120, race=rng.choice(list("abcd"), 24_000), hired=rng.random(24_000) < 0.25
    )
    audit = fairrank.audit(fair, outcome="hired", occupation="job", sensitive=["sex", "race"], quiet=True)
    ratios = audit.tables["exact_impact_ratios"]
    by_occupation = ratios.groupby("occupation")[["below_four_fifths", "beyond_chance"]].any().mean()
    assert by_occupation.below_four_fifths > 0.9
    assert by_occupation.beyond_chance <= 0.05


@needs_browser
@pytest.mark.parametrize("width", [1280, 390])
def test_the_first_screen_holds_the_decision_and_no_label_overlaps(planted, tmp_path, width):
    command("report", "--lake", planted.lake, "--run-id", "r", "--out", tmp_path / "r.html")
    seen = first_screen((tmp_path / "r.html").read_text(), tmp_path, width)
    assert all(words in seen["first"] for words in ("Recommended: auto", "every 100 shortlisted", "may be biased"))
    assert seen["bottom"] < 800
    assert len(seen["first"].split()) < 150
    assert seen["overflow"] == seen["overlaps"] == 0


@pytest.mark.parametrize("seed", range(3))
def test_without_signal_nothing_is_recommended_and_a_method_must_be_named(seed):
    noise = np.random.default_rng(seed + 50).random(1200)
    study = small(people(1200, 20, seed=seed).assign(y=noise), methods=["scorecard"])
    assert list(study.tables["recommendations"].method) == [None]
    with pytest.raises(fairrank.UsageError, match=r"recommends no method.*name one of original, scorecard"):
        study.model()


def test_thin_data_says_how_much_would_settle_it():
    assert "4 tested pools" in small(people(120, 4), splits={"count": 1}).tables["recommendations"].reason[0]
    faint = people(300, 10).assign(y=lambda rows: 0.12 * rows.y + np.random.default_rng(1).normal(size=300))
    [advice] = small(faint).tables["recommendations"].itertuples()
    assert advice.method is None
    assert advice.more_data > 1
    assert "times as many decided applications" in advice.reason


def test_an_explained_ranker_is_preferred_within_the_budget_and_not_beyond_it():
    interacting = people(3000, 30).assign(y=lambda rows: rows.x * rows.z + 0.3 * rows.z)
    assert small(people(1500, 15), methods=["scorecard"]).model().method.name == "scorecard"
    study = small(interacting, methods=["scorecard"], ranker={}, splits={"count": 1})
    assert study.model().method.name == "original"


def test_a_given_score_that_copies_the_judgement_is_not_recommended():
    study = small(people(1500, 15).assign(vendor=lambda rows: 10 * rows.y), given="vendor", budget=0)
    assert study.model().method.name == "original"
    assert "the given score was found to be a leak" in repr(study)


def test_a_network_is_not_recommended_against_the_users_directions():
    study = small(people(1500, 15), methods=["scorecard"], directions={"x": "down"})
    assert study.model().method.name == "scorecard"
    assert study.summary.set_index("method").ndcg.idxmax() == "original"


def test_the_first_screen_names_a_group_that_is_plainly_held_back_and_what_was_not_tested(real_data):
    keys = {"occupation": "Position", "score": "Combine", "features": ["Oral", "Written"], "sensitive": ["Race"]}
    printed = repr(fairrank.study(real_data / "pools/ricci.csv", **keys, methods=["scorecard"], quiet=True))
    assert "still shortlists" in printed or "clearly under four-fifths" in printed
    assert "1 occupation could not be tested" in repr(small(people(600, 6).assign(job=["a"] * 597 + ["b"] * 3)))


@pytest.mark.parametrize("per_occupation", [True, False])
def test_a_ranker_that_collapsed_is_counted_never_better_and_ruled_out(per_occupation):
    # Both features raise the judgement, so a scorecard that may only take points away for them has none.
    applicants = people(2400, 24).assign(job=lambda rows: rows.req % 2)
    card = {"name": "card", "ranker": {"kind": "scorecard", "per_occupation": per_occupation}}
    tables = small(applicants, methods=[card], directions={"x": "down", "z": "down"}).tables
    overall = tables["averages"].query("occupation.isna()").set_index("method")
    assert overall.collapsed.to_dict() == {"original": 0, "card": 2}
    gaps = tables["comparisons"].query("metric == 'parity_gap'")
    assert "better" not in set(gaps.verdict)
    assert set(gaps.note) == {"the fit collapsed", "the gain rests on fits that collapsed"}
    assert tables["standings"].set_index("method").excluded["card"] == "many of its fits collapsed"
