"""Lists and reads applicants' files on a disk or an object store.

A file is only ever found by listing its folder. No path is built from a cell, so no id can lead out of the folder.
"""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import pyarrow as pa
from xxhash import xxh64_intdigest

from fairrank import storage
from fairrank.config.documents import PathPattern
from fairrank.engines import Tables
from fairrank.engines.pieces import PIECE_ROWS
from fairrank.errors import InputError, StorageError, UsageError
from fairrank.locations import local_path, object_store
from fairrank.sources.documents import extract
from fairrank.sources.documents.extract import Document
from fairrank.sources.inputs import is_litter
from fairrank.storage import File

MOST_FILES = 10
"""Of one applicant, for one column."""
TOO_MANY = f"there are over {MOST_FILES} files"


def files_below(folder: str) -> Iterator[tuple[str, File]]:
    """Yields every file below the folder, with its path from there."""
    path = local_path(folder)
    if path is None and not object_store(folder):
        raise UsageError(f"{folder}: documents are read from a disk, S3, Azure or GCS")
    files = storage.files(folder) if path is None else _files_on_disk(str(path))
    start = len((folder if path is None else str(path)).rstrip("/")) + 1
    try:
        for file in files:
            # macOS stores é as two characters, and an export has it as one.
            below = unicodedata.normalize("NFC", file.name[start:])
            if not any(map(is_litter, below.split("/"))):
                yield below, file
    except OSError as error:
        # The name of a folder inside it may be an applicant's.
        raise InputError(f"{folder}: {error.strerror}") from None


def _files_on_disk(folder: str) -> Iterator[File]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _files_on_disk(entry.path)
            elif entry.is_file():
                status = entry.stat()
                yield File(entry.path, status.st_size, status.st_mtime_ns // 10**6)


def _files_of(pattern: PathPattern) -> Iterator[tuple[str, File]]:
    """Yields each file that fits the pattern, with the key that its path holds."""
    for below, file in files_below(pattern.folder):
        if key := pattern.key_in(below):
            yield key, file


def fingerprint(pattern: PathPattern) -> str:
    """A text that changes when any of the files does. It is for the run log, and so names none of them."""
    count = 0
    digest = 0
    for _key, file in _files_of(pattern):
        count += 1
        digest ^= xxh64_intdigest(ascii(file).encode())
    if not count:
        raise InputError(f"{pattern.text}: no file has such a path. Check source.documents.")
    return f"{count} files, digest {digest:016x}"


def listed(pattern: PathPattern) -> Iterator[Tables]:
    """Yields `files`, a piece at a time."""
    files = _files_of(pattern)
    while piece := list(islice(files, PIECE_ROWS)):
        yield {"files": table_of(piece)}


def table_of(files: Sequence[tuple[str, File]]) -> pa.Table:
    """A row for each file and its key. The path is bytes, since a name on a disk need not be valid text."""
    return pa.table(
        {
            "key": pa.array([key.encode(errors="backslashreplace").decode() for key, _ in files], pa.string()),
            "path": pa.array([os.fsencode(file.name) for _, file in files], pa.binary()),
            "size": pa.array([file.size for _, file in files], pa.int64()),
        }
    )


def files_by_key(files: pa.Table | None) -> dict[str, list[File]]:
    """The reverse of `table_of`."""
    by_key: dict[str, list[File]] = {}
    for row in files.to_pylist() if files else ():
        by_key.setdefault(row["key"], []).append(File(os.fsdecode(row["path"]), row["size"]))
    return by_key


def read_all(files: Sequence[File]) -> Document:
    """Reads one applicant's files as one text, in the order of their names."""
    if not files or len(files) > MOST_FILES:
        return Document(check=TOO_MANY if files else extract.MISSING)
    documents = [read(file) for file in sorted(files)]
    texts = dict.fromkeys(document.text for document in documents if document.text)
    checks = dict.fromkeys(document.check for document in documents if document.check)
    return Document("\n\n".join(texts) or None, "; ".join(checks) or None)


def read(file: File) -> Document:
    if file.size > extract.LARGEST_FILE:
        return Document(check=extract.TOO_LARGE)
    try:
        content = storage.read(file.name) if object_store(file.name) else Path(file.name).read_bytes()
    except OSError:
        return Document(check=extract.UNREADABLE)
    except StorageError as error:
        # The store is at fault and not the file, so the job fails. The file's name may hold an id.
        bucket = "/".join(file.name.split("/")[:3])
        raise StorageError(str(error).replace(file.name, f"A document in {bucket}"), refused=error.refused) from None
    return extract.extract(file.name, content)
