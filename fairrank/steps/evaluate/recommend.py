"""Which method to deploy. docs/recommendation.md states the rule, and the numbers below are its steps."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import records
from fairrank.config import Config
from fairrank.methods import ORIGINAL, Method
from fairrank.metrics import intervals
from fairrank.metrics.intervals import Estimate
from fairrank.steps.evaluate.compare import SIGNIFICANCE
from fairrank.steps.evaluate.standings import BY_OCCUPATION, PROTECTED, Fairness, Group, Rise
from fairrank.steps.evaluate.summarise import Row

SUSPECT = {"leak": "a leak", "stand_in": "a stand-in", "empty": "empty"}
"""What screening can find the given score to be."""
NO_LIFT = "it does not clearly beat a shuffle"
COLLAPSES_ONE_IN = 5
"""A method is ruled out if its fit collapsed in more than one in so many occupations."""
LEAST_SHORTLISTED = 100
"""Fewer people are not stretched to a figure for "every 100 shortlisted"."""
LEAST_RISE = 0.1
"""An unclear rise in the log of the lowest impact ratio is worth waiting for only if it is more than this."""
RATIO_DECIMALS = 4


@dataclass
class Standing:
    """What is weighed of one method."""

    method: str
    ndcg: float
    """NaN if it could not be measured."""
    lift: Estimate
    """Its NDCG less a shuffle's."""
    explains: bool
    """Whether it has points by feature."""
    lowest_ratio: float
    """NaN if no attribute has two large groups."""
    excluded: str | None
    """Why it cannot be recommended, if it cannot."""


class Advice(NamedTuple):
    method: str | None
    reason: str
    more_data: float | None
    """How many times as much data would settle what is still unclear."""


def barred_methods(
    config: Config, estimating_group: Collection[str], findings: Mapping[str, Mapping[str, str]]
) -> dict[str, str]:
    """The methods that no figure could qualify, each with the reason.

    `estimating_group` names those whose score holds a guess of the group. `findings` are screening's, by column.
    """
    source = config.source
    has_directions = any(direction != "any" for direction in source.directions.values())
    # Directions rule a method out only if some other method can obey them.
    must_obey_directions = has_directions and any(
        method.ranker.explains and method.ranker.learns for method in config.methods
    )
    given_status = findings.get(str(source.given), {}).get("status", "used")
    reasons = {}
    for method in config.methods:
        reads_given = method.ranker.reads_given
        if method.is_control:
            reasons[method.name] = "it is the control"
        elif method.reranker is not None:
            reasons[method.name] = "it reads the group when it ranks"
        elif method.name in estimating_group:
            reasons[method.name] = "it estimates the group"
        elif reads_given and given_status != "used":
            reasons[method.name] = f"the given score was found to be {SUSPECT.get(given_status)}"
        elif not reads_given and source.features == (source.given,):
            reasons[method.name] = "it only imitates the given score"
        elif not reads_given and must_obey_directions and not method.ranker.explains:
            reasons[method.name] = "source.directions does not bind it"
    return reasons


def recommend(
    averages: pa.Table,
    estimates: pa.Table,
    effect: float,
    fairness: Fairness,
    barred: Mapping[str, str],
    config: Config,
) -> dict[str, pa.Table]:
    """Makes the tables `standings` and `recommendations`.

    `effect` is NDCG's design effect, and `barred` is what `barred_methods` gives.
    """
    means = _overall_means(averages, config.k[0])
    standings = []
    for method in config.methods:
        lift = _lift(estimates, method.name, config).widened(effect)
        standings.append(_standing(method, means.get(method.name, {}), lift, fairness, barred))

    # 1. Some methods are ruled out. 2. The others must clearly beat a shuffle.
    candidates = [standing for standing in standings if standing.excluded is None]
    p_values = intervals.holm(np.array([standing.lift.p for standing in candidates], float))
    for standing, p_value in zip(candidates, p_values, strict=True):
        if not (p_value < SIGNIFICANCE and standing.lift.delta > 0):
            standing.excluded = NO_LIFT
    qualified = [standing for standing in candidates if standing.excluded is None]
    advice = _choose(qualified, fairness, config.budget) if qualified else _advise_none(candidates)

    recommendation = advice._asdict()
    if advice.method:
        recommendation |= _changes_in_people(advice.method, means, fairness, config)
    return {
        "standings": records([_standing_row(standing, fairness, config) for standing in standings]),
        "recommendations": records([recommendation]),
    }


