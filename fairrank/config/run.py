"""Everything that decides a run's result."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from fairrank.arrays.types import Settings, unknown_name
from fairrank.config.sources import SOURCES, Names, Source
from fairrank.methods import DEFAULT_METHODS, ORIGINAL, Method, spell_out
from fairrank.rankers import RankNet

Depths = Annotated[
    tuple[Annotated[int, Field(ge=1, le=2000)], ...],
    BeforeValidator(lambda k: [k] if isinstance(k, str | int) else k),
]


class Splits(Settings):
    count: int = Field(default=5, ge=1, le=50)
    test_share: float = Field(default=0.3, gt=0, lt=1)


class Sampling(Settings):
    occupation_rows: int = Field(default=5000, ge=10, le=200_000)
    learning_rows: int = Field(default=50_000, ge=0, le=1_000_000)
    ranker_rows: int = Field(default=10_000, ge=100, le=500_000)


class Config(Settings):
    dataset: str = Field(min_length=1)
    source: SerializeAsAny[Source]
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
    def _of_its_kind(cls, source: object, info: ValidationInfo) -> object:
        if not isinstance(source, dict):
            return source
        if str(source.get("kind")) not in SOURCES:
            raise ValueError(unknown_name("kind", source.get("kind"), SOURCES))
        return SOURCES[source["kind"]].model_validate(source, context=info.context)

    @field_validator("methods", mode="before")
    @classmethod
    def _in_full(cls, entries: object, info: ValidationInfo) -> object:
        if not isinstance(entries, list | tuple):
            raise ValueError("give a list, such as [original, lfr]")
        network = info.data.get("ranker", RankNet()).model_dump(exclude_defaults=True)
        shape = {key: value for key, value in network.items() if key != "per_occupation"}
        # The first k is the shortlist. Further ones are only measured, and change no rank.
        shortlist = {"k": info.data.get("k", (10,))[0]}
        defaults: dict[str, dict[str, Any]] = {
            "ranknet": network,
            **dict.fromkeys(("exposure", "offset"), shape),
            "auto": {"budget": info.data.get("budget", 0.05), "network": shape},
            "fair": shortlist,
            **dict.fromkeys(("det_greedy", "det_const_sort"), shortlist | {"target": info.data.get("target", "pool")}),
        }
        # Every comparison, and the fallback of `score`, needs `original`.
        names = [entry.get("name") if isinstance(entry, dict) else getattr(entry, "name", entry) for entry in entries]
        given = ["given"] if getattr(info.data.get("source"), "given", None) and "given" not in names else []
        return [spell_out(entry, defaults) for entry in (*[ORIGINAL] * (ORIGINAL not in names), *entries, *given)]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.ranker.kind != "ranknet":
            raise ValueError("ranker holds the settings of ranknet; give a method another ranker under methods")
        if not self.source.sensitive:
            raise ValueError("source.sensitive names no column")
        if len({method.name for method in self.methods}) < len(self.methods) or len(set(self.k)) < len(self.k):
            raise ValueError("methods or k names something twice")
        for name in set(self.protected) - set(self.source.sensitive):
            raise ValueError("protected: " + unknown_name("attribute", name, self.source.sensitive))
        if 1 < len(self.protected) < len(self.source.sensitive):
            # Otherwise a refusal to answer some other question would cost a person their protection.
            raise ValueError("protected: name one attribute or all of them, or take the others out of source.sensitive")
        for method in self.methods:
            if method.ranker.reads_given and not self.source.given:
                raise ValueError(f"{method.name} ranks by an existing score, so name its column in source.given")
            for name in set(method.preprocessor.named_features if method.preprocessor else ()) - set(
                self.source.features
            ):
                raise ValueError("mediators: " + unknown_name("feature", name, self.source.features))
        return self

    def method(self, name: str) -> Method:
        return next(method for method in self.methods if method.name == name)

    def learner(self, method: Method) -> str:
        """The method whose fits this one shares: those that differ in their re-ranker alone are trained once."""
        alike = [m.name for m in self.methods if (m.preprocessor, m.ranker) == (method.preprocessor, method.ranker)]
        return ORIGINAL if ORIGINAL in alike else alike[0]

    @property
    def learners(self) -> list[Method]:
        return [method for method in self.methods if self.learner(method) == method.name]

    @property
    def by_examples(self) -> dict[str, list[Method]]:
        """The learners that share a pre-processor, and so their training examples, under the name of the first."""
        alike: dict[Any, list[Method]] = {}
        for method in sorted(self.learners, key=lambda method: method.name != ORIGINAL):
            alike.setdefault(method.preprocessor, []).append(method)
        return {methods[0].name: methods for methods in alike.values()}

    @property
    def protected_attribute(self) -> str:
        if len(self.protected) > 1:
            return list(self.source.attributes)[-1]
        return next(iter(self.protected), self.source.sensitive[0])
