"""Listing files through Spark, and finding out whether the driver can do without it."""

from collections.abc import Iterator
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from fairrank import storage
from fairrank.errors import InputError, StorageError
from fairrank.locations import GLOB, needs_hadoop, object_store

ENCRYPTION_SETTINGS = (
    "fs.s3a.encryption.algorithm",
    "fs.s3a.server-side-encryption-algorithm",
    "fs.s3a.bucket.{bucket}.encryption.algorithm",
    "fs.s3a.bucket.{bucket}.server-side-encryption-algorithm",
    "fs.s3.enableServerSideEncryption",
    "fs.azure.encryption.encoded.client-provided-key",
    "fs.gs.encryption.algorithm",
)
"""Those of Hadoop's connector for S3, of EMR's, and of those for Azure and GCS."""


def list_files(spark: SparkSession, location: str) -> list[storage.File]:
    """Lists the files that Spark reads. It passes over empty ones, and names that start with a dot or an underscore."""
    reader = spark.read.format("binaryFile").options(recursiveFileLookup="true", ignoreMissingFiles="true")
    with storage.explaining(location):
        try:
            rows = reader.load(location).select("path", "length", F.unix_millis("modificationTime")).collect()
        except AnalysisException as error:
            if "PATH_NOT_FOUND" not in str(error):
                raise
            return []
    return [storage.File(path, size, modified) for path, size, modified in rows]


def list_all_files(spark: SparkSession, location: str) -> Iterator[tuple[storage.File, str]]:
    """Lists a file, folder or glob through Hadoop, with the files that Spark would pass over.

    Each file comes with the part of its path that the user did not name: that below the folder, or that from the
    glob's match on.
    """
    path = spark.sparkContext._jvm.org.apache.hadoop.fs.Path(location)  # type: ignore[union-attr]
    with storage.explaining(location):
        file_system = path.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())
        # A name that exists is taken literally, even if it looks like a glob.
        if file_system.exists(path):
            named = file_system.getFileStatus(path)
            yield from _with_relative_paths(file_system, named, named.getPath().toString())
        elif GLOB.search(location):
            for match in file_system.globStatus(path) or ():
                yield from _with_relative_paths(file_system, match, match.getPath().getParent().toString())


def _with_relative_paths(file_system: Any, top: Any, prefix: str) -> Iterator[tuple[storage.File, str]]:
    """Lists the files at or below Hadoop's FileStatus `top`, each with its path after `prefix`."""
    for status in _files_below(file_system, top):
        name = status.getPath().toString()
        yield storage.File(name, status.getLen(), status.getModificationTime()), name.removeprefix(prefix)


def _files_below(file_system: Any, status: Any) -> Iterator[Any]:
    if not status.isDirectory():
        yield status
        return
    for child in file_system.listStatus(status.getPath()):
        yield from _files_below(file_system, child)


def single_file(spark: SparkSession, location: str) -> storage.File:
    """Looks one file up, and fails if the location is anything else.

    This is for Spark Connect, whose client cannot ask Hadoop what Spark would pass over in a folder.
    """
    files = list_files(spark, location)
    if len(files) != 1 or _base_name(files[0].name) != _base_name(location):
        raise InputError(
            f"{location}: only the Connect server reaches this, and it would pass over some files unseen. Name one "
            "file that is not empty and does not start with _, a Delta table or a catalog table, or give this "
            "process the store's credentials."
        )
    return files[0]


def _base_name(location: str) -> str:
    return location.rpartition("/")[2]


def driver_reaches(location: str) -> bool:
    """Says whether this process can read there itself. A platform or Connect server may hold credentials it lacks."""
    if object_store(location) is None:
        return not needs_hadoop(location)
    try:
        next(storage.files(location), None)
    except StorageError as error:
        # Without credentials, the clients for Azure and GCS fail on the way to their token server.
        if error.refused or object_store(location) != "S3":
            return False
        raise
    return True


def hadoop_encrypts(spark: SparkSession, location: str) -> bool:
    """Whether Spark's connector is set to encrypt what it writes to this object store."""
    bucket = location.split("/")[2]
    for setting in ENCRYPTION_SETTINGS:
        # Unlike `spark.conf`, SET also sees Hadoop's own files of settings.
        [row] = spark.sql(f"SET `{setting.format(bucket=bucket)}`").collect()
        if row.value not in ("<undefined>", "", "false"):
            return True
    return False
