"""The Spark session: fairrank's own, or one that the caller started."""

import logging
import os
import re
import signal
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from pyspark.errors import PySparkException, PySparkRuntimeError
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from fairrank import stopping
from fairrank.engines.spark.engine import SparkEngine
from fairrank.engines.spark.launch import LAUNCHED, settings
from fairrank.errors import FairrankError, UsageError

SETUP_FAULTS = {
    r"No module named '([\w.]+)'": "Spark's executors cannot import {}. Give them a Python in which fairrank is "
    "installed, by PYSPARK_PYTHON where Spark starts.",
    r"PYTHON_VERSION_MISMATCH": "Spark's executors have another minor version of Python than this process.",
    r"(?:find the data source|find data source): delta|DELTA_CONFIGURE_SPARK_SESSION": "This Spark has no Delta Lake. "
    "Start it with the jars that `fairrank jars` lists, and with Delta's extension and catalog.",
    r"NOT_SUPPORTED_WITH_SERVERLESS": "fairrank needs Spark's cache, which this serverless compute forbids.",
}
"""For a pattern in Spark's error, the advice to give in its place. `{}` stands for the pattern's group."""
DEFAULT_CONNECT_PORT = 15002
CONNECT_SECONDS = 20
PROXY_VARIABLES = ("grpc_proxy", "https_proxy", "http_proxy")
CELL_LOGGERS = ("SQLQueryContextLogger", "DataFrameQueryContextLogger")
"""These print the cell that a query failed on."""
MORE_ROWS_THAN_CORES = 1 << 16


def active() -> SparkSession | None:
    return SparkSession.getActiveSession()


def start(verbose: bool, catalog: bool) -> SparkSession:
    """Starts the session. Under a plain spark-submit, adds the settings that `launch` had no chance to give."""
    wanted: dict[str, Any] = {}
    if not os.environ.get(LAUNCHED):
        wanted |= settings("delta")
        if not verbose:
            wanted |= settings("quiet")
        if catalog:
            wanted["spark.sql.catalogImplementation"] = "hive"
    on_ctrl_c = signal.getsignal(signal.SIGINT)
    try:
        spark = SparkSession.builder.config(map=wanted).getOrCreate()
    except PySparkRuntimeError:
        raise FairrankError("Spark did not start. Check that `java -version` says 17 or later.") from None
    # pyspark has put in a handler of its own, which would displace the command line's.
    if on_ctrl_c not in (signal.default_int_handler, signal.getsignal(signal.SIGINT)):
        signal.signal(signal.SIGINT, on_ctrl_c)
    return spark


def connect(url: str, chosen: Mapping[str, str]) -> SparkSession:
    """Opens a new session on a Spark Connect server, with the caller's settings.

    The URL can hold a token, so no message quotes it.
    """
    host, port = _connect_address(url)
    # Behind a proxy, a direct connection says nothing about the client's.
    if not any(variable in os.environ for variable in PROXY_VARIABLES):
        _require_listener(host, port)
    # Without a file, pyspark takes the main module for its own doctests, and exits with 0 if a package is missing.
    vars(sys.modules["__main__"]).setdefault("__file__", "")
    try:
        spark = SparkSession.builder.remote(url).create()
    except ImportError:
        raise UsageError("Spark Connect needs more packages: install fairrank with its extra [connect]") from None
    for key, value in chosen.items():
        try:
            spark.conf.set(key, value)
        except PySparkException:
            raise UsageError(f"--conf {key}: the Connect server refuses it; set it when the server starts") from None
    return spark


def _connect_address(url: str) -> tuple[str, int]:
    """Returns the host and port of a URL such as sc://host:15002/;token=…"""
    with suppress(ValueError):
        server = urlsplit(url.partition(";")[0])
        if url.startswith("sc://") and server.hostname is not None:
            return server.hostname, server.port or DEFAULT_CONNECT_PORT
    raise UsageError("--remote takes a Spark Connect URL, such as sc://host:15002")


def _require_listener(host: str, port: int) -> None:
    """Fails if nothing answers at the address. Spark's client would retry in silence for ten minutes."""
    try:
        socket.create_connection((host, port), timeout=CONNECT_SECONDS).close()
    except OSError as error:
        cause = error.strerror or error
        raise FairrankError(f"No Spark Connect server answers at {host}:{port}: {cause}") from None


@contextmanager
def engine_in(spark: SparkSession, verbose: bool = False) -> Iterator[SparkEngine]:
    """Gives an engine that runs in the session, and leaves the session as it was.

    An interruption cancels the engine's work, and a known fault in Spark's setup becomes advice.
    """
    cores = _cores(spark)
    with _session_settings(spark, cores), _cell_logging(enabled=verbose):
        engine = SparkEngine(spark, cores, verbose)
        try:
            yield engine
        except KeyboardInterrupt:
            engine.cancel()
            if stopping.requested() and os.environ.get(LAUNCHED) and not verbose:
                _silence_java(spark)
            raise
        except FairrankError:
            raise
        except Exception as error:
            for pattern, advice in SETUP_FAULTS.items():
                if fault := re.search(pattern, str(error)):
                    raise FairrankError(advice.format(*fault.groups())) from error
            raise


@contextmanager
def _session_settings(spark: SparkSession, cores: int) -> Iterator[None]:
    """Gives the session those of our settings that the caller has not chosen, and takes them away again."""
    wanted = settings("session") | {"spark.sql.shuffle.partitions": str(cores)}
    if spark.version.startswith("3."):
        wanted |= settings("session_spark_3")
    added_keys = []
    for key, value in wanted.items():
        with suppress(PySparkException):  # A managed platform may forbid a setting, or even reading it.
            if spark.conf.get(key, None) is None:
                spark.conf.set(key, value)
                added_keys.append(key)
    try:
        yield
    finally:
        for key in added_keys:
            with suppress(Exception):
                spark.conf.unset(key)


@contextmanager
def _cell_logging(enabled: bool) -> Iterator[None]:
    loggers = [logging.getLogger(name) for name in CELL_LOGGERS]
    for logger in loggers:
        logger.disabled = not enabled
    try:
        yield
    finally:
        for logger in loggers:
            logger.disabled = False


def _silence_java(spark: SparkSession) -> None:
    """Discards the JVM's standard error.

    Shutting down while cancelled tasks end, Spark prints stack traces that no log level holds back.
    """
    with suppress(Exception):  # The same signal may have ended Spark.
        java: Any = spark.sparkContext._jvm
        java.System.setErr(java.java.io.PrintStream(os.devnull))


def _cores(spark: SparkSession) -> int:
    """Returns the caller's number of shuffle partitions if they chose one, and else the cluster's number of cores."""
    partitions = spark.conf.get("spark.sql.shuffle.partitions", None) or ""
    if partitions.strip().isdecimal():  # On Databricks it may be `auto`.
        return int(partitions)
    # A range has one partition for each core of the cluster.
    last_row = spark.range(MORE_ROWS_THAN_CORES).select(F.spark_partition_id()).tail(1)[0]
    last_partition = last_row[0]
    return last_partition + 1
