"""What must be settled before the JVM starts: Java, jars, memory and logging."""

import os
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import NoReturn

import javaproperties
import yaml

from fairrank import storage
from fairrank.engines.spark import jars
from fairrank.engines.spark.jars import spark_home
from fairrank.engines.spark.supervisor import supervise
from fairrank.errors import FairrankError, UsageError

LAUNCHED = "FAIRRANK_LAUNCHED"
"""A variable that is set when fairrank has chosen the JVM's command line."""
EXTENSIONS = "spark.sql.extensions"
SETTING_OF_OPTION = {
    "--master": "spark.master",
    "--deploy-mode": "spark.submit.deployMode",
    "--jars": "spark.jars",
    "--packages": "spark.jars.packages",
    "--repositories": "spark.jars.repositories",
    "--files": "spark.files",
    "--name": "spark.app.name",
}


def settings(section: str) -> dict[str, str]:
    """Returns one section of fairrank's settings for Spark, from `conf/spark.yaml`."""
    return yaml.safe_load((files("fairrank.conf") / "spark.yaml").read_bytes())[section]


def callers_settings(options: Sequence[str] = ()) -> dict[str, str]:
    """Returns the settings that spark-submit will take from its properties file and from these options.

    `options` alternate with their values, as in `["--master", "yarn", "--conf", "a=b"]`.
    """
    pairs = list(zip(options[::2], options[1::2], strict=True))
    default_file = Path(os.environ.get("SPARK_CONF_DIR") or spark_home() / "conf", "spark-defaults.conf")
    file = Path(dict(pairs).get("--properties-file", default_file))
    # As in spark-submit, --conf wins over the file, and an option such as --master wins over both.
    chosen = _read_properties(file) if file.is_file() else {}
    chosen |= parse_conf(value for option, value in pairs if option == "--conf")
    chosen |= {SETTING_OF_OPTION[option]: value for option, value in pairs if option in SETTING_OF_OPTION}
    return chosen


def parse_conf(assignments: Iterable[str]) -> dict[str, str]:
    """Returns the settings in the values of --conf, each of which is KEY=VALUE."""
    chosen = {}
    for assignment in assignments:
        key, _, value = assignment.partition("=")
        chosen[key] = value
    return chosen


def _read_properties(file: Path) -> dict[str, str]:
    """Reads the settings as Spark does: from a Java properties file in UTF-8, with each value trimmed."""
    try:
        properties = javaproperties.loads(file.read_text("utf-8", errors="replace"))
    except javaproperties.InvalidUEscapeError:
        raise UsageError(
            f"{file}: \\u must be followed by four hexadecimal digits. Double a plain backslash."
        ) from None
    return {key: value.strip() for key, value in properties.items() if key.startswith("spark.")}


def in_cluster_mode(options: Sequence[str]) -> bool:
    """Says whether the driver will run on another machine."""
    return callers_settings(options).get("spark.submit.deployMode") == "cluster"


def submit_arguments(
    options: Sequence[str], verbose: bool = False, small: bool = False, catalog: bool = False, s3: bool = False
) -> list[str]:
    """Returns the caller's spark-submit options with our jars and settings added, and sets the JVM's environment.

    A setting of the caller's wins over ours. `small` says that the input is so small that starting is most of the
    work. `catalog` and `s3` say that the job uses Hive's catalog and S3.
    """
    chosen = callers_settings(options)
    cluster = in_cluster_mode(options)
    # In cluster mode this JVM only submits, and its log is all that tells where the application went.
    _prepare_java(" ".join([*options, *chosen.values()]), small, quiet=not (verbose or cluster))
    _prepare_python(cluster)

    defaults = _default_settings(chosen.get("spark.master", "local"), cluster, verbose, catalog)
    missing_jars = [] if _has_jar("delta-spark", chosen) else jars.delta_jars(chosen)
    if s3 and jars.hadoop_version():
        defaults |= _s3_settings()
        if not _has_jar("hadoop-aws", chosen):
            missing_jars += jars.s3_jars(chosen)

    arguments = list(options)
    for key, value in defaults.items():
        if key not in chosen:
            arguments += ["--conf", f"{key}={value}"]
        elif key == EXTENSIONS:  # A list, in which Delta's must stand beside the caller's.
            extensions = _comma_separated([*chosen[key].split(","), value])
            arguments += ["--conf", f"{key}={extensions}"]
    if missing_jars:
        # The last --jars wins over all others and over spark.jars, so it names the caller's too.
        callers_jars = [chosen["spark.jars"]] if chosen.get("spark.jars") else []
        arguments += ["--jars", _comma_separated([*callers_jars, *map(str, missing_jars)])]
    return arguments


