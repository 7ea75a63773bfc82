"""A method is a named pipeline: a pre-processor, a ranker and a re-ranker."""

from typing import Any, Self

from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from fairrank.arrays.types import Settings, unknown_name
from fairrank.preprocessors import PREPROCESSORS, Preprocessor
from fairrank.rankers import RANKERS, Ranker, RankNet
from fairrank.rerankers import RERANKERS, Reranker

ORIGINAL = "original"
DEFAULT_METHODS = (ORIGINAL, "cif_rank", "lfr", "ifair", "fair_p50", "fair_p90", "random")
BUILT_IN: dict[str, dict[str, dict[str, Any]]] = {
    ORIGINAL: {},
    "cif_rank": {"preprocessor": {"kind": "cif_rank"}},
    "lfr": {"preprocessor": {"kind": "lfr"}},
    "ifair": {"preprocessor": {"kind": "ifair"}},
    "fair_p50": {"reranker": {"kind": "fair", "p": 0.5}},
    "fair_p90": {"reranker": {"kind": "fair", "p": 0.9}},
    "random": {"ranker": {"kind": "random"}},
    "det_greedy": {"reranker": {"kind": "det_greedy"}},
    "det_const_sort": {"reranker": {"kind": "det_const_sort"}},
    "quantile_repair": {"preprocessor": {"kind": "quantile_repair"}, "ranker": {"per_occupation": True}},
    "exposure": {"ranker": {"kind": "exposure"}},
    "given": {"ranker": {"kind": "given"}},
    "match": {"ranker": {"kind": "match"}},
    "scorecard": {"ranker": {"kind": "scorecard"}},
    "auto": {"ranker": {"kind": "auto"}},
}
"""The settings of each built-in method's parts. A method that names no ranker has RankNet."""
REGISTRIES: dict[str, dict[str, Any]] = {"preprocessor": PREPROCESSORS, "ranker": RANKERS, "reranker": RERANKERS}
"""The kinds of part that can fill each of a method's three slots."""


class Method(Settings):
    name: str = Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")
    preprocessor: SerializeAsAny[Preprocessor] | None = None
    ranker: SerializeAsAny[Ranker] = RankNet()
    reranker: SerializeAsAny[Reranker] | None = None

    @field_validator("preprocessor", "ranker", "reranker", mode="before")
    @classmethod
    def _from_registry(cls, part: object, info: ValidationInfo) -> object:
        """Turns a part's settings into the class that its `kind` names."""
        if not isinstance(part, dict):
            return part
        registry = REGISTRIES[str(info.field_name)]
        if str(part.get("kind")) not in registry:
            raise ValueError(unknown_name("kind", part.get("kind"), registry))
        return registry[part["kind"]].model_validate(part, context=info.context)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.ranker.is_fixed and self.preprocessor:
            raise ValueError(f"the ranker {self.ranker.kind} learns nothing, so it takes no preprocessor")
        if self.name in BUILT_IN:
            for slot in REGISTRIES:
                part = getattr(self, slot)
                kind = None if part is None else part.kind
                if kind != _usual_part(self.name, slot).get("kind"):
                    raise ValueError(
                        f"{self.name!r} is a built-in name; give a method with another {slot} its own name"
                    )
        return self

    @property
    def is_control(self) -> bool:
        """Whether the method ranks by chance alone, and so is only there to be compared with."""
        return not (self.ranker.learns or self.ranker.is_fixed or self.reranker)


def spell_out(entry: object, defaults: dict[str, dict[str, Any]]) -> object:
    """Returns an entry of `methods` with the settings of all three parts. What is malformed is left for pydantic.

    `defaults` holds the configuration's own settings for each kind of part.
    """
    if isinstance(entry, str):
        if entry not in BUILT_IN:
            raise ValueError(unknown_name("method", entry, BUILT_IN))
        entry = {"name": entry}
    if not isinstance(entry, dict):
        return entry
    method = dict(entry)
    for slot in REGISTRIES:
        written = entry.get(slot) or {}
        if isinstance(written, str):
            written = {"kind": written}
        if isinstance(written, dict):
            part = _usual_part(str(entry.get("name")), slot) | written
            part = defaults.get(str(part.get("kind")), {}) | part
            method[slot] = part or None
    return method


def _usual_part(method_name: str, slot: str) -> dict[str, Any]:
    """Returns the settings that a method of this name has in a slot, unless the configuration gives others."""
    part = {"kind": "ranknet"} if slot == "ranker" else {}
    return part | BUILT_IN.get(method_name, {}).get(slot, {})
