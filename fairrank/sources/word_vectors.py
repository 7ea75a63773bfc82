"""Reading the few wanted words from a word2vec file, without ever holding the file."""

import gzip
import zlib
from collections.abc import Collection, Iterator
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from fairrank.arrays.types import Array
from fairrank.errors import InputError

BLOCK = 1 << 22
LONGEST_WORD = 1000
MOST_DIMENSIONS = 10_000


def load_vectors(path: str, words: Collection[str]) -> dict[str, Array]:
    """The file is binary or text, gzipped or not."""
    wanted = {word.encode() for word in words}
    try:
        with Path(path).open("rb") as raw:
            stream: BufferedIOBase = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            count, width = _header(path, stream)
            start = stream.tell()
            is_text = _is_text_record(stream.readline(LONGEST_WORD + 40 * width), width)
            stream.seek(start)
            vectors: dict[str, Array] = {}
            read = 0
            for word, data in _text_records(stream, width) if is_text else _binary_records(stream, width):
                read += 1
                if word in wanted:
                    vector = np.array(data.split(), dtype=np.float32) if is_text else np.frombuffer(data, "<f4")
                    if len(vector) != width or not np.isfinite(vector).all():
                        raise ValueError
                    vectors.setdefault(word.decode(), vector)
    except ValueError:
        raise InputError(f"{path}, word {read}: expected {width} finite numbers") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if read != count:
        raise InputError(f"{path}: the header promises {count:,} words and the file holds {read:,}; is it cut short?")
    return vectors


def _header(path: str, stream: BufferedIOBase) -> tuple[int, int]:
    match stream.readline(100).removeprefix(b"\xef\xbb\xbf").split():
        case [count, width] if count.isdigit() and width.isdigit() and 0 < int(width) <= MOST_DIMENSIONS:
            return int(count), int(width)
    raise InputError(f"{path}, line 1: a word2vec file starts with its number of words and of dimensions")


def _is_text_record(line: bytes, width: int) -> bool:
    try:
        return len([float(part) for part in line.split()[1:]]) == width
    except ValueError:
        return False


def _text_records(stream: BufferedIOBase, width: int) -> Iterator[tuple[bytes, bytes]]:
    while line := stream.readline(LONGEST_WORD + 40 * width):
        if line.strip():
            word, _, numbers = line.partition(b" ")
            yield word, numbers


def _binary_records(stream: BufferedIOBase, width: int) -> Iterator[tuple[bytes, bytes]]:
    held, at = b"", 0
    while len(held) - at < LONGEST_WORD + 4 * width and (block := stream.read(BLOCK)):
        held, at = held[at:] + block, 0
        while (space := held.find(b" ", at, at + LONGEST_WORD)) >= 0 and (end := space + 1 + 4 * width) <= len(held):
            yield held[at:space].lstrip(b"\n"), held[space + 1 : end]
            at = end