def _overall_means(averages: pa.Table, k: int) -> dict[str, Row]:
    """Each method's row of `averages` over all occupations."""
    if not len(averages):
        return {}
    overall = averages.filter(pc.field("occupation").is_null() & (pc.field("k") == k))
    return {row["method"]: row for row in overall.to_pylist()}


def _lift(estimates: pa.Table, method: str, config: Config) -> Estimate:
    """Estimates by how much the method's NDCG is above a shuffle's, over all occupations."""
    if not len(estimates):
        return Estimate(np.nan)
    is_its_lift = (pc.field("metric") == "lift") & (pc.field("method") == method) & (pc.field("k") == config.k[0])
    rows = estimates.filter(is_its_lift).sort_by("occupation").select([*Estimate._fields, "by_split"]).to_pandas()
    if len(rows) < intervals.LEAST_OCCUPATIONS and rows.variance.notna().any():
        rows = rows[rows.variance.notna()]  # One occupation that is too small should not silence the others.
    by_occupation = Estimate(*(rows[name].to_numpy(float) for name in Estimate._fields))
    by_split = np.array(list(rows.by_split), float)
    return intervals.overall(by_occupation, by_split, config.splits.test_share, step=0)


def _standing(method: Method, means: Row, lift: Estimate, fairness: Fairness, barred: Mapping[str, str]) -> Standing:
    """`means` is the method's overall row of `averages`. It is empty if the method ranked nothing."""
    ndcg = means.get("ndcg")
    excluded = None
    if method.name in barred:
        excluded = barred[method.name]
    elif ndcg is None:
        excluded = "its NDCG could not be measured"
    elif COLLAPSES_ONE_IN * means["collapsed"] > means["occupations"]:
        excluded = "many of its fits collapsed"
    lowest = fairness.lowest(method.name)
    recodes = method.preprocessor is not None and method.preprocessor.recodes
    return Standing(
        method=method.name,
        ndcg=np.nan if ndcg is None else ndcg,
        lift=lift,
        explains=method.ranker.explains and not recodes,
        lowest_ratio=np.round(lowest.ratio, RATIO_DECIMALS) if lowest else np.nan,
        excluded=excluded,
    )


def _standing_row(standing: Standing, fairness: Fairness, config: Config) -> Row:
    row: Row = {
        "method": standing.method,
        "ndcg": standing.ndcg,
        "explains": standing.explains,
        "excluded": standing.excluded,
    }
    if not np.isnan(standing.ndcg):
        row |= {"lift": standing.lift.delta, "lift_low": standing.lift.delta - standing.lift.margin}
    if lowest := fairness.lowest(standing.method):
        low, high = np.round(fairness.interval(standing.method, lowest), RATIO_DECIMALS)
        row |= {"lowest_ratio": standing.lowest_ratio, "low": low, "high": high} | _group_columns(lowest.group, config)
    return row


def _group_columns(group: Group, config: Config) -> Row:
    """How the tables name a group. A null name stands for each occupation's protected group."""
    return {
        "attribute": config.protected_attribute if group.attribute == BY_OCCUPATION else group.attribute,
        "group_name": None if group == Group(BY_OCCUPATION, PROTECTED) else group.name,
    }


