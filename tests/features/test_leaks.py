import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from benchmarks import exports
from benchmarks.features import cells, judged
from fairrank.config.sources import DemoSource
from fairrank.features.column_names import forbidden
from fairrank.features.items import kind_of, looks_like
from fairrank.features.leaks import screen
from fairrank.sources import demo


def findings(
    rows, features, score="score", occupation="Job Family", pool="pool", groups=("gender", "race"), staged=True
):
    """Screens a DataFrame's features, and returns the findings by feature."""
    values = {}
    kinds = {}
    for name in features:
        column = rows[name]
        if column.dtype.kind == "M":
            values[name] = pa.array((column - pd.Timestamp(0)).dt.days.astype(float))
            kinds[name] = "date"
        elif column.dtype.kind in "fib":
            values[name] = pa.array(column.astype(float), from_pandas=True)
            kinds[name] = "number"
        else:
            values[name] = cells(column.str.lower())
            kinds[name] = kind_of(looks_like(values[name]))
    codes = {name: pd.factorize(rows[name].replace(-1, np.nan))[0] for name in (occupation, pool, *groups)}
    groupings = {name: codes[name] for name in groups}
    screened = screen(values, kinds, rows[score].to_numpy(float), codes[occupation], codes[pool], groupings, staged)
    return {finding.feature: finding for finding in screened}


def statuses(*given, **more):
    return {name: finding.status for name, finding in findings(*given, **more).items()}


@pytest.fixture(scope="module")
def past():
    rows = judged(exports.export(2, 4000))
    dates = ["Application Date", "Birth Date", "Offer Date", "Last Certification"]
    return rows.assign(**{name: pd.to_datetime(rows[name]) for name in dates})


def test_the_export_repeats_and_new_applicants_are_not_yet_judged():
    assert exports.export(3, 300).equals(exports.export(3, 300))
    assert exports.export(3, 3000)["Candidate ID"].duplicated().any()
    assert exports.new_applicants(3, 50)[list(exports.KNOWN_LATER)].isna().all(axis=None)


def test_an_export_has_its_leaks_and_stand_ins_named_and_nothing_else(past):
    by_feature = findings(past.assign(unused=np.nan), [*exports.SOURCE["features"], "merit", "unused"])
    expected = dict.fromkeys(exports.LEAKS, "leak") | dict.fromkeys(exports.STAND_INS, "stand_in") | {"unused": "empty"}
    assert {name: finding.status for name, finding in by_feature.items()} == expected
    assert f"100% of {(past['score'] > 0).sum():,} applications" in by_feature["Test Score"].reason
    assert not any(reason.lower() in by_feature["Rejection Reason"].reason for reason in exports.words.REASONS)


def test_leaks_are_found_under_any_name(past):
    luck = np.random.default_rng(0).random(len(past))
    stage = past["score"]
    test = past["Test Score"]
    nurse = past["Job Family"] == "Nurse"
    hidden = {
        "in one family": test.where(nurse),
        "late in one family": test.where(nurse, 70 + 10 * past["merit"]),
        "taken by some": test.where(luck < 0.3),
        "also held by some who failed": test.mask((stage == 0) & (luck < 0.15), 40),
        "zero for a blank": test.fillna(0),
        "always filled": past["Rejection Reason"].fillna("none"),
        "recoded": stage.map(dict(enumerate("dacb"))),
        "recoded with errors": stage.where(luck > 0.02, 1) * 10,
        "last step": past["Application Date"] + pd.to_timedelta(30 * stage + (10 * luck).astype(int), "D"),
        "note": past["Candidate ID"]
        + np.where(stage > 1, " is to be invited to the site", " is not a fit for the role"),
    }
    assert statuses(past.assign(**hidden), hidden) == dict.fromkeys(hidden, "leak")


def test_strong_features_and_knock_out_questions_stay(past):
    luck = np.random.default_rng(0).random(len(past))
    stage = past["score"]
    sound = {
        "test": stage + 0.5 * np.random.default_rng(1).normal(size=len(past)),
        "may work here": (stage > 0) | (luck < 0.7),
        "licence": past["Last Certification"].fillna(past["Application Date"]).where((stage > 0) | (luck < 0.5)),
        "referrer": past["Location"].where(luck < 0.05 * (1 + stage)),
        "asked of nurses": past["merit"].where(past["Job Family"] == "Nurse"),
    }
    assert statuses(past.assign(**sound), sound) == {}


