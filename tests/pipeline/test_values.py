"""Columns and cells as they really come: protected traits, codes for unknown, templates, typography, lists and dates."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import RidgeCV

import fairrank
from fairrank.errors import InputError
from fairrank.features.items import items, kind_of, looks_like

QUICK = {"id": "id", "occupation": "job", "pool": "req", "score": "y", "sensitive": ["sex"], "quiet": True}
QUICK |= {"methods": ["scorecard"], "splits": {"count": 1}, "ranker": {"max_steps": 10}}


def people(seed, count=1200):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"id": np.arange(count), "job": "a", "req": np.arange(count) // 40})
    rows = rows.assign(sex=rng.choice(["female", "male"], count), years=rng.integers(0, 21, count).astype(float))
    return rows.assign(
        y=rows.years / 6 + rng.normal(size=count), date=pd.Timestamp("2026-01-01") + pd.to_timedelta(rows.req * 7, "D")
    )


def study(rows, features, **changes):
    return fairrank.study(rows, features=features, **QUICK | changes)


def audit(data, **changes):
    return fairrank.audit(
        data, **{"outcome": "y", "occupation": "job", "sensitive": "sex", "quiet": True} | changes
    ).tables


def test_a_column_that_names_a_protected_trait_is_left_out_unless_allowed(capsys):
    rows = people(0)
    rng = np.random.default_rng(1)
    traits = ["HispanicLatino", "Veteran", "Disability", "MaritalDesc", "Zip Code"]
    sound = ["Class of Licence", "Work Authorization"]
    rows = rows.assign(**{name: rng.choice(["a", "b"], len(rows)) for name in (*traits, *sound)})
    usage = study(rows, ["years", *traits, *sound], allow=["Veteran"], quiet=False).tables["feature_usage"]
    assert set(usage.query("status == 'used'").feature) == {"years", "Veteran", *sound}
    assert "Zip Code is left out (stand_in). Its name says that it holds a home postcode" in capsys.readouterr().err


def test_a_code_for_unknown_is_missing_in_training_and_in_scoring(capsys):
    rows = people(0)
    coded, blank = (rows.assign(years=rows.years.mask(rows.index % 10 == 0, value)) for value in (999, np.nan))
    model = study(coded, ["years"], quiet=False).model("scorecard")
    assert "years: 999 lies far outside the other values, and counts as missing" in capsys.readouterr().err
    assert model.rank(coded).predicted_score.equals(
        study(blank, ["years"]).model("scorecard").rank(blank).predicted_score
    )
    # Alone in a file, and also if the study never saw it.
    scores = model.rank(rows[:3].assign(years=[999, 9999, np.nan])).predicted_score
    assert scores.nunique() == 1


def test_the_user_names_other_values_or_keeps_a_far_one():
    rows = people(0).assign(degree=["BSc", "MSc", "n.k."] * 400, hours=[999] * 100 + list(range(20, 40)) * 55)
    rows["years"] = rows.years.astype(object).mask(rows.index % 3 > 0, "not asked")
    missing = {"years": ["Not asked", 7], "degree": "N.K.", "hours": []}
    stored = study(rows, ["years", "degree", "hours"], missing=missing).tables["candidates"]
    numbers = pd.DataFrame(stored.features.tolist())
    degrees = pd.DataFrame(stored.categories.tolist()).degree
    assert set(numbers.years.dropna()) == set(range(21)) - {7} and (numbers.hours == 999).sum() == 100
    assert set(degrees) == {"bsc", "msc", None}


def test_a_date_that_stands_for_unknown_is_none():
    rows = people(0)
    rows = rows.assign(
        date=rows.date.astype(str), licence=(rows.date - pd.to_timedelta(rows.id % 500, "D")).astype(str)
    )
    rows.loc[rows.index % 10 == 0, "licence"] = "9999-12-31"
    rows.loc[rows.index % 40 == 39, "date"] = "1900-01-01"
    tables = study(rows, ["years", "licence"], date="date").tables
    assert pd.DataFrame(tables["candidates"].features.tolist()).licence.isna().sum() == 120
    tested = tables["splits"].query("split == 1").astype({"pool": int}).groupby("held_out").pool
    assert tested.max()[False] < tested.min()[True]


def test_an_evening_belongs_to_its_own_month_however_it_is_written(tmp_path):
    rows = pd.DataFrame({"job": "a", "sex": ["f", "m"] * 10, "y": [0, 0, 1, 1] * 5})
    moments = ["2026-03-31T21:30:00-05:00", "2026-04-01T00:30:00+09:00"]
    serials = [46112.9, 46113]
    (tmp_path / "serials.csv").write_text(rows.assign(date=np.repeat(serials, [12, 8])).to_csv(index=False))
    zoned = pd.to_datetime(np.repeat(["2026-03-31 21:30", "2026-04-01 00:30"], [12, 8])).tz_localize("America/New_York")
    mixed = [pd.Timestamp(moment) for moment in np.repeat(moments, [12, 8]).tolist()]
    columns = (np.repeat(moments, [12, 8]), zoned, mixed)
    for data in (*(rows.assign(date=column) for column in columns), tmp_path / "serials.csv"):
        funnel = audit(data, date="date", period="month")["exact_funnel"].query("occupation.isna()")
        assert funnel.groupby("period").applicants.sum().to_dict() == {"2026-03": 12, "2026-04": 8}


def test_a_named_column_that_mostly_cannot_be_read_stops_the_job():
    rows = people(0, 200).assign(date=["2026-01-05"] * 20 + ["zq9 spring"] * 180)
    with pytest.raises(InputError, match=r"row 21, column 'date': this cell is no date, nor are 179 more") as refusal:
        audit(rows, date="date")
    assert "zq9" not in str(refusal.value)
    with pytest.raises(InputError, match="column 'date': this cell is no number"):
        study(rows, ["years", "date"], kinds={"date": "number"})


def resumes(seed, count=2400):
    rng = np.random.default_rng(seed + 10)
    rows = people(seed, count)
    deeds = {"closed the books and trained two clerks": 2, "ran the payroll for a small firm": 1, "sorted the post": 0}
    starts = ["Available from next month.", "Can start at once.", "Needs notice of four weeks."]
    deed = rng.choice(list(deeds), count)
    text = np.where(rows.sex == "female", "She ", "He ") + pd.Series(deed) + ". " + rng.choice(starts, count)
    merit = pd.Series(deed).map(deeds) + rows.years / 10
    return rows.assign(resume=text, merit=merit, y=merit + rng.normal(size=count))


@pytest.mark.parametrize("kinds", [{}, {"resume": "text"}])
def test_a_templated_resume_is_text_and_is_learnt_from_as_well_as_by_a_ridge(kinds):
    past = resumes(0)
    new = resumes(1)
    studied = study(past, ["years", "resume"], kinds=kinds, methods=["original"], ranker={})
    assert studied.tables["feature_usage"].set_index("feature").loc["resume", ["kind", "status"]].tolist() == [
        "text",
        "used",
    ]
    words = CountVectorizer(binary=True).fit(past.resume)
    inputs = [np.column_stack([rows.years, words.transform(rows.resume).toarray()]) for rows in (past, new)]
    ridge = np.corrcoef(RidgeCV().fit(inputs[0], past.y).predict(inputs[1]), new.merit)[0, 1]
    model = studied.model("original")
    scores = model.rank(new).predicted_score
    assert scores.corr(new.merit) > ridge - 0.04
    assert model.rank(new.assign(resume=new.resume.str.replace("She", "He"))).predicted_score.equals(scores)


def test_the_long_answers_of_a_question_stay_a_category():
    answers = [
        "Yes, I am allowed to work here without a visa.",
        "No, I will need a sponsor for the role.",
        "I am not sure of that yet.",
    ]
    assert kind_of(looks_like(pa.array(answers * 50))) == "category"


@pytest.fixture(scope="module")
def worded():
    rows = people(0)
    rng = np.random.default_rng(2)
    finance, hindi, listed = rng.random((3, len(rows))) < 0.4
    text = "worked for some years in " + pd.Series(np.where(finance, "finance", "retail")) + " and also in "
    text += pd.Series(np.where(hindi, "लेखांकन", "खाना")) + " " + rows.id.astype(str)
    skills = [["financial planning", "sql"] if has else ["sql"] for has in listed]
    rows = rows.assign(text=text, skills=skills, y=rows.y + finance + hindi + listed)
    return rows, study(rows, ["text", "skills"], directions={"text": "any"})


def test_typography_costs_no_points_and_devanagari_words_stay_whole(worded):
    rows, studied = worded
    model = studied.model("scorecard")
    assert "लेखांकन" in set(studied.tables["scorecards"].level)
    spellings = ["financ", "\ufb01nanc", "fi\u00adnanc", "fin\u200banc", "\u2060financ", "ｆｉｎａｎｃ"]
    for column, template in (("text", "worked in {}e"), ("skills", "sql; {}ial planning")):
        cells = [template.format(spelling) for spelling in (*spellings, "other")]
        scores = model.rank(rows[:7].assign(**{"text": "x", "skills": "x", column: cells})).predicted_score
        assert scores[:6].nunique() == 1 and scores[0] > scores[6]
    broken = model.rank(rows[:2].assign(text=["in finance", "in fi\u00ad\nnance"], skills="x"))
    assert broken.predicted_score.nunique() == 1


def test_real_lists_are_lists_in_every_format(worded, tmp_path):
    rows, studied = worded
    model = studied.model("scorecard")
    rows = rows[:60]
    assert studied.tables["feature_usage"].set_index("feature").kind["skills"] == "list"
    rows.to_parquet(tmp_path / "a.parquet")
    rows.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    rows.assign(skills=rows.skills.map(np.array)).to_csv(tmp_path / "numpy.csv", index=False)
    expected = model.rank(rows.assign(skills=rows.skills.str.join("; "))).predicted_score.tolist()
    for data in (rows, rows.assign(skills=rows.skills.map(np.array)), *tmp_path.iterdir()):
        assert model.rank(data).predicted_score.tolist() == expected
    printed = ["['a b' 'c']", "[\"it's\" 'c'\n 'd']", "[1 22]", "[]"]
    assert items(pa.array(printed)).to_pylist() == [["a b", "c"], ["c", "d", "it's"], ["1", "22"], []]


@pytest.mark.parametrize("right", [True, False])
def test_bands_from_pandas_cut_are_a_category(right):
    bands = pd.cut(pd.Series(range(100)), range(-10, 120, 10), right=right).astype(str)
    assert kind_of(looks_like(pa.array(bands))) == "category"


def test_an_attribute_may_come_from_pandas_cut_or_be_a_list():
    rows = people(0, 200)
    rows = rows.assign(
        age=pd.cut(rows.years, [-1, 9.5, 19]), race=[["White", "Black"], ["Black", "White"], ["Asian"], []] * 50
    )
    sizes = audit(rows, sensitive=["age", "race"])["exact_impact_ratios"].query("occupation.isna()")
    sizes = sizes.set_index(["attribute", "group_name"]).applicants
    young = (rows.years <= 9).sum()
    old = rows.years.between(10, 19).sum()
    outside = (rows.years == 20).sum()
    assert sizes["age"].to_dict() == {"(-1, 9.5]": young, "(9.5, 19]": old, "unknown": outside}
    assert sizes["race"].to_dict() == {"asian": 50, "black; white": 100, "unknown": 50}
