"""What several sections of a configuration share: lists of names, and how a file is written."""

import codecs
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, field_validator

from fairrank.arrays.types import Settings


def _as_list(names: object) -> object:
    return [names] if isinstance(names, str | int | float) else names


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
"""A list of names, for which a configuration may also give a single one."""


class FileOptions(Settings):
    """Settings that settle what a text file or workbook leaves open."""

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
