"""An input that changes while it is read is refused, and nothing is published."""

import os
import shutil
import time
from contextlib import contextmanager
from threading import Timer
from unittest import mock

import pytest

import fairrank as api
from fairrank.config.sources import TableSource
from fairrank.errors import InputError
from fairrank.pipeline import callers_data, intake
from fairrank.sources.inputs import Inputs
from fairrank.sources.registry import reader_of
from fairrank.sources.table import TableReader
from tests.commands import only_embedded, rows
from tests.export import good_rows

HEADER = "id,job,sex\n"
ROWS = "".join(f"{number},welder,f\n" for number in range(10, 20))


@contextmanager
def after(owner, method, change):
    """Makes the change as soon as the method has first returned."""
    original = getattr(owner, method)
    pending = [change]

    def changing(*arguments):
        result = original(*arguments)
        while pending:
            pending.pop()()
        return result

    with mock.patch.object(owner, method, changing):
        yield


def source_at(path=None, **more):
    return TableSource(path=path and str(path), id="id", occupation="job", sensitive=["sex"], **more)


def read(source, engine="embedded"):
    """As a job does. Returns how many rows there were."""
    reader = reader_of(source)
    with callers_data.inputs({}, source, engine) as inputs:
        return intake.identified(reader, inputs, reader.fingerprints(inputs)).rows.count


def append(file, text="99,welder,f\n"):
    with file.open("a") as stream:
        stream.write(text)