@pytest.mark.parametrize("seed", range(5))
def test_a_feature_whose_blanks_were_judged_lower_stays(seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"job": rng.integers(3, size=3000), "gender": rng.integers(2, size=3000), "pool": 0})
    years = rng.gamma(3, 3, len(rows)).round()
    blank = rng.random(len(rows)) < 0.25
    rows["score"] = 0.1 * years - 1.2 * blank + 0.5 * rng.normal(size=len(rows))
    rows["Years"] = np.where(blank, np.nan, years)
    rows["Later"] = np.where((rows.score > rows.score.quantile(0.3)) & (rng.random(len(rows)) < 0.9), years, np.nan)
    assert statuses(rows, ["Years", "Later"], occupation="job", groups=["gender"], staged=False) == {"Later": "leak"}


def test_stand_ins_are_found_under_any_name(past):
    hidden = {
        "a": past["Birth Date"],
        "b": (past["Application Date"] - past["Birth Date"]).dt.days // 365,
        "c": past["Graduation Year"],
        "d": past["Resume"].str.split().str[0],
        "e": past["gender"] * 2.0,
    }
    rows = past.assign(**hidden, over_40=(hidden["b"] > 40).astype(int))
    status_of = statuses(rows, [*hidden, "Years of Experience", "Last Certification"], groups=("gender", "over_40"))
    assert status_of == dict.fromkeys(hidden, "stand_in")


def test_names_of_stand_ins():
    for name in [
        "DOB",
        "dateOfBirth",
        "birth_year",
        "Age",
        "Age (years)",
        "Grad Year",
        "Year of graduation",
        "Geburtsdatum",
    ]:
        assert forbidden(name), name
    for name in [
        "years of experience",
        "Average",
        "Stage",
        "Language",
        "Certificate age",
        "Grade",
        "Job Title",
        "School name",
    ]:
        assert not forbidden(name), name


def test_the_demo_has_no_leak_but_its_copies_of_the_score():
    source = DemoSource(applicants=4000, occupations=3)
    rows = pa.table(demo.block(source, 0)).to_pandas().assign(copy=lambda rows: np.exp(rows["score"]).round(2))
    status_of = statuses(rows, [*source.features, "hired", "copy"], "score", "occupation", "pool", ["gender"], False)
    assert status_of == {"hired": "leak", "copy": "leak"}


@pytest.mark.parametrize(
    ("file", "score", "occupation", "groups", "expected"),
    [
        ("law_data.csv", "ZFYA", "region_first", ["sex", "race"], {}),
        ("ricci.csv", "Combine", "Position", ["Race"], {}),
        ("COMPAS.csv", "Y", "all", ["G", "R"], {"GR": "stand_in"}),
        ("IT Salary Survey EU  2020.csv", "Yearly_brutto_salary_EUR", "Position", ["Gender"], {"Age": "stand_in"}),
    ],
)
def test_real_data_has_no_false_findings(real_data, file, score, occupation, groups, expected):
    rows = pd.read_csv(real_data / "pools" / file).assign(all=0).dropna(subset=[score, occupation])
    features = rows.columns.difference([score, occupation, *groups])
    assert statuses(rows, features, score, occupation, occupation, groups, False) == expected


def test_names_of_protected_traits():
    traits = """HispanicLatino, RACE_DESC, EEOEthnicity, raceethnicity, Country of Origin, Origin, Nationality,
        CitizenDesc, us_citizen, Religion, is_disabled, Disability Status, ProtectedVeteran, VETSTATUS, Pregnant?,
        MaritalDesc, MARITALSTATUSID, MarriedID, Number of children, Family Status, Dependents, Sexual Orientation,
        Orientation, LGBTQ+, Zip, Zip Code, ZIPCODE, zip5, home_postcode, PostalCode, PLZ, Familienstand,
        Schwerbehinderung, GenderID, is_female, Black or African American, Native Language,
        Do you have a disability under the law?, Do you experience a disability?, Gender (required by law),
        Veteran status (as defined by federal law), Race (for research purposes), Job Applicant Zip, Driver gender,
        Degree of disability, Sex on licence, Disability certificate,
        Do you have children?, Armed Forces, Green Card, PRIMARYETHNICITY"""
    sound = """Class of Licence, Work Authorization, Job Family, Job Location Zip, Veterinary licence, Trace analysis,
        Grace, Customer orientation, Orientation completed, Disability care experience, Works with children,
        Original score, Black belt, Parent company, Middlesex, Essex office, Languages, Postgraduate, Relocation,
        Marriage and Family Therapist License, Race Car Driver, Experience with veterans, Immigration law,
        Years at Postal Service, Zip of the job, Sexual harassment training"""
    assert [name for name in traits.split(",") if not forbidden(name.strip())] == []
    assert [name for name in sound.split(",") if forbidden(name.strip())] == []
