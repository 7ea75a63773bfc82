"""The four forms in which people hold the BIOS data, each read as title, gender and text."""

import io
import pickle
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import pyarrow as pa
import pyarrow.parquet as pq

from fairrank.config.sources import BiosSource
from fairrank.engines import Tables
from fairrank.errors import InputError
from fairrank.sources.base import Record, content_of, table_of
from fairrank.sources.tabular import Wanted, read_file

# In the order of their numbers in LabHC/bias_in_bios.
TITLES = """accountant architect attorney chiropractor comedian composer dentist dietitian dj filmmaker
interior_designer journalist model nurse painter paralegal pastor personal_trainer photographer
physician poet professor psychologist rapper software_engineer surgeon teacher yoga_teacher""".split()
RAW = ("occupation", "gender", "text")
USUAL_HEADERS = {
    "title": ("profession", "title", "occupation"),
    "gender": ("gender", "sex"),
    "text": ("hard_text", "bio", "biography", "text"),
}
GENDER_CODES = {"0": "male", "1": "female"}
"""Of a file that gives its titles as numbers."""
ROWS_A_TABLE = 20_000


class _Entry(NamedTuple):
    """A biography as its file holds it, in values of any type."""

    number: int
    title: Any = None
    gender: Any = None
    text: Any = None
    problem: str | None = None


class _DataOnly(pickle.Unpickler):
    """Refuses every class and function, so that a pickle cannot run code."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError


def parse(name: str, file: bytes | Path, source: BiosSource) -> Iterator[Tables]:
    """Yields the biographies of one file in tables, with the cells `RAW`."""
    content = content_of(file)
    if content.startswith(b"PAR1"):
        entries = _parquet(name, content)
    elif content.startswith(pickle.PROTO):
        entries = _pickled(name, content)
    else:
        entries = _delimited(name, content, source)
    while chunk := list(islice(entries, ROWS_A_TABLE)):
        row_numbers = [entry.number for entry in chunk]
        yield {"rows": table_of(name, row_numbers, [_record(entry) for entry in chunk], RAW)}


def title_key(title: str) -> str:
    """`Yoga Teacher` is `yoga_teacher`."""
    return "_".join(title.lower().split())


def _record(entry: _Entry) -> Record:
    title = entry.title
    gender = entry.gender
    if str(title).isdecimal():
        title = TITLES[int(title)] if int(title) < len(TITLES) else None
        gender = GENDER_CODES.get(str(gender), gender)
    if entry.problem:
        return Record(problem=entry.problem)
    if not (isinstance(title, str) and isinstance(entry.text, str)):
        return Record(problem="the title or the biography is missing")
    text = entry.text.encode(errors="replace").decode()  # Pickles can hold half a surrogate pair, and Arrow cannot.
    return Record([title_key(title), gender if isinstance(gender, str) else None, text])


def _pickled(name: str, content: bytes) -> Iterator[_Entry]:
    """Reads Microsoft's pickle, or that of Ravfogel et al."""
    try:
        biographies = _DataOnly(io.BytesIO(content)).load()
    except Exception:  # Unpickling can fail in almost any way.
        biographies = None
    if not isinstance(biographies, list):
        raise InputError(f"{name}: the pickle is damaged, or holds more than a list of plain dicts")
    for number, biography in enumerate(biographies, 1):
        match biography:
            # Microsoft's `bio` has its pronouns blanked, and the study keeps them.
            case {"raw": str(raw), "start_pos": int(start), "title": title}:
                yield _Entry(number, title, biography.get("gender"), raw[start:])
            case {"hard_text": text, "p": title}:
                yield _Entry(number, title, biography.get("g"), text)
            case _:
                yield _Entry(number, problem="the entry is not a biography")


def _parquet(name: str, content: bytes) -> Iterator[_Entry]:
    try:
        batches = pq.ParquetFile(pa.BufferReader(content)).iter_batches(ROWS_A_TABLE)
        rows = chain.from_iterable(batch.to_pylist() for batch in batches)
        for number, row in enumerate(rows, 1):
            yield _Entry(number, row["profession"], row.get("gender"), row["hard_text"])
    except (KeyError, OSError, pa.ArrowException):
        raise InputError(f"{name}: expected Parquet with the columns hard_text, profession and gender") from None


def _delimited(name: str, content: bytes, source: BiosSource) -> Iterator[_Entry]:
    headers = _headers(content, source)
    for rows in read_file(name, content, Wanted(text=list(headers.values()), values=[]), source):
        for row in rows.to_pylist():
            cells = row["cells"] or {}
            by_role = {role: cells.get(header) for role, header in headers.items()}
            yield _Entry(row["row_number"], problem=row["problem"], **by_role)


def _headers(content: bytes, source: BiosSource) -> dict[str, str]:
    """Returns the column for each role: the one in `source.columns`, or else the first usual name in the file."""
    # The names are ASCII, so this finds them in any encoding, UTF-16 included.
    first_words = re.findall(r"\w+", content[:2000].replace(b"\0", b"").decode("latin-1").lower())
    configured = {str(role): column for role, column in source.columns.items()}
    headers = {}
    for role, usual_names in USUAL_HEADERS.items():
        if role == "gender" and not source.sensitive:
            continue
        guess = next((word for word in first_words if word in usual_names), usual_names[0])
        headers[role] = configured.get(role) or guess
    return headers
