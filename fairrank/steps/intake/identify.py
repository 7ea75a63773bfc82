"""Makes up ids for an input that has none, and blanks the rows of erased people."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays.segments import places
from fairrank.columns import blanked, encode, map_distinct, packed, single, unpacked, with_columns
from fairrank.engines import Tables
from fairrank.errors import ERASED
from fairrank.features import KINDS
from fairrank.sources.tabular import as_text
from fairrank.steps.buckets import by_key

DIGEST_LETTERS = 20


def with_text_cells(rows: pa.Table) -> pa.Table:
    """Turns every cell into text.

    A column may be all numbers in one piece and not in the next, and pieces that meet must be alike.
    """
    cells = single(rows["cells"])
    texts = {field.name: as_text(column) for field, column in zip(cells.type, cells.flatten(), strict=True)}
    return with_columns(rows, cells=packed(texts, len(rows)))


def by_digest(rows: pa.Table, content: Sequence[str], count: int) -> pa.Table:
    """Sends rows that have no id to `count` buckets, by a `digest` of their cells in the columns `content`.

    The digest becomes their id, so that the order of the input cannot matter.
    """
    cells = [_as_json(column) for column in unpacked(rows["cells"], content).values()]
    texts = pc.binary_join_element_wise(*cells, ",").to_pylist()
    digests = [hashlib.sha256(f"[{text}]".encode()).hexdigest()[:DIGEST_LETTERS] for text in texts]
    digest = pa.array(digests, pa.string())
    return by_key(with_columns(with_text_cells(rows), digest=digest), digest, count)


def number_copies(rows: pa.Table, sensitive: Sequence[str]) -> Tables:
    """Gives each sound row its id: its digest, and a number that tells equal rows apart."""
    groups = [_comparable(cells) for cells in unpacked(rows["cells"], sensitive).values()]
    order = position([*groups, rows["source_file"], rows["row_number"]])
    digest_codes, _ = encode(rows["digest"])
    copy_number = pa.array(places(digest_codes, -order)).cast(pa.string())
    ids = blanked(pc.binary_join_element_wise(rows["digest"], copy_number, "-"), rows["problem"].is_valid())
    return {"rows": with_columns(rows.drop_columns("digest"), candidate_id=ids)}


def position(keys: Sequence[pa.Array]) -> np.ndarray:
    """Each row's place when the rows are sorted by these columns, with null first."""
    columns = [column for key in keys for column in (key.is_valid(), key)]
    table = pa.table(columns, [str(place) for place in range(len(columns))])
    sorted_rows = pc.sort_indices(table, [(name, "ascending") for name in table.column_names])
    return np.argsort(sorted_rows.to_numpy())


def without_erased(rows: pa.Table, is_erased: Callable[[str], bool]) -> Tables:
    """Blanks the ids and cells of erased people. They go to the quarantine with their file and row alone."""
    erased = map_distinct(rows["candidate_id"], is_erased, pa.bool_()).fill_null(False)
    emptied = {name: blanked(single(rows[name]), erased) for name in ("candidate_id", "cells")}
    return {"rows": with_columns(rows, problem=pc.if_else(erased, ERASED, rows["problem"]), **emptied)}


def _comparable(cells: pa.Array) -> pa.Array:
    """The cells as texts that are the same however a file spelt them: `39` and `39.0`, `Yes` and `true`."""
    numbers = pc.coalesce(KINDS["number"].parse(cells), KINDS["boolean"].parse(cells))
    others = blanked(cells, numbers.is_valid()).cast(pa.string())
    # Not `as_level`: a new rule of spelling there must not change the made-up ids, which erasures rest on.
    words = map_distinct(others, lambda cell: " ".join(cell.lower().split()), pa.string())
    return pc.coalesce(map_distinct(numbers, _as_java_prints, pa.string()), words)


def _as_json(cells: pa.Array) -> pa.Array:
    return map_distinct(_comparable(cells), _as_java_quotes, pa.string()).fill_null("null")


def _as_java_quotes(text: str) -> str:
    """Quotes a text as Spark's JSON does, which writes an escaped control character with a capital letter."""
    quoted = json.dumps(text, ensure_ascii=False)
    if "\\u" not in quoted:
        return quoted
    return re.sub(r"\\(\\|u00[01][a-f])", lambda escape: escape[0][:-1] + escape[0][-1].upper(), quoted)


def _as_java_prints(number: float) -> str:
    """Spells a number as Spark does, such as `1.0E7`. The made-up ids rest on it, and are in the lake's format."""
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    digits, exponent = f"{Decimal(repr(number)).normalize():E}".split("E")
    if "." not in digits:
        digits += ".0"
    return f"{digits}E{int(exponent)}"
