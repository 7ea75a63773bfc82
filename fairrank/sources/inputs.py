"""Finding and opening what a source names. This class reaches local files and object stores; Spark adds the rest."""

import glob
import hashlib
import re
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from deltalake import DeltaTable
from fsspec.utils import glob_translate
from pyarrow import fs
from xxhash import xxh128_hexdigest

from fairrank import storage
from fairrank.engines import Engine, Result, Rows, Tables
from fairrank.engines.embedded import EmbeddedEngine
from fairrank.engines.pieces import to_bytes
from fairrank.errors import InputError, UsageError, writing_to
from fairrank.locations import GLOB, local_path, object_store
from fairrank.sources.watch import Watch, require_as_listed
from fairrank.storage import File

MOST_FILES = 100_000
Parser = Callable[[str, bytes | Path], Iterable[Tables]]
"""Reads one file into tables. It is given the file's name, and its content or a path to that."""
Columns = Callable[[Sequence[str]], Sequence[str]]
"""Picks the wanted columns from a table's."""


def is_litter(name: str) -> bool:
    """Says whether a file or folder is a marker of Spark or Hadoop, or was left behind by an editor or a desktop."""
    markers = r"_SUCCESS$|_(committed|started)_|_(common_)?metadata$|_temporary$"
    return bool(re.match(rf"\.|~\$|{markers}|Thumbs\.db$|desktop\.ini$", name))


class Inputs:
    """Lists, fingerprints and opens the files and tables of one job."""

    def __init__(self, engine: Engine, given: Mapping[str, Any] | None = None) -> None:
        """`given` holds the tables from the Python API, each under the name that the source has in its place."""
        self.engine = engine
        self.given = given or {}
        self.watch = Watch()

    def files(self, location: str) -> Sequence[File]:
        """Returns the file, the files below the folder, or those that the pattern matches, in order of name."""
        files = self.watch.files(location, self._sorted_files)
        if len(files) > MOST_FILES:
            raise InputError(f"{location}: more than {MOST_FILES:,} files; merge them or use a Delta table")
        if not files:
            raise InputError(f"{location}: no such file, or an empty folder")
        return files

    def _sorted_files(self, location: str) -> Sequence[File]:
        try:
            return sorted(self.list_files(location))
        except OSError as error:
            raise InputError(f"{location}: {error.strerror or error}") from None

    def list_files(self, location: str) -> Iterable[File]:
        """Lists the files at a location as they are now, in any order and without litter."""
        if object_store(location):
            return _files_in_store(location)
        path = local_path(location)
        if path is None:
            raise UsageError(f"{location}: only the Spark engine reads from this file system")
        return _files_on_disk(path)

    def fingerprints(self, files: Iterable[File]) -> dict[str, str]:
        """Returns each local file's digest, and of the others the size and time, which cost no download."""
        return {file.name: _fingerprint(file) for file in files}

    def read_files(self, files: Sequence[File], parse: Parser, collect: Collection[str]) -> Result:
        """Has the engine's workers parse the files. The tables named in `collect` come back to the driver."""
        return self.engine.produce(files, partial(_parsed, parse), collect)

    def delta_version(self, location: str) -> str | None:
        """Returns the fingerprint of a Delta table's latest version, or None if the location is no Delta table."""
        if object_store(location):
            if GLOB.search(location) or not any(storage.files(f"{location}/_delta_log")):
                return None
        elif (path := local_path(location)) is None or not (path / "_delta_log").is_dir():
            return None
        table = _delta(location)
        return f"Delta version {table.version()} of table {table.metadata().id}"

    def delta_rows(self, location: str, version: int, wanted: Columns) -> Rows:
        """Returns the wanted columns of a Delta table, as they were at a version."""
        assert isinstance(self.engine, EmbeddedEngine)
        table = _delta(location, version)
        present = [field.name for field in table.schema().fields]
        names = list(wanted(present))
        return self.engine.stream(lambda: pa.RecordBatchReader.from_stream(table.scan(names)))

    def table_version(self, name: str, wanted: Columns) -> str:
        """Returns the fingerprint of `source.table`."""
        table = self._given(name)
        return f"{len(table)} rows, digest {xxh128_hexdigest(to_bytes(table))}"

    def table_rows(self, name: str, version: int | None, wanted: Columns) -> Rows:
        """Returns the wanted columns of `source.table`. Only a table in Spark's catalog has versions."""
        table = self._given(name)
        return self.engine.hold(table.select(wanted(table.column_names)))

    def _given(self, name: str) -> pa.Table:
        if name not in self.given:
            raise UsageError(f"{name}: only the Spark engine reads source.table")
        return self.given[name]


