"""The pattern of a path to each applicant's file, such as `resumes/{Candidate ID}.*`."""

import re
import unicodedata

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
KEY_SEPARATOR = "\0"
"""Joins the cells of a key that has several columns."""
ANY_SUFFIX = ".*"


def check_cell(document: str) -> str:
    """The name of the raw cell that says why a person must read this document."""
    return f"(check) {document}"


class PathPattern:
    """`{Column}` stands for that column's cell, `*` for any text within one name, and a last `.*` for any suffix.

    Attributes:
        folder: The part before the first name that varies.
        columns: The columns whose cells make up the key.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.columns: list[str] = PLACEHOLDER.findall(text)
        first_varying = re.search(r"[{*]", text)
        if not self.columns or first_varying is None:
            raise ValueError("name the column that tells whose file it is, as in resumes/{Candidate ID}.*")
        if re.search(r"\}[*{]|\*\{", text):
            # `{id}*` would give applicant 12 the file of applicant 123.
            raise ValueError("put a character such as _ between a column and a * or another column")
        self.folder = text[: first_varying.start()].rpartition("/")[0]
        below = unicodedata.normalize("NFC", text[len(self.folder) :].lstrip("/"))
        if ".." in below.split("/"):
            raise ValueError("the path cannot go up with .. after a column")
        self._regex = re.compile(_as_regex(below), re.IGNORECASE | re.DOTALL)

    def key_in(self, below: str) -> str | None:
        """The cells that a path from `folder` holds, or None if it does not fit."""
        match = self._regex.fullmatch(below)
        return KEY_SEPARATOR.join(match.groups()) if match else None


def _as_regex(pattern: str) -> str:
    # An id may hold dots, so the suffix is only what follows the last one.
    suffix = r"\.[^./]+" if pattern.endswith(ANY_SUFFIX) else ""
    literal_parts = PLACEHOLDER.split(pattern.removesuffix(ANY_SUFFIX))[::2]
    return "([^/]+?)".join(re.escape(part).replace(r"\*", "[^/]*") for part in literal_parts) + suffix
