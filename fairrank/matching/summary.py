"""Sums an application's evidence up in a few features, which mean the same for every job."""

from collections.abc import Iterable, Sequence
from math import fsum

from fairrank.matching.evidence import Evidence
from fairrank.matching.requirements import Requirement
from fairrank.rankers.match import MINIMUMS, POINTS, PREFERRED, REQUIRED, TITLE


def feature_of(requirement: Requirement) -> str:
    if requirement.kind == "title":
        return TITLE
    if not requirement.required:
        return PREFERRED
    return MINIMUMS if requirement.kind in ("minimum", "years") else REQUIRED


def features_of(evidence: Sequence[Evidence]) -> dict[str, float]:
    """The share that is met of each kind of requirement. A kind that is not asked for, or not known, is left out."""
    return shares_of((feature_of(entry.requirement), entry.credit) for entry in evidence)


def shares_of(earned: Iterable[tuple[str, float | None]]) -> dict[str, float]:
    """The same, from the feature and the credit of each requirement, in any order."""
    credits: dict[str, list[float]] = {}
    for feature, credit in earned:
        if credit is not None:
            credits.setdefault(feature, []).append(credit)
    counts = {feature: len(its_credits) for feature, its_credits in credits.items()}
    if PREFERRED in counts:
        # Otherwise a job's one preferred skill would be worth more than any of its required ones.
        counts[PREFERRED] = max(counts[PREFERRED], counts.get(REQUIRED, 0))
    # Rounded, so that people whose credits add up to the same tie.
    return {feature: round(fsum(credits[feature]) / count, 4) for feature, count in counts.items()}


def most_points(requirements: Sequence[Requirement]) -> dict[Requirement, float]:
    """What the method `match` gives for meeting each of a job's requirements in full."""
    points = {}
    for requirement in requirements:
        only_this_met = [Evidence(other, other is requirement, float(other is requirement)) for other in requirements]
        feature = feature_of(requirement)
        points[requirement] = POINTS[feature] * features_of(only_this_met)[feature]
    return points
