"""What must be settled before the JVM starts: Java, Delta's jars, memory and logging."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.metadata import distribution, version
from importlib.resources import files
from pathlib import Path

from fairrank.errors import FairrankError
from fairrank.progress import say


def spark_home() -> Path:
    """Found without importing pyspark, which a process that only launches Spark would pay for."""
    return Path(os.environ.get("SPARK_HOME") or str(distribution("pyspark").locate_file("pyspark")))


def submit_arguments(options: Sequence[str], verbose: bool = False, small: bool = False) -> list[str]:
    """The caller's spark-submit options with Delta's jars added. Also sets the environment that Spark starts in."""
    java = Path(os.environ["JAVA_HOME"], "bin", "java") if os.environ.get("JAVA_HOME") else Path("java")
    if shutil.which(java) is None:
        raise FairrankError(
            f"Spark needs Java 17 or later, and {java} was not found. Install it (on Debian or Ubuntu: "
            "apt-get install openjdk-17-jre-headless) and put it on PATH, or point JAVA_HOME at it."
        )
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    os.environ.setdefault("PYSPARK_DRIVER_PYTHON", sys.executable)
    os.environ.setdefault("SPARK_DRIVER_MEMORY", "4g")
    os.environ.setdefault("SPARK_HOME", str(spark_home()))
    # The optimising compiler costs a small run more than it saves.
    flags = ["-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m"] if small else []
    # A batch job wants throughput, not short pauses. Java refuses two collectors, so the caller's choice stands alone.
    if "GC" not in " ".join([*options, os.environ.get("SPARK_SUBMIT_OPTS", ""), _spark_defaults()]):
        flags.append("-XX:+UseParallelGC")
    if not verbose:
        flags.append(f"-Dlog4j2.configurationFile={Path(str(files('fairrank.conf'))).as_uri()}/log4j2.properties")
    os.environ["SPARK_SUBMIT_OPTS"] = " ".join([*flags, os.environ.get("SPARK_SUBMIT_OPTS", "")])

    options = ["--conf", "spark.ui.showConsoleProgress=false", *options]
    if any("delta-spark" in option for option in options) or any((spark_home() / "jars").glob("*delta-spark*")):
        return options
    jars = [str(jar) for jar in delta_jars()]
    if "--jars" in options:
        options[options.index("--jars") + 1] += "," + ",".join(jars)
        return options
    return [*options, "--jars", ",".join(jars)]


def delta_package() -> str:
    spark = ".".join(version("pyspark").split(".")[:2])
    return f"io.delta:delta-spark_{spark}_2.13:{version('delta-spark')}"


def delta_jars() -> list[Path]:
    """The jars in FAIRRANK_JARS, or else those in the user's cache, fetched from Maven on first use."""
    if given := os.environ.get("FAIRRANK_JARS"):
        if not any(Path(given).glob("*delta-spark*.jar")):
            raise FairrankError(
                f"FAIRRANK_JARS is {given}, which holds no Delta jars. On a machine that reaches Maven, "
                "run `fairrank jars` and copy the files that it lists there."
            )
        return sorted(Path(given).absolute().glob("*.jar"))
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "fairrank")
    folder = cache / delta_package().replace(":", "-")
    if not folder.is_dir():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            _fetch(Path(scratch), folder)
    return sorted(folder.glob("*.jar"))


def _spark_defaults() -> str:
    file = Path(os.environ.get("SPARK_CONF_DIR") or spark_home() / "conf", "spark-defaults.conf")
    return file.read_text() if file.is_file() else ""


def _fetch(scratch: Path, folder: Path) -> None:
    """Resolves the package once through Spark's own Ivy, which is too slow and loud to run at every start."""
    say(f"Fetching {delta_package()} from Maven, once")
    (scratch / "nothing.py").touch()
    command = [str(spark_home() / "bin" / "spark-submit"), "--master", "local", "--packages", delta_package()]
    command += ["--conf", f"spark.jars.ivy={scratch}"]
    if "spark.jars.ivySettings" not in _spark_defaults():
        command += ["--conf", f"spark.jars.ivySettings={files('fairrank.conf') / 'ivysettings.xml'}"]
    environment = os.environ | {"SPARK_HOME": str(spark_home()), "PYSPARK_DRIVER_PYTHON": sys.executable}
    done = subprocess.run([*command, str(scratch / "nothing.py")], capture_output=True, text=True, env=environment)
    if done.returncode != 0:
        cause = next((line for line in done.stderr.splitlines() if "Exception" in line or "Error" in line), "")
        raise FairrankError(
            f"Could not fetch {delta_package()} from Maven: {cause[:300]}\nWithout internet access, run "
            "`fairrank jars` elsewhere, copy the files that it lists into a folder, and set FAIRRANK_JARS to it."
        )
    for jar in (scratch / "jars").iterdir():
        # Spark already has the other dependencies.
        if not jar.name.startswith(("io.delta", "io.unitycatalog")):
            jar.unlink()
    if not folder.is_dir():
        (scratch / "jars").rename(folder)
