import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import openings
from fairrank.matching.encoder import load
from fairrank.matching.evidence import Applicant, assess
from fairrank.matching.requirements import Job, Opening
from fairrank.matching.summary import features_of
from fairrank.matching.texts import Cell
from fairrank.sources.documents.extract import extract


def evidence(text, encoder=None, is_list=False, synonyms=None, **opening):
    job = Job(Opening(**opening), synonyms or {})
    [found] = assess([Applicant(job, [Cell(text, is_list)], {}, 2026)], encoder)
    return found


def shows(skill, text, **more):
    [found] = evidence(text, skills=skill, **more)
    return found.met


@pytest.mark.parametrize(
    ("skill", "text"),
    [
        ("Java", "Skills: Java, SQL"),
        ("Go", "Built services in Go."),
        ("Go", "python, go, sql"),
        ("R", "Statistics with R and Python"),
        ("R", "Used R for surveys"),
        ("C++", "Ten years of C++."),
        ("C", "C/C++"),
        (".NET", "ASP.NET Core"),
        ("Node.js", "Backend in NodeJS"),
        ("CI/CD", "Set up CI/CD pipelines"),
        ("Power BI", "PowerBI dashboards"),
        ("Machine Learning", "Shipped ML models"),
        ("ML", "Studied machine learning"),
        ("SEO", "Skills: copywriting, search engine optimisation"),
        ("Project Management", "Management of projects"),
        ("Wound Care", "Wound and ostomy care"),
        ("Data Visualization", "data visualisation"),
        ("Auditing", "Led internal audits"),
        ("Java or Kotlin", "Kotlin"),
        ("Machine Learning", "Five years of daily work on applied machine\nlearning for a bank"),
        ("Finance", "\ufb01nance"),
        ("Kubernetes", "Moved the shop with no downtime to Kubernetes"),
        ("Python", "No experience with SQL, but strong Python"),
        ("SQL", "No experience with SQL at first. Later wrote SQL daily."),
        ("SQL", "T-SQL"),
        ("SQL", "Tenho experiência no SQL e em relatórios para uma loja"),
        ("Jenkins", "Ruby Jenkins\n555 555 0100\nCI run by Jenkins."),
        ("Excel", "Ms Excel"),
        ("ACLS certification", "BLS, ACLS"),
        ("AWS certification", "AWS certified"),
        ("Certified Public Accountant", "CPA"),
        ("Excel", "Advanced excel skills"),
        ("HTML", "HTML5, CSS3"),
        ("React", "ReactJS"),
        ("PowerBI", "Power BI"),
        ("BLS", "Certified in Basic Life Support"),
        ("Python", "Quick to learn, skilled in Python"),
        ("Python", "Migrated the billing plan to Python"),
        ("Python", "I have never used SQL, and I use Python daily"),
        ("Kubernetes", "With no downtime on Kubernetes using Helm"),
        ("Ruby", "Ruby Chen\nruby.chen@example.com\nWrote services in Ruby"),
    ],
)
def test_what_shows_a_skill(skill, text):
    assert shows(skill, text)


@pytest.mark.parametrize(
    ("skill", "text"),
    [
        ("SQL", "no experience with SQL"),
        ("Java", "I have no experience with SQL, Python or Java."),
        ("SQL", "I haven't used SQL"),
        ("SQL", "Python but not SQL"),
        ("SQL", "SQL: none"),
        ("SQL", "Eager to learn SQL"),
        ("SQL", "Sin experiencia en SQL"),
        ("SQL", "Keine Erfahrung mit SQL"),
        ("SQL", "NoSQL"),
        ("Java", "JavaScript"),
        ("Go", "Happy to go the extra mile. Go to market plans. Go-live support."),
        ("R", "Head of R&D, reporting to John R. Smith"),
        ("C", "C++ and C#. Raised a Series C."),
        ("Excel", "Excellent at sales. I excel at planning."),
        ("Marketing", "Sold fruit at the market"),
        ("Wound Care", "Critical care, wound dressings"),
        ("Marketing Automation", "Boston, MA"),
        ("Project Management", "Shifts ended at 5 PM"),
        (".NET", "me@example.net"),
        ("Ruby", "Ruby Jenkins\n555 555 0100\nRuby led a team of five."),
        ("Ruby", "Cashier\nRuby Jenkins\nr@example.com"),
        ("Jenkins", "Ruby Jenkins Senior Engineer\nr@example.com"),
        ("Ruby", "Jenkins, Ruby\nr@example.com"),
        ("Accounts Payable", "AP Biology, AP History"),
        ("AWS", "Clerk, American Water Services, 2019 - 2021"),
        ("SQL", "I don’t have any real work experience with SQL"),
        ("SQL", "I have not written SQL"),
        ("SQL", "I can't write SQL"),
        ("AWS certification", "Ran servers on AWS"),
        ("CPA", "Studying for the CPA exam."),
        ("Jenkins", "Ms. Jenkins is a nurse."),
    ],
)
def test_what_does_not(skill, text):
    assert shows(skill, text) is False


def test_a_users_synonym_counts_both_ways():
    synonyms = {"Kubernetes": ["k8s"]}
    assert not shows("Kubernetes", "Ran k8s")
    assert shows("Kubernetes", "Ran k8s", synonyms=synonyms)
    assert shows("k8s", "Used Kubernetes", synonyms=synonyms)


def test_a_list_counts_without_its_capitals():
    assert [found.met for found in evidence("go; ml; r", is_list=True, skills="Go; R; Machine Learning")] == [True] * 3


