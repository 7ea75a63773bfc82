"""The biographies of De-Arteaga et al., scored by the likeness of their words to the job title."""

import re
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fairrank.arrays.types import Array
from fairrank.columns import distinct, unpacked
from fairrank.config.sources import BiosSource
from fairrank.engines import Engine, Rows, Tables
from fairrank.errors import InputError
from fairrank.sources.base import Identity, Reader, Record, derived
from fairrank.sources.bios_files import RAW, parse, title_key
from fairrank.sources.inputs import Inputs
from fairrank.sources.word_vectors import load_vectors

LARGEST_FILE = 1_000_000_000
DERIVED = ("occupation", "gender", "title_count", "length", "words", "score")
# No pronouns: the bias that the study looks for travels through them.
STOP_WORDS = frozenset(
    """a an the this that these those and or but nor so if then than as because while although though not no am is
    are was were be been being have has had having do does did doing can could will would shall should may about
    above across after against among at before below between by down during for from in into of off on onto out
    over since through to under until up upon with within without again also all any both each few more most
    other own same some such only just very too now once here there when where why how what which who whom s
    t""".split()
)


class Features(NamedTuple):
    """The paper's three features of a cleaned biography."""

    title_count: int
    """How often the words of the job title occur in it."""
    length: int
    words: int


class BiosReader(Reader):
    raw_table = "raw_biographies"
    source: BiosSource

    def fingerprints(self, inputs: Inputs) -> dict[str, str]:
        fingerprints = inputs.fingerprints(inputs.files(self.source.path))
        if self.source.score:
            fingerprints |= inputs.fingerprints(inputs.files(self.source.vectors))
        return fingerprints

    def read(self, inputs: Inputs, recorded: Mapping[str, str]) -> Rows:
        files = inputs.files(self.source.path)
        for file in files:
            if file.size > LARGEST_FILE:
                raise InputError(f"{file.name}: a BIOS file may hold at most 1 GB; split it")
        return inputs.read_files(files, partial(parse, source=self.source), ())["rows"]

    def identity(self) -> Identity:
        return Identity(content=["occupation", "text"], sensitive=["gender"])

    def derive(self, engine: Engine, raw: Rows) -> Rows:
        aliases = {title_key(title): alias for title, alias in self.source.title_aliases.items()}
        vectors = None
        if self.source.score:
            vocabulary = engine.apply(_vocabulary, merge={"words": distinct}, rows=raw)
            words = {row["word"] for row in vocabulary.records("words")}
            for alias in aliases.values():
                words.update(alias.split())
            vectors = load_vectors(self.source.vectors, words)
        derive_row = partial(_derive_row, aliases, vectors)
        return engine.apply(partial(derived, reads=RAW, writes=DERIVED, derive=derive_row), rows=raw)["rows"]


def _derive_row(
    aliases: Mapping[str, str], vectors: Mapping[str, Array] | None, title: str, gender: str | None, text: str
) -> Record:
    """Returns the `DERIVED` cells of one biography. Without `vectors` it gets no score."""
    words = clean(text)
    score = None
    problem = None
    if vectors is not None:
        title_vector = vector_of_title(title, aliases, vectors)
        if title_vector is None:
            problem = f"the title {title} has no word vector; give it one in source.title_aliases"
        else:
            score = likeness(title_vector, words, vectors)
    score_cell = None if score is None else repr(score)
    return Record([title, gender, *map(str, features(title, words)), score_cell], problem)


def clean(text: str) -> list[str]:
    """Returns the text's words in lower case, without numbers and stop words."""
    return [word for word in re.findall(r"[^\W\d_]+", text.lower()) if word not in STOP_WORDS]


def features(title: str, words: list[str]) -> Features:
    title_count = sum(words.count(word) for word in set(clean(title)))
    return Features(title_count, length=len(" ".join(words)), words=len(words))


def vector_of_title(title: str, aliases: Mapping[str, str], vectors: Mapping[str, Array]) -> Array | None:
    """Returns the summed vectors of the title's words, or else of its alias's. None if both lack a vector."""
    for words in (clean(title), aliases.get(title, "").split()):
        if words and all(word in vectors for word in words):
            return np.sum([vectors[word] for word in words], axis=0, dtype=float)
    return None


def likeness(title_vector: Array, words: list[str], vectors: Mapping[str, Array]) -> float | None:
    """Returns the cosine between the title and the summed words, or None if no word has a vector."""
    text_vector = np.sum([vectors[word] for word in words if word in vectors], axis=0, dtype=float)
    norms = np.sqrt((title_vector * title_vector).sum() * (text_vector * text_vector).sum())
    return float((title_vector * text_vector).sum() / norms) if norms > 0 else None


def _vocabulary(rows: pa.Table) -> Tables:
    """Returns the distinct words of the titles and biographies, as the table `words`."""
    words = set()
    for cells in unpacked(rows["cells"], ["occupation", "text"]).values():
        for text in cells.to_pylist():
            words.update(clean(text or ""))
    return {"words": pa.table({"word": list(words)})}
