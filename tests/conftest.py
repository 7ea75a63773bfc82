import functools
import os
import shlex
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

from fairrank.engines.spark.launch import submit_arguments
from fairrank.errors import UsageError
from fairrank.matching import encoder as encoders
from tests import export
from tests.commands import SMALL_ENCODER, Study

SLOW = {
    "test_three_weeks": "one",
    "test_spark_gives": "one",
    "test_a_spark_dataframe": "one",
    "test_the_first_writer": "one",
    "test_a_score_is_the_same_alone": "one",
    "test_jobs_one_by_one": "other",
    "test_either_engine": "other",
    "test_erase_leaves": "other",
    "test_a_killed_run": "other",
    "test_overlapping_runs": "other",
    "test_a_rare_name_is": "other",
    "test_raw_files_give": "one",
    "test_the_guide_gives": "other",
}
"""On Spark, the tests whose names start so take a minute each. They run in two groups, each with its own JVM."""
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process takes all that needs a JVM, and the tests that share a finished run stay together."""
    for item in items:
        engine = item.callspec.params.get("engine") if hasattr(item, "callspec") else None
        slow_group = next((group for start, group in SLOW.items() if item.originalname.startswith(start)), None)
        if slow_group and engine != "embedded":
            item.add_marker(pytest.mark.slow)
            item.add_marker(pytest.mark.xdist_group(slow_group))
        elif engine == "spark" or "spark" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("spark"))
        elif shared := {"studies", "hired", "planted", "encoder", "job_study", "guide", "reviewed", "scored"} & set(
            item.fixturenames
        ):
            item.add_marker(pytest.mark.xdist_group(min(shared)))


@pytest.fixture(scope="session", autouse=True)
def inputs_are_complete():
    """Tests read files that they have only just written, which a job would first watch for two seconds."""
    with mock.patch("fairrank.sources.watch.QUIET_SECONDS", 0):
        yield


def _folder(variable):
    if not Path(os.environ.get(variable) or "/nowhere").is_dir():
        pytest.skip(f"{variable} names no folder; see docs/data.md")
    return Path(os.environ[variable]).resolve()


@pytest.fixture(scope="session")
def real_data():
    return _folder("FAIRRANK_DATA")


@pytest.fixture(scope="session")
def authors_values():
    return _folder("FAIRRANK_REFERENCE")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A session that fairrank did not start."""
    from pyspark.sql import SparkSession

    home = tmp_path_factory.mktemp("spark")
    options = ["--master", "local[2]", "--conf", f"spark.sql.warehouse.dir={home}/warehouse"]
    options += ["--conf", f"spark.hadoop.javax.jdo.option.ConnectionURL=jdbc:derby:memory:{home.name};create=true"]
    options += ["--conf", "spark.databricks.delta.properties.defaults.enableDeletionVectors=true"]  # As on Databricks.
    options += ["--driver-java-options", f"-Dderby.stream.error.file={home}/derby.log"]
    with mock.patch.dict(os.environ):
        arguments = submit_arguments(options, small=True, catalog=True)
        os.environ["PYSPARK_SUBMIT_ARGS"] = shlex.join([*arguments, "pyspark-shell"])
        session = SparkSession.builder.getOrCreate()
    yield session
    session.stop()


@pytest.fixture(params=["embedded", "spark"])
def engine(request):
    if request.param == "spark":
        request.getfixturevalue("spark")
    return request.param


@pytest.fixture(scope="session")
def studies(tmp_path_factory):
    """A function that gives an engine's finished run on the untidy export. Each engine runs once."""
    folder = tmp_path_factory.mktemp("study") / "it's 50% é"
    folder.mkdir()
    export.all_rows().to_csv(folder / "export.csv", index=False)
    (folder / "export.yaml").write_text(export.CONFIG)

    @functools.cache
    def study_on(engine):
        study = Study(folder, folder / f"la ke {engine}", "scheduled__2027-01-04T00:00:00+00:00", engine)
        study.outcome = study.job("run")
        return study

    return study_on


@pytest.fixture
def study(studies, engine):
    """The shared run. Tests that change its lake take `own_study`."""
    return studies(engine)


@pytest.fixture
def own_study(study, tmp_path):
    return study.copy(tmp_path, study.engine)


@pytest.fixture(scope="session")
def encoder():
    """A quarter of the default encoder's size. It is downloaded once."""
    try:
        return encoders.encoder_of(encoders.find(SMALL_ENCODER))
    except UsageError:
        pytest.skip("the encoder cannot be had from the model hub")