def test_the_quote_is_the_sentence_and_of_a_long_one_its_middle():
    assert evidence("Led a team.\n• Wrote SQL daily.", skills="SQL")[0].quote == "Wrote SQL daily."
    text = "word " * 200 + "SQL " + "other " * 200
    quote = evidence(text, skills="SQL")[0].quote
    assert "word SQL other" in quote and quote in text and len(quote) <= 200


@pytest.mark.parametrize(
    ("text", "credit"),
    [
        ("Nurse with 7 years of experience", 1),
        ("Experience\nClerk, 2019 - 2021\nClerk, Jan 2020 – Mar 2022", 3 / 5),
        ("Clerk, 2024 - present\nEducation\nOhio State\n2010 - 2020", 2 / 5),
        ("Experience\nStanford University\nScrum Master, 2010 - 2026", 1),
        ("Education\nOhio State, 2000 - 2010\nProfessional History\nClerk, since 2022", 4 / 5),
        ("BSc, Ohio State University, 2010 - 2020", 0),
        ("2 years of experience in tax and 4 years of experience in audit", 4 / 5),
        ("Cashier, Dec 2019 - Jan 2020. Cashier, 12/2020 - 01/2021", 0),
        ("Clerk, Jan 2020 - Dec 2021", 2 / 5),
        ("Worked for a firm with 40 years of experience", 0),
        ("I am 30 years old and have experience", 0),
    ],
)
def test_years_are_stated_or_added_up_from_jobs(text, credit):
    [found] = evidence(text, description="At least 5 years of experience are required.")
    assert found.credit == pytest.approx(credit)


def test_a_minimum_earns_its_share_and_no_more():
    job = Job(Opening(minimums=(("Years", 4.0),)), {})
    applicants = [Applicant(job, [], {"Years": years}, 2026) for years in (1, 4, 30, None)]
    found = [entry[1:3] for [entry] in assess(applicants, None)]
    assert found == [(False, 0.25), (True, 1), (True, 1), (None, None)]


JOB = {"title": "Waiter", "skills": "SQL; Ruby; Wound Care", "description": "You will train new colleagues in billing."}
SENTENCES = st.lists(st.sampled_from(["Wrote SQL.", "Trained colleagues.", "Ran billing.", "No Ruby.", "Waitress."]))


@given(SENTENCES, st.integers(2, 5))
def test_repeating_earns_nothing(sentences, times):
    text = "\n".join(sentences)
    assert features_of(evidence("\n".join([text] * times), **JOB)) == features_of(evidence(text, **JOB))


@given(st.text())
def test_any_text_gets_credits_from_0_to_1(text):
    assert all(0 <= found.credit <= 1 for found in evidence(text, **JOB))


def test_swapping_names_pronouns_and_roles_moves_nothing(encoder):
    generated = openings.export(3, 300, judged=False)
    rows = generated.truth.merge(generated.jobs)
    others = openings.swapped_resumes(rows.resume)
    assert sum(map(str.__ne__, rows.resume, others)) == len(rows)
    for row, other in zip(rows.to_dict("records"), others, strict=True):
        job = {"title": row["Job Title"], "description": row["Job Description"], "encoder": encoder}
        assert features_of(evidence(row["resume"], **job)) == features_of(evidence(other, **job))
    assert features_of(evidence("Waiter", **JOB)) == features_of(evidence("Waitress", **JOB))


def test_the_encoder_finds_translations_and_no_neighbours(encoder):
    text = "Enfermera con experiencia en cuidado de heridas y en flebotomía. Sin experiencia en control de infecciones."
    skills = "Wound Care; Phlebotomy; Infection Control; Risk Management"
    assert [found.met for found in evidence(text, skills=skills)] == [False] * 4
    found = evidence(text, encoder, skills=skills)
    assert [entry.met for entry in found] == [True, True, False, False]
    assert "cuidado de heridas" in found[0].quote
    assert not shows("Wound Care", "Ten years in critical care at the county hospital", encoder=encoder)


def test_evidence_is_the_same_alone_and_in_a_crowd(encoder):
    generated = openings.export(4, 200, judged=False)
    job = Job(Opening(description=generated.jobs["Job Description"][2]), {})
    applicants = [Applicant(job, [Cell(text)], {}, 2026) for text in generated.truth.resume]
    assert list(assess(applicants, encoder)) == [next(assess([applicant], encoder)) for applicant in applicants]


def test_real_pdfs_are_read_and_their_listed_skills_found(real_data):
    texts = {file: extract(file.name, file.read_bytes()) for file in (real_data / "pdfs").glob("*.pdf")}
    assert len(texts) == 61 and all(text and not check for text, check in texts.values())
    truths = {file: file.with_suffix(".truth.json") for file in texts if file.with_suffix(".truth.json").exists()}
    listed = [(file, skill) for file, truth in truths.items() for skill in json.loads(truth.read_text())["skills"]]
    assert len(listed) == 70
    assert [skill for file, skill in listed if not shows(skill, texts[file].text)] == []


def test_the_encoder_gives_the_librarys_own_vectors(encoder):
    phrases = ["cuidado de heridas", "Buchhaltung", "gestion de projet agile"]
    expected = load(encoder._identity).encode(phrases, normalize_embeddings=True)
    vectors = encoder.vectors(phrases)
    np.testing.assert_allclose([vectors[phrase] for phrase in phrases], expected, atol=1e-5)
