"""The settings that say what an opening asks for, and how that is looked for."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from fairrank.arrays.types import Settings
from fairrank.config.options import Names

DEFAULT_ENCODER = "sentence-transformers/LaBSE"
"""The smaller encoders that were tried lose twice as many of the skills in a Spanish résumé."""


class JobColumns(Settings):
    """`source.job`: the columns that describe the opening."""

    title: str | None = None
    description: str | None = None
    skills: str | None = None
    minimums: dict[str, str] = {}
    """For a feature, the column with the least that it should be."""

    @model_validator(mode="after")
    def _names_a_column(self) -> Self:
        if not (self.texts or self.minimums):
            raise ValueError("give at least one of title, description, skills and minimums")
        return self

    @property
    def texts(self) -> dict[str, str]:
        """The column for each of title, description and skills that is given."""
        columns = {"title": self.title, "description": self.description, "skills": self.skills}
        return {role: column for role, column in columns.items() if column}


class Matching(Settings):
    synonyms: dict[str, Names] = Field(default={}, max_length=20_000)
    encoder: str | None = DEFAULT_ENCODER
    """A name on the model hub, or a folder. None matches by words alone."""

    @field_validator("encoder", mode="before")
    @classmethod
    def _as_text(cls, encoder: object) -> object:
        return None if encoder is None or str(encoder).lower() == "none" else str(encoder)
