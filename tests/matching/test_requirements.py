import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairrank.matching.requirements import MOST_REQUIREMENTS, Job, Opening
from fairrank.matching.summary import most_points

ADVERT = """Senior Data Engineer (m/f/d)
Acme is a leading provider of logistics software with 30 years of experience. Founded in 1994, we use Kubernetes.

What you'll do:
* Design and maintain streaming data pipelines

What we're looking for
* 5+ years of experience in data engineering
* Strong proficiency in Python and SQL; experience with Spark, Airflow or dbt
* Native English speaker, under 35
* Experience with Terraform is a plus

Bonus points
* C++

Perks & Benefits
* Free Tableau training

Acme is an equal opportunity employer, and hires without regard to race."""


def asked(description=None, **cells):
    job = Job(Opening(description=description, **cells), {})
    return {requirement.text: requirement.required for requirement in job.requirements}


def test_a_sentence_may_end_in_the_language_r():
    assert asked("You must know SQL and R. Python is a plus.") == {"SQL": True, "R": True, "Python": False}


def test_an_advert_gives_its_required_and_preferred_and_nothing_else():
    assert asked(ADVERT) == {
        "5 years of experience": True,
        "Python": True,
        "SQL": True,
        "Spark or Airflow or dbt": True,
        "Design and maintain streaming data pipelines": False,
        "Terraform": False,
        "C++": False,
        "Has worked as Data Engineer": False,
    }
    assert Job(Opening(description=ADVERT), {}).left_out == ["Native English speaker", "under 35"]


@pytest.mark.parametrize(
    "description",
    [
        "You must know SQL and wound care. Phlebotomy is preferred. We offer free parking and an Excel course.",
        "Requirements: SQL, wound care. Nice to have: Phlebotomy. Benefits: gym, Excel courses.",
        "<h3>Requirements</h3><ul><li>SQL</li><li>wound care</li></ul><p>Desirable</p><ul><li>Phlebotomy</li></ul>",
        "## Must haves\n1. SQL\n2. wound care\n## **Preferred**\n- Phlebotomy\n## About Acme\nOur people love Excel.",
        "Skills that we need:\n- SQL\n- wound care\n- Phlebotomy is an advantage\n- No Excel experience needed",
        "We seek someone with SQL and wound care to join our team. Ideally Phlebotomy. Young women preferred.",
    ],
)
def test_the_same_job_in_other_layouts(description):
    assert asked(description) == {"SQL": True, "wound care": True, "Phlebotomy": False}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Python required, Java preferred", {"Python": True, "Java": False}),
        ("BLS and ACLS required; PALS preferred", {"BLS": True, "ACLS": True, "PALS": False}),
        ("Docker and Terraform; Kafka is a plus", {"Docker": True, "Terraform": True, "Kafka": False}),
        ("Spark and Airflow (dbt a plus)", {"Spark": True, "Airflow": True, "dbt": False}),
        ("SQL, ideally PostgreSQL", {"SQL": True, "PostgreSQL": False}),
        ("Tableau (preferred)", {"Tableau": False}),
        ("A degree is not required, but you must know Linux", {"Linux": True}),
        ("Experience with Kafka without supervision", {"Kafka": True}),
        ("Knowledge of health insurance billing", {"health insurance billing": True}),
        ("Minimum of two (2) years of ICU experience", {"2 years of experience": True, "ICU": True}),
        ("Minimum of 2 years of triage, 5 years preferred", {"2 years of experience": True, "triage": True}),
        ("Schedulers such as Airflow or Prefect", {"Schedulers or Airflow or Prefect": True}),
        ("Certified Public Accountant", {"Certified Public Accountant": True}),
        ("A/B testing", {"A/B testing": True}),
        ("English (C1)", {"English": True}),
        ("Nationality: German, French", {}),
        ("Age: 25-35", {}),
        ("Must be between 25 and 35", {}),
        ("No criminal record", {}),
        ("Location: Berlin", {}),
        ("If you need help with your application, write to us", {}),
    ],
)
def test_a_line_among_the_requirements(line, expected):
    assert asked(f"Requirements\n- Git\n- {line}") == {"Git": True} | expected


def test_a_demand_counts_in_a_summary_and_a_list_of_perks_does_not():
    description = "Job Summary\nSt. Mary's seeks a colleague.\nYou must have experience with Spark and SQL.\n"
    description += "Life at Acme\n- Catered meals"
    assert asked(description) == {"Spark": True, "SQL": True}


def test_a_job_in_spanish():
    description = "Requisitos:\n- Experiencia en cuidado de heridas y triaje\n- Se valorará inglés\n- Mujer joven\n"
    description += "Ofrecemos\n- Contrato indefinido"
    assert asked(description) == {"cuidado de heridas": True, "triaje": True, "inglés": False}


def test_a_skill_that_sounds_like_a_heading_or_a_trait_stays():
    skills = ["Benefits administration", "React Native", "User experience design"]
    assert list(asked("\n".join(["Requirements", *skills]))) == skills


@pytest.mark.parametrize(
    "wording", ["Male", "US citizen", "Christian", "recent graduate", "no older than 30", "able-bodied", "married"]
)
def test_a_protected_trait_is_no_requirement(wording):
    assert asked(skills=f"SQL; {wording}") == asked(f"Requirements\n- SQL\n- {wording}") == {"SQL": True}


def test_the_list_of_skills_wins_over_the_description_and_a_minimum_over_its_years():
    opening = Opening(description="sql is a plus. 3 years are required.", skills="SQL", minimums=(("Years", 5.0),))
    requirements = Job(opening, {}).requirements
    assert [(found.text, found.origin) for found in requirements] == [
        ("SQL", "skills"),
        ("Years of at least 5", "minimums"),
    ]


def test_english_skills_are_not_taken_for_another_language():
    assert Job(Opening(skills="Care Planning; Palliative Care; Critical Care"), {}).language.code == "en"


@given(st.integers(1, 12), st.integers(1, 12))
def test_a_preferred_skill_is_never_worth_more_than_a_required_one(required, preferred):
    lines = ["Requirements", *(f"- tool{n}" for n in range(required)), "Preferred"]
    job = Job(Opening(description="\n".join([*lines, *(f"- other{n}" for n in range(preferred))])), {})
    points = most_points(job.requirements)
    assert len(points) == required + preferred
    assert max(points[r] for r in points if not r.required) < min(points[r] for r in points if r.required)


@given(st.text(), st.text(), st.text())
def test_any_text_gives_distinct_requirements(title, description, skills):
    texts = [found.text for found in Job(Opening(title, description, skills), {}).requirements]
    assert len(set(texts)) == len(texts)


def test_a_huge_description_is_cut():
    assert len(asked("Requirements\n" + "".join(f"- tool{n}\n" for n in range(100_000)))) == MOST_REQUIREMENTS
