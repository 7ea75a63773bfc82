"""Settings that settle what a text file or workbook leaves open."""

import codecs
from typing import Literal

from pydantic import Field, field_validator

from fairrank.arrays.types import Settings


class FileOptions(Settings):
    separator: str | None = Field(default=None, min_length=1, max_length=1)
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    sheet: str | None = None

    @field_validator("encoding")
    @classmethod
    def _standard_name(cls, name: str | None) -> str | None:
        if not name:
            return name
        try:
            return codecs.lookup(name).name
        except LookupError:
            raise ValueError("not the name of an encoding; try utf-8 or cp1252") from None
