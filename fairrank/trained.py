"""A trained method: how columns are read, then encoder, pre-processor, ranker and re-ranker."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from fairrank import chance
from fairrank.applications import Applications
from fairrank.arrays import scaling, states
from fairrank.arrays.segments import places, segments
from fairrank.arrays.types import Array, Column, State
from fairrank.config import Config
from fairrank.config.names import fold
from fairrank.config.sources import SOURCES, Source
from fairrank.errors import UsageError
from fairrank.features.encoder import layout
from fairrank.methods import ORIGINAL, REGISTRIES, Method
from fairrank.rankers import RankNet

Parts = dict[str, State]
"""What was learnt for one occupation, by name: `encoder`, `scaler`, `preprocessor`, `ranker` and a few more."""
CELLS = 8_000_000
"""Of a matrix of features, held at a time."""


@dataclass(frozen=True)
class Conventions:
    """What a study made of the values in its input. An input to score is read in the same way."""

    codes: dict[str, list[float]] = field(default_factory=dict)
    """For each column, the values that mean "unknown"."""
    groups: dict[str, list[str]] = field(default_factory=dict)
    """For each sensitive column, the groups that have a name of their own."""
    renamed: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each sensitive column and the digest of each rare name, the group that the model knows it as."""


@dataclass(frozen=True)
class Description:
    """All of a model but its arrays. It is stored with them, so a model needs no configuration to load."""

    method: Method
    source: Source
    kinds: dict[str, str]
    """The features that it reads."""
    readings: dict[str, dict[str, Any]]
    """How each column's numbers and dates were read in training."""
    seed: int
    attribute: str
    """The attribute under which groups are protected."""
    learner: str
    """The method under whose name the arrays are stored."""
    k: int
    """The size of the shortlist."""
    conventions: Conventions = field(default_factory=Conventions)

    @classmethod
    def of(cls, config: Config, kinds: dict[str, str], readings: dict[str, dict[str, Any]]) -> list[Self]:
        shared = config.source, kinds, readings, config.seed, config.protected_attribute
        return [cls(method, *shared, config.learner(method), config.k[0]) for method in config.methods]

    def row(self) -> dict[str, Any]:
        """For `model_states`."""
        fields = vars(self) | {"conventions": asdict(self.conventions)}
        state = json.dumps(fields, default=lambda settings: settings.model_dump(mode="json"))
        return {"part": "model", "method": self.method.name, "split": 0, "status": "fitted", "state": state}

    @classmethod
    def load(cls, text: str) -> Self:
        """Settings that this release no longer has are passed over: they shaped the arrays, which are stored."""
        stored = json.loads(text)
        parts = {
            slot: registry[part["kind"]].from_stored(part)
            for slot, registry in REGISTRIES.items()
            if (part := stored["method"].get(slot))
        }
        method = Method.model_construct(name=stored["method"]["name"], **parts)
        source = SOURCES[stored["source"]["kind"]].from_stored(stored["source"])
        plain = {name: stored[name] for name in ("kinds", "readings", "seed", "attribute", "learner", "k")}
        return cls(method, source, **plain, conventions=Conventions(**stored.get("conventions", {})))


@dataclass(frozen=True)
class Ranking:
    """Of some rows of one occupation, which make up whole pools."""

    rank: Array
    predicted: Array
    rerank: Array | None = None
    """What a re-ranker did in each row's pool."""


