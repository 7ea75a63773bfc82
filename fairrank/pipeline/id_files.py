"""The file of ids that `erase` and `hold` take."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from fairrank.errors import InputError
from fairrank.sources.tabular import trimmed

LARGEST_FILE_BYTES = 50_000_000


@dataclass(frozen=True)
class IdFile:
    """Accounts give ids by their line, because a scheduler keeps the output in its logs. A line may give two forms."""

    line_of_id: dict[str, int]

    @property
    def ids(self) -> list[str]:
        return list(self.line_of_id)

    @property
    def people(self) -> int:
        return len(self.lines_of(self.ids))

    def lines_of(self, ids: Iterable[str]) -> set[int]:
        return {self.line_of_id[person] for person in ids}

    def others_than(self, ids: Iterable[str]) -> list[str]:
        """The ids on all other lines than those of these."""
        lines = self.lines_of(ids)
        return [person for person, line in self.line_of_id.items() if line not in lines]

    def on_lines(self, ids: Iterable[str]) -> str:
        return f"the ids on line {', '.join(map(str, sorted(self.lines_of(ids))))}"


def read_ids(file: Path) -> IdFile:
    """Reads a file with one id a line.

    An id counts both as typed, which is how a table's ids are kept, and as the file readers would have tidied it.
    """
    typed_ids = [line.strip() for line in _read_text(file).split("\n")]
    tidied_ids = trimmed(pa.array(typed_ids, pa.string())).to_pylist()
    line_of_id = {}
    for line, (typed, tidied) in enumerate(zip(typed_ids, tidied_ids, strict=True), 1):
        if tidied:
            line_of_id[typed] = line
            line_of_id[tidied] = line
    if not line_of_id:
        raise InputError(f"{file}: no ids; give one a line")
    return IdFile(line_of_id)


def _read_text(file: Path) -> str:
    not_text = InputError(f"{file}: not UTF-8 text; save it as UTF-8, with one id a line")
    try:
        if file.stat().st_size > LARGEST_FILE_BYTES:
            raise InputError(f"{file}: a file of ids may hold at most 50 MB; split it")
        text = file.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    except UnicodeError:
        raise not_text from None
    if "\0" in text:  # UTF-16 without its mark can pass for UTF-8.
        raise not_text
    return text
