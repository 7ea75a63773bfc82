"""The ranks follow from the input, the configuration and the seed, and from nothing else."""

import shutil

from pyspark.sql import functions as F

from fairrank.lake.runlog import STUDY
from fairrank.lake.store import Lake

from .conftest import Study
from .export import all_rows

RESULTS = ("rankings", "metrics", "comparisons", "impact_ratios", "models")


def test_jobs_one_by_one_on_shuffled_files_and_other_partitions_equal_run(study, spark, tmp_path):
    shutil.copy(study.folder / "export.yaml", tmp_path)
    (tmp_path / "export.csv").mkdir()
    shuffled = all_rows().sample(frac=1, random_state=1)
    shuffled[:1500].to_csv(tmp_path / "export.csv/_b.txt", sep=";", index=False, encoding="cp1252")
    shuffled[1500:].iloc[:, ::-1].to_json(tmp_path / "export.csv/a.jsonl", orient="records", lines=True)
    other = Study(tmp_path, tmp_path / "lake", "other")
    assert "run `ingest` first" in other.job("rank", code=2).err

    before = spark.conf.get("spark.sql.shuffle.partitions")
    spark.conf.set("spark.sql.shuffle.partitions", 3)
    try:
        for job in STUDY:
            other.job(job)
            assert bool(other.rows("FROM summary")) == (job == "evaluate")
    finally:
        spark.conf.set("spark.sql.shuffle.partitions", before)
    for name in RESULTS:
        assert other.table(name) == study.table(name), name


def test_the_scores_and_genders_of_test_rows_change_no_blind_ranking(study, own_study, spark):
    lake, run_id = Lake(spark, str(own_study.lake)), own_study.run_id
    keys = ["candidate_id", "occupation", "pool"]
    held = lake.read("splits", run_id).where("split = 1").select(*keys, "held_out")
    changes = {
        "candidates": {"score": 50 - 9 * F.col("score")},
        "sensitive_attributes": {
            "attributes": F.expr("map('Gender', 'male', 'Race', 'other')"),
            "group_name": F.lit("male × other"),
        },
    }
    for name, columns in changes.items():
        changed = {column: F.when(F.col("held_out"), new).otherwise(F.col(column)) for column, new in columns.items()}
        lake.replace(name, lake.read(name, run_id).join(held, keys).withColumns(changed), run_id)

    own_study.job("preprocess")
    assert dict(own_study.rows("SELECT job, status FROM runs WHERE job IN ('split', 'train', 'evaluate')")) == {
        "split": "succeeded",
        "train": "stale",
        "evaluate": "stale",
    }
    assert own_study.rows("FROM finished_runs") == own_study.rows("FROM verdicts") == []
    own_study.job("train")
    own_study.job("rank")

    def ranks(of, where):
        return of.rows(
            f"SELECT method, occupation, pool, candidate_id, rank, predicted_score FROM rankings WHERE {where} ORDER BY ALL"
        )

    blind = "split = 1 AND rerank IS NULL"
    assert ranks(own_study, blind) == ranks(study, blind) != []
    # The change did reach whatever may depend on it.
    for where in ("split = 1 AND method = 'fair_p90'", "split = 2 AND method = 'original'"):
        assert ranks(own_study, where) != ranks(study, where)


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
