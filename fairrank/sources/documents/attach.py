"""Gives each application the text of its applicant's files."""

import pyarrow as pa

from fairrank.columns import blanked, fields_of, packed, records, single, with_columns
from fairrank.config.documents import check_cell
from fairrank.engines import Tables
from fairrank.sources.documents import folder
from fairrank.sources.documents.extract import Document

COUNTS = ("applications", "with_file", "to_check")


def attach(rows: pa.Table | None, files: pa.Table | None, column: str) -> Tables:
    """Adds the cell `column`, and one that says why a person must read it. Both tables have a `key`.

    A file that several applications share is read once. `counts` has the COUNTS.
    """
    if rows is None:
        return {}
    files_of = folder.files_by_key(files)
    is_sound = rows["problem"].is_null()
    keys = blanked(rows["key"].fill_null(""), rows["problem"].is_valid()).to_pylist()
    read = {key: Document() if key is None else folder.read_all(files_of.get(key, ())) for key in set(keys)}
    checks = pa.array([read[key].check for key in keys], pa.string())
    cells = fields_of(rows["cells"])
    cells |= {column: pa.array([read[key].text for key in keys], pa.string()), check_cell(column): checks}
    counts = {
        "applications": single(is_sound).true_count,
        "with_file": sum(key in files_of for key in keys),
        "to_check": len(checks) - checks.null_count,
    }
    return {
        "rows": with_columns(rows.drop_columns("key"), cells=packed(cells, len(rows))),
        "counts": records([counts]),
    }
