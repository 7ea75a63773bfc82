"""Reading the few wanted words from a word2vec file, without ever holding the file."""

import codecs
import gzip
import zlib
from collections.abc import Collection, Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fairrank.arrays.types import Array
from fairrank.errors import InputError

BLOCK = 1 << 22
"""How many bytes of a binary file are read at once."""
FLOAT_BYTES = 4
LONGEST_NUMBER = 40
LONGEST_WORD = 1000
MOST_DIMENSIONS = 10_000


class _Header(NamedTuple):
    word_count: int
    dimensions: int


def load_vectors(path: str, words: Collection[str]) -> dict[str, Array]:
    """Returns the vector of each of the words that has one. The file may be binary or text, and may be gzipped."""
    wanted = {word.encode() for word in words}
    vectors: dict[str, Array] = {}
    words_read = 0
    try:
        with Path(path).open("rb") as file:
            is_gzipped = file.peek(2).startswith(b"\x1f\x8b")
            stream: BufferedIOBase = gzip.GzipFile(fileobj=file) if is_gzipped else file
            word_count, dimensions = _read_header(path, stream)
            is_text = _is_text(stream, dimensions)
            records = _text_records(stream, dimensions) if is_text else _binary_records(stream, dimensions)
            for word, numbers in records:
                words_read += 1
                if word in wanted:
                    vectors.setdefault(word.decode(), _vector(numbers, is_text, dimensions))
    except ValueError:
        raise InputError(f"{path}, word {words_read}: expected {dimensions} finite numbers") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if words_read != word_count:
        raise InputError(
            f"{path}: the header promises {word_count:,} words and the file holds {words_read:,}; is it cut short?"
        )
    return vectors


def _read_header(path: str, stream: BufferedIOBase) -> _Header:
    match stream.readline(100).removeprefix(codecs.BOM_UTF8).split():
        case [word_count, dimensions] if word_count.isdigit() and dimensions.isdigit():
            if 0 < int(dimensions) <= MOST_DIMENSIONS:
                return _Header(int(word_count), int(dimensions))
    raise InputError(f"{path}, line 1: a word2vec file starts with its number of words and of dimensions")


def _is_text(stream: BufferedIOBase, dimensions: int) -> bool:
    """Says whether the next record is a line of text, and leaves it unread."""
    start = stream.tell()
    line = stream.readline(LONGEST_WORD + LONGEST_NUMBER * dimensions)
    stream.seek(start)
    try:
        numbers = [float(part) for part in line.split()[1:]]
    except ValueError:
        return False
    return len(numbers) == dimensions


def _vector(numbers: bytes, is_text: bool, dimensions: int) -> Array:
    """Converts one record's numbers. Raises a ValueError unless they are finite and as many as promised."""
    vector = np.array(numbers.split(), dtype=np.float32) if is_text else np.frombuffer(numbers, "<f4")
    if len(vector) != dimensions or not np.isfinite(vector).all():
        raise ValueError
    return vector


def _text_records(stream: BufferedIOBase, dimensions: int) -> Iterator[tuple[bytes, bytes]]:
    """Yields each line's word and its numbers, still unconverted."""
    while line := stream.readline(LONGEST_WORD + LONGEST_NUMBER * dimensions):
        if line.strip():
            word, _, numbers = line.partition(b" ")
            yield word, numbers


def _binary_records(stream: BufferedIOBase, dimensions: int) -> Iterator[tuple[bytes, bytes]]:
    """Yields each word and the bytes of its vector. A record is the word, a space, the floats and maybe a line feed."""
    vector_bytes = FLOAT_BYTES * dimensions
    buffer = b""
    start = 0
    # If more than a whole record is left over, it had no space, and the file is damaged.
    while len(buffer) - start < LONGEST_WORD + vector_bytes and (block := stream.read(BLOCK)):
        buffer = buffer[start:] + block
        start = 0
        while True:
            space = buffer.find(b" ", start, start + LONGEST_WORD)
            end = space + 1 + vector_bytes
            if space < 0 or end > len(buffer):
                break
            yield buffer[start:space].lstrip(b"\n"), buffer[space + 1 : end]
            start = end
