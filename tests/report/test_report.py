import html
import re

import numpy as np
import pytest

from fairrank.errors import UsageError
from fairrank.lake.sql import Queries
from fairrank.lake.store import UnreadableTable
from fairrank.report import examples, formats, render, sentences
from fairrank.report.results import Results
from fairrank.report.run import Run, find_run
from tests.report.browser import first_screen, needs_browser
from tests.report.lake import BOTH, SECRET, change, job, ratios, study, write

SCRIPT = "<script>alert(1)</script>"
LONG = "看護師 $x^2$ ممرضة " * 40


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lake")
    write(folder, study((SCRIPT, LONG), ks=(10, 20)))
    return folder


@pytest.fixture(scope="module")
def page(lake):
    return render(Queries(str(lake)), None)


def results(*changes, collapsed=0):
    methods = [{"name": "original"}, {"name": "lfr"}, {"name": "fair", "reranker": {"kind": "fair"}}]
    run = Run(None, "study", "study", "hiring", None, "sex", {"k": [10], "methods": methods}, {}, False)
    summary = [{"method": "lfr", "k": 10, "collapsed": collapsed}]
    return Results(run, summary, [{"worse_in": 0, "note": None} | row for row in changes])


@pytest.mark.parametrize(
    ("delta", "verdict", "sentence"),
    [
        (-0.05, "better", "Narrowed the parity gap by 5.0 points (4.0 to 6.0)."),
        (0.05, "worse", "Widened the parity gap by 5.0 points (4.0 to 6.0)."),
        (-0.05, "inconclusive", "Inconclusive for the parity gap."),
        (0.05, "inconclusive", "Inconclusive for the parity gap."),
    ],
)
def test_sentences_follow_the_verdict(delta, verdict, sentence):
    compared = results(change("lfr", "parity_gap", delta, verdict))
    assert sentences.of_method(compared, "lfr") == sentence
    assert sentences.headline(compared).startswith("No method was shown") == (verdict != "better")


@pytest.mark.parametrize("note", ["the groups swap places in most pools", "the gain rests on fits that collapsed"])
def test_a_withheld_gain_is_not_told_as_one(note):
    compared = results(change("lfr", "protected_share", 0.5, "inconclusive", note=note), collapsed=2)
    text = sentences.of_method(compared, "lfr")
    assert text.startswith(f"Inconclusive for the protected share ({note}). Its fit collapsed")


def test_a_gain_comes_with_its_harms_and_says_when_it_is_not_blind():
    compared = results(
        change("fair", "parity_gap", -0.05, "better", worse_in=1),
        change("fair", "parity_gap", 0.05, "worse", attribute="age"),
    )
    assert "narrowed by fair (5.0 points, not blind)" in sentences.headline(compared)
    assert sentences.of_method(compared, "fair").endswith(
        "in 1 of 2 occupations. It widened the gap by age in the top 10."
    )


@pytest.mark.parametrize(
    ("predicted", "total", "z", "nothing"),
    [(0, 1, 1.0, True), (1, 1, 2.1, False), (2, 44, 2.5, True), (9, 44, 2.5, False), (1, 44, 6.0, False)],
)
def test_features_that_only_luck_links_to_the_group_leave_nothing_to_gain(predicted, total, z, nothing):
    text = sentences.of_signal([{"predicted": predicted, "total": total, "z": z}], "sex")
    assert ("leave a blind method nothing to gain" in text) == nothing


def test_rounding_hides_no_sign_and_no_flag():
    assert [formats.number(value) for value in (0, 0.0004, 1e-9, -1e-9, None)] == [
        "0.000",
        "0.0004",
        "<0.0001",
        "−0.0000",
        "n/a",
    ]
    assert [formats.ratio(value) for value in (0.7999, 0.8)] == ["<0.80", "0.80"]


@pytest.mark.parametrize(
    "expected",
    [
        "holds 10.0% of the top 10 (the protected share) and 30.0% of the pool",
        "10.0 · better −5.0 (−6.0 to −4.0) 2 improved, 0 harmed control: 1 and 1",
        "under four-fifths for 2 groups, most clearly for applicants in the group “f” (20 of 500 selected)",
        "NDCG@20",
        BOTH,
        "5.0% (this run) 2.5% 75.0% 2 of 2",
        "the distance measured 50.0% smaller",
        "f m −10.0% −10.0% −20.0% a, b",
        # After the move everyone ties, so the top is shared as the sample is.
        "holds 0.0% of the top fifth before cif_rank moves the scores and 40.0% after",
        "20 of 500 4.0% 0.25 (0.16 to 0.40) ▼ whole interval below 0.25",
        "the score is missing 3",
        "fair_p50 2 0 1 0 1",
        "$grade$ (scaled)",
    ],
)
def test_the_page_shows_the_lakes_figures(page, expected):
    assert expected in words(page)


def test_no_applicant_is_named(page):
    assert "sampled training candidates" in words(page)
    assert SECRET not in page


def test_no_mark_is_one_persons(lake):
    sample = examples.of(find_run(Queries(str(lake)), None), [SCRIPT]).samples[0]
    # The twenty protected people have the values 0/50 to 19/50.
    assert np.ravel(sample.before[True]) == pytest.approx([0.09, 0.09, 0.29, 0.29])


def test_nothing_is_fetched(page):
    assert "default-src 'none'" in page
    assert not re.search(r"<(script|link|img|image|iframe|object)\b|@import|\ssrc=", page)
    assert set(re.findall(r'(?:href="|url\()(.)', page)) == {"#"}


