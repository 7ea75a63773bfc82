"""The jars that Spark lacks: Delta's, and the connector for S3."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

from fairrank.errors import FairrankError
from fairrank.progress import say

DELTA_BY_SPARK_VERSION = {
    # Later releases of Delta need Spark 3.5.3 or 4.0.1.
    "3.5.0": "io.delta:delta-spark_{scala}:3.2.0",
    "3.5.1": "io.delta:delta-spark_{scala}:3.2.0",
    "3.5.2": "io.delta:delta-spark_{scala}:3.2.0",
    "4.0.0": "io.delta:delta-spark_{scala}:4.0.0",
    "3.5": "io.delta:delta-spark_{scala}:3.3.2",
    "4.0": "io.delta:delta-spark_{scala}:4.0.1",
    "4.1": "io.delta:delta-spark_4.1_{scala}:4.4.1",
    "4.2": "io.delta:delta-spark_4.2_{scala}:4.4.1",
}
"""Delta's Maven package for one release of Spark, or else for its series."""
DELTA_PUBLISHERS = ("io.delta", "io.unitycatalog")
"""Spark already has Delta's other dependencies."""
SPARK_CORE_JAR = r"spark-core_(?P<scala>2\.\d+)-(?P<release>(?P<series>\d+\.\d+)(\.\d+)?)"
LONGEST_CAUSE = 300
"""Characters of Ivy's error to show."""


def spark_home() -> Path:
    """Returns Spark's folder without importing pyspark, which a process that only launches Spark would pay for."""
    return Path(os.environ.get("SPARK_HOME") or str(distribution("pyspark").locate_file("pyspark")))


def search_spark_jars(pattern: str) -> re.Match[str] | None:
    """Searches the names of Spark's own jars for a regular expression."""
    return re.search(pattern, "\n".join(jar.name for jar in (spark_home() / "jars").glob("*.jar")))


def hadoop_version() -> str | None:
    """Returns the version of Spark's Hadoop, or None for a vendor's Spark, which brings its own with connectors."""
    client_jar = search_spark_jars(r"hadoop-client-api-(?P<version>[\d.]+)\.jar")
    return client_jar["version"] if client_jar else None


def delta_jars(settings: Mapping[str, str]) -> list[Path]:
    """Returns Delta's jars for this Spark. `settings` are the caller's, and may say how Spark reaches Maven."""
    spark = search_spark_jars(SPARK_CORE_JAR)
    if spark is None:
        raise FairrankError(f"{spark_home()} holds no Spark. Correct SPARK_HOME, or unset it to use pip's pyspark.")
    if supplied := _supplied_jars("delta-spark"):
        return supplied
    package = DELTA_BY_SPARK_VERSION.get(spark["release"]) or DELTA_BY_SPARK_VERSION.get(spark["series"])
    if package is None:
        raise FairrankError(
            f"fairrank knows Delta's jars for Spark 3.5 to 4.2, and {spark_home()} is Spark {spark['release']}. "
            "Name its delta-spark by --packages or --jars."
        )
    return _cached_jars(package.format(scala=spark["scala"]), settings, publishers=DELTA_PUBLISHERS)


def s3_jars(settings: Mapping[str, str]) -> list[Path]:
    """Returns the jars of Hadoop's connector for S3. `settings` are as for `delta_jars`."""
    return _supplied_jars("hadoop-aws") or _cached_jars(f"org.apache.hadoop:hadoop-aws:{hadoop_version()}", settings)


def _supplied_jars(needed: str) -> list[Path]:
    """Returns the jars in the folder FAIRRANK_JARS, or none if that is not set. Fails if it lacks the needed one."""
    folder = os.environ.get("FAIRRANK_JARS")
    if not folder:
        return []
    if not any(Path(folder).glob(f"*{needed}*.jar")):
        raise FairrankError(
            f"FAIRRANK_JARS is {folder}, which holds no {needed} jar. On a machine that reaches Maven, "
            "run `fairrank jars` (for S3, with --s3) and copy the files that it lists there."
        )
    return sorted(Path(folder).absolute().glob("*.jar"))


def _cached_jars(package: str, settings: Mapping[str, str], publishers: tuple[str, ...] = ()) -> list[Path]:
    """Returns a Maven package's jars from the user's cache, and fetches them on first use.

    With `publishers`, only their jars are kept.
    """
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "fairrank")
    folder = cache / package.replace(":", "-")
    if not folder.is_dir():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            fetched = _fetch(package, Path(scratch), settings)
            for jar in fetched.iterdir():
                if publishers and not jar.name.startswith(publishers):
                    jar.unlink()
            if not folder.is_dir():  # Another process may have been first.
                fetched.rename(folder)
    return sorted(folder.glob("*.jar"))


def _fetch(package: str, scratch: Path, settings: Mapping[str, str]) -> Path:
    """Downloads a package and its dependencies, and returns their folder below `scratch`.

    It submits an empty application, so that Spark's own Ivy does the work. That is too slow and loud for every start.
    """
    say(f"Fetching {package} from Maven, once")
    application = scratch / "nothing.py"
    application.touch()
    ivy_settings = settings.get("spark.jars.ivySettings") or files("fairrank.conf") / "ivysettings.xml"
    command = [str(spark_home() / "bin" / "spark-submit"), "--master", "local", "--deploy-mode", "client"]
    command += ["--packages", package]
    command += ["--conf", f"spark.jars.ivy={scratch}", "--conf", f"spark.jars.ivySettings={ivy_settings}"]
    if repositories := settings.get("spark.jars.repositories"):
        command += ["--repositories", repositories]
    environment = os.environ | {"SPARK_HOME": str(spark_home()), "PYSPARK_DRIVER_PYTHON": sys.executable}
    process = subprocess.run([*command, str(application)], capture_output=True, text=True, env=environment)
    if process.returncode != 0:
        cause = next((line for line in process.stderr.splitlines() if "Exception" in line or "Error" in line), "")
        raise FairrankError(
            f"Could not fetch {package} from Maven: {cause[:LONGEST_CAUSE]}\n"
            "Without internet access, run `fairrank jars` "
            "(for S3, with --s3) elsewhere, copy the files that it lists into a folder, and set FAIRRANK_JARS to it."
        )
    return scratch / "jars"
