"""Tasks write a table's files, and one commit publishes them."""

import json
from unittest import mock

import pyarrow as pa
import pytest
from deltalake import DeltaTable
from deltalake.exceptions import CommitFailedError

from fairrank.engines.spark import store as spark_store
from fairrank.engines.spark.files import hadoop_encrypts
from fairrank.lake import removal
from fairrank.lake.files import WrittenFiles
from fairrank.lake.store import Lake
from fairrank.pipeline.startup import Startup
from tests.commands import files_holding, only_embedded
from tests.export import good_rows

RUN_ID = "night@2027-01-04T00:00:00+01:00"
RANKINGS = pa.table(
    {"candidate_id": ["a", "b", "c", "d"], "method": ["x", "y", "x", "y"], "split": [1, 1, 1, 2], "rank": [1, 2, 3, 4]}
)


def stored(lake):
    return sorted(tuple(row.values()) for row in lake.records("rankings", ["run_id", *RANKINGS.column_names]))


def expected(run_id, rankings=RANKINGS):
    return [(run_id, *row.values()) for row in rankings.to_pylist()]


def test_files_are_unseen_until_their_one_commit_and_replace_only_their_run(tmp_path):
    lake = Lake(str(tmp_path))
    lake.replace("rankings", RANKINGS, run_id="other")
    lake.replace("rankings", RANKINGS, run_id=RUN_ID)
    writer = lake.file_writer("rankings", run_id=RUN_ID)
    files = [*writer.write(RANKINGS[:1]).to_pylist(), *writer.write(RANKINGS[1:2]).to_pylist()]
    assert stored(lake) == expected(RUN_ID) + expected("other")
    assert lake.replace("rankings", WrittenFiles(files), run_id=RUN_ID) == (2, 2)
    assert stored(lake) == expected(RUN_ID, RANKINGS[:2]) + expected("other")


def test_vacuum_deletes_a_dropped_run_that_was_written_together_with_another(tmp_path):
    lake = Lake(str(tmp_path))
    lake.replace("rare_groups", pa.table({"run_id": ["kept", "dropped"], "candidate_id": ["zq7 stays", "zq7 goes"]}))
    lake.drop("rare_groups", ["dropped"])
    lake.vacuum("rare_groups")
    assert files_holding(tmp_path, "zq7 goes") == [] != files_holding(tmp_path, "zq7 stays")


def test_delta_for_spark_reads_the_partitions_and_the_log_holds_no_value(spark, tmp_path):
    Lake(str(tmp_path)).replace("rankings", RANKINGS, run_id=RUN_ID)
    table = spark.read.format("delta").load(str(tmp_path / "rankings"))
    assert sorted(map(tuple, table.select("run_id", *RANKINGS.column_names).collect())) == expected(RUN_ID)
    actions = map(json.loads, next((tmp_path / "rankings/_delta_log").glob("*.json")).open())
    statistics = [json.loads(action["add"]["stats"]) for action in actions if "add" in action]
    assert sorted(statistics, key=str) == [{"numRecords": 1}, {"numRecords": 1}, {"numRecords": 2}]


def test_a_commit_whose_answer_was_lost_is_not_made_twice(tmp_path):
    lake = Lake(str(tmp_path))
    lake.replace("rankings", RANKINGS[:1], run_id=RUN_ID)
    commit = DeltaTable.create_write_transaction

    def arrives_and_fails(*arguments):
        commit(*arguments)
        raise CommitFailedError

    with mock.patch.object(DeltaTable, "create_write_transaction", arrives_and_fails):
        assert lake.replace("rankings", RANKINGS, run_id=RUN_ID).version == 1
    assert stored(lake) == expected(RUN_ID)


@only_embedded
def test_a_refused_input_leaves_no_file_of_its_people(own_study, tmp_path):
    """The scores are written before the job finds that they would be a lottery."""
    good_rows().assign(Applicant=lambda rows: "zq7" + rows.Applicant, Test="", Years="").to_csv(tmp_path / "new.csv")
    scoring = ["--model-run", own_study.run_id, "--method", "original", "--input", tmp_path / "new.csv"]
    assert "lottery" in own_study.command("score", *scoring, "--run-id", "night", code=3).err
    assert (own_study.lake / "scores").is_dir() and files_holding(own_study.lake, "zq7") == []


@pytest.mark.parametrize("tasks_can_write", [True, False])
def test_on_a_cluster_a_probe_decides_who_writes(spark, tmp_path, tasks_can_write):
    def sees_another_folder(folder):
        return answer_probe(f"{folder}-on-another-machine")

    answer_probe = spark_store._answer_probe
    probe = answer_probe if tasks_can_write else sees_another_folder
    with Startup("spark").inputs(False) as inputs, mock.patch.object(spark_store, "_answer_probe", probe):
        inputs.engine.is_local = False
        lake = spark_store.SparkLake(str(tmp_path), inputs.engine)
        (tmp_path / "_locks").mkdir()
        lake.replace("rankings", inputs.engine.hold(RANKINGS), run_id=RUN_ID)
    [commit] = DeltaTable(tmp_path / "rankings").history()
    assert ("Spark" not in commit["engineInfo"]) == tasks_can_write
    assert stored(Lake(str(tmp_path))) == expected(RUN_ID)
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["_locks", "rankings"]


def test_encryption_that_only_hadoop_knows_of_is_noticed(spark):
    hadoop_settings = spark._jsparkSession.sharedState().hadoopConf()
    setting = "fs.s3a.bucket.hr-data.encryption.algorithm"
    hadoop_settings.set(setting, "SSE-KMS")
    try:
        assert hadoop_encrypts(spark, "s3://hr-data/lake") and not hadoop_encrypts(spark, "s3://other/lake")
    finally:
        hadoop_settings.unset(setting)


@pytest.mark.parametrize("writer", ["Python", "Delta for Spark"])
def test_erase_rewrites_only_the_files_that_hold_the_person(spark, engine, writer, tmp_path):
    people = RANKINGS.set_column(0, "candidate_id", pa.array(["zq7 goes", "zq7 stays", "zz", "zq7 goes"]))
    (tmp_path / "_locks").mkdir()
    with Startup("spark").lake(str(tmp_path)) as (lake, _):
        lake.tasks_write = writer == "Python"
        lake.replace("rankings", people, run_id=RUN_ID)
    [untouched] = files_holding(tmp_path, "zq7 stays")

    with Startup(engine).lake(str(tmp_path)) as (lake, _):
        removal.erase(lake, ["zq7 goes"], removal.trace(lake, ["zq7 goes"]))
    assert files_holding(tmp_path, "zq7 goes") == []
    assert files_holding(tmp_path, "zq7 stays") == [untouched]
    assert stored(Lake(str(tmp_path))) == expected(RUN_ID, people[1:3])
    table = spark.read.format("delta").load(str(tmp_path / "rankings"))
    assert sorted(map(tuple, table.select("run_id", *people.column_names).collect())) == expected(RUN_ID, people[1:3])