def test_the_same_rows_in_any_order_give_the_same_bytes(page, tmp_path):
    rows = {name: records[::-1] for name, records in study((SCRIPT, LONG), ks=(10, 20)).items()}
    assert render(write(tmp_path, rows), "study") == page


def test_5000_occupations_stay_small(tmp_path):
    page = render(write(tmp_path, study([f"job {i}" for i in range(5000)], ("original", "cif_rank", "auto"))), None)
    assert len(page.encode()) < 400_000
    assert len(set(re.findall(r"job \d+", page))) < 100
    for note in (
        "Showing 30 of 5,000 occupations",
        "All 5,000 occupations",
        "Showing 10 of 5,000",
        "30 largest of 5,000",
    ):
        assert note in words(page)


def test_one_occupation_with_only_original_and_null_metrics(tmp_path):
    text = words(render(write(tmp_path, study(["nurse"], ["original"], share=None, auc=None)), None))
    assert "This run tried no correction" in text
    assert "Group shares could not be measured" in text
    assert "original no correction 0.900 n/a" in text
    assert not re.search(r"\b(None|nan)\b", text)


class Restricted(Queries):
    def rows(self, query, parameters=()):
        if re.search(r"FROM (training_examples|rankings|quarantine)\b", query):
            raise UnreadableTable("Permission denied")
        return super().rows(query, parameters)


@pytest.mark.parametrize("why", ["were pruned", "could not be read", "no longer holds"])
def test_missing_people_are_explained_and_never_shown_as_zero(tmp_path, why):
    rows = study(methods=("original", "cif_rank", "fair_p50"))
    if why != "could not be read":
        rows |= {"training_examples": [], "rankings": [], "quarantine": []}
    if why == "were pruned":
        rows["runs"].append(job("prune"))
    queries = write(tmp_path, rows)
    text = words(render(Restricted(str(tmp_path)) if why == "could not be read" else queries, None))
    assert len(re.findall(f"left out, because [^.]*{why}", text)) == 3
    assert "3 input rows were quarantined" in text
    assert "Pools ranked" not in text


def test_skipped_and_collapsed_fits_are_listed(tmp_path):
    rows = study(methods=("original", "lfr"), collapsed={("lfr", "nurse")})
    fit = {"part": "preprocessor", "method": "lfr", "split": 1}
    rows["models"] += [
        fit | {"occupation": "nurse", "status": "collapsed", "reason": "one prototype"},
        fit | {"part": "ranker", "status": "skipped", "reason": "no pairs"},
    ]
    text = words(render(write(tmp_path, rows), None))
    assert "collapsed one prototype lfr 1 nurse" in text
    assert "skipped no pairs lfr a ranker shared by all" in text
    assert "collapsed in 1 occupation" in text


def test_an_audit_gets_its_ratios(tmp_path):
    impact = ratios("hired", None, {"f": (100, 4), "m": (100, 5), "unknown": (7, 1)}, k=None)
    impact += ratios("hired", "nurse", {"f": (20, 2), "m": (20, 4)}, k=None)
    rows = {"runs": [job("audit", row_counts={"quarantine": 0})], "impact_ratios": impact}
    text = words(render(write(tmp_path, rows, "a'1"), "a'1"))
    assert "by more than chance in 0 of 1 occupation. In 1 more," in text
    assert re.search(r"f 4 of 100 4.0% 0.80 \(.*?\) not below", text)
    assert "unknown 1 of 7 14.3% n/a no ratio" in text
    assert "▽ below; interval includes 0.8" in text


def test_only_finished_runs_have_a_report(tmp_path):
    runs = [job("score", run_id="night"), job("evaluate", run_id="half", status="failed")]
    queries = write(tmp_path, {"runs": runs})
    refusals = {"half": "not finished", "x": "no run named x", None: "no finished study"}
    assert "cannot be compared" in render(queries, "night")
    for run_id, message in refusals.items():
        with pytest.raises(UsageError, match=message):
            render(queries, run_id)


def test_the_default_is_the_study_that_finished_last(tmp_path):
    config = {"k": [10], "methods": [{"name": "original"}]}
    runs = [job("evaluate", config, day, run_id=name) for name, day in (("a", 1), ("b", 3), ("c", 2))]
    text = words(render(write(tmp_path, {"runs": [*runs, job("audit", day=4)]}), None))
    assert "Run b " in text
    assert "No occupation was ranked by every method" in text


@needs_browser
def test_in_a_browser_the_charts_draw_and_names_stay_text(page, tmp_path):
    seen = first_screen(page, tmp_path)
    assert len(seen["charts"]) == 5
    assert min(seen["charts"]) > 100
    assert seen["scripts"] == 0
    assert SCRIPT in seen["headings"]
    assert f"{SCRIPT} [f]" in seen["labels"]
    assert seen["overflow"] == 0


@pytest.mark.parametrize(
    ("ratio", "high", "below", "words"),
    [
        (0.6, 0.7, False, "exact ratio is not below"),
        (1.1, 1.4, True, "▽ exact ratio is below"),
        (0.6, 0.7, True, "▼ whole interval below"),
    ],
)
def test_a_flag_at_odds_with_its_noisy_ratio_says_so(ratio, high, below, words):
    row = {"ratio": ratio, "low": 0.5, "high": high, "below_four_fifths": below, "reference": False, "noise": 7}
    assert sentences.flag(row) == words
    assert sentences.is_wholly_below(row) == words.startswith("▼")
