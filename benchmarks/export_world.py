"""The world behind a generated export: its job families, what each rewards, and the people who apply."""

from dataclasses import dataclass, fields
from typing import Literal, Self

import numpy as np

from benchmarks import export_words as words
from fairrank.arrays.seeds import derive_seed
from fairrank.arrays.types import Array

SENTENCES = 12
"""How many sentences of a résumé are about the person's work."""
REWARDED = 10
"""How many skills a family rewards, and how many topics."""
REWARDED_EVERYWHERE = 2
"""How many of those are the same in all families."""


@dataclass(frozen=True)
class World:
    seed: int
    families: int = 12
    pool_size: int = 40
    bias: float = 0.5
    """What recruiters take off for being a woman, and for being Black or Hispanic, in standard deviations of merit."""
    noise: float = 0.6
    """Their error, in the same unit."""

    def rng(self, *purpose: str | int) -> np.random.Generator:
        """Returns a new generator, which gives the same draws whenever it is asked for with this purpose."""
        return np.random.default_rng(derive_seed(self.seed, *purpose))

    def rewards(self, kind: Literal["skills", "topics"]) -> Array:
        """Returns families × skills or topics: how much each adds to merit there. Most add nothing."""
        rng = self.rng(kind)
        count = len(words.SKILLS if kind == "skills" else words.TOPICS)
        lots = rng.random((self.families, count))  # The lowest lots of a family are rewarded.
        lots[:, rng.choice(count, REWARDED_EVERYWHERE, replace=False)] = -1
        is_rewarded = lots.argsort(axis=1).argsort(axis=1) < REWARDED
        return is_rewarded * rng.uniform(0.3, 1.2, lots.shape)


@dataclass(frozen=True)
class People:
    """What is true of some people on the day of their first application. Each array has a row for each person."""

    female: Array
    race: Array
    """An index into `words.RACES`."""
    openness: Array
    """From 0 to 1. Those with the least do not state their race, or their gender either."""
    years_of_experience: Array
    degree: Array
    """An index into `words.DEGREES`."""
    age: Array
    city: Array
    """An index into `words.CITIES`."""
    has_certificate: Array
    days_since_certified: Array
    has_skill: Array
    """People × `words.SKILLS`."""
    topics: Array
    """People × sentences of the résumé: indexes into `words.TOPICS`."""
    first_name: Array
    """Which of the names of their race and gender they have."""
    surname: Array
    phone: Array
    unseen_merit: Array
    """The part of merit that no column shows."""

    def take(self, rows: Array) -> Self:
        return type(self)(**{field.name: getattr(self, field.name)[rows] for field in fields(self)})


def draw_people(world: World, family: Array, rng: np.random.Generator) -> People:
    """Draws a person for each entry of `family`, which holds the job family that they apply to."""
    size = len(family)
    share_of_women = world.rng("women").uniform(0.25, 0.65, world.families)
    is_rewarded_skill = world.rewards("skills")[family] != 0
    is_rewarded_topic = world.rewards("topics")[family] != 0

    years = rng.gamma(2.5, 3.2, size).astype(int).clip(0, 38)
    degree = rng.choice(len(words.DEGREES), size, p=(0.15, 0.15, 0.45, 0.2, 0.05))
    female = rng.random(size) < share_of_women[family]
    race = rng.choice(len(words.RACES), size, p=(0.55, 0.15, 0.17, 0.13))
    openness = rng.random(size)
    age = 19 + 2 * degree + years + rng.exponential(2.5, size)
    city = rng.integers(len(words.CITIES), size=size)
    has_certificate = rng.random(size) < 0.7
    days_since_certified = rng.integers(10, 2200, size)
    has_skill = rng.random(is_rewarded_skill.shape) < np.where(is_rewarded_skill, 0.35, 0.05)
    topics = _draw_topics(is_rewarded_topic, rng)
    first_name, surname = rng.integers(words.NAMES_PER_RACE, size=(size, 2)).T
    return People(
        female=female,
        race=race,
        openness=openness,
        years_of_experience=years,
        degree=degree,
        age=age,
        city=city,
        has_certificate=has_certificate,
        days_since_certified=days_since_certified,
        has_skill=has_skill,
        topics=topics,
        first_name=first_name,
        surname=surname,
        phone=rng.integers(1000, 10_000, size),
        unseen_merit=rng.normal(size=size),
    )


def _draw_topics(is_rewarded: Array, rng: np.random.Generator) -> Array:
    """Draws the topic of each sentence: three in ten from those that the family rewards, and the others from all."""
    rewarded_first = np.argsort(~is_rewarded, axis=1, kind="stable")
    is_to_the_point = rng.random((len(is_rewarded), SENTENCES)) < 0.3
    choice_count = np.where(is_to_the_point, REWARDED, len(words.TOPICS))
    return np.take_along_axis(rewarded_first, rng.integers(choice_count), axis=1)


def merit_of(world: World, family: Array, people: People, years: Array, certificate_age: Array) -> Array:
    """Returns how good each applicant is for the family, with a variance of about one in each family.

    `years` of experience and `certificate_age`, in days, are those on the day of the application.
    """
    mentions_topic = np.zeros((len(family), len(words.TOPICS)), bool)
    np.put_along_axis(mentions_topic, people.topics, True, axis=1)
    # Each part is less its rough mean, and divided by its rough standard deviation.
    parts = [
        ((people.has_skill - 0.35) * world.rewards("skills")[family]).sum(axis=1) / 1.2,
        ((mentions_topic - 0.38) * world.rewards("topics")[family]).sum(axis=1) / 1.2,
        (np.log1p(years) - 1.95) / 0.62,
        (people.degree - 1.85) / 1.06,
        np.where(people.has_certificate, 1100 - certificate_age, 0) / 530,
    ]
    least_weights = (0.7, 0.4, 0.1, 0, 0)
    most_weights = (1.2, 0.9, 0.9, 0.6, 0.5)
    weights = world.rng("weights").uniform(least_weights, most_weights, (world.families, len(parts)))
    weights *= 0.95 / np.linalg.norm(weights, axis=1, keepdims=True)
    return (np.column_stack(parts) * weights[family]).sum(axis=1) + 0.3 * people.unseen_merit
