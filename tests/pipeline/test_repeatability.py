"""The ranks follow from the input, the configuration and the seed, and from nothing else."""

import re
import shutil

import pyarrow as pa

from fairrank.lake.runlog import STUDY
from fairrank.lake.store import Lake
from fairrank.lake.tables import tables
from fairrank.pipeline.study import state
from fairrank.steps import buckets
from tests.commands import Study, only_embedded
from tests.export import all_rows

RESULTS = [name for name, table in tables().items() if name != "runs" and "source_file" not in table.columns]


def assert_same(first, second, names=RESULTS):
    for name in names:
        # A model's description holds the input's path.
        where = "part <> 'model'" if name == "model_states" else "true"
        # As text, in which NaN equals itself. A file can lose the sign of a zero.
        texts = {re.sub(r"-0\.0\b", "0.0", str(study.table(name, where))) for study in (first, second)}
        is_same = len(texts) == 1  # Outside the assertion, which would otherwise print both tables.
        assert is_same, name


def test_both_engines_write_the_same_tables(studies, spark):
    assert_same(studies("spark"), studies("embedded"), set(tables()) - {"runs"})


def test_jobs_one_by_one_on_shuffled_files_and_other_buckets_equal_run(studies, engine, tmp_path, monkeypatch):
    study = studies("embedded")
    shutil.copy(study.folder / "export.yaml", tmp_path)
    (tmp_path / "export.csv").mkdir()
    shuffled = all_rows().sample(frac=1, random_state=1)
    shuffled[:1500].to_csv(tmp_path / "export.csv/_b.txt", sep=";", index=False, encoding="utf-16")
    shuffled[1500:].iloc[:, ::-1].to_json(tmp_path / "export.csv/a.jsonl", orient="records", lines=True)
    other = Study(tmp_path, tmp_path / "lake", "other", engine)
    assert "run `ingest` first" in other.job("rank", code=2).err

    monkeypatch.setattr(buckets, "BUCKET_ROWS", 900)
    for job in STUDY:
        # Each engine goes on from what the other wrote.
        other.job(job, *(["--engine", "embedded"] if job in ("split", "preprocess", "train") else []))
        assert bool(other.rows("FROM summary")) == (job == "evaluate")
    assert_same(other, study)


@only_embedded
def test_the_scores_and_genders_of_test_rows_change_no_blind_ranking(study, own_study):
    lake = Lake(str(own_study.lake))
    run_id = own_study.run_id
    held = set(own_study.rows("SELECT candidate_id, pool FROM splits WHERE split = 1 AND held_out"))
    changes = {
        "candidates": lambda row: {"score": 50 - 9 * row["score"]},
        "sensitive_attributes": lambda row: {"attributes": {"Gender": "male", "Race": "other"}},
    }
    for name, change in changes.items():
        rows = [row | (change(row) if (row["candidate_id"], row["pool"]) in held else {}) for row in lake.records(name)]
        lake.replace(name, pa.Table.from_pylist(rows, tables()[name].schema_of()), run_id=run_id)

    own_study.job("preprocess")
    assert dict(own_study.rows("SELECT job, status FROM runs WHERE job IN ('split', 'train', 'evaluate')")) == {
        "split": "succeeded",
        "train": "stale",
        "evaluate": "stale",
    }
    assert own_study.rows("FROM finished_runs") == own_study.rows("FROM verdicts") == []
    own_study.job("train")
    own_study.job("rank")

    def ranks(run, where):
        return run.rows(
            f"SELECT method, occupation, pool, candidate_id, rank, predicted_score FROM rankings WHERE {where} ORDER BY ALL"
        )

    blind = "split = 1 AND rerank IS NULL"
    assert ranks(own_study, blind) == ranks(study, blind) != []
    # The change did reach whatever may depend on it.
    for where in ("split = 1 AND method = 'fair_p90'", "split = 2 AND method = 'original'"):
        assert ranks(own_study, where) != ranks(study, where)


@only_embedded
def test_a_run_id_keeps_its_configuration_and_input(own_study, tmp_path):
    assert "already finished" in own_study.job("run").err
    assert "seed was 0 and is now 1" in own_study.job("rank", "--set", "seed=1", code=2).err
    original = (own_study.folder / "export.csv").read_bytes()
    try:
        (own_study.folder / "export.csv").write_bytes(original + b"\n")
        assert "export.csv has changed" in own_study.job("run", code=2).err
    finally:
        (own_study.folder / "export.csv").write_bytes(original)
    assert "belongs to a study" in own_study.job("audit", "--outcome", "Referred", code=2).err


@only_embedded
def test_models_too_large_to_ship_meet_the_people_in_a_shuffle(study, own_study, monkeypatch):
    monkeypatch.setattr(state, "SHIPPED_BYTES", 0)
    own_study.run_id = "shuffled"
    own_study.job("run")
    assert_same(own_study, study, ["rankings", "metrics", "comparisons"])
