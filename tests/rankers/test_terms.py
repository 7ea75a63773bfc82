import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from benchmarks import exports
from benchmarks.features import cells, judged
from fairrank.features import terms
from fairrank.features.items import items, kind_of, looks_like
from fairrank.features.relevance import job_related
from fairrank.features.terms import choose_terms, presence


@pytest.fixture(scope="module")
def past():
    return judged(exports.export(1, 2500, families=1, bias=1.5))


def chosen(rows, groups=("gender", "race"), **more):
    codes = [rows[name].to_numpy() for name in ("person", "score", "pool")]
    return choose_terms(cells(rows["Resume"]), *codes, [rows[name].to_numpy() for name in groups], **more)


def test_items_ignore_order_separator_and_case():
    spellings = [
        "SQL; C++;.NET, CI/CD | c#",
        "['c#', 'CI/CD', '.net', 'sql', 'C++']",
        "- C#\n- sql\r\nSQL,c++,.Net,ci/cd.",
    ]
    parsed = items(pa.array(["skipped", *spellings, None, " ; ", '["R"]'])[1:]).to_pylist()
    assert parsed == [[".net", "c#", "c++", "ci/cd", "sql"]] * 3 + [None, [], ["r"]]


@pytest.mark.parametrize("empty", [pa.array([], pa.string()), pa.nulls(30), pa.array([""] * 30)])
def test_a_column_without_values_is_no_error(empty):
    codes = np.arange(len(empty))
    assert len(items(empty)) == len(empty)
    assert kind_of(looks_like(empty)) == "category"
    assert choose_terms(empty, codes, codes, 0 * codes, [codes % 2]) == []
    assert presence(empty, ["sql"]).shape == (len(empty), 1)


@pytest.mark.parametrize("piece", [25, 2500])
def test_kinds_are_inferred_from_pieces_of_any_size(past, piece):
    levels = [f"{role}, {level}" for role in ("Engineer", "Analyst") for level in ("Senior", "Junior")]
    answers = ["I am able to work in the country", "I will need a visa to work in the country"]
    rows = past.assign(Level=np.resize(levels, len(past)), Answer=np.resize(answers, len(past)))[:500]
    kinds = dict.fromkeys(["Location", "Level", "Education", "Answer"], "category") | {
        "Skills": "list",
        "Resume": "text",
    }
    for name, kind in kinds.items():
        pieces = (Counter(looks_like(cells(rows[name][start : start + piece]))) for start in range(0, 500, piece))
        assert kind_of(sum(pieces, Counter())) == kind


def test_kinds_of_real_columns(real_data):
    survey = pd.read_csv(real_data / "pools/IT Salary Survey EU  2020.csv")
    kinds = dict.fromkeys(["City", "Position", "Employment status"], "category") | {"Other_technologies": "list"}
    assert {name: kind_of(looks_like(cells(survey[name]))) for name in kinds} == kinds
    assert kind_of(looks_like(cells(pd.read_csv(real_data / "bios/BIOS_dev.csv")["Bio"]))) == "text"


def test_presence_finds_whole_words_in_any_block(monkeypatch):
    texts = pa.array(["(C++/SQL), .NET and CI/CD.", None, "MySQL sql@example.com", "Node.js\u00a0and SQL’s sql"])
    wanted = ["sql", "c++", ".net", "ci/cd", "node.js", "absent"]
    expected = [[1, 1, 1, 1, 0, 0], [0] * 6, [0] * 6, [1, 0, 0, 0, 1, 0]]
    assert presence(texts, wanted).toarray().tolist() == expected
    monkeypatch.setattr(terms, "BLOCK_BYTES", 10)
    assert presence(texts, wanted).toarray().tolist() == expected


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("groups", [("gender", "race"), ("gender",)])
def test_swapping_names_and_gendered_words_changes_no_column(past, groups, lower):
    rows = past.assign(Resume=past["Resume"].str.lower()) if lower else past
    terms = chosen(rows, groups)
    swapped = pa.array(exports.swapped(rows["Resume"]))
    assert len(set(terms) & set(exports.words.TOPICS)) > 60
    assert swapped != cells(rows["Resume"])
    assert (presence(cells(rows["Resume"]), terms) != presence(swapped, terms)).nnz == 0


@pytest.mark.parametrize(
    "form", ["{} Vexley\n{}", "{1} Regards, {0}", "{1} Later Dr. {0} moved on.", "{1} {0} has a car."]
)
def test_an_unlisted_name_is_no_term_even_if_it_predicts_the_score(form):
    favoured = np.arange(200) % 2
    body = "Worked for many years on billing and on audits of all the branches."
    texts = pa.array([form.format(("Zorbek", "Quilla")[is_favoured], body) for is_favoured in favoured])
    assert choose_terms(texts, np.arange(200), favoured, 0 * favoured, []) == []


def test_a_term_needs_twenty_people_not_twenty_rows():
    uses = np.arange(200) < 40
    texts = pa.array(np.where(uses, "knows welding", "knows"))
    assert choose_terms(texts, np.arange(200) // 2, uses, 0 * uses, []) == ["welding"]
    assert choose_terms(texts, np.arange(200) // 3, uses, 0 * uses, []) == []


def test_terms_do_not_depend_on_row_order(past):
    terms = chosen(past, most=40)
    assert len(terms) == 40
    assert chosen(past.sample(frac=1, random_state=0), most=40) == terms


def test_an_item_that_leans_to_a_group_stays_only_if_it_matters_within_groups():
    rng = np.random.default_rng(0)
    female = rng.integers(2, size=3000)
    rates = {
        "netball": (0, 0.3),
        "yoga": (0.05, 0.3),
        "triage": (0.05, 0.3),
        "ms excel": (0.2, 0.2),
        "sorority": (0.2, 0.2),
    }
    present = rng.random((3000, 5)) < np.array(list(rates.values())).T[female]
    score = present[:, 2] - present[:, 0] * 1.0 - female + rng.normal(size=3000)
    answered = np.where(rng.random(3000) < 0.3, -1, female)
    is_related = job_related(present, list(rates), score, np.arange(3000) // 30, [answered])
    assert is_related.tolist() == [False, False, True, True, False]


def test_ranking_imports_no_learning_library():
    code = "import sys, fairrank.features.terms; sys.exit(bool({'torch', 'sklearn'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