class TrainedMethod:
    """What one method learnt in one split, ready to score and order the people of any occupation."""

    def __init__(
        self, description: Description, rows: Iterable[Mapping[str, Any]], split: int = 0, run_id: str | None = None
    ) -> None:
        """`rows` are those of `model_states` for this split."""
        self.description, self.split, self.run_id = description, split, run_id
        # Its own fallback comes last, and so replaces original's.
        rows = sorted(rows, key=lambda row: row["method"] == description.learner)
        own = (row for row in rows if row["method"] in (description.learner, None) or _is_last_resort(row))
        self._rows = {
            (row["part"], row["occupation"] and fold(row["occupation"])): row
            for row in own
            if row["part"] != "fallback" or row["status"] == "fitted"
        }
        self._shared = {part: self._load(part, None) for part in ("encoder", "ranker", "fallback")}

    @property
    def method(self) -> Method:
        return self.description.method

    @property
    def shared(self) -> Parts:
        """The values that all occupations learnt."""
        return self._shared["encoder"]

    @property
    def occupations(self) -> list[str]:
        """Those that have a fit of their own. People of any other are ranked by a pooled model."""
        names = (row["occupation"] for row in self._rows.values() if row["part"] == "preprocessor")
        return sorted(name for name in names if self.obstacle(name) is None)

    @property
    def estimates_group(self) -> bool:
        """Whether the score holds a guess of who is protected, in any occupation."""
        stored = (row["state"] for row in self._rows.values() if row["part"] == "ranker" and row["state"])
        # Searching the text first spares reading the states of thousands of occupations.
        suspects = (states.load(state)["ranker"] for state in stored if '"offset"' in state)
        return any(map(self.method.ranker.estimates_group, suspects))

    def parts(self, occupation: str) -> Parts | None:
        """None if the pre-processor or the ranker was skipped."""
        first, own = self._load("preprocessor", occupation), self._load("ranker", occupation)
        return self._shared["encoder"] | first | ranker if first and (ranker := own or self._shared["ranker"]) else None

    def baseline(self, occupation: str) -> Parts:
        """What the occupation's training rows looked like, for each feature and the score. Older models have none."""
        return self._load("features", occupation) | self._load("scores", occupation)

    def obstacle(self, occupation: str) -> str | None:
        """Why real applicants of this occupation are not ranked by its own fit, if they are not."""
        if self.method.ranker.reads_given and self.method.reranker is None:
            return None
        if (first := self._row("preprocessor", occupation)) is None:
            return "the occupation is new"
        # A collapsed fit is a lottery. The study ranks by it to show that, and real applicants should not be.
        for row in (first, self._row("ranker", occupation) or self._row("ranker", None) or {}):
            if row.get("status") != "fitted":
                return f"{row.get('status', 'skipped')}: {row.get('reason', 'no ranker was trained')}"
        return None

    def deployed(self, occupation: str) -> tuple["TrainedMethod", Parts]:
        """What ranks an occupation's new applicants: its own fit or, where there is an `obstacle`, a blind fallback."""
        if self.obstacle(occupation) is None:
            return self, self.parts(occupation) or {"ranker": {}}
        if self.method.ranker.reads_given:
            name, ranker, parts = "given", self.method.ranker, {"ranker": State()}
        elif fallback := self._row("fallback", None):
            own = fallback["method"] != ORIGINAL and self.method.ranker.starts_from
            name, ranker = (own.kind, own) if own else (ORIGINAL, RankNet())
            parts = self._shared["encoder"] | self._shared["fallback"]
        else:
            raise UsageError("Some occupations have no model, and the run could train no pooled one to fall back on")
        return TrainedMethod(replace(self.description, method=Method(name=name, ranker=ranker)), (), self.split), parts

    def label(self, parts: Parts) -> str:
        """The name of what really ranks: `auto` may have left a scorecard as it was."""
        label = self.method.ranker.label(parts["ranker"])
        return self.method.name if label == self.method.ranker.kind or self.method.reranker else label

    def columns(self, parts: Parts) -> list[Column]:
        """What each column of `inputs` stands for."""
        given = self.method.ranker.reads_given
        return (
            [Column(str(self.description.source.given), "number")] if given else layout(self.description.kinds, parts)
        )

    def inputs(self, people: Applications, rows: Array, parts: Parts) -> Iterator[tuple[slice, Array]]:
        """The scaled columns and the flags, a block of the rows at a time. They are features and nothing else."""
        if self.method.ranker.reads_given:
            yield slice(None), people.table["given"].take(rows).to_numpy()[:, None]
            return
        flags = people.features.flags(rows, parts)
        step = CELLS // (flags.shape[1] + len(parts["scaler"]["low"]) + 1)
        for block in (slice(start, start + step) for start in range(0, len(rows), step)):
            columns = scaling.scale_features(parts["scaler"], people.features.matrix(rows[block], parts["encoder"]))
            yield block, np.hstack([columns, flags[block].toarray()]) if flags.shape[1] else columns

    def predict(self, parts: Parts, inputs: Array) -> Array:
        if (preprocessor := self.method.preprocessor) and preprocessor.recodes:
            columns, flags = np.hsplit(inputs, [len(parts["scaler"]["low"])])
            inputs = np.hstack([preprocessor.transform(parts["preprocessor"], columns), flags])
        return self.method.ranker.predict(parts["ranker"], inputs)

    def points(self, parts: Parts, inputs: Array) -> Array | None:
        """Rows × columns, adding up to the score. None if the score is not such a sum."""
        recodes = self.method.preprocessor and self.method.preprocessor.recodes
        return None if recodes else self.method.ranker.points(parts["ranker"], inputs)

    def order(self, people: Applications, rows: Array, parts: Parts) -> Ranking:
        """The blind ranking."""
        predicted = np.concatenate([self.predict(parts, block) for _, block in self.inputs(people, rows, parts)])

        def tie_breaks(tied: Array) -> Array:
            own = people.table.select(["occupation", "pool", "candidate_id"]).take(rows[tied])
            return chance.draw(self.description.seed, "ties", own, self.split, own["candidate_id"])

        return Ranking(places(people.pool[rows], predicted, tie_breaks), predicted)

    def rerank(self, people: Applications, rows: Array, parts: Parts, blind: Ranking) -> Ranking:
        if self.method.reranker is None:
            return blind
        protected = people.protected(rows, self.description.attribute, list(parts["protected"]["groups"]))
        groups = people.finest.codes[rows]
        rank, outcome = np.empty_like(blind.rank), np.empty(len(rows), object)
        for pool in segments(people.pool[rows]):
            result = self.method.reranker.rerank(-blind.rank[pool], groups[pool], protected[pool])
            rank[pool[result.order]] = np.arange(1, len(pool) + 1)
            outcome[pool] = result.outcome(moved=not np.array_equal(rank[pool], blind.rank[pool]))
        return Ranking(rank, blind.predicted, outcome)

    def _row(self, part: str, occupation: str | None) -> Mapping[str, Any] | None:
        return self._rows.get((part, occupation and fold(occupation)))

    def _load(self, part: str, occupation: str | None) -> Parts:
        row = self._row(part, occupation)
        return states.load(row["state"]) if row and row["state"] else {}


def _is_last_resort(row: Mapping[str, Any]) -> bool:
    return (row["part"], row["method"]) == ("fallback", ORIGINAL)
