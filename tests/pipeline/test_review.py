"""`gap_sources`, `source.never` and `validity`, against pandas, SciPy and statsmodels."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as regressions
from scipy.stats import pearsonr

import fairrank
from benchmarks import validity as generated
from fairrank.errors import InputError, UsageError
from fairrank.metrics import validity

QUICK = {"methods": ["scorecard"], "splits": {"count": 3}, "ranker": {"max_steps": 10}, "quiet": True}
SOURCE = {"id": "id", "occupation": "job", "pool": "req", "score": "rating", "sensitive": ["sex", "race"]}


def applicants(size=3000):
    rng = np.random.default_rng(3)
    people = pd.DataFrame({"id": range(size), "req": np.arange(size) // 50, "test": rng.normal(size=size)})
    people["job"] = np.where(people.req % 2, "nurse", "clerk")
    people["sex"] = rng.choice(["female", "male", None], size, p=[0.45, 0.5, 0.05])
    people["race"] = np.where(people.id < 3, "sami", rng.choice(["black", "white", "asian"], size))
    people["years"] = rng.normal(8, 2, size) - 2 * (people.sex == "female")
    has = {word: rng.random(size) < 0.4 for word in ("golf", "sql", "rockstar", "payroll")}
    people["skills"] = np.where(has["golf"], "Golf; ", "") + np.where(has["sql"], "SQL; typing", "typing")
    people["text"] = np.where(has["rockstar"], "A Rockstar, who ", "One who ") + np.where(
        has["payroll"], "ran payroll", "ran it"
    )
    people["rating"] = people.test + 0.4 * people.years + sum(has.values()) + rng.normal(0, 0.5, size)
    return people


def study_of(people, **keys):
    features = {"features": ["test", "years", "skills", "text"], "kinds": {"skills": "list", "text": "text"}}
    return fairrank.study(people, **SOURCE | features | QUICK | keys)


@pytest.fixture(scope="module")
def reviewed():
    return study_of(applicants())


def held_out(study, people):
    scores = study.tables["rankings"].query("method == 'scorecard'")
    return scores.merge(
        people.assign(candidate_id=people.id.astype(str)).drop(columns=["pool", "occupation"], errors="ignore")
    )


def test_the_planted_feature_comes_first_and_the_points_add_up_to_the_gap(reviewed):
    gaps = reviewed.tables["gap_sources"]
    assert set(gaps.query("group_name == 'female'").sort_values("points").groupby("occupation").feature.first()) == {
        "years"
    }
    scores = held_out(reviewed, applicants()).replace({"race": {"sami": None}})
    totals = gaps.groupby(["occupation", "attribute", "group_name"]).points.sum()
    assert len(totals) == 2 * 5
    for (occupation, attribute, group), total in totals.items():
        known = scores[(scores.occupation == occupation) & scores[attribute].notna()]
        means = known.groupby(known[attribute] == group).predicted_score.mean()
        assert total == pytest.approx(means[True] - means[False], abs=1e-6)
    exact_groups = set(reviewed.tables["exact_gap_sources"].group_name)
    assert {"(rare values)", "female × black"} <= exact_groups - set(gaps.group_name)


def test_the_report_finds_gaps_that_run_both_ways(tmp_path):
    people = applicants().dropna()
    is_minority = people.id % 4 == 0
    people["sex"] = np.where(is_minority == (people.job == "nurse"), "male", "female")
    people["test"] -= is_minority
    people["rating"] -= is_minority
    page = study_of(people).report(tmp_path / "report.html").read_text()
    assert re.search("sex minority score [3-9].* costs them most is “test”", page)


def test_ten_points_are_a_deviation_and_each_item_has_its_own(reviewed):
    model = reviewed.model("scorecard")
    people = applicants()
    assert model.rank(people).groupby("occupation").predicted_score.std().between(9, 11).all()
    skills = model.explain(people).query("feature == 'skills'")
    assert np.allclose(skills["items"].map(lambda items: sum(items.values())), skills.points)
    person = people.id[people.skills == "Golf; SQL; typing"].iloc[0]
    golf = skills.set_index("candidate_id")["items"][str(person)]["golf"]
    assert f"{golf:+.1f}  golf" in model.explain_one(people, person)


def test_a_barred_item_or_term_is_as_if_not_given(reviewed, capsys):
    people = applicants()
    edited = study_of(people, never={"skills": ["GOLF", "polo"], "text": "rockstar"}, quiet=False)
    assert "no application has the item 'polo' in skills" in capsys.readouterr().err
    cleaned = people.assign(
        skills=people.skills.str.replace("Golf; ", ""), text=people.text.str.replace("Rockstar", "")
    )
    by_hand = study_of(cleaned)
    assert (
        edited.model("scorecard")
        .rank(people)
        .predicted_score.equals(by_hand.model("scorecard").rank(cleaned).predicted_score)
    )
    assert {"golf", "rockstar"} <= set(reviewed.tables["scorecards"].level) - set(edited.tables["scorecards"].level)


@pytest.mark.parametrize(
    ("keys", "error", "message"),
    [
        ({"never": {"years": [3]}}, InputError, "read as a number"),
        ({"never": {"sex": ["male"]}}, UsageError, "unknown feature"),
        ({"criteria": ["test"]}, UsageError, "both a feature and a criterion"),
        ({"criteria": ["later"], "given": "later"}, UsageError, "both a criterion and given"),
        ({"criteria": ["later"], "requires": {"Good": "later > 3"}}, UsageError, "only after the judgement"),
        ({"criteria": ["later"]}, InputError, "300 of the 600 cells of 'later' are no number"),
    ],
)
def test_a_setting_that_would_mislead_is_refused(keys, error, message):
    with pytest.raises(error, match=message):
        study_of(applicants(600).assign(later=["3", "Exceeds"] * 300), **keys)


def test_validity_is_what_other_libraries_find():
    people = generated.applicants(generated.World("", women_above=0.6), seed=1).assign(occupation="one")
    # The same hire also applied in vain, and a file that is joined by person gives that row the rating too.
    in_vain = people[people.hired == 1][:30].assign(pool=lambda rows: rows.pool + 1, hired=0, test=-3.0)
    people = pd.concat([people, in_vain], ignore_index=True)
    study = fairrank.study(people, **generated.SOURCE | QUICK)
    scores = study.tables["rankings"].query("method == 'scorecard'").astype({"pool": int})
    scores = scores.merge(people.rename(columns={"id": "candidate_id"}))
    scores["x"] = scores.groupby("split").predicted_score.transform(lambda x: (x - x.mean()) / x.std(ddof=0))
    hires = scores[scores.hired == 1].sort_values("split").drop_duplicates("candidate_id")
    rows = study.tables["validity"].query("method == 'scorecard' and criterion == 'rating' and occupation.isna()")
    everyone, women, _ = rows.itertuples()

    seen = pearsonr(hires.x, hires.rating)
    assert everyone.applicants == len(hires)
    assert (everyone.correlation, everyone.low, everyone.high) == pytest.approx(
        (seen.statistic, *seen.confidence_interval()), abs=1e-5
    )
    r = seen.statistic
    u = 1 / hires.x.std()
    assert everyone.corrected == pytest.approx(r * u / np.sqrt(1 - r**2 + r**2 * u**2), abs=1e-5)

    hires = hires.assign(woman=(hires.gender == "female").astype(int))
    one_line, two_heights, two_lines = (
        regressions.ols(f"rating ~ {terms}", hires).fit() for terms in ("x", "x + woman", "x * woman")
    )
    expected = np.array([two_heights.params.woman, *two_heights.conf_int().loc["woman"]]) / hires.rating.std()
    assert (women.above_others, women.above_others_low, women.above_others_high) == pytest.approx(expected, abs=1e-5)
    assert women.one_line_p == pytest.approx(two_lines.compare_f_test(one_line)[1], abs=1e-6)

    blind = fairrank.study(people, **generated.SOURCE | QUICK | {"criteria": []})
    assert blind.tables["rankings"].drop(columns="run_id").equals(study.tables["rankings"].drop(columns="run_id"))


def test_under_a_rating_anyone_with_a_criterion_is_a_hire():
    people = applicants(1000).assign(rating=lambda rows: rows.rating.round() - 5, later=lambda rows: rows.test)
    study = study_of(people, criteria=["later"])
    assert study.tables["validity"].applicants.max() == study.tables["rankings"].candidate_id.nunique()


@pytest.mark.parametrize(("rated", "counts"), [(0, {0}), (3, {None}), (20, set(range(5, 21)))])
def test_too_few_hires_get_no_figure_but_the_number_needed(rated, counts, tmp_path):
    people = generated.applicants(generated.World("", pools=30), seed=2)
    people.loc[people.rating.dropna().index[rated:], ["rating", "retained"]] = None
    study = fairrank.study(people, **generated.SOURCE | QUICK)
    rows = study.tables["validity"]
    assert set(rows.applicants.astype(object).replace({np.nan: None})) <= counts
    assert rows.correlation.isna().all() and set(rows.needed) == {194}
    assert "About 194 are needed" in study.report(tmp_path / "report.html").read_text()


def test_the_corrected_interval_holds_the_truth_19_times_in_20():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 800))
    y = 0.4 * x + np.sqrt(1 - 0.4**2) * rng.normal(size=x.shape)
    hired = np.argsort(-x - 0.5 * rng.normal(size=x.shape))[:, :80]
    dx, dy = (np.take_along_axis(values, hired, 1) for values in (x, y))
    dx -= dx.mean(axis=1, keepdims=True)
    dy -= dy.mean(axis=1, keepdims=True)
    hires = validity.Moments(np.full(len(x), 79), (dx * dx).sum(1), (dx * dy).sum(1), (dy * dy).sum(1))
    corrected = validity.corrected(hires, x.var(axis=1), np.full(len(x), 800))
    assert 0.935 < np.mean((corrected.low < 0.4) & (corrected.high > 0.4)) < 0.965
