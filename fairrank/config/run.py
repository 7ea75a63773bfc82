"""Everything that decides a run's result."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from fairrank.arrays.types import Settings, unknown_name
from fairrank.config.job import Matching
from fairrank.config.options import Names
from fairrank.config.sources import SOURCES, Source
from fairrank.methods import DEFAULT_METHODS, ORIGINAL, Method, spell_out
from fairrank.rankers import RankNet


def _as_list(k: object) -> object:
    return [k] if isinstance(k, str | int) else k


Depth = Annotated[int, Field(ge=1, le=2000)]
Depths = Annotated[tuple[Depth, ...], BeforeValidator(_as_list)]
"""The values of k at which rankings are measured. A single one may be given without a list."""


class Splits(Settings):
    """How many times the applicants are split into training and held-out rows, and the share that is held out."""

    count: int = Field(default=5, ge=1, le=50)
    test_share: float = Field(default=0.3, gt=0, lt=1)


class Sampling(Settings):
    """Limits on the training rows that a fit reads, which bound its memory and time."""

    occupation_rows: int = Field(default=5000, ge=10, le=200_000)
    learning_rows: int = Field(default=50_000, ge=0, le=1_000_000)
    ranker_rows: int = Field(default=10_000, ge=100, le=500_000)


class Config(Settings):
    """The settings of a run. `methods` comes last, because its defaults follow from the fields before it."""

    dataset: str = Field(min_length=1)
    source: SerializeAsAny[Source]
    matching: Matching = Matching()
    protected: dict[str, Names] = {}
    reference_group: str | None = None
    target: Literal["pool", "equal"] = "pool"
    as_of: date | None = None
    catalog: str | None = Field(default=None, pattern=r"^\w+(\.\w+)?$")
    splits: Splits = Splits()
    sampling: Sampling = Sampling()
    k: Depths = Field(default=(10,), min_length=1, max_length=10)
    seed: int = Field(default=0, ge=0, lt=2**31)
    threshold: float | None = None
    clip: bool = True
    max_bad_share: float = Field(default=0.1, ge=0, le=1)
    ranker: RankNet = RankNet()
    budget: float = Field(default=0.05, ge=0, le=1)
    methods: tuple[Method, ...] = Field(default=DEFAULT_METHODS, validate_default=True)

    @field_validator("source", mode="before")
    @classmethod
    def _source_of_its_kind(cls, source: object, info: ValidationInfo) -> object:
        """Reads the source's settings with the class that its `kind` names."""
        if not isinstance(source, dict):
            return source
        if str(source.get("kind")) not in SOURCES:
            raise ValueError(unknown_name("kind", source.get("kind"), SOURCES))
        return SOURCES[source["kind"]].model_validate(source, context=info.context)

    @field_validator("methods", mode="before")
    @classmethod
    def _spell_out_methods(cls, entries: object, info: ValidationInfo) -> object:
        """Gives each method its full settings, and adds the methods that the run needs but does not list."""
        if not isinstance(entries, list | tuple):
            raise ValueError("give a list, such as [original, lfr]")
        names = [_entry_name(entry) for entry in entries]
        all_entries = list(entries)
        if ORIGINAL not in names:
            # Every comparison, and the fallback of `score`, needs `original`.
            all_entries.insert(0, ORIGINAL)
        has_given_score = getattr(info.data.get("source"), "given", None)
        if has_given_score and "given" not in names:
            all_entries.append("given")
        if getattr(info.data.get("source"), "job", None) and "match" not in names:
            all_entries.append("match")
        defaults = cls._defaults_by_kind(info.data)
        return [spell_out(entry, defaults) for entry in all_entries]

    @classmethod
    def _defaults_by_kind(cls, valid_fields: dict[str, Any]) -> dict[str, dict[str, Any]]:
        """Returns the settings that each kind of ranker and re-ranker inherits from the run.

        A field that failed its own check is missing from `valid_fields`, and its default stands in.
        """

        def setting(name: str) -> Any:
            return valid_fields.get(name, cls.model_fields[name].default)

        ranknet = setting("ranker").model_dump(exclude_defaults=True)
        network = {key: value for key, value in ranknet.items() if key != "per_occupation"}
        # The first k is the shortlist. Further ones are only measured, and change no rank.
        shortlist = {"k": setting("k")[0]}
        shortlist_with_target = shortlist | {"target": setting("target")}
        return {
            "ranknet": ranknet,
            "exposure": network,
            "offset": network,
            "auto": {"budget": setting("budget"), "network": network},
            "fair": shortlist,
            "det_greedy": shortlist_with_target,
            "det_const_sort": shortlist_with_target,
        }

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        """Refuses settings that are each valid alone, but do not fit together."""
        if self.ranker.kind != "ranknet":
            raise ValueError("ranker holds the settings of ranknet; give a method another ranker under methods")
        if not self.source.sensitive:
            raise ValueError("source.sensitive names no column")
        method_names = [method.name for method in self.methods]
        if _has_repeats(method_names) or _has_repeats(self.k):
            raise ValueError("methods or k names something twice")
        self._check_protected()
        for method in self.methods:
            self._check_columns_of(method)
        return self

    def _check_protected(self) -> None:
        for attribute in self.protected:
            if attribute not in self.source.sensitive:
                raise ValueError("protected: " + unknown_name("attribute", attribute, self.source.sensitive))
        if 1 < len(self.protected) < len(self.source.sensitive):
            # Otherwise a refusal to answer some other question would cost a person their protection.
            raise ValueError("protected: name one attribute or all of them, or take the others out of source.sensitive")

    def _check_columns_of(self, method: Method) -> None:
        """Refuses a method that needs a column which the source does not name."""
        if method.ranker.reads_given and not self.source.given:
            raise ValueError(f"{method.name} ranks by an existing score, so name its column in source.given")
        if method.ranker.reads_job and not self.source.job:
            raise ValueError(f"{method.name} ranks by the job's requirements, so name their columns in source.job")
        if method.preprocessor is None:
            return
        for feature in method.preprocessor.named_features:
            if feature not in self.source.features:
                raise ValueError("mediators: " + unknown_name("feature", feature, self.source.features))

    def method(self, name: str) -> Method:
        return next(method for method in self.methods if method.name == name)

    def learner(self, method: Method) -> str:
        """Returns the name of the method whose fits this one uses, which may be its own.

        Methods that differ only in their re-ranker are trained once.
        """
        trained_alike = [
            other.name
            for other in self.methods
            if other.preprocessor == method.preprocessor and other.ranker == method.ranker
        ]
        return ORIGINAL if ORIGINAL in trained_alike else trained_alike[0]

    @property
    def learners(self) -> list[Method]:
        """The methods that have fits of their own."""
        return [method for method in self.methods if self.learner(method) == method.name]

    @property
    def fits_each_occupation(self) -> bool:
        """Whether some method learns a ranker for each occupation."""
        return any(method.ranker.per_occupation and method.ranker.learns for method in self.learners)

    @property
    def by_examples(self) -> dict[str, list[Method]]:
        """The learners, grouped by their pre-processor and so by the examples that they train on.

        Each group goes under the name of its first method, and `original` is always first.
        """
        original_first = sorted(self.learners, key=lambda method: method.name != ORIGINAL)
        by_preprocessor: dict[Any, list[Method]] = {}
        for method in original_first:
            by_preprocessor.setdefault(method.preprocessor, []).append(method)
        return {methods[0].name: methods for methods in by_preprocessor.values()}

    @property
    def protected_attribute(self) -> str:
        """The attribute that defines the protected group.

        It is the one that `protected` names, or the intersection if it names several, or else the first sensitive one.
        """
        if len(self.protected) > 1:
            return list(self.source.attributes)[-1]
        return next(iter(self.protected), self.source.sensitive[0])


def _entry_name(entry: object) -> object:
    """Returns the name of an entry of `methods`, which may be a mapping, a Method or just the name."""
    if isinstance(entry, dict):
        return entry.get("name")
    return getattr(entry, "name", entry)


def _has_repeats(values: Sequence[object]) -> bool:
    return len(set(values)) < len(values)
