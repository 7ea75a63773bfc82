"""Bytes to lines of text."""

import gzip
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import charset_normalizer

from fairrank.errors import InputError
from fairrank.sources.tabular import limits

# Short files give too little evidence to tell one legacy code page from another, so others need the setting.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def gunzip(name: str, data: bytes) -> bytes:
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError(f"{name}: the gzip data is damaged or cut short.") from None
    limits.check_size(name, len(data))
    return data


def detect_encoding(name: str, data: bytes) -> str:
    # Validity decides, not looks: judged as prose, some valid UTF-8 tables are taken for cp1252.
    match = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=1, threshold=100, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(f"{name}: not xlsx, nor text in a usual encoding. If it is text, set source.encoding.")
    return match.encoding


@dataclass(frozen=True)
class Text:
    """Text that is decoded as it is read, since a whole string can take four bytes a character."""

    name: str
    data: bytes
    encoding: str

    def read(self, size: int = -1) -> str:
        try:
            return self._open().read(size).lstrip("\ufeff")
        except UnicodeError:
            raise self._undecodable() from None

    def lines(self) -> Iterator[str]:
        stream, limit, number = self._open(), limits.RECORD_CHARACTERS, 0
        try:
            while line := stream.readline(limit + 1):
                number += 1
                if len(line) > limit:
                    raise InputError(f"{self.name}, row {number}: longer than the limit of {limit:,} characters.")
                yield line.lstrip("\ufeff")
        except UnicodeError:
            raise self._undecodable() from None

    def _open(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self.data), self.encoding)

    def _undecodable(self) -> InputError:
        return InputError(f"{self.name}: the text is not all in the encoding {self.encoding}. Set source.encoding.")
