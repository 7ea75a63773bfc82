"""The values that pass between the steps and the methods."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationInfo, model_validator

Array = NDArray[Any]
State = dict[str, Array]

UNKNOWN = -1
"""The code of someone whose group is not known."""
LEAST_REPRESENTATIVE_VALUES = 10
"""A column with fewer values among the representative rows gets its scale and knots from all sampled rows."""


def unknown_name(what: str, name: object, known: Iterable[str]) -> str:
    """Returns the message for a name that is not among the known ones, with the nearest of them if one is near."""
    known = list(known)
    nearest = get_close_matches(str(name).lower(), known, n=1)
    advice = f"did you mean {nearest[0]!r}?" if nearest else f"use {', '.join(known)}"
    return f"unknown {what} {name!r}; {advice}"


class Settings(BaseModel):
    """Any part of a configuration. It cannot be changed, and refuses a key that it does not know."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: object, info: ValidationInfo) -> object:
        if not isinstance(given, dict):
            return given
        if info.context == "stored":
            return {key: value for key, value in given.items() if key in cls.model_fields}
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(unknown_name("key", key, cls.model_fields))
        return given

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        """Reads what some release dumped. Keys that are no longer known are left out."""
        return cls.model_validate(stored, context="stored")


@dataclass(frozen=True)
class Fit:
    """What a method learnt from one training set, or why it could not."""

    state: State = field(default_factory=dict)
    status: Literal["fitted", "collapsed", "skipped"] = "fitted"
    reason: str | None = None
    choices: tuple[dict[str, Any], ...] = ()
    """Rows for the table `choices`, from a method that searches."""

    @classmethod
    def skipped(cls, reason: str) -> Self:
        return cls(status="skipped", reason=reason)


class Column(NamedTuple):
    """What one column of the feature matrix stands for."""

    feature: str
    kind: str
    """number, boolean, date, category, list or text. The last three have a 0/1 column for each level, item or term."""
    level: str | None = None
    direction: str | None = None
    """The user's "up", "down" or "any". None leaves it to the data."""


class Units(NamedTuple):
    """How each column was scaled: raw = low + span × scaled."""

    low: Array
    span: Array


@dataclass(frozen=True)
class TrainingSet:
    """Scaled training rows, in an order that follows from their content."""

    features: Array
    score: Array
    pool: Array
    group: Array
    """Indexes into `group_names`, or UNKNOWN."""
    protected: Array
    """1, 0 or UNKNOWN."""
    seed: int
    group_names: tuple[str, ...] = ()
    feature_names: tuple[str, ...] = ()
    threshold: float = -np.inf
    """The relevance threshold, on the scale of `score`."""
    reference: str | None = None
    """The group that CIF-Rank moves everyone to."""
    columns: tuple[Column, ...] = ()
    """If empty, every column is a number."""
    groupings: tuple[Array, ...] = ()
    """Each row's group code, or UNKNOWN, for each attribute and intersection. If empty, `protected` stands in."""
    units: Units | None = None
    blanks: Array | None = None
    """Rows × columns: True where `features` holds the median in place of a missing value."""
    paper_protocol: bool = False
    """Whether the rows are the paper's, on which its methods are run as it describes them."""
    representative: Array | None = None
    """True for the rows that were drawn without regard to their judgements. None if all were."""
    learning_order: Array | None = None
    """Where not all rows are representative: a number for each, which is lower the more the row teaches."""

    def __len__(self) -> int:
        return len(self.score)

    def take(self, rows: Array) -> Self:
        """Returns some of the rows, which are given by their numbers or by a mask."""
        return replace(
            self,
            features=self.features[rows],
            score=self.score[rows],
            pool=self.pool[rows],
            group=self.group[rows],
            protected=self.protected[rows],
            groupings=tuple(codes[rows] for codes in self.groupings),
            blanks=None if self.blanks is None else self.blanks[rows],
            representative=None if self.representative is None else self.representative[rows],
            learning_order=None if self.learning_order is None else self.learning_order[rows],
        )

    @property
    def is_representative(self) -> Array:
        return np.ones(len(self), bool) if self.representative is None else self.representative

    def applicants(self) -> Self:
        """Returns the representative rows. Only these may describe the applicants, or estimate a shortlist."""
        if self.representative is None:
            return self
        rows = self.take(self.representative)
        return replace(
            rows, pool=np.unique(rows.pool, return_inverse=True)[1], representative=None, learning_order=None
        )

    def most_instructive(self, count: int, with_applicants: bool = False) -> Self:
        """Cuts a learning sample down to the `count` rows that teach most, and the representative ones if asked."""
        if self.learning_order is None or len(self) <= count:
            return self
        is_kept = self.is_representative & with_applicants
        is_kept[np.argsort(self.learning_order, kind="stable")[:count]] = True
        return self.take(is_kept)

    def is_blank(self, column: int) -> Array:
        return np.zeros(len(self), bool) if self.blanks is None else self.blanks[:, column]

    @property
    def target(self) -> Array:
        """What a ranker orders by: everyone at or under the threshold is equally irrelevant."""
        return np.maximum(self.score, self.threshold)

    def comparable_groups(self) -> list[int]:
        """Returns the groups large enough to estimate, largest first. People in the others count as unknown."""
        sizes = np.bincount(self.group[self.group != UNKNOWN])
        by_size = np.argsort(-sizes, kind="stable")
        # A group of four, the least that the protocol accepts, leaves two for training.
        least_rows = np.where(np.arange(len(sizes)) < 2, 2, 4)
        return by_size[sizes[by_size] >= least_rows].tolist()