def _choose(qualified: list[Standing], fairness: Fairness, budget: float) -> Advice:
    """Picks one of the methods that clearly beat a shuffle, and says why."""
    # 3. It must be nearly the most accurate.
    best_ndcg = max(standing.ndcg for standing in qualified)
    accurate = [standing for standing in qualified if standing.ndcg >= (1 - budget) * best_ndcg]
    # 4. Reasons come first.
    first_choice = max(accurate, key=lambda standing: (standing.explains, standing.ndcg))
    # 5. A clearly fairer method wins.
    chosen = first_choice
    while fairer := _clearly_fairer(accurate, chosen, fairness):
        chosen = max(fairer, key=lambda standing: (standing.explains, standing.lowest_ratio))

    if chosen.ndcg == best_ndcg:
        accuracy = "has the best NDCG"
    else:
        percent = int(1000 * chosen.ndcg / best_ndcg) / 10  # Rounded down, so that it never reads as 100.
        accuracy = f"keeps {percent:g}% of the best NDCG"
    reason = f"It clearly beats a shuffle, ranks blind, and {accuracy}."
    if chosen is not first_choice:
        reason += f" Its lowest impact ratio is clearly higher than {first_choice.method}'s."
    reason += " It gives a reason for every rank." if chosen.explains else " It has no points by feature."

    more_data = _data_to_show_fairer(accurate, chosen, fairness)
    if not more_data:
        return Advice(chosen.method, reason, more_data=None)
    rival = min(more_data, key=lambda method: more_data[method])
    reason += f" The method {rival} may be fairer; about {_times_as_many(more_data[rival])} would settle that."
    return Advice(chosen.method, reason, more_data[rival])


def _rises(rivals: list[Standing], chosen: Standing, fairness: Fairness) -> dict[str, Rise]:
    return {rival.method: fairness.rise(rival.method, chosen.method) for rival in rivals if rival is not chosen}


def _clearly_fairer(rivals: list[Standing], chosen: Standing, fairness: Fairness) -> list[Standing]:
    fairer = {method for method, rise in _rises(rivals, chosen, fairness).items() if rise.log_ratio > rise.margin}
    return [rival for rival in rivals if rival.method in fairer]


def _data_to_show_fairer(rivals: list[Standing], chosen: Standing, fairness: Fairness) -> dict[str, float]:
    """For each rival that looks fairer than the chosen method, how many times as much data would show it."""
    needed = {}
    for method, rise in _rises(rivals, chosen, fairness).items():
        more_data = intervals.more_data(rise.log_ratio, rise.margin)
        if rise.log_ratio > LEAST_RISE and more_data:
            needed[method] = more_data
    return needed


def _advise_none(candidates: list[Standing]) -> Advice:
    """Says why no method is recommended. `candidates` are those that were set against a shuffle."""
    if not candidates:
        return Advice(None, "No blind method could be measured.", more_data=None)
    tested_lifts = [standing.lift for standing in candidates if not np.isnan(standing.lift.variance)]
    if not tested_lifts:
        reason = (
            "There is too little data to tell any method from a shuffle. That takes "
            f"{intervals.LEAST_POOLS} tested pools in an occupation, {intervals.LEAST_SPLITS} splits of a lone pool, "
            f"or {intervals.LEAST_OCCUPATIONS} occupations."
        )
        return Advice(None, reason, more_data=None)
    needed = [intervals.more_data(lift.delta, lift.margin) for lift in tested_lifts if lift.delta > 0]
    more_data = min(filter(None, needed), default=None)
    if more_data:
        outlook = f"If the best one's lead is real, about {_times_as_many(more_data)} would show it."
    else:
        outlook = "The features show no sign of predicting the judgement."
    return Advice(None, f"No blind method clearly beats a shuffle. {outlook}", more_data)


def _changes_in_people(method: str, means: Mapping[str, Row], fairness: Fairness, config: Config) -> Row:
    """The columns of `recommendations` that compare the method with `original`, for every 100 people shortlisted."""
    if ORIGINAL not in means or fairness.shortlisted.get(method, 0) < LEAST_SHORTLISTED:
        return {}
    changes: Row = {}
    agreement = means[method]["agreement"]
    original_agreement = means[ORIGINAL]["agreement"]
    if agreement is not None and original_agreement is not None:
        changes["more_of_best"] = 100 * (agreement - original_agreement)
    held_back = fairness.lowest(ORIGINAL)
    if held_back and fairness.lowest(method):
        change = fairness.shortlist_change(method, ORIGINAL, held_back.group)
        changes |= _group_columns(held_back.group, config)
        changes |= {"more_of_group": round(change.more_in_100, 1), "clear_change": change.is_clear}
    return changes


def _times_as_many(more_data: float) -> str:
    return f"{max(2, int(np.ceil(more_data)))} times as many decided applications"
