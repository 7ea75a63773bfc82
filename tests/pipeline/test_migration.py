"""Lakes of formats 1 and 2 open whole."""

import shutil
import tarfile
from unittest import mock

import pandas as pd
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

import fairrank as library
from fairrank.lake.store import Lake
from fairrank.lake.tables import tables, views
from fairrank.pipeline.migrate import lake as migrate
from tests.commands import ROOT, fairrank, files_holding, rows, table

KEPT = (
    "raw_applicants",
    "candidates",
    "splits",
    "rankings",
    "comparisons",
    "choices",
    "models",
)
RANKS = "SELECT candidate_id, rank FROM scores WHERE run_id = ? ORDER BY 1"


def lake_of_format(number, folder):
    with tarfile.open(ROOT / f"tests/reference/format_{number}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "lake"


@pytest.fixture
def old(tmp_path):
    return lake_of_format(1, tmp_path)


def contents(lake):
    names = (*KEPT, *(name for name in views() if name not in ("impact", "finished_scores")))
    frames = {name: pd.DataFrame(rows(lake, f"FROM {name} ORDER BY ALL")).round(12) for name in names}
    for name in ("metrics", "impact_ratios", "group_sizes"):
        open_rows = "withheld IS NOT true" if name == "metrics" else "withheld IS NULL"
        both = f"(FROM {name} WHERE {open_rows} UNION ALL FROM exact_{name})"
        # Rare names are pooled.
        frames[name] = pd.DataFrame(rows(lake, f"SELECT * EXCLUDE (withheld, group_name) FROM {both} ORDER BY ALL"))
    frames["people"] = pd.DataFrame(
        rows(lake, "SELECT candidate_id, attributes.gender FROM sensitive_attributes ORDER BY ALL")
    )
    return frames


def assert_whole(lake, before):
    for name, frame in contents(lake).items():
        assert len(frame), name
        pd.testing.assert_frame_equal(frame, before[name], obj=name)


def test_readers_need_no_migration_and_write_nothing(old, tmp_path):
    files = sorted(old.rglob("*"))
    assert len(rows(old, "FROM summary WHERE ndcg > 0")) == 7 * 2
    for run_id in ("study", "audit"):
        fairrank("report", "--lake", old, "--run-id", run_id, "--out", tmp_path / "r.html")
    stored = dict(rows(old, "SELECT candidate_id, predicted_score FROM scores WHERE run_id = 'auto'"))
    ranked = library.load_model(old, "production", "auto").rank(tmp_path / "new.csv", True).set_index("candidate_id")
    assert ranked.predicted_score[list(stored)].to_dict() == pytest.approx(stored, abs=1e-12)
    assert sorted(old.rglob("*")) == files


def test_the_first_writer_migrates_and_nothing_is_lost(old, engine, tmp_path):
    before = contents(old)
    ranks = {run_id: rows(old, RANKS, run_id) for run_id in ("lfr", "auto", "fair_p50")}
    [(digest,), _] = rows(old, "SELECT id_digest FROM erasures")
    assert "format 3" in fairrank("migrate", "--lake", old, "--engine", engine).out
    assert_whole(old, before)

    assert "state" not in [field.name for field in DeltaTable(old / "models").schema().fields]
    assert files_holding(old / "models", "median") == files_holding(old, digest) == []
    assert rows(old, "FROM impact_ratios WHERE applicants < 5") == []
    assert rows(old, "FROM exact_impact_ratios WHERE applicants < 5") != []
    assert rows(old, "FROM metrics WHERE pool = 'tiny' AND value IS NOT NULL") == []
    assert rows(old, "SELECT DISTINCT run_id FROM scores WHERE predicted_score IS NULL") == [("fair_p50",)]

    for method, expected in ranks.items():
        model = ["--model-run", "production", "--method", method]
        scoring = [*model, "--input", tmp_path / "new.csv", "--allow-sensitive"]
        assert "cannot be compared" in fairrank("score", "--lake", old, *scoring, "--run-id", f"new_{method}").out
        new_ranks = rows(old, RANKS, f"new_{method}")
        # The erased person stays out, which closes the gap that they left in one pool's ranks.
        assert [row[0] for row in new_ranks] == [row[0] for row in expected]
        ranked = library.load_model(old, "production", method).rank(tmp_path / "new.csv", allow_sensitive=True)
        assert set(expected) < set(ranked[["candidate_id", "rank"]].itertuples(index=False, name=None))


@pytest.mark.parametrize("writes", [1, 7, 13, 19])
def test_a_migration_that_dies_is_finished_by_the_next_command(old, writes):
    before = contents(old)
    replace = Lake.replace
    attempted_writes = []

    def dying(lake, name, *arguments, **options):
        attempted_writes.append(name)
        if len(attempted_writes) > writes:
            raise OSError
        return replace(lake, name, *arguments, **options)

    with mock.patch.object(migrate.Lake, "replace", dying):
        fairrank("migrate", "--lake", old, code=1)
    assert len(library.load_model(old, "production", "lfr").occupations) == 2
    fairrank("migrate", "--lake", old)
    assert_whole(old, before)


def test_a_run_of_format_1_can_be_continued_and_a_new_one_added(old, tmp_path):
    shutil.copy(tmp_path / "past.csv", tmp_path / "again.csv")
    [(path,)] = rows(old, "SELECT config -> 'source' ->> 'path' FROM runs WHERE job = 'ingest'")
    study = ["--config", tmp_path / "hiring.yaml", "--lake", old]
    blind = "rerank IS NULL AND occupation = 'Nurse' AND split = 1 AND method = 'lfr'"
    scores = {row[:5]: row[6] for row in table(old, "rankings", "study", blind)}
    same = [*study, "--set", f"source.path={path}", "--run-id", "study"]
    assert "was made otherwise" in fairrank("rank", *same, code=2).err
    deep = "{name: fair_p50, reranker: {k: 20}}, {name: det_greedy, reranker: {k: 20}}"
    auto = "{name: auto, ranker: {candidates: [offset, exposure, quantile_repair]}}"
    same += [
        "--set",
        f"methods=[original, cif_rank, lfr, {deep}, random, {auto}]",
        "--set",
        "ranker.per_occupation=false",
    ]
    for job in ("rank", "evaluate"):
        fairrank(job, *same)
    assert "run `preprocess` first" in fairrank("train", *same, code=2).err
    assert {row[:5]: row[6] for row in table(old, "rankings", "study", blind)} == pytest.approx(scores)
    fairrank(
        "run",
        *study,
        "--set",
        f"source.path={tmp_path / 'again.csv'}",
        "--set",
        "methods=[original]",
        "--run-id",
        "new",
    )
    assert rows(old, "SELECT DISTINCT run_id FROM summary ORDER BY 1") == [("new",)]


RARE = ("zq9 typed a sentence", "zq8 diverse", "zq7 erased before", "zq6 typed later")
SCORINGS = ("original", "scorecard", "auto", "fair_p50", "det_greedy", "bonus")
UNCHANGED = ("raw_applicants", "candidates", "splits", "rankings", "scores", "reasons", "scorecards", "averages")


@pytest.fixture
def second(tmp_path):
    return lake_of_format(2, tmp_path)


def assert_same_ranks(lake):
    for method in SCORINGS:
        ranked = library.load_model(lake, "production", method).rank(lake.parent / "new.csv", allow_sensitive=True)
        assert sorted(zip(ranked.candidate_id, ranked["rank"], strict=True)) == rows(lake, RANKS, method), method


def write_reports(lake):
    pages = {}
    report = lake.parent / "report.html"
    for run_id in ("study", "pruned_study", "scorecard", "pruned_night", "stages", "pruned_audit", "scored"):
        fairrank("report", "--lake", lake, "--run-id", run_id, "--out", report)
        pages[run_id] = report.read_text()
    return pages


def test_format_2_is_read_as_it_is(second):
    files = sorted(second.rglob("*"))
    assert_same_ranks(second)
    assert "noise" not in write_reports(second)["scored"]
    assert sorted(second.rglob("*")) == files


def test_the_first_writer_mends_what_format_2_shows_of_single_people(second, engine, tmp_path):
    counts = "SELECT run_id, step, occupation, period, attribute, applicants, selected, finding FROM {} ORDER BY ALL"
    before = {name: rows(second, f"FROM {name} ORDER BY ALL") for name in UNCHANGED}
    funnel = rows(second, counts.format("exact_funnel"))
    ndcg = rows(second, "SELECT ndcg FROM realised ORDER BY 1")
    [(median,)] = rows(second, "SELECT reading ->> '$.audit.median' FROM runs WHERE run_id = 'scored'")
    fairrank("migrate", "--lake", second, "--engine", engine)

    assert {name: rows(second, f"FROM {name} ORDER BY ALL") for name in before} == before
    assert [row for row in rows(second, counts.format("exact_funnel")) if row[0] != "pruned_audit"] == funnel
    assert rows(second, "SELECT ndcg FROM exact_realised ORDER BY 1") == ndcg
    assert rows(second, "SELECT median FROM exact_audit_facts WHERE run_id = 'scored'") == [(float(median),)]
    assert_same_ranks(second)

    open_folders = [second / name for name, declared in tables().items() if declared.access == "open"]
    for folder in open_folders:
        assert parquet_holding(folder, "zq") == []
        assert parquet_holding(folder, f'"median": {median}') == []
    assert not any(name in page for page in write_reports(second).values() for name in RARE)
    for name in ("impact_ratios", "funnel", "realised_impact"):
        audits = f"FROM {name} WHERE run_id NOT LIKE '%study' AND NOT withheld"
        assert rows(second, audits) and not rows(second, f"{audits} AND (noise IS NULL OR applicants % 5 > 0)")
    without_noise = "SELECT run_id FROM drift GROUP BY 1 HAVING count(observed) > count(noise) OR count(noise) = 0"
    assert rows(second, without_noise) == []
    exact_means = "FROM drift JOIN exact_drift e USING (run_id, feature, statistic) WHERE statistic = 'mean' AND drift.observed = e.observed"
    assert rows(second, exact_means) == []

    # The first of these was erased before the migration, and an old audit cannot say whose a name is.
    assert files_holding(second, RARE[2]) == files_holding(second, RARE[3]) == []
    assert files_holding(second / "exact_funnel", RARE[0])
    (tmp_path / "ids.txt").write_text("P0007")
    fairrank("erase", "--lake", second, "--ids", tmp_path / "ids.txt", "--engine", engine)
    assert files_holding(second, RARE[0]) == [] != files_holding(second, RARE[1])


def parquet_holding(folder, text):
    """Searches the decoded rows alone, since a file's own bytes hold any two letters by chance."""
    return [file for file in folder.rglob("*.parquet") if text in str(pq.ParquetFile(file).read().to_pydict())]
