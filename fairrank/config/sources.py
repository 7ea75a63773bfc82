"""The `source` section: where applicants come from, and what each column means."""

from itertools import combinations
from typing import ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from fairrank.arrays.types import unknown_name
from fairrank.config.documents import PathPattern, check_cell
from fairrank.config.job import JobColumns
from fairrank.config.names import INTERSECTION, fold
from fairrank.config.options import FileOptions, Names
from fairrank.rankers.match import POINTS

Kind = Literal["number", "boolean", "date", "category", "list", "text"]
MOST_BARRED = 200
"""Values of one feature in `never`."""


class Join(FileOptions):
    """A further input, whose columns are added to the applications that have the same key."""

    path: str
    key: Names = Field(min_length=1)
    other_key: Names = ()
    """The key's columns in the joined input, if they have other names there."""

    @model_validator(mode="after")
    def _keys_pair_up(self) -> Self:
        if len(self.their_key) != len(self.key):
            raise ValueError("key and other_key must name as many columns")
        return self

    @property
    def their_key(self) -> tuple[str, ...]:
        return self.other_key or self.key


def condition_cell(name: str) -> str:
    """The name of the raw cell that says whether a row meets this one of `source.requires`."""
    return f"(requires) {name}"


class Source(FileOptions):
    """The keys that every kind of source has."""

    kind: str
    path: str | None = None
    id: str | None = None
    occupation: str = "occupation"
    pool: str | None = None
    score: str | None = "score"
    score_order: Names = ()
    date: str | None = None
    undecided: Names = ()
    withdrawn: Names = ()
    unread: Names = ()
    status: str | Names | None = None
    join: tuple[Join, ...] = Field(default=(), max_length=20)
    documents: dict[str, str] = Field(default={}, max_length=10)
    job: JobColumns | None = None
    requires: dict[str, str] = Field(default={}, max_length=20)
    features: Names = Field(default=(), max_length=500)
    kinds: dict[str, Kind] = {}
    missing: dict[str, Names] = {}
    allow: Names = ()
    directions: dict[str, Literal["up", "down", "any"]] = {}
    never: dict[str, Names] = {}
    criteria: Names = Field(default=(), max_length=10)
    given: str | None = None
    keep: Names = Field(default=(), max_length=50)
    sensitive: Names = Field(default=("gender",), max_length=6)
    values: dict[str, dict[str, str | None]] = {}
    paper_protocol: ClassVar[bool] = False
    """Whether a study follows the paper, or else estimates what `score` will do."""

    @model_validator(mode="before")
    @classmethod
    def _given_alone(cls, keys: object) -> object:
        """With nothing but an existing score, that is what the other methods learn from."""
        if isinstance(keys, dict) and keys.get("given") and keys.get("score") and not keys.get("features"):
            return keys | {"features": keys["given"]}
        return keys

    @model_validator(mode="before")
    @classmethod
    def _documents_as_features(cls, keys: object) -> object:
        """A document is a feature, and a text, whether or not `features` and `kinds` say so."""
        if not (isinstance(keys, dict) and isinstance(keys.get("documents"), dict)):
            return keys
        features = keys.get("features") or []
        features = [features] if isinstance(features, str) else features
        kinds = keys.get("kinds") or {}
        if not (isinstance(features, list | tuple) and isinstance(kinds, dict)):
            return keys
        unlisted = [name for name in keys["documents"] if name not in features]
        return keys | {"features": [*features, *unlisted], "kinds": kinds | dict.fromkeys(keys["documents"], "text")}

    @field_validator("documents")
    @classmethod
    def _sound_patterns(cls, documents: dict[str, str]) -> dict[str, str]:
        for pattern in documents.values():
            PathPattern(pattern)
        return documents

    @field_validator("never")
    @classmethod
    def _barred_values_are_words(cls, never: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        for feature, values in never.items():
            if len(values) > MOST_BARRED or not all(value.strip() for value in values):
                raise ValueError(f"give {feature} at most {MOST_BARRED} values, and no blank one")
        return never

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._refuse_repeated_names()
        self._refuse_clashing_roles()
        self._refuse_unknown_names()
        if self.status and not self.unjudged_values:
            raise ValueError(
                "status needs undecided, withdrawn or unread, which list the values that mean no judgement"
            )
        if self.kind != "table" and any((self.join, self.documents, self.job, self.requires, self.criteria)):
            raise ValueError("join, documents, job, requires and criteria are for a source of the kind table")
        if self.paper_protocol and any((self.date, self.status, self.given, *self.keep)):
            raise ValueError("date, status, given and keep are for a source of the kind table")
        return self

    def _refuse_repeated_names(self) -> None:
        lists = {
            "features": self.features,
            "sensitive": self.sensitive,
            "keep": self.keep,
            "criteria": self.criteria,
            "score_order": self.score_order,
            "undecided with withdrawn and unread": (*self.undecided, *self.withdrawn, *self.unread),
            "features with those that job makes": self.all_features,
        }
        for key, names in lists.items():
            if len(set(map(fold, names))) < len(names):
                raise ValueError(f"{key} names something twice")

    def _refuse_clashing_roles(self) -> None:
        """Refuses a column with two roles that exclude each other, such as a sensitive attribute and a feature."""
        role_of = {fold(name): "sensitive" for name in self.sensitive}
        main_roles = [("id", self.id), ("occupation", self.occupation), ("pool", self.pool), ("score", self.score)]
        main_roles += [("a feature", name) for name in self.features]
        main_roles += [("a criterion", name) for name in self.criteria]
        for role, name in main_roles:
            if name is None:
                continue
            is_pool_by_occupation = role == "pool" and name == self.occupation
            if fold(name) in role_of and not is_pool_by_occupation:
                raise ValueError(f"the column {name!r} cannot be both {role_of[fold(name)]} and {role}")
            role_of[fold(name)] = role

        # A column may have one of these besides its main role.
        side_roles = [("date", self.date), ("given", self.given)]
        side_roles += [("status", name) for name in self.named_statuses]
        side_roles += [("about the job", name) for name in self.job_columns]
        side_roles += [("in a document's path", name) for name in self.document_keys]
        side_roles += [("kept", name) for name in self.keep]
        for role, name in side_roles:
            main_role = role_of.get(fold(name)) if name else None
            if main_role in ("sensitive", "a criterion") or (main_role == "score" and role != "status"):
                raise ValueError(f"the column {name!r} cannot be both {main_role} and {role}")

    def _refuse_unknown_names(self) -> None:
        """Refuses a setting for a column that does not have the role that the setting is about."""
        allowed = [name for name in self.allow if name != self.given]
        for name in (*self.kinds, *allowed, *self.directions, *self.never):
            if name not in self.features:
                raise ValueError(unknown_name("feature", name, self.features))
        for name in self.job.minimums if self.job else ():
            if name not in self.features:
                raise ValueError("job.minimums: " + unknown_name("feature", name, self.features))
        for name in self.missing:
            if name not in self.measured:
                raise ValueError("missing: " + unknown_name("feature, score, criterion or date", name, self.measured))
        for name in self.values:
            if name not in self.sensitive:
                raise ValueError(unknown_name("attribute", name, self.sensitive))

    @property
    def unjudged_values(self) -> dict[str, tuple[str, ...]]:
        """The values of each status that means no judgement. Where columns disagree, the first status wins."""
        values = {"withdrawn": self.withdrawn, "unread": self.unread, "undecided": self.undecided}
        return {status: its_values for status, its_values in values.items() if its_values}

    @property
    def named_statuses(self) -> tuple[str, ...]:
        return (self.status,) if isinstance(self.status, str) else self.status or ()

    @property
    def status_columns(self) -> tuple[str, ...]:
        """The columns that hold the `unjudged_values`, if there are any."""
        if not self.unjudged_values:
            return ()
        return self.named_statuses or ((self.score,) if self.score else ())

    @property
    def job_columns(self) -> list[str]:
        return [*self.job.texts.values(), *self.job.minimums.values()] if self.job else []

    @property
    def document_keys(self) -> list[str]:
        """The columns that the documents' paths name."""
        return [column for pattern in self.documents.values() for column in PathPattern(pattern).columns]

    @property
    def all_features(self) -> tuple[str, ...]:
        """The user's features, and those that say how well someone meets the job."""
        return (*self.features, *POINTS) if self.job else self.features

    @property
    def funnel_stages(self) -> tuple[str, ...]:
        """The stage that each step of a funnel leads to. An outcome without stages is a funnel of one step."""
        return self.score_order[1:] or (str(self.score),)

    @property
    def measured(self) -> list[str]:
        """The columns that `missing` may name."""
        return [name for name in (*self.features, self.score, self.date, self.given, *self.criteria) if name]

    @property
    def kept(self) -> tuple[str, ...]:
        """The columns of `keep` that are read. Only an input to be scored, which has no judgement, has any."""
        return () if self.score else self.keep

    @property
    def attributes(self) -> dict[str, tuple[str, ...]]:
        """Each sensitive attribute, each pair, and last the intersection of all, with the columns that make it up."""
        column_sets = [*combinations(self.sensitive, 1), *combinations(self.sensitive, 2), self.sensitive]
        return {INTERSECTION.join(names): names for names in column_sets if names}

    @property
    def value_columns(self) -> list[str]:
        """The columns whose cells may be numbers or dates, in any spelling."""
        score = [self.score] if self.score and not self.score_order else []
        features = [name for name in self.features if self.kinds.get(name) not in ("category", "list", "text")]
        minimums = self.job.minimums.values() if self.job else ()
        names = [*score, *features, self.date, self.given, *minimums, *self.criteria]
        return [name for name in dict.fromkeys(names) if name]

    @property
    def text_columns(self) -> list[str]:
        """The columns whose cells stay as typed."""
        names = (
            self.id,
            self.occupation,
            self.pool,
            self.score,
            *self.features,
            *self.sensitive,
            *self.named_statuses,
            *self.job_columns,
            *self.document_keys,
            *self.kept,
        )
        return [name for name in dict.fromkeys(names) if name is not None and name not in self.value_columns]

    @property
    def made_cells(self) -> list[str]:
        """The raw cells that no input holds: whether each condition is met, and why a document must be checked."""
        return [*map(condition_cell, self.requires), *map(check_cell, self.documents)]


class TableSource(Source):
    """An employer's own export."""

    kind: Literal["table"] = "table"
    table: str | None = None
    where: str | None = None
    occupation: str = Field()
    score: str | None = None
    sensitive: Names = Field(max_length=6)
    sensitive_path: str | None = None
    sensitive_id: str | None = None

    @model_validator(mode="after")
    def _one_input(self) -> Self:
        if (self.path is None) == (self.table is None):
            raise ValueError("give either path or table")
        if self.sensitive_path and not self.id:
            raise ValueError("sensitive_path is joined by id, so give id too")
        return self


class XingSource(Source):
    """The XING profiles of the paper."""

    kind: Literal["xing"] = "xing"
    paper_protocol: ClassVar[bool] = True
    path: str = Field()
    id: None = None
    occupation: Literal["occupation"] = "occupation"
    pool: None = None
    score: Literal["score"] | None = "score"
    features: tuple[Literal["education_months", "work_months", "hits"], ...] = (
        "education_months",
        "work_months",
        "hits",
    )
    sensitive: tuple[Literal["gender"], ...] = ("gender",)


class BiosSource(Source):
    """The biographies of the paper."""

    kind: Literal["bios"] = "bios"
    paper_protocol: ClassVar[bool] = True
    path: str = Field()
    vectors: str
    title_aliases: dict[str, str] = {}
    columns: dict[Literal["text", "title", "gender"], str] = {}
    id: None = None
    occupation: Literal["occupation"] = "occupation"
    pool: None = None
    score: Literal["score"] | None = "score"
    features: tuple[Literal["title_count", "length", "words"], ...] = ("title_count", "length", "words")
    sensitive: tuple[Literal["gender"], ...] = ("gender",)


DemoFeature = Literal["test_score", "experience", "education", "writing_style"]


class DemoSource(Source):
    """Generated applicants with a known bias."""

    kind: Literal["demo"] = "demo"
    path: None = None
    applicants: int = Field(default=60_000, ge=1, le=1_000_000_000)
    occupations: int = Field(default=12, ge=1, le=100_000)
    pool_size: int = Field(default=250, ge=1)
    zipf: float = Field(default=0.0, ge=0, le=3)
    bias: float = 1.0
    proxy: float = 1.5
    seed: int = 0
    id: Literal["id"] = "id"
    occupation: Literal["occupation"] = "occupation"
    pool: Literal["pool"] = "pool"
    score: Literal["score", "hired"] | None = "score"
    features: tuple[DemoFeature, ...] = ("test_score", "experience", "education", "writing_style")
    sensitive: tuple[Literal["gender"], ...] = ("gender",)


SOURCES: dict[str, type[Source]] = {"table": TableSource, "xing": XingSource, "bios": BiosSource, "demo": DemoSource}