def rewrite_keeping_size_and_time(file):
    status = file.stat()
    time.sleep(0.02)  # The kernel's clock for files is this coarse.
    file.write_text(file.read_text().replace(",f", ",m"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def replace(file):
    time.sleep(0.02)
    shutil.copy2(file, file.with_name(".new")).replace(file)


CHANGES = {
    "appended to": (append, r"a\.csv: it changed"),
    "rewritten": (rewrite_keeping_size_and_time, r"a\.csv: it changed"),
    "cut to nothing": (lambda file: file.write_text(""), r"a\.csv: it changed"),
    "replaced": (replace, r"a\.csv: it changed"),
    "removed": (lambda file: file.unlink(), r"a\.csv: it was removed"),
    "joined by another": (lambda file: shutil.copy(file, file.with_name("c.csv")), r"c\.csv: it was added"),
}


@pytest.mark.parametrize("moment", ["fingerprints", "read"])
@pytest.mark.parametrize("pattern", ["", "*.csv"])
@pytest.mark.parametrize("change", CHANGES)
def test_any_change_after_the_fingerprint_is_refused(change, pattern, moment, tmp_path):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text(HEADER + ROWS)
    make_change, words = CHANGES[change]
    with after(TableReader, moment, lambda: make_change(tmp_path / "a.csv")), pytest.raises(InputError, match=words):
        read(source_at(tmp_path / pattern))


def test_the_file_of_attributes_is_watched_too(engine, tmp_path):
    for name in ("a.csv", "eeo.csv"):
        (tmp_path / name).write_text(HEADER + ROWS)
    source = source_at(tmp_path / "a.csv", sensitive_path=str(tmp_path / "eeo.csv"))
    with (
        after(TableReader, "read", lambda: append(tmp_path / "eeo.csv")),
        pytest.raises(InputError, match=r"eeo\.csv: it changed"),
    ):
        read(source, engine)


def test_a_worker_that_reads_a_file_again_refuses_a_newer_one(tmp_path):
    """As after the loss of an executor, when the driver's check has long passed."""
    (tmp_path / "a.csv").write_text(HEADER + ROWS)
    with callers_data.inputs({}, source_at(tmp_path)) as inputs:
        files = inputs.files(str(tmp_path))
        append(tmp_path / "a.csv")
        with pytest.raises(InputError, match="it changed"):
            inputs.read_files(files, lambda name, content: [], ())


def test_a_file_whose_writer_has_paused_is_refused_but_not_one_that_an_editor_holds(tmp_path):
    with (tmp_path / "a.csv").open("w") as export:
        print(HEADER + ROWS, end="", file=export, flush=True)
        with pytest.raises(InputError, match=rf"a\.csv: the process {os.getpid()} is still writing"):
            read(source_at(tmp_path))
    with (tmp_path / "a.csv").open("r+"):
        assert read(source_at(tmp_path)) == 10


def test_only_a_fresh_file_is_watched_for_a_writer_that_comes_back(tmp_path):
    file = tmp_path / "a.csv"
    file.write_text(HEADER + ROWS)
    with mock.patch("fairrank.sources.watch.QUIET_SECONDS", 1):
        with (
            after(TableReader, "read", Timer(0.2, append, [file]).start),
            pytest.raises(InputError, match="it changed"),
        ):
            read(source_at(file))
        os.utime(file, (time.time() - 1, time.time() - 1))
        with mock.patch("time.sleep") as sleep:
            assert read(source_at(file)) == 11
        sleep.assert_called_once_with(0)


@only_embedded
@pytest.mark.parametrize("command", ["ingest", "score", "audit"])
def test_a_job_publishes_nothing_and_its_retry_works(own_study, command, tmp_path):
    file = tmp_path / "new.csv"
    good_rows()[:100].to_csv(file, index=False)
    config = [*own_study.config, "--set", f"source.path={file}"]
    options = {
        "ingest": config,
        "score": ["--model-run", own_study.run_id, "--method", "original", "--input", file],
        "audit": [*config, "--outcome", "Rating"],
    }[command]
    with after(TableReader, "read", lambda: good_rows()[:150].to_csv(file, index=False)):
        assert "new.csv: it changed" in own_study.command(command, *options, "--run-id", "new", code=3).err
    assert [folder.parent.name for folder in own_study.lake.glob("*/run_id=new")] == ["runs"]
    own_study.command(command, *options, "--run-id", "new")
    assert rows(own_study.lake, "SELECT status FROM runs WHERE run_id = 'new'") == [("succeeded",)]


@only_embedded
def test_a_model_refuses_to_rank_a_changing_file(study, tmp_path):
    file = tmp_path / "new.csv"
    good_rows()[:100].to_csv(file, index=False)
    model = api.load_model(study.lake, study.run_id, "original")
    with (
        after(Inputs, "files", lambda: good_rows()[:150].to_csv(file, index=False)),
        pytest.raises(InputError, match="it changed"),
    ):
        model.rank(file)
    assert len(model.rank(file)) == 150


def test_a_catalog_table_without_versions_is_refused_if_it_changes(spark):
    def create(count):
        spark.range(count).selectExpr("id", "'welder' AS job", "'f' AS sex").createOrReplaceTempView("changing")

    create(10)
    with (
        after(TableReader, "fingerprints", lambda: create(11)),
        pytest.raises(InputError, match="changing: it changed"),
    ):
        read(source_at(table="changing"), "spark")


@pytest.fixture
def on_hadoop(spark, tmp_path):
    """The test's folder, as one that only Spark reaches."""
    table = f"table{abs(hash(tmp_path))}"
    spark._jsc.hadoopConfiguration().set(f"fs.viewfs.mounttable.{table}.link./in", tmp_path.as_uri())
    (tmp_path / "a.csv").write_text(HEADER + ROWS)
    (tmp_path / "_SUCCESS").write_text("{}")
    return f"viewfs://{table}/in"


def test_where_only_spark_reaches_a_change_is_refused_too(on_hadoop, tmp_path):
    with after(TableReader, "read", lambda: append(tmp_path / "a.csv")), pytest.raises(InputError, match="it changed"):
        read(source_at(on_hadoop), "spark")


def test_where_only_spark_reaches_no_file_is_passed_over(on_hadoop, tmp_path):
    (tmp_path / "_late").mkdir()
    (tmp_path / "_late/b.csv").write_text(HEADER + ROWS)
    assert read(source_at(on_hadoop), "spark") == 20
    (tmp_path / "_c.csv").write_text(HEADER + ROWS)
    for location in (on_hadoop, f"{on_hadoop}/*.csv", f"{on_hadoop}/_c.csv"):
        with pytest.raises(InputError, match=r"_c\.csv: Spark passes over a name that starts with _"):
            read(source_at(location), "spark")


def test_where_only_spark_reaches_a_file_over_2_gb_is_refused_with_the_cause(on_hadoop, tmp_path):
    os.truncate(tmp_path / "a.csv", 2**31)  # Sparse, so it takes no space.
    with pytest.raises(InputError, match=r"a\.csv: Spark reads no file over 2,000 MB"):
        read(source_at(on_hadoop), "spark")
