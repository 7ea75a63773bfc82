import openpyxl
import pandas as pd
import pytest

import fairrank as api
from benchmarks.resume_files import docx, pdf
from tests.commands import fairrank

JOB = "Data Analyst\n\nRequirements\n- SQL\n- Kubernetes\n\nNice to have\n- Tableau\n"
ODD = "=1+1 <b>"


@pytest.fixture
def folder(tmp_path):
    resumes = tmp_path / "resumes"
    (resumes / "agency").mkdir(parents=True)
    (resumes / "job.txt").write_text(JOB)
    (resumes / "best.pdf").write_bytes(pdf("Data Analyst at a bank\nSQL, Kubernetes, Tableau"))
    (resumes / "agency/best.docx").write_bytes(docx("Wrote SQL. Ran k8s."))
    (resumes / f"{ODD}.txt").write_text("Tableau <script>. No experience with SQL.")
    (resumes / "broken.pdf").write_bytes(b"%PDF-1.4")
    (resumes / ".DS_Store").write_bytes(b"")
    return resumes


def match(folder, out, *more, code=0):
    options = ["--job", folder / "job.txt", "--resumes", folder, "--out", folder / out, "--encoder", "none"]
    return fairrank("match", *options, *more, code=code)


def test_it_ranks_by_the_requirements_and_can_be_run_again(folder):
    match(folder, "out.csv")
    assert "must read 1 application" in match(folder, "out.csv", "--synonym", "Kubernetes=k8s").out
    ranked = pd.read_csv(folder / "out.csv").fillna("")
    assert ranked[["rank", "candidate_id", "score", "check"]].values.tolist() == [
        [1, "best", 72.5, ""],
        [2, "agency/best", 50, ""],
        [3, f"'{ODD}", 12.5, ""],
        [4, "broken", 0, "the file is damaged"],
    ]


def test_only_a_suffix_of_a_document_is_cut_from_an_id(folder):
    for name in ("J. Smith", "J. Doe", "bad\udcfe.txt", "bad\udcff.txt"):
        (folder / name).write_text("PK Sharma\nSQL")
    ranked = api.match(folder / "job.txt", folder, encoder=None, quiet=True)
    assert {"J. Smith", "J. Doe", "bad\\udcfe", "bad\\udcff"} <= set(ranked.candidate_id)
    assert list(ranked.met[ranked.candidate_id.str.startswith("bad")]) == ["SQL", "SQL"]


def test_python_gives_the_evidence(folder):
    ranked = api.match(folder / "job.txt", folder, encoder=None, quiet=True).set_index("candidate_id")
    assert ranked.evidence["agency/best"][0] == {
        "requirement": "SQL",
        "required": True,
        "met": True,
        "credit": 1,
        "quote": "Wrote SQL.",
    }


def test_users_text_stays_text(folder):
    match(folder, "../out.html")
    page = (folder / "../out.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page and ODD not in page
    match(folder, "../out.xlsx")
    cell = openpyxl.load_workbook(folder / "../out.xlsx")["Shortlist"]["B4"]
    assert (cell.value, cell.data_type) == (ODD, "s")


def test_the_default_encoder_reads_other_languages(folder, encoder):
    (folder / "job.txt").write_text("Requirements\n- Wound care")
    (folder / "es.txt").write_text("Tres años en el cuidado de heridas de un hospital.", "utf-8")
    assert api.match(folder / "job.txt", folder, quiet=True).query("score > 0").candidate_id.tolist() == ["es"]


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        (["--job", "nowhere.txt"], 3, "nowhere.txt: No such file"),
        (["--resumes", "nowhere"], 3, "nowhere: No such file"),
        (["--out", "out.pdf"], 2, ".html, .xlsx or .csv"),
        (["--encoder", "/"], 2, "two ways on"),
        (["--synonym", "SQL"], 2, "SKILL=OTHER"),
    ],
)
def test_a_wrong_call_is_explained(folder, options, code, words):
    assert words in match(folder, "out.html", *options, code=code).err


def test_it_overwrites_no_export_and_needs_a_requirement(folder):
    (folder / "export.csv").write_text("id,name\n")
    assert "no shortlist" in match(folder, "export.csv", code=2).err
    (folder / "job.txt").write_text("We offer a competitive salary.")
    assert "no requirement was found" in match(folder, "out.csv", code=3).err
