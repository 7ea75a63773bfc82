"""What a study's pre-processors do to the training rows. Only means leave this file, and nobody's own values."""

import json
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays.types import Array
from fairrank.columns import as_matrix
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.report.run import Row, Run

MOST_PEOPLE = 2000
"""In one occupation's sample."""
MARK_PEOPLE = 2 * LEAST_PEOPLE
"""A mark is the mean of at least this many people, so that it gives nobody away."""
MOST_MARKS = 20

Marks = dict[bool, list[Array]]
"""For the protected (True) and the rest: the mean feature and mean score of each band of people."""


class Sample(NamedTuple):
    """The same people of one occupation, by one feature and their score, before and after each pre-processor."""

    occupation: str
    feature: str
    collapsed: set[str]
    """The methods whose fit collapsed."""
    people: int
    before: Marks
    after: dict[str, Marks]


class Examples(NamedTuple):
    withheld: str | None
    """Why there is nothing to show, if the restricted tables cannot be used."""
    samples: list[Sample]
    direct: list[Row]
    """For each CIF-Rank method: who is at the top when the training rows are ordered directly by score."""


def of(run: Run, occupations: list[str]) -> Examples:
    """Reads the examples, with a sample for each of these occupations that has enough people."""
    methods = run.using("preprocessor")
    if not methods:
        return Examples(None, [], [])
    withheld = run.withheld("training_examples") or run.withheld("model_states")
    if withheld:
        return Examples(withheld, [], [])
    samples = [_sample(run, methods, occupation) for occupation in occupations]
    return Examples(None, [sample for sample in samples if sample], _direct_shares(run))


def _direct_shares(run: Run) -> list[Row]:
    """The protected share of everyone, and of the top fifth before and after the scores were moved."""
    return run.rows(
        f"""WITH people AS (
              SELECT method, occupation, protected::int AS protected, score_before, score_after,
                count(*) OVER (PARTITION BY method, occupation) AS headcount
              FROM training_examples WHERE run_id = $1 AND part = 'ranker' AND split = 0 AND protected IS NOT NULL
                AND representative IS NOT FALSE AND list_contains($2::text[], method)),
            placed AS (
              SELECT *, {_in_top_fifth("score_before")} AS top_before, {_in_top_fifth("score_after")} AS top_after
              FROM people),
            shares AS (
              SELECT method, avg(protected) AS everyone, sum(top_before * protected) / sum(top_before) AS share_before,
                sum(top_after * protected) / sum(top_after) AS share_after
              FROM placed WHERE headcount >= 5 * $3 GROUP BY method, occupation)
            SELECT method, count(*) AS total, avg(everyone) AS everyone, avg(share_before) AS share_before,
              avg(share_after) AS share_after
            FROM shares GROUP BY method ORDER BY method""",
        run.using("preprocessor", "cif_rank"),
        LEAST_PEOPLE,
    )


def _in_top_fifth(score: str) -> str:
    """SQL for how much of a place in the top fifth a person has, from 0 to 1.

    People who tie at its edge share the places left, so that no arbitrary order counts.
    """
    places_left = f"headcount / 5 - rank() OVER (PARTITION BY method, occupation ORDER BY {score} DESC) + 1"
    tied = f"count(*) OVER (PARTITION BY method, occupation, {score})"
    return f"greatest(0, least(1, ({places_left}) / {tied}))"


def _sample(run: Run, methods: list[str], occupation: str) -> Sample | None:
    """One occupation's sample, or None if it has no features or too few people for a mark."""
    people_by_method = _sampled_people(run, methods, occupation)
    people = next(iter(people_by_method.values()), None)
    if not people or not people["features_before"][0].as_py():
        return None
    feature = _closest_to_score(people)
    sides = _sides(people, feature)
    if not sides:
        return None
    fits = run.rows(
        """SELECT method, status, state FROM model_states WHERE run_id = $1 AND part = 'preprocessor' AND split = 0
           AND occupation = $2 AND state IS NOT NULL ORDER BY method""",
        occupation,
    )
    feature_names = json.loads(fits[0]["state"])["scaler"]["columns"]["values"]
    return Sample(
        occupation,
        feature_names[feature],
        collapsed={fit["method"] for fit in fits if fit["status"] == "collapsed"},
        people=sum(map(len, sides.values())),
        before=_marks(people, feature, "before", sides),
        after={method: _marks(rows, feature, "after", sides) for method, rows in people_by_method.items()},
    )


def _sampled_people(run: Run, methods: list[str], occupation: str) -> dict[str, pa.Table]:
    """For each method that has any: the training rows of the same people, in the same order."""
    rows = run.queries.stream(
        """WITH shared AS (
             SELECT *, count(*) OVER (PARTITION BY pool, candidate_id) AS seen FROM training_examples
             WHERE run_id = $1 AND part = 'ranker' AND split = 0 AND occupation = $2 AND list_contains($3, method)
               AND protected IS NOT NULL AND representative IS NOT FALSE
             QUALIFY seen = count(DISTINCT method) OVER ())
           SELECT method, protected, features_before, features_after, score_before, score_after FROM shared
           QUALIFY row_number() OVER (PARTITION BY method ORDER BY md5(candidate_id), pool) <= $4
           ORDER BY md5(candidate_id), pool, method""",
        [run.run_id, occupation, methods, MOST_PEOPLE],
    ).read_all()
    people_by_method = {}
    for method in methods:
        if people := rows.filter(pc.field("method") == method):
            people_by_method[method] = people
    return people_by_method


def _closest_to_score(people: pa.Table) -> int:
    """The number of the feature that correlates most with the score."""
    features = as_matrix(people["features_before"])
    score = people["score_before"].to_numpy()
    likeness = np.abs((score - score.mean()) @ features) / np.maximum(features.std(axis=0), 1e-9)
    return int(likeness.round(6).argmax())


def _sides(people: pa.Table, feature: int) -> dict[bool, Array]:
    """The row numbers of the protected and of the rest, sorted by the feature. A side too small for a mark has none."""
    order = np.argsort(as_matrix(people["features_before"])[:, feature], kind="stable")
    protected = people["protected"].to_numpy()
    sides = {}
    for is_protected in (False, True):
        members = order[protected[order] == is_protected]
        if len(members) >= MARK_PEOPLE:
            sides[is_protected] = members
    return sides


def _marks(people: pa.Table, feature: int, when: str, sides: dict[bool, Array]) -> Marks:
    """Cuts each side into bands, and takes each band's means. `when` is "before" or "after"."""
    points = np.column_stack([as_matrix(people[f"features_{when}"])[:, feature], people[f"score_{when}"]])
    marks = {}
    for is_protected, members in sides.items():
        bands = np.array_split(members, min(MOST_MARKS, len(members) // MARK_PEOPLE))
        marks[is_protected] = [points[band].mean(axis=0) for band in bands]
    return marks