def _fingerprint(file: File) -> str:
    path = local_path(file.name)
    if path is None:
        return f"size {file.size}, modified {file.modified}"
    try:
        with path.open("rb") as stream:
            return "sha256 " + hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{file.name}: {error.strerror}") from None


def _files_on_disk(path: Path) -> Iterator[File]:
    """Yields the files at or below a path. It is taken as a pattern only if nothing has that very name."""
    if path.exists():
        roots = [str(path)]
    else:
        matches = glob.glob(str(path), recursive=True)  # noqa: PTH207
        roots = [match for match in matches if not is_litter(Path(match).name)]
    disk = fs.LocalFileSystem()
    for root in disk.get_file_info(roots):
        entries = [root] if root.is_file else disk.get_file_info(fs.FileSelector(root.path, recursive=True))
        for entry in entries:
            parts_below_root = Path(entry.path).relative_to(root.path).parts
            if entry.is_file and not any(map(is_litter, parts_below_root)):
                yield _described(entry.path)


def _described(name: str) -> File:
    """Returns a local file's size, time and version as they are now."""
    status = Path(name).stat()
    # A program can put the time of modification back, but not that of the last change.
    version = f"{status.st_mtime_ns} {status.st_ctime_ns}"
    return File(name, status.st_size, modified=status.st_mtime_ns // 10**6, version=version)


def _files_in_store(location: str) -> Iterator[File]:
    """Yields the objects at or below a location. As on a disk, it is a pattern only if nothing has that very name."""
    exact_match = storage.file(location)
    if exact_match and exact_match.size:
        yield exact_match
        return
    folder = location
    pattern = None
    files = list(storage.files(folder))
    wildcard = GLOB.search(location)
    # A wildcard counts only after `scheme://bucket/`, which has three slashes.
    if not files and wildcard and location[: wildcard.start()].count("/") >= 3:
        folder, _, _ = location[: wildcard.start()].rpartition("/")
        pattern = re.compile(glob_translate(location[len(folder) + 1 :]))
        files = list(storage.files(folder))
    for file in files:
        parts = file.name[len(folder) + 1 :].split("/")
        # Consoles and Hadoop mark a folder by an empty object of its name.
        is_marker = not file.size and "." not in parts[-1]
        if is_marker or any(map(is_litter, parts)):
            continue
        folders_and_file = ("/".join(parts[: depth + 1]) for depth in range(len(parts)))
        if pattern is None or any(map(pattern.match, folders_and_file)):
            yield file


def _parsed(parse: Parser, file: File) -> Iterator[Tables]:
    """Parses one file in a worker, and refuses it if it has changed since it was listed."""
    if not object_store(file.name):
        yield from parse(file.name, Path(file.name))
        require_as_listed(file, _described(file.name))
        return
    # The file may be larger than memory. The copy has no name, so not even a killed job leaves it behind.
    with writing_to(f"the temporary folder {tempfile.gettempdir()}"), tempfile.TemporaryFile() as copy:
        storage.download(file.name, copy)
        require_as_listed(file, storage.file(file.name))
        copy.seek(0)
        yield from parse(file.name, Path(f"/dev/fd/{copy.fileno()}"))


def _delta(location: str, version: int | None = None) -> DeltaTable:
    with storage.explaining(location):
        return DeltaTable(location, version, storage.delta_options(location))
