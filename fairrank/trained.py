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
from fairrank.columns import APPLICATION
from fairrank.config import Config
from fairrank.config.names import occupation_key
from fairrank.config.sources import SOURCES, Source
from fairrank.errors import UsageError
from fairrank.features.encoder import layout
from fairrank.methods import ORIGINAL, REGISTRIES, Method
from fairrank.rankers import RankNet
from fairrank.rankers.match import POINTS

Parts = dict[str, State]
"""What was learnt for one occupation, by name: `encoder`, `scaler`, `preprocessor`, `ranker` and a few more."""
StateRow = Mapping[str, Any]
"""A row of the table `model_states`."""
CELLS = 8_000_000
"""The most cells of a matrix of features that are held at a time."""


@dataclass(frozen=True)
class Conventions:
    """What a study made of the values in its input. An input to score is read in the same way."""

    codes: dict[str, list[float]] = field(default_factory=dict)
    """For each column, the values that mean "unknown"."""
    groups: dict[str, list[str]] = field(default_factory=dict)
    """For each sensitive column, the groups that have a name of their own."""
    renamed: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each sensitive column and the digest of each rare name, the group that the model knows it as."""
    joined: dict[str, list[str]] = field(default_factory=dict)
    """For the path of each joined input, the columns that came from it."""
    has_stage_rows: bool = False
    """Whether the main input had a row for each stage of an application."""
    synonyms: dict[str, list[str]] = field(default_factory=dict)
    encoder: dict[str, Any] | None = None
    """The name, revision and digest of the encoder that jobs were matched with."""


@dataclass(frozen=True)
class Description:
    """All of a model but its arrays. It is stored with them, so a model needs no configuration to load."""

    method: Method
    source: Source
    kinds: dict[str, str]
    """The features that it reads, each with its kind."""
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
        """A description for each of the configuration's methods."""
        return [
            cls(
                method=method,
                source=config.source,
                kinds=kinds,
                readings=readings,
                seed=config.seed,
                attribute=config.protected_attribute,
                learner=config.learner(method),
                k=config.k[0],
            )
            for method in config.methods
        ]

    def row(self) -> dict[str, Any]:
        """The row of `model_states` that stores this description."""
        fields = vars(self) | {"conventions": asdict(self.conventions)}
        state = json.dumps(fields, default=lambda settings: settings.model_dump(mode="json"))
        return {"part": "model", "method": self.method.name, "split": 0, "status": "fitted", "state": state}

    @classmethod
    def load(cls, text: str) -> Self:
        """Reads the `state` that `row` stored.

        Settings that this release no longer has are passed over: they shaped the arrays, which are stored.
        """
        stored = json.loads(text)
        parts = {}
        for slot, registry in REGISTRIES.items():
            if settings := stored["method"].get(slot):
                parts[slot] = registry[settings["kind"]].from_stored(settings)
        return cls(
            method=Method.model_construct(name=stored["method"]["name"], **parts),
            source=SOURCES[stored["source"]["kind"]].from_stored(stored["source"]),
            kinds=stored["kinds"],
            readings=stored["readings"],
            seed=stored["seed"],
            attribute=stored["attribute"],
            learner=stored["learner"],
            k=stored["k"],
            conventions=Conventions(**stored.get("conventions", {})),
        )


@dataclass(frozen=True)
class Ranking:
    """The rank and the score of some rows of one occupation, which make up whole pools."""

    rank: Array
    predicted: Array
    rerank: Array | None = None
    """What a re-ranker did in each row's pool."""


