"""The biographies of De-Arteaga et al., scored by the likeness of their words to the job title."""

import re
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from fairrank.arrays.types import Array
from fairrank.cells import cell
from fairrank.config.sources import BiosSource
from fairrank.errors import InputError
from fairrank.sources.bios_files import parse
from fairrank.sources.files import FileSystem, derive_cells, fingerprints, parse_files
from fairrank.sources.identity import with_digest_ids
from fairrank.sources.word_vectors import load_vectors

LARGEST_FILE = 1_000_000_000
# No pronouns: the bias that the study looks for travels through them.
STOP_WORDS = frozenset(
    [
        "a",
        "an",
        "the",
        "this",
        "that",
        "these",
        "those",
        "and",
        "or",
        "but",
        "nor",
        "so",
        "if",
        "then",
        "than",
        "as",
        "because",
        "while",
        "although",
        "though",
        "not",
        "no",
        "am",
        "is",
        "are",
        "was",
        "were",
        "be",
        "been",
        "being",
        "have",
        "has",
        "had",
        "having",
        "do",
        "does",
        "did",
        "doing",
        "can",
        "could",
        "will",
        "would",
        "shall",
        "should",
        "may",
        "about",
        "above",
        "across",
        "after",
        "against",
        "among",
        "at",
        "before",
        "below",
        "between",
        "by",
        "down",
        "during",
        "for",
        "from",
        "in",
        "into",
        "of",
        "off",
        "on",
        "onto",
        "out",
        "over",
        "since",
        "through",
        "to",
        "under",
        "until",
        "up",
        "upon",
        "with",
        "within",
        "without",
        "again",
        "also",
        "all",
        "any",
        "both",
        "each",
        "few",
        "more",
        "most",
        "other",
        "own",
        "same",
        "some",
        "such",
        "only",
        "just",
        "very",
        "too",
        "now",
        "once",
        "here",
        "there",
        "when",
        "where",
        "why",
        "how",
        "what",
        "which",
        "who",
        "whom",
        "s",
        "t",
    ]
)


def inputs(spark: SparkSession, source: BiosSource) -> dict[str, str]:
    locations = (source.path, source.vectors) if source.score else (source.path,)
    return fingerprints([file for location in locations for file in FileSystem(spark, location).files()])


def read(spark: SparkSession, source: BiosSource, recorded: Mapping[str, str]) -> DataFrame:
    files = FileSystem(spark, source.path).files()
    for file in files:
        if file.size > LARGEST_FILE:
            raise InputError(f"{file.name}: a BIOS file may hold at most 1 GB; split it")
    rows = parse_files(spark, files, partial(parse, source=source), ["occupation", "gender", "text"])
    return with_digest_ids(rows, ["occupation", "text"], ["gender"])


def derive(raw: DataFrame, source: BiosSource) -> DataFrame:
    aliases = {"_".join(title.lower().split()): alias for title, alias in source.title_aliases.items()}
    wanted = _vocabulary(raw) | {word for alias in aliases.values() for word in alias.split()} if source.score else None
    vectors = raw.sparkSession.sparkContext.broadcast(load_vectors(source.vectors, wanted) if wanted else {})

    def cells(title: str, gender: str | None, text: str) -> list[str | None]:
        words, score, problem = clean(text), None, None
        if source.score:
            if (title_vector := vector_of_title(title, aliases, vectors.value)) is None:
                problem = f"the title {title} has no word vector; give it one in source.title_aliases"
            else:
                score = likeness(title_vector, words, vectors.value)
        return [problem, title, gender, *map(str, features(title, words)), None if score is None else repr(score)]

    made = ["occupation", "gender", "title_count", "length", "words", "score"]
    return derive_cells(raw, ["occupation", "gender", "text"], made, cells)


def clean(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W\d_]+", text.lower()) if word not in STOP_WORDS]


def features(title: str, words: list[str]) -> tuple[int, int, int]:
    """How often the title's words occur, and the length and word count of the cleaned text."""
    return sum(map(words.count, set(clean(title)))), len(" ".join(words)), len(words)


def vector_of_title(title: str, aliases: Mapping[str, str], vectors: Mapping[str, Array]) -> Array | None:
    for words in (clean(title), aliases.get(title, "").split()):
        if words and all(word in vectors for word in words):
            return np.sum([vectors[word] for word in words], axis=0, dtype=float)
    return None


def likeness(title: Array, words: list[str], vectors: Mapping[str, Array]) -> float | None:
    """The cosine between the title and the summed words; None if no word has a vector."""
    text = np.sum([vectors[word] for word in words if word in vectors], axis=0, dtype=float)
    length = np.sqrt((title * title).sum() * (text * text).sum())
    return float((title * text).sum() / length) if length > 0 else None


def _vocabulary(raw: DataFrame) -> set[str]:
    def words(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        found = {word for batch in batches for text in batch["text"].to_pylist() for word in clean(text)}
        yield pa.record_batch({"word": pa.array(list(found), pa.string())})

    texts = raw.select(F.concat_ws(" ", cell("occupation"), cell("text")).alias("text"))
    return set(texts.mapInArrow(words, "word string").distinct().toArrow()["word"].to_pylist())