def become_spark_submit(arguments: Sequence[str], application: Path, command: Sequence[str]) -> NoReturn:
    """Hands the command over to spark-submit. From here on, this process's output and exit code are those of it."""
    program = str(spark_home() / "bin" / "spark-submit")
    if not in_cluster_mode(arguments):
        os._exit(supervise([program, *arguments, str(application), *command]))
    command = _with_shipped_names(command, callers_settings(arguments).get("spark.files", ""))
    os.execv(program, [program, *arguments, str(application), *command])


def _with_shipped_names(command: Sequence[str], shipped_files: str) -> list[str]:
    """Replaces each path in the command that --files ships with the name that it has on the cluster.

    A shipped file lies in the driver's working folder, under its bare name or the one after #.
    """
    names = {}
    for file in shipped_files.split(","):
        path, _, alias = file.partition("#")
        names[path] = alias or Path(path).name
    words = []
    for word in command:
        if word.startswith("--"):
            option, equals_sign, value = word.partition("=")
            words.append(option + equals_sign + names.get(value, value))
        else:
            words.append(names.get(word, word))
    return words


def _prepare_java(callers_words: str, small: bool, quiet: bool) -> None:
    """Fails if there is no Java, and sets the JVM's memory and flags. `callers_words` are their options and values."""
    java = Path(os.environ["JAVA_HOME"], "bin", "java") if os.environ.get("JAVA_HOME") else Path("java")
    if shutil.which(java) is None:
        raise FairrankError(
            f"Spark needs Java 17 or later, and {java} was not found. Install it (on Debian or Ubuntu: "
            "apt-get install openjdk-17-jre-headless) and put it on PATH, or point JAVA_HOME at it."
        )
    os.environ.setdefault("SPARK_DRIVER_MEMORY", "4g")
    os.environ.setdefault("SPARK_HOME", str(spark_home()))
    callers_flags = os.environ.get("SPARK_SUBMIT_OPTS", "")
    # The optimising compiler costs a small run more than it saves.
    flags = ["-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m"] if small else []
    # A batch job wants throughput, not short pauses. Java refuses two collectors, so the caller's choice stands alone.
    if "GC" not in callers_words + callers_flags:
        flags.append("-XX:+UseParallelGC")
    if quiet:
        conf_folder = Path(str(files("fairrank.conf")))
        flags.append(f"-Dlog4j2.configurationFile={conf_folder.as_uri()}/log4j2.properties")
    os.environ["SPARK_SUBMIT_OPTS"] = " ".join([*flags, callers_flags])


def _prepare_python(cluster: bool) -> None:
    """Makes Spark use this Python, unless the caller named another."""
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    os.environ.setdefault("PYSPARK_DRIVER_PYTHON", sys.executable)
    if cluster:
        os.environ["PYSPARK_DRIVER_PYTHON"] = os.environ["PYSPARK_PYTHON"]  # This machine's Python is not there.
    os.environ[LAUNCHED] = "1"


def _default_settings(master: str, cluster: bool, verbose: bool, catalog: bool) -> dict[str, str]:
    """Returns the settings that fairrank wants at Spark's start, except those for S3."""
    defaults = settings("delta") | settings("start")
    if not verbose:
        defaults |= settings("quiet")
    if master.startswith("local"):
        defaults |= settings("local")
        if os.environ["PYSPARK_PYTHON"] == sys.executable:
            defaults["spark.python.daemon.module"] = "fairrank.engines.spark.daemon"
    if cluster:
        driver_environment = "spark.yarn.appMasterEnv" if master == "yarn" else "spark.kubernetes.driverEnv"
        defaults[f"{driver_environment}.{LAUNCHED}"] = "1"
    if catalog:
        defaults["spark.sql.catalogImplementation"] = "hive"
    return defaults


def _has_jar(name: str, chosen: Mapping[str, str]) -> bool:
    """Says whether the caller's settings or Spark itself bring the jar."""
    return name in " ".join(chosen.values()) or jars.search_spark_jars(name) is not None


def _s3_settings() -> dict[str, str]:
    """Points Hadoop's connector at the server and the credentials that the driver uses. No secret is among these."""
    site = Path(os.environ.get("HADOOP_CONF_DIR", ""), "core-site.xml")
    if site.is_file() and "fs.s3" in site.read_text():
        return {}  # The cluster has its own, which ours would override.
    server = storage.s3_server()
    uses_first_sdk = str(jars.hadoop_version()).startswith("3.3")
    s3_settings = settings("s3") | settings("s3_sdk_1" if uses_first_sdk else "s3_sdk_2")
    if "region" in server:
        s3_settings["spark.hadoop.fs.s3a.endpoint.region"] = server["region"]
    if "endpoint" in server:
        s3_settings["spark.hadoop.fs.s3a.endpoint"] = server["endpoint"]
        s3_settings["spark.hadoop.fs.s3a.path.style.access"] = "true"
    return s3_settings


def _comma_separated(names: Iterable[str]) -> str:
    """Joins the names, each once."""
    return ",".join(dict.fromkeys(names))