class TrainedMethod:
    """What one method learnt in one split, ready to score and order the people of any occupation."""

    def __init__(
        self, description: Description, rows: Iterable[StateRow], split: int = 0, run_id: str | None = None
    ) -> None:
        """`rows` are those of `model_states` for this split."""
        self.description = description
        self.split = split
        self.run_id = run_id
        self._rows = _rows_by_part(rows, description.learner)
        # Of two that were fitted apart, such as `Nurse` and `Nurse.`, the plainer comes last and wins.
        trained_names = sorted({occupation for _part, occupation in self._rows if occupation}, reverse=True)
        self._name_of_key = {occupation_key(name): name for name in trained_names}
        self._shared = {part: self._load(part, None) for part in ("encoder", "ranker", "fallback")}

    @property
    def method(self) -> Method:
        return self.description.method

    @property
    def shared(self) -> Parts:
        """The parts of the encoder that all occupations share."""
        return self._shared["encoder"]

    @property
    def occupations(self) -> list[str]:
        """The occupations that have a fit of their own. People of any other are ranked by a pooled ranker."""
        names = (row["occupation"] for row in self._rows.values() if row["part"] == "preprocessor")
        return sorted(name for name in names if self.obstacle(name) is None)

    @property
    def estimates_group(self) -> bool:
        """Whether the score holds a guess of who is protected, in any occupation."""
        stored = (row["state"] for row in self._rows.values() if row["part"] == "ranker" and row["state"])
        # Searching the text first spares reading the states of thousands of occupations.
        suspects = (states.load(state)["ranker"] for state in stored if '"offset"' in state)
        return any(map(self.method.ranker.estimates_group, suspects))

    @property
    def has_scaled_points(self) -> bool:
        """Whether ten points are a standard deviation. Earlier releases gave them in units of the judgement."""
        return any('"factor"' in (row["state"] or "") for row in self._rows.values() if row["part"] == "ranker")

    def parts(self, occupation: str) -> Parts | None:
        """All that was learnt for an occupation, or None if its pre-processor or its ranker was skipped."""
        prepared = self._load("preprocessor", occupation)
        ranker = self._load("ranker", occupation) or self._shared["ranker"]
        if not prepared or not ranker:
            return None
        return self._shared["encoder"] | prepared | ranker

    def baseline(self, occupation: str) -> Parts:
        """What the occupation's training rows looked like, for each feature and the score. Older models have none."""
        return self._load("features", occupation) | self._load("scores", occupation)

    def obstacle(self, occupation: str) -> str | None:
        """Why real applicants of this occupation are not ranked by its own fit, if they are not."""
        if self.method.ranker.is_fixed and self.method.reranker is None:
            return None
        preprocessor_row = self._row("preprocessor", occupation)
        if preprocessor_row is None:
            return "the occupation is new"
        ranker_row = self._row("ranker", occupation) or self._row("ranker", None) or {}
        # A collapsed fit is a lottery. The study ranks by it to show that, and real applicants should not be.
        for row in (preprocessor_row, ranker_row):
            if row.get("status") != "fitted":
                return f"{row.get('status', 'skipped')}: {row.get('reason', 'no ranker was trained')}"
        return None

    def deployed(self, occupation: str) -> tuple["TrainedMethod", Parts]:
        """The method and the parts that rank an occupation's new applicants.

        They are its own fit or, where there is an `obstacle`, a blind fallback.
        """
        ranker = self.method.ranker
        if self.obstacle(occupation) is None:
            return self, self.parts(occupation) or {"ranker": {}}
        if ranker.is_fixed:
            return self._ranking_by(Method(name=ranker.kind, ranker=ranker)), {"ranker": {}}
        fallback_row = self._row("fallback", None)
        if fallback_row is None:
            raise UsageError("Some occupations have no model, and the run could train no pooled one to fall back on")
        if fallback_row["method"] != ORIGINAL and ranker.starts_from:
            fallback = Method(name=ranker.starts_from.kind, ranker=ranker.starts_from)
        else:
            fallback = Method(name=ORIGINAL, ranker=RankNet())
        return self._ranking_by(fallback), self._shared["encoder"] | self._shared["fallback"]

    def label(self, parts: Parts) -> str:
        """The name of what really ranks: `auto` may have left a scorecard as it was."""
        label = self.method.ranker.label(parts["ranker"])
        if label == self.method.ranker.kind or self.method.reranker:
            return self.method.name
        return label

    def columns(self, parts: Parts) -> list[Column]:
        """What each column of `inputs` stands for."""
        if self.method.ranker.reads_given:
            return [Column(str(self.description.source.given), "number")]
        if self.method.ranker.reads_job:
            return [Column(feature, "number") for feature in POINTS]
        return layout(self.description.kinds, parts)

    def inputs(self, people: Applications, rows: Array, parts: Parts) -> Iterator[tuple[slice, Array]]:
        """Yields one block of the `rows` after another, with its scaled columns followed by its flags.

        A flag is the 0/1 column of a level, item or term. The inputs are features, and hold nothing else of a person.
        """
        if self.method.ranker.reads_given:
            yield slice(None), people.table["given"].take(rows).to_numpy()[:, None]
            return
        if self.method.ranker.reads_job:
            shares = [people.features.values[feature].take(rows).to_numpy(zero_copy_only=False) for feature in POINTS]
            yield slice(None), np.column_stack(shares)
            return
        flags = people.features.flags(rows, parts)
        flag_count = flags.shape[1]
        block_rows = CELLS // (_scaled_width(parts) + flag_count + 1)
        for start in range(0, len(rows), block_rows):
            block = slice(start, start + block_rows)
            columns = scaling.scale_features(parts["scaler"], people.features.matrix(rows[block], parts["encoder"]))
            if flag_count:
                columns = np.hstack([columns, flags[block].toarray()])
            yield block, columns

    def predict(self, parts: Parts, inputs: Array) -> Array:
        """The score of each row of `inputs`."""
        preprocessor = self.method.preprocessor
        if preprocessor and preprocessor.recodes:
            columns, flags = np.hsplit(inputs, [_scaled_width(parts)])
            inputs = np.hstack([preprocessor.transform(parts["preprocessor"], columns), flags])
        return self.method.ranker.predict(parts["ranker"], inputs) * _points_factor(parts)

    def points(self, parts: Parts, inputs: Array) -> Array | None:
        """The points for each row and column of `inputs`, which add up to the score. None if it is not such a sum."""
        if self.method.preprocessor and self.method.preprocessor.recodes:
            return None
        points = self.method.ranker.points(parts["ranker"], inputs)
        return None if points is None else points * _points_factor(parts)

    def order(self, people: Applications, rows: Array, parts: Parts) -> Ranking:
        """Ranks these rows within their pools by knock-outs and score, blind to the group. A draw breaks ties."""
        predicted = np.concatenate([self.predict(parts, block) for _, block in self.inputs(people, rows, parts)])

        def tie_breaks(tied: Array) -> Array:
            names = people.table.select(APPLICATION).take(rows[tied])
            return chance.draw(self.description.seed, "ties", names, self.split, names["candidate_id"])

        rank = places(people.pool[rows], predicted, tie_breaks)
        if people.source.requires:
            rank = places(people.pool[rows], -(people.tier[rows].astype(np.int64) * len(rows) + rank))
        return Ranking(rank, predicted)

    def rerank(self, people: Applications, rows: Array, parts: Parts, blind: Ranking) -> Ranking:
        """Applies the method's re-ranker, if it has one, to each pool of the ranking that `order` gave.

        It orders each tier of the knock-outs as a list of its own, and moves nobody from one to another.
        """
        if self.method.reranker is None:
            return blind
        protected = people.protected(rows, self.description.attribute, list(parts["protected"]["groups"]))
        groups = people.finest.codes[rows]
        tier = people.tier[rows]
        rank = np.empty_like(blind.rank)
        outcome = np.empty(len(rows), object)
        for pool in segments(people.pool[rows]):
            reranked = self.method.reranker.rerank_tiers(-blind.rank[pool], groups[pool], protected[pool], tier[pool])
            rank[pool[reranked.order]] = np.arange(1, len(pool) + 1)
            outcome[pool] = reranked.outcome(moved=not np.array_equal(rank[pool], blind.rank[pool]))
        return Ranking(rank, blind.predicted, outcome)

    def _ranking_by(self, method: Method) -> "TrainedMethod":
        """A model that reads the input as this one does, and ranks by another method. It holds no parts itself."""
        return TrainedMethod(replace(self.description, method=method), rows=(), split=self.split)

    def _row(self, part: str, occupation: str | None) -> StateRow | None:
        """An occupation's fit is found however a new input spells its name."""
        if occupation and ("preprocessor", occupation) not in self._rows:
            occupation = self._name_of_key.get(occupation_key(occupation), occupation)
        return self._rows.get((part, occupation))

    def _load(self, part: str, occupation: str | None) -> Parts:
        row = self._row(part, occupation)
        return states.load(row["state"]) if row and row["state"] else {}


def _rows_by_part(rows: Iterable[StateRow], learner: str) -> dict[tuple[str, str | None], StateRow]:
    """Picks out a learner's rows of `model_states`, those that all methods share, and a fallback that was fitted."""
    picked = {}
    # The learner's rows come last, so that its own fallback replaces `original`'s.
    for row in sorted(rows, key=lambda row: row["method"] == learner):
        if row["part"] == "fallback":
            is_picked = row["method"] in (learner, ORIGINAL) and row["status"] == "fitted"
        else:
            is_picked = row["method"] in (learner, None)
        if is_picked:
            picked[row["part"], row["occupation"]] = row
    return picked


def _points_factor(parts: Parts) -> float:
    """What turns a ranker's output into points. A ranker that learns nothing has none, nor has an earlier release's."""
    return float(parts["points"]["factor"]) if "points" in parts else 1.0


def _scaled_width(parts: Parts) -> int:
    """How many of the inputs are scaled columns. The flags come after them."""
    return len(parts["scaler"]["low"])
