"""What a shortlist holds, whether it comes from `match` or from a scoring run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fairrank.report.formats import counted, verdict_on
from fairrank.report.reasons import Reason

LIMITS = (
    "The order follows what each application says, and nothing checks that it is true.",
    "What was not found, a person may still have.",
    "In a quote, … stands for a name, an address, or a word that tells someone's gender or group.",
    "Nothing here shows that the ranking is free of bias, or lawful.",
)


class Entry(NamedTuple):
    """How far one person meets one requirement."""

    requirement: str
    required: bool
    met: bool | None
    credit: float | None
    quote: str | None

    @property
    def verdict(self) -> str:
        return verdict_on(self.met, self.credit)


@dataclass(frozen=True)
class Person:
    candidate_id: str
    rank: int
    score: float | None
    tied: int | None
    """How many others have the same score. Chance sets their order."""
    check: str | None
    evidence: Sequence[Entry]
    knock_out: str | None = None
    """Why they rank below those who meet every condition, if they do."""
    kept: Mapping[str, str | None] = field(default_factory=dict)
    reasons: Sequence[Reason] = ()


class Asked(NamedTuple):
    requirement: str
    required: bool
    met_by: int


@dataclass(frozen=True)
class Pool:
    people: Sequence[Person]
    """Best first."""
    name: str | None = None
    occupation: str | None = None
    notes: Sequence[str] = ()

    @property
    def asked(self) -> list[Asked]:
        met_by: dict[tuple[str, bool], int] = {}
        for person in self.people:
            for entry in person.evidence:
                key = (entry.requirement, entry.required)
                met_by[key] = met_by.get(key, 0) + bool(entry.met)
        return [Asked(*key, count) for key, count in met_by.items()]


@dataclass(frozen=True)
class Shortlist:
    title: str
    pools: Sequence[Pool]
    lead: str
    """Who was ranked, and by what."""
    notes: Sequence[str]
    top: int = 10
    """How many people of each pool a page shows unfolded."""
    kept: Sequence[str] = ()
    points: Mapping[str, float] = field(default_factory=dict)
    """What each requirement is worth, where a fixed rule says that."""

    @property
    def people(self) -> Iterator[tuple[Pool, Person]]:
        return ((pool, person) for pool in self.pools for person in pool.people)

    def summary(self) -> Iterator[str]:
        """Lines for the terminal and the top of the page."""
        yield self.lead
        if to_check := sum(person.check is not None for _, person in self.people):
            yield f"A person must read {counted(to_check, 'application')}."

    def all_notes(self) -> Iterator[str]:
        """What a file without headings has to say besides its rows."""
        yield from (*self.summary(), *LIMITS, *self.notes)
        for pool in self.pools:
            yield from (f"{pool.name}: {note}" if pool.name else note for note in pool.notes)
